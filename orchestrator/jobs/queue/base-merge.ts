// Merges the base branch into a task's pull request. The branch is never rebased, since that would replace commits that
// others have made or reviewed.

import { commitTree, isAncestor, treeOf } from "../../../worktrees/git/commits.ts";
import { type Repository, resolveCommit } from "../../../worktrees/git/repository.ts";
import type { Submission } from "../../../worktrees/merge/apply.ts";
import { mergeChange } from "../../../worktrees/merge/merge.ts";
import { branchesBelow } from "../../core/landing/branches.ts";
import type { Task } from "../../core/model/task.ts";
import { isOnlyMerging, mergeOf } from "../../core/tasks/rounds.ts";
import type { Run } from "../../workspace/site.ts";

/** What makes the task's next commit a merge of its base. Empty if that commit is an ordinary one. */
export async function asMerge(run: Run, task: Task, head: string): Promise<Partial<Submission>> {
  const base = await baseToMerge(run, task);
  if (!base) return {};
  const before = await mergedByGit(run, task, head);
  const merges = mergeOf(task)?.commit ?? null;
  return { merges, before, ...(isOnlyMerging(task) && { change: { base: null, snapshot: base } }) };
}

/** The tree that git alone makes of the task's merge, with its conflict markers. Undefined if the task merges nothing. */
export async function mergedByGit(run: Run, task: Task, head: string): Promise<string | undefined> {
  const base = await baseToMerge(run, task);
  return base ? (await mergeChange(run.repo, base, { base: null, snapshot: head })).tree : undefined;
}

/**
 * The base's commit as git has to see it. After a squash or a rebase, git no longer knows that the base holds the lower
 * pull requests of a stack, and would find conflicts with them. So their heads are given as further parents.
 */
export async function baseToMerge({ repo, state }: Run, task: Task): Promise<string | null> {
  const merging = mergeOf(task);
  if (!merging) return null;
  const below = new Set([task]);
  for (const one of below) for (const branch of branchesBelow(state, one)) if (branch.task) below.add(branch.task);

  let base = merging.commit;
  for (const { pr } of [...below].reverse()) {
    if (!pr?.mergeCommit || !(await holds(repo, base, pr.mergeCommit))) continue;
    const head = (await resolveCommit(repo, pr.head)) ?? pr.pushed.commit;
    base = await commitTree(repo, await treeOf(repo, base), [base, head], `Merge pull request #${pr.number}`);
  }
  return base;
}

/** Whether `commit` is `other`, or is on top of it. The repository may lack `other`. */
export async function holds(repo: Repository, commit: string, other: string): Promise<boolean> {
  return commit === other || ((await resolveCommit(repo, other)) !== null && isAncestor(repo, other, commit));
}
