// Measures how far a task's files are behind the run's target.

import { countBetween } from "../../worktrees/git/history.ts";
import { type Repository, resolveCommit } from "../../worktrees/git/repository.ts";
import type { RunState } from "../core/model/state.ts";
import { isListening, type Task } from "../core/model/task.ts";
import { baseInFolder } from "../workspace/task-files.ts";

/** How many of the target's commits the task lacks. Null if the run has no target, or that branch does not exist. */
export async function commitsBehind(repo: Repository, state: RunState, task: Task): Promise<number | null> {
  const { target, github } = state.header;
  // A task with a pull request builds on its own branch. One that is to get one builds on the remote's, as last fetched.
  if (task.pr) return 0;
  const ref = github ? `refs/remotes/${github.remote}/${target}` : `refs/heads/${target}`;
  const tip = target === null ? null : await resolveCommit(repo, ref);
  if (tip === null) return null;
  const base = task.change ? (task.change.base ?? task.change.snapshot) : state.result.tip;
  if (base === tip) return 0;
  return countBetween(repo, (await baseInFolder(repo, state, task)) ?? base, tip);
}

/** Adds `behind` to each of the tasks that has begun, that `pleach sync` could bring up to date, and that is not. */
export function withBehind<T extends { repo: Repository; state: RunState; task: Task }>(
  tasks: readonly T[],
): Promise<(T & { behind?: number })[]> {
  return Promise.all(
    tasks.map(async (one) => {
      const { repo, state, task } = one;
      const maySync = task.spec.interactive ? task.needs !== "merge" : isListening(task) && state.supervisor !== null;
      // One task whose commits or folder are damaged must not hide the others.
      const behind = maySync && task.change ? await commitsBehind(repo, state, task).catch(() => null) : null;
      return behind ? { ...one, behind } : one;
    }),
  );
}
