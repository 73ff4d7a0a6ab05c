// A task's files between attempts: on its branch, or in a worktree that is still leased to it.
import type { Mark } from "../../../system/marks.ts";
import { findBranch } from "../../../worktrees/branches.ts";
import { isAncestor } from "../../../worktrees/commits.ts";
import type { Pool } from "../../../worktrees/pool.ts";
import type { Repository } from "../../../worktrees/repository.ts";
import type { Worktree } from "../../../worktrees/worktree.ts";
import { taskBranch } from "../core/names.ts";
import { type TaskSpec, titleOf } from "../core/spec.ts";
import type { Task } from "../core/task.ts";
import { RunFiles } from "../journal/files.ts";
import { describeSaved, type SavedWork } from "./findings.ts";
import { type Surroundings, tearDown } from "./teardown.ts";

export function taskWorktree(pool: Pool, run: string, task: string): Worktree | undefined {
  return pool.leased().find(({ owner }) => owner === `${run}/${task}`);
}

/** If saving throws, the lease stays, and with it the files. The teardown runs either way. */
export async function saveAndRelease(
  around: Surroundings,
  worktree: Worktree,
  spec: TaskSpec,
  mark: Mark,
): Promise<SavedWork | null> {
  const saved = await worktree
    .save(taskBranch(around.files.id, spec.id), `Save work on: ${titleOf(spec)}`)
    .finally(() => tearDown(around, worktree, mark));
  const files = keptFiles(worktree);
  const work = saved && describeSaved(files, spec.id, saved, await worktree.setAside(files.ignored(spec.id)));
  await worktree.release();
  return work;
}

/** From now on what changes there is the task's work. It finds again what its earlier attempts left. */
export function handOver(worktree: Worktree, task: string, commits: { base: string; start: string }): Promise<void> {
  const files = keptFiles(worktree);
  return worktree.handOver({ ...commits, branch: taskBranch(files.id, task) }, files.ignored(task));
}

/** The run's folder in the worktree's own repository. On a cluster's worker, that is one which outlasts the attempt. */
function keptFiles({ repo, owner }: Worktree): RunFiles {
  return new RunFiles(repo, owner.split("/")[0] ?? "");
}

/** The commit with the task's newest files. Its branch is ahead of the journal after a crash, or a person's edits. */
export async function latestSnapshot(repo: Repository, run: string, { spec, change }: Task): Promise<string | null> {
  if (!change) return null;
  const head = (await findBranch(repo, taskBranch(run, spec.id)))?.commit;
  return head === undefined || (await isAncestor(repo, head, change.snapshot)) ? change.snapshot : head;
}
