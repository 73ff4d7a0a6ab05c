// Between attempts, a task's files are on its branch, or in a worktree that is still leased to it. This moves them from
// one to the other.

import { tryLock } from "../../system/files/lock.ts";
import type { Mark } from "../../system/process/marks.ts";
import { usageError } from "../../system/text/error.ts";
import { listKept } from "../../worktrees/files/kept-files.ts";
import { isAncestor, treeOf } from "../../worktrees/git/commits.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { findBranch } from "../../worktrees/land/branches.ts";
import { kindOf, type SlotKind } from "../../worktrees/pool/layout.ts";
import { Pool } from "../../worktrees/pool/pool.ts";
import type { Worktree } from "../../worktrees/pool/worktree.ts";
import { taskBranch } from "../core/model/names.ts";
import { type TaskSpec, titleOf } from "../core/model/spec.ts";
import type { RunState } from "../core/model/state.ts";
import type { Task } from "../core/model/task.ts";
import { RunFiles } from "../journal/files.ts";
import { describeSaved, type SavedWork } from "./findings.ts";
import { remarkOnSize } from "./kept.ts";
import { type Surroundings, tearDown } from "./teardown.ts";

export function taskWorktree(pool: Pool, run: string, task: string): Worktree | undefined {
  return pool.leased().find(({ owner }) => owner === `${run}/${task}`);
}

/** The teardown always runs. The worktree stays leased, with its files, if saving throws or a person has its path. */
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
  if (saved && !worktree.beginRelease()) {
    worktree.continueAfter(saved);
    return describeSaved(files, spec.id, saved, await listKept(files.ignored(spec.id)));
  }
  await worktree.setAside(files.ignored(spec.id));
  const kept = await listKept(files.ignored(spec.id));
  const work = saved && describeSaved(files, spec.id, saved, kept);
  await worktree.release();
  const remark = kept && (await remarkOnSize(worktree.repo));
  if (remark) around.notice(remark);
  return work;
}

/** Puts what a person has done in the folder of an ended task on its branch. */
export async function saveEdits(repo: Repository, run: string, spec: TaskSpec): Promise<void> {
  const lock = tryLock(new RunFiles(repo, run).taskLock(spec.id));
  if (!lock)
    throw usageError(`${spec.id} is open in \`pleach attach\`, so its files may still change`, "Quit it there first.");
  try {
    const worktree = taskWorktree(new Pool(repo), run, spec.id);
    const saved = await worktree?.save(taskBranch(run, spec.id), `Save work on: ${titleOf(spec)}`);
    if (saved) worktree?.continueAfter(saved);
  } finally {
    lock.release();
  }
}

/** The worktree for an attempt: the task's own if a person has its path, and else a free one. Any work must be saved. */
export async function takeWorktree(
  pool: Pool,
  kind: SlotKind,
  run: string,
  task: string,
  preferred: string | null,
): Promise<Worktree> {
  const kept = taskWorktree(pool, run, task);
  if (!kept?.isKept) return pool.acquire(kind, `${run}/${task}`, preferred);
  await kept.setAside(keptFiles(kept).ignored(task));
  if (kindOf(kept.root) !== kind) {
    await kept.release();
    return pool.acquire(kind, `${run}/${task}`);
  }
  kept.updateLease({ work: undefined });
  return kept;
}

/** From now on, changes in the worktree are the task's work. The task gets back the refs and ignored files it had. */
export function handOver(worktree: Worktree, task: string, commits: { base: string; start: string }): Promise<void> {
  const files = keptFiles(worktree);
  return worktree.handOver({ ...commits, branch: taskBranch(files.id, task) }, files.ignored(task));
}

/** The run's folder in the worktree's own repository. On a cluster's worker that is the mirror, which outlasts the attempt. */
function keptFiles({ repo, owner }: Worktree): RunFiles {
  return new RunFiles(repo, owner.split("/")[0] ?? "");
}

/** The commit with the task's newest files. Its branch is ahead of the journal after a crash, or a person's edits. */
export async function latestSnapshot(repo: Repository, run: string, { spec, change }: Task): Promise<string | null> {
  if (!change) return null;
  const head = (await findBranch(repo, taskBranch(run, spec.id)))?.commit;
  return head === undefined || (await isAncestor(repo, head, change.snapshot)) ? change.snapshot : head;
}

/** Whether the base that the task's folder gives is the task's. Once its work has landed or was pushed, further work starts from there. */
export function isBaseFromFolder({ result }: RunState, { worktree, onResult, landed, pr }: Task): boolean {
  return worktree !== null || (!onResult && !pr && landed.length === 0 && !result.undone);
}

/** The base of the files in the task's folder, which is ahead of the journal's after a `git rebase` on the target there. */
export async function baseInFolder(repo: Repository, state: RunState, task: Task): Promise<string | null> {
  const worktree = isBaseFromFolder(state, task) ? taskWorktree(new Pool(repo), state.header.id, task.spec.id) : null;
  return (await worktree?.peekBase()) ?? null;
}

/** Whether a worktree that is kept for a person holds anything that the task's branch lacks. */
export async function hasEdits(repo: Repository, run: string, task: Task, worktree: Worktree): Promise<boolean> {
  const [tree, saved] = await Promise.all([worktree.peek(), latestSnapshot(repo, run, task)]);
  if (tree === null) return false;
  return saved === null || tree !== (await treeOf(repo, saved)) || worktree.hasUnsavedRefs(saved);
}
