// Makes the commits that put tasks' changes on the result, or on the branches that they are stacked on. No ref moves.

import { some } from "../../../system/text/text.ts";
import { commitTree, isAncestor, treeOf, withChangedPaths } from "../../../worktrees/git/commits.ts";
import { applyChange, type Applied } from "../../../worktrees/merge/apply.ts";
import { mergeChange } from "../../../worktrees/merge/merge.ts";
import { branchesBelow } from "../../core/landing/branches.ts";
import type { JobOf } from "../../core/model/jobs.ts";
import type { Build, Ending } from "../../core/model/records.ts";
import { hasAgent, protectionOf, titleOf } from "../../core/model/spec.ts";
import type { QueueEntry } from "../../core/model/state.ts";
import type { Task } from "../../core/model/task.ts";
import { buildChain } from "../../core/queue/build-chain.ts";
import { isCurrentEntry } from "../../core/tasks/queue-entries.ts";
import { mixTests } from "../../findings/mix-tests.ts";
import { isSeparate } from "../../settings/route.ts";
import type { Run } from "../../workspace/site.ts";
import { asMerge } from "./base-merge.ts";
import { commitMessage } from "./commit-message.ts";
import { linkRulesOf } from "./link-rules.ts";
import { updateLockfiles } from "./lockfiles.ts";

/** The commit that a task's work goes on top of, and the branch that has that commit. */
export interface Base {
  commit: string;
  branch: string | null;
}

export async function build(run: Run, job: JobOf<"build">, signal: AbortSignal): Promise<void> {
  const { repo, state } = run;
  const [first] = job.entries as [QueueEntry];
  const base = isSeparate(state.route)
    ? await baseOf(run, first.task)
    : { commit: job.onto, branch: state.header.target };
  if ("error" in base) {
    if (isCurrentEntry(state, first)) run.append({ type: "ended", task: first.task.spec.id, ending: base });
    return;
  }

  const fresh: { entry: QueueEntry; parent: string; applied: Applied }[] = [];
  await buildChain(base.commit, job.entries, async (parent, entry) => {
    signal.throwIfAborted();
    // An earlier build on this parent is used again, since a check may be under way on it.
    const known = entry.builds.get(parent);
    if (known) return known.kind === "committed" ? known.made.commit : null;
    const applied = await withEarlierCommit(run, entry.task, parent, await applyTask(run, parent, entry.task, signal));
    fresh.push({ entry, parent, applied });
    return applied.kind === "committed" ? applied.commit : null;
  });

  const commits = fresh.flatMap(({ parent, applied }) => (applied.kind === "committed" ? { ...applied, parent } : []));
  const changed = new Map((await withChangedPaths(repo, commits)).map(({ commit, files }) => [commit, files]));
  const builds = await Promise.all(
    fresh.map(async ({ entry, parent, applied }): Promise<{ entry: QueueEntry; built: Build }> => {
      // With `separate`, the core asks for every build on the result's tip, and does not know of the branches below a task.
      const place = { task: entry.task.spec.id, onto: isSeparate(state.route) ? job.onto : parent };
      if (applied.kind !== "committed") return { entry, built: { ...place, ...applied } };
      const { kind, commit, autoMerged, overruled } = applied;
      const made = { task: place.task, parent, commit, files: changed.get(commit) ?? [], autoMerged };
      return { entry, built: { ...place, kind, made, tree: await treeOf(repo, commit), into: base.branch, overruled } };
    }),
  );
  // A task may have left the queue, or changed its work, while git was running.
  const current = builds.filter(({ entry }) => isCurrentEntry(state, entry));
  run.append({ type: "built", builds: current.map(({ built }) => built) });
}

/** Builds the result without the task, and so also without the tasks that come after it. */
export async function leaveOut(run: Run, left: Task, signal: AbortSignal): Promise<void> {
  const { tip } = run.state.result;
  run.append({ type: "left out", task: left.spec.id, tip, commit: await resultWithout(run, left, signal) });
}

/** Makes the commit for a trial. */
export async function mix(run: Run, job: JobOf<"mix">): Promise<void> {
  const tree = await mixTests(run.repo, job.mix);
  const commit = await commitTree(run.repo, tree, [job.mix.code], "The tests of another commit");
  run.append({ type: "mixed", mix: job.mix, commit, tree });
}

/** Commits the check's own edits on top of the commit that it was run on. */
export async function amend(run: Run, { commit: checked, rewrite }: JobOf<"amend">): Promise<void> {
  const message = `Apply the changes that the check makes\n\nPleach-Run: ${run.files.id}`;
  const commit = await commitTree(run.repo, rewrite.tree, [checked], message);
  run.notice(`the check changed ${some(rewrite.files, 10)}. That passed in its turn, and is in a commit of its own`);
  run.append({ type: "amended", of: checked, commit });
}

/** A command that conflicts is run again on the tip, which is surer than any merge. */
export function autoMerges({ settings }: Run["state"], { spec }: Task): boolean {
  return (settings.autoMerge ?? Boolean(settings.check)) && hasAgent(spec);
}

export async function applyTask(run: Run, onto: string, task: Task, signal: AbortSignal): Promise<Applied> {
  const { header, settings } = run.state;
  const { spec, change, conflicts } = task;
  return applyChange(run.repo, onto, {
    autoMerge: autoMerges(run.state, task)
      ? (tree, lockfiles) => updateLockfiles(run, tree, lockfiles, signal)
      : undefined,
    change: change ?? { base: onto, snapshot: onto },
    conflicts,
    links: linkRulesOf(run, task),
    message: task.message ?? commitMessage(header.id, task, titleOf(spec)),
    merges: spec.kind === "branch" && !spec.squash ? spec.commit : null,
    protect: protectionOf(spec, settings),
    ...(await asMerge(run, task, onto)),
  });
}

/** The result's tip, unless the task is stacked on other tasks' branches. Several of those are merged, if they can be. */
export async function baseOf({ repo, state }: Run, task: Task): Promise<Base | Ending> {
  // Once there is a pull request, all further work goes on top of whatever that has.
  if (task.pr) return { commit: task.pr.head, branch: task.pr.pushed.into };
  const below = isSeparate(state.route) ? branchesBelow(state, task) : [];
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

/** If the task's branch already has this very work, its commit is kept, so that nothing has to be pushed again. */
async function withEarlierCommit(
  { repo }: Run,
  { branch, pr }: Task,
  parent: string,
  applied: Applied,
): Promise<Applied> {
  if (applied.kind !== "committed" || branch?.parent !== parent || pr) return applied;
  const isSame = (await treeOf(repo, branch.commit)) === (await treeOf(repo, applied.commit));
  return isSame ? { ...applied, commit: branch.commit } : applied;
}

/** Null if a later task cannot be applied without the one that is left out. */
async function resultWithout(run: Run, left: Task, signal: AbortSignal): Promise<string | null> {
  const { commits } = run.state.result;
  const at = commits.findIndex(({ task }) => task === left);
  let top = commits[at]?.parent;
  if (top === undefined) return null;
  const leftOut = new Set([left.spec.id]);
  for (const { task } of commits.slice(at + 1)) {
    if (task.spec.after.some((id) => leftOut.has(id))) {
      leftOut.add(task.spec.id);
      continue;
    }
    const applied = await applyTask(run, top, task, signal);
    if (applied.kind === "rejected") return null;
    if (applied.kind === "committed") top = applied.commit;
  }
  return top;
}
