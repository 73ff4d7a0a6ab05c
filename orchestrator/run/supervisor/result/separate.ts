// With `separate`, each task goes onto a branch of its own where it would have joined the result.
import PQueue from "p-queue";
import { some } from "../../../../system/text.ts";
import { listBranches } from "../../../../worktrees/branches.ts";
import { commitTree, isAncestor, treeOf } from "../../../../worktrees/commits.ts";
import { link } from "../../../../worktrees/link.ts";
import { mergeChange } from "../../../../worktrees/merge.ts";
import { findOverlaps } from "../../../../worktrees/overlaps.ts";
import { branchTip } from "../../../../worktrees/repository.ts";
import type { Ending } from "../../journal/records.ts";
import { branchName } from "../../plan/branch-name.ts";
import { currentBranches, offersBelow } from "../../state/offers.ts";
import type { Task } from "../../state/state.ts";
import type { Run } from "../context.ts";
import { check } from "./checker.ts";
import { sendBack, toSubmission } from "./merging.ts";

/** 200 branches that all add to one changelog make 20,000 pairs. */
const MOST_CONFLICTS = 500;

/** What a task's work goes on top of, and the branch that has that. */
export interface Floor {
  commit: string;
  branch: string | null;
}

/** The result's tip, unless the task is stacked on others' branches. Several of those are merged, if they can be. */
export async function floorOf({ repo, state }: Run, task: Task): Promise<Floor | Ending> {
  const below = state.settings.separate ? offersBelow(state, task) : [];
  const [first, ...others] = below.map(({ commit, branch }): Floor => ({ commit, branch }));
  let floor: Floor = first ?? { commit: state.tip, branch: state.header.target };
  for (const other of others) {
    if (await isAncestor(repo, other.commit, floor.commit)) continue;
    if (await isAncestor(repo, floor.commit, other.commit)) {
      floor = other;
      continue;
    }
    const { tree, conflicts } = await mergeChange(repo, floor.commit, { base: null, snapshot: other.commit });
    if (conflicts.length > 0) {
      const error = `it comes after ${floor.branch} and ${other.branch}, which conflict in ${some(conflicts)}\nHave one of them leave those lines alone, with pleach retry TASK MESSAGE.`;
      return { state: "failed", reason: "conflict", error };
    }
    floor = { ...floor, commit: await commitTree(repo, tree, [floor.commit, other.commit], `Merge ${other.branch}`) };
  }
  return floor;
}

/** Side by side, but for those that are stacked on others of the batch, which wait for the next. */
export async function branchBatch(run: Run, batch: readonly Task[]): Promise<void> {
  const queue = new PQueue({ concurrency: run.state.settings.jobs });
  for (const task of batch.filter(({ unmet }) => unmet === 0))
    queue.add(() => branchOff(run, task)).catch((error: unknown) => run.fail(error));
  await queue.onIdle();
}

/** Makes a ready task's one commit, and checks that by itself. */
async function branchOff(run: Run, task: Task): Promise<void> {
  const { repo, state } = run;
  const { id } = task.spec;
  run.halted.throwIfAborted();
  const submission = toSubmission(state, task);
  // It may be stopped, rejected or taken up again at any await, and so may a task below it.
  const unchanged = (): boolean => task.state === "ready" && task.unmet === 0 && task.change === submission.change;

  const floor = await floorOf(run, task);
  if ("error" in floor) return unchanged() ? run.append({ type: "ended", task: id, ending: floor }) : undefined;
  const applied = await link(repo, floor.commit, submission);
  if (applied.kind !== "linked") {
    if (!unchanged()) return;
    return applied.kind === "empty"
      ? run.append({ type: "merged", links: [], empty: [id] })
      : sendBack(run, task, applied.refusal);
  }
  // Work that came back as it was keeps its commit, so that nothing has to be pushed again.
  const { offer } = task;
  const same =
    offer?.parent === floor.commit && (await treeOf(repo, offer.commit)) === (await treeOf(repo, applied.commit));
  const commit = same ? offer.commit : applied.commit;
  const verdict = await check(run, commit);
  if (!verdict.green) return unchanged() ? sendBack(run, task, { kind: "check", verdict }) : undefined;

  const branch = offer?.branch ?? (await freeName(run, branchName(state.settings.branch, state.header.id, task.spec)));
  if (unchanged()) run.append({ type: "offered", of: id, branch, commit, parent: floor.commit, into: floor.branch });
}

/** Finds which branches conflict with each other, or with the target as it is by now. */
export async function compareBranches(run: Run): Promise<void> {
  const { repo, state } = run;
  const { target } = state.header;
  const commit = (target === null ? null : await branchTip(repo, target)) ?? state.tip;
  const branches = currentBranches(state).map((offer) => ({ name: offer.branch, commit: offer.commit }));
  const enough = (found: number): boolean => found >= MOST_CONFLICTS || run.halted.aborted;
  const conflicts = await findOverlaps(repo, { name: target ?? "HEAD", commit }, branches, enough);
  run.halted.throwIfAborted();
  if (conflicts.length >= MOST_CONFLICTS)
    run.append({
      type: "notice",
      text: `the search for conflicts among the branches ended at ${MOST_CONFLICTS}, and there may be more`,
    });
  run.append({ type: "compared", conflicts });
}

/** Git cannot have a branch where others have their folder, so those count too. */
async function freeName({ repo, state: { offers } }: Run, wanted: string): Promise<string> {
  for (let number = 1; ; number++) {
    const name = number > 1 ? `${wanted}-${number}` : wanted;
    // Another task may be given it while git looks.
    if (!offers.has(name) && (await listBranches(repo, name)).length === 0 && !offers.has(name)) return name;
  }
}
