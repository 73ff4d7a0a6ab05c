// Makes the commits that put tasks' changes on the result, or on the branches that they are stacked on. No ref moves.
import { some } from "../../../system/text.ts";
import { applyChange } from "../../../worktrees/apply.ts";
import { commitTree, isAncestor, treeOf, withChangedPaths } from "../../../worktrees/commits.ts";
import { mergeChange } from "../../../worktrees/merge.ts";
import { type Applied, buildChain } from "../../../worktrees/queue.ts";
import { commitRewrite } from "../../../worktrees/rewrites.ts";
import { branchesBelow } from "../core/branches.ts";
import type { Job } from "../core/jobs.ts";
import type { Ending } from "../core/records.ts";
import { protectionOf, titleOf } from "../core/spec.ts";
import type { Batch } from "../core/state.ts";
import { idOf, type Task } from "../core/task.ts";
import type { Run } from "../workspace/site.ts";
import { commitMessage } from "./commit-message.ts";

/** What a task's work goes on top of, and the branch that has that. */
export interface Base {
  commit: string;
  branch: string | null;
}

export async function buildBatch(run: Run, batch: Batch, signal: AbortSignal): Promise<void> {
  const { repo } = run;
  const tasks = [...batch.tasks];
  const [first] = tasks as [Task];
  const base = await baseOf(run, first);
  if ("error" in base) return run.append({ type: "ended", task: first.spec.id, ending: base, batch: batch.id });

  const apply = (onto: string, task: Task): ReturnType<typeof applyChange> => {
    signal.throwIfAborted();
    return applyTask(run, onto, task);
  };
  const chain = await buildChain(base.commit, tasks, apply, comesAfter);
  for (const made of chain.commits) {
    // Work that came back as it was keeps its commit, so that nothing has to be pushed again.
    const { branch } = made.task;
    if (branch?.parent === made.parent && (await treeOf(repo, branch.commit)) === (await treeOf(repo, made.commit)))
      made.commit = branch.commit;
  }
  run.append({
    type: "built",
    batch: batch.id,
    commits: await withChangedPaths(
      repo,
      chain.commits.map((made) => ({ ...made, task: made.task.spec.id })),
    ),
    trees: Object.fromEntries(
      await Promise.all(chain.commits.map(async ({ commit }) => [commit, await treeOf(repo, commit)])),
    ),
    empty: chain.empty.map(idOf),
    rejected: chain.rejected.map(({ task, rejection }) => ({ task: task.spec.id, rejection })),
    into: base.branch,
  });
}

/** Builds the result without the task, and so without those that come after it. */
export async function leaveOut(run: Run, left: Task): Promise<void> {
  const { commits, tip } = run.state.result;
  const at = commits.findIndex(({ task }) => task === left);
  const gone = [left];
  let commit: string | null = commits[at]?.parent ?? null;
  for (const { task } of commits.slice(at + 1)) {
    const applied: Applied<unknown> | null =
      commit && !gone.some((other) => comesAfter(task, other)) ? await applyTask(run, commit, task) : null;
    if (!applied) gone.push(task);
    else if (applied.kind !== "empty") commit = applied.kind === "committed" ? applied.commit : null;
  }
  run.append({ type: "left out", task: left.spec.id, tip, commit });
}

export async function amend(run: Run, { commit: of, rewrite }: Extract<Job, { is: "amend" }>): Promise<void> {
  const commit = await commitRewrite(run.repo, of, rewrite, `Pleach-Run: ${run.files.id}`);
  run.notice(`the check changed ${some(rewrite.files, 10)}. That passed in its turn, and is in a commit of its own`);
  run.append({ type: "amended", of, commit });
}

function comesAfter({ spec }: Task, other: Task): boolean {
  return spec.after.includes(other.spec.id);
}

export function applyTask(
  { repo, state: { header, settings } }: Run,
  onto: string,
  task: Task,
): ReturnType<typeof applyChange> {
  const { spec, change, conflicts } = task;
  return applyChange(repo, onto, {
    change: change ?? { base: onto, snapshot: onto },
    conflicts,
    message: task.message ?? commitMessage(header.id, task, titleOf(spec)),
    merges: spec.kind === "branch" && !spec.squash ? spec.commit : null,
    protect: protectionOf(spec, settings),
  });
}

/** The result's tip, unless the task is stacked on others' branches. Several of those are merged, if they can be. */
export async function baseOf({ repo, state }: Run, task: Task): Promise<Base | Ending> {
  const below = state.settings.separate ? branchesBelow(state, task) : [];
  const [first, ...others] = below.map(({ commit, name }): Base => ({ commit, branch: name }));
  let base: Base = first ?? { commit: state.result.tip, branch: state.header.target };
  for (const other of others) {
    if (await isAncestor(repo, other.commit, base.commit)) continue;
    if (await isAncestor(repo, base.commit, other.commit)) {
      base = other;
      continue;
    }
    const { tree, conflicts } = await mergeChange(repo, base.commit, { base: null, snapshot: other.commit });
    if (conflicts.length > 0) {
      const error = `it comes after ${base.branch} and ${other.branch}, which conflict in ${some(conflicts)}\nHave one of them leave those lines alone, with pleach retry TASK MESSAGE.`;
      return { is: "failed", reason: "conflict", error };
    }
    base = { ...base, commit: await commitTree(repo, tree, [base.commit, other.commit], `Merge ${other.branch}`) };
  }
  return base;
}
