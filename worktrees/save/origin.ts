// Finds the commit that a task's files came from, if the task has checked out another one than it started on. The
// files that differ only because of that checkout are no part of the task's change.

import { isAncestor } from "../git/commits.ts";
import { git, gitLines, gitList } from "../git/git.ts";
import type { Checkout } from "../git/repository.ts";
import { commitsCreated, type HeadLog, lastJump } from "./head-log.ts";

export interface Origin {
  /** Null if the task made the whole history itself, as on an orphan branch. */
  commit: string | null;
  tree: string;
  /** Where HEAD ended. */
  head: string | null;
  /** What git was asked to check out. */
  name: string | null;
}

export interface TaskHistory {
  start: string;
  /** The commit that the change is measured from. The task's earlier attempts lie between it and `start`. */
  base: string;
  log: HeadLog;
  /** The tree of the files as they stand. */
  tree: string;
  /** The commits that the user's refs were at. */
  others(): Promise<string[]>;
}

/** Null if the files came from the task's start, so that they are its change as they stand. */
export async function findOrigin(checkout: Checkout, history: TaskHistory): Promise<Origin | null> {
  const { start, base, log, tree } = history;
  const jump = lastJump(log, start);
  if (!jump) return null;
  const descends = async (commit: string | null): Promise<boolean> =>
    commit !== null && isAncestor(checkout, start, commit);
  if (await descends(log.head)) {
    // The task has only taken back commits that came after the start, or has merged the start into what it checked out.
    const hasOnlyReset = jump.name === null;
    if (hasOnlyReset || !(await descends(jump.commit))) return null;
  }

  const commit = jump.commit && (await newestOfOthers(checkout, jump.commit, history));
  if (commit === base) return null;
  const from = await (commit ? git(checkout, ["rev-parse", `${commit}^{tree}`]) : git(checkout, ["mktree"], ""));
  // The reflog does not tell `reset --soft` from `--hard`. After a soft one, the files are still nearer to the start.
  if (jump.name === null && (await distance(checkout, start, tree)) < (await distance(checkout, from, tree)))
    return null;
  return { commit, tree: from, head: log.head, name: jump.name };
}

/** The newest commit on the first-parent line from `commit` that the task has not made itself. */
async function newestOfOthers(
  checkout: Checkout,
  commit: string,
  { base, log, others }: TaskHistory,
): Promise<string | null> {
  const theirs = [base, "FETCH_HEAD", ...(await others())].map((id) => `^${id}`);
  const unknown = ["rev-list", "--ignore-missing", "--stdin", "--not", "--remotes"];
  // A commit that the task has pushed is on a remote branch too, and only the reflog shows that the task made it.
  const own = new Set([...commitsCreated(log), ...(await gitLines(checkout, unknown, [commit, ...theirs]))]);
  const line = await gitLines(checkout, ["rev-list", "--first-parent", `--max-count=${own.size + 1}`, commit]);
  return line.find((id) => !own.has(id)) ?? null;
}

/** The number of files that differ, plus the number of lines. */
export async function distance(checkout: Checkout, from: string, to: string): Promise<number> {
  const counts = await gitList(checkout, ["diff-tree", "-r", "-z", "--numstat", "--no-renames", from, to]);
  return counts.reduce((sum, line) => {
    const [added = 0, removed = 0] = line.split("\t", 2).map((field) => Number(field) || 0);
    return sum + 1 + added + removed;
  }, 0);
}
