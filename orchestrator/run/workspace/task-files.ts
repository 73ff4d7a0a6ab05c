// A task's files between attempts: on its branch, or in a worktree that is still leased to it.
import { findBranch } from "../../../worktrees/branches.ts";
import { isAncestor } from "../../../worktrees/commits.ts";
import type { Pool } from "../../../worktrees/pool.ts";
import type { Repository } from "../../../worktrees/repository.ts";
import type { Saved, Worktree } from "../../../worktrees/worktree.ts";
import { taskBranch } from "../journal/files.ts";
import { type TaskSpec, titleOf } from "../plan/spec.ts";
import type { Task } from "../state/state.ts";

export function taskWorktree(pool: Pool, run: string, task: string): Worktree | undefined {
  return pool.leased().find(({ owner }) => owner === `${run}/${task}`);
}

/** If saving throws, the lease stays, and with it the files. */
export async function saveAndRelease(worktree: Worktree, run: string, spec: TaskSpec): Promise<Saved | null> {
  const saved = await worktree.save(taskBranch(run, spec.id), `Save work on: ${titleOf(spec)}`);
  worktree.release();
  return saved;
}

/** The commit with the task's newest files. Its branch is ahead of the journal after a crash, or a person's edits. */
export async function latestSnapshot(repo: Repository, run: string, { spec, change }: Task): Promise<string | null> {
  if (!change) return null;
  const head = (await findBranch(repo, taskBranch(run, spec.id)))?.commit;
  return head === undefined || (await isAncestor(repo, head, change.snapshot)) ? change.snapshot : head;
}
