// Finds what a task or a run has changed, as ranges for git to compare, and reads those ranges as a patch.

import { fromBytes, toBytes } from "../../system/files/file-names.ts";
import { LONGEST_SECRET } from "../../system/secrets/hide.ts";
import { clip } from "../../system/text/text.ts";
import { mergeBase } from "../../worktrees/git/commits.ts";
import { patch } from "../../worktrees/git/history.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { Pool } from "../../worktrees/pool/pool.ts";
import { currentBranches } from "../core/landing/branches.ts";
import type { RunState } from "../core/model/state.ts";
import type { Task } from "../core/model/task.ts";
import { isSeparate } from "../settings/route.ts";
import { baseInFolder, latestSnapshot, taskWorktree } from "../workspace/task-files.ts";
import { hideSecretsInPatch, withoutSecretBinaries } from "./hidden-patch.ts";

const MOST_BYTES_PER_CHARACTER = 3;

/** Two commits or trees to compare. */
export type Range = [from: string, to: string];

/** All that a run has changed. There are several ranges if it has landed more than once, or makes separate branches. */
export function runChanges(state: RunState): Range[] {
  const { base, commits, tip, undone } = state.result;
  if (isSeparate(state.route)) return currentBranches(state).map(({ parent, commit }) => [parent, commit]);
  const pending = undone ? commits.map(({ parent, commit }): Range => [parent, commit]) : [[base, tip] satisfies Range];
  return [...state.landing.made.map(({ from, to }): Range => [from, to]), ...pending];
}

/** All that a task has changed. If the task has a worktree, that includes the files there as they are now. */
export async function taskChanges(repo: Repository, state: RunState, task: Task): Promise<Range[]> {
  const { change, landed, onResult, pr } = task;
  const run = state.header.id;
  const { tip } = state.result;
  const commits = [...landed, ...(onResult ? [onResult] : []), ...(pr ? [pr.pushed] : [])];
  const merged = commits.map(({ parent, commit }): Range => [parent, commit]);
  if (!change) return merged;

  const inWorktree = await taskWorktree(new Pool(repo), run, task.spec.id)?.peek();
  if (onResult) return inWorktree ? [...merged, [change.snapshot, inWorktree]] : merged;
  const snapshot = (await latestSnapshot(repo, run, task)) ?? change.snapshot;
  const movedBase = inWorktree ? await baseInFolder(repo, state, task) : null;
  const base = movedBase ?? change.base ?? (await mergeBase(repo, tip, snapshot)) ?? tip;
  return [...merged, [base, inWorktree || checkpointOnWorker(task) || snapshot]];
}

/** The files of a task that is running on a cluster worker are known here only up to its last checkpoint. */
function checkpointOnWorker({ worktree, worker, checkpoints, change }: Task): string | null {
  if (!worktree || !worker) return null;
  const last = [...checkpoints.values()].at(-1);
  return last && last.base === change?.base ? last.commit : null;
}

/** Reads a patch, with its secrets hidden. With `binary`, `git apply` can apply it, unless `hidesSecrets` is true. */
export async function patchOf(
  repo: Repository,
  ranges: readonly Range[],
  { binary }: { binary: boolean },
): Promise<{ text: Buffer; hidesSecrets: boolean }> {
  const whole = fromBytes(await readPatch(repo, ranges, { binary }));
  const shown = binary ? await withoutSecretBinaries(repo, whole) : whole;
  const { text, hidesSecrets } = hideSecretsInPatch(shown);
  return { text: toBytes(text), hidesSecrets: hidesSecrets || shown !== whole };
}

/** A task's patch for a person or an agent to read, without the content of binary files. */
export async function taskPatch(repo: Repository, state: RunState, task: Task): Promise<string> {
  const ranges = await taskChanges(repo, state, task);
  const { text } = await patchOf(repo, ranges, { binary: false });
  return text.toString();
}

/**
 * The start of `taskPatch`, cut short after `max` characters. Only that start is parsed and searched for secrets, so a
 * huge patch cannot stall the caller.
 */
export async function startOfTaskPatch(repo: Repository, state: RunState, task: Task, max: number): Promise<string> {
  return startOfPatch(repo, await taskChanges(repo, state, task), max);
}

export async function startOfPatch(repo: Repository, ranges: readonly Range[], max: number): Promise<string> {
  const whole = await readPatch(repo, ranges, { binary: false });
  const bytesToRead = MOST_BYTES_PER_CHARACTER * (max + LONGEST_SECRET);
  // Only whole lines are read, since a part of a secret would not be recognised.
  const end = whole.lastIndexOf("\n", bytesToRead) + 1;
  const { text } = hideSecretsInPatch(whole.toString("utf8", 0, end));
  return clip(end < whole.length ? `${text}…` : text, max);
}

async function readPatch(repo: Repository, ranges: readonly Range[], options: { binary: boolean }): Promise<Buffer> {
  return Buffer.concat(await Promise.all(ranges.map(([from, to]) => patch(repo, from, to, options))));
}
