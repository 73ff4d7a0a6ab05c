// A worktree's files can be removed from outside, as by a cleaner of temporary folders. That must not be saved as if
// the task had deleted them.

import { statIn } from "../../system/files/file-tree.ts";
import { filesIn, pathChanges } from "../git/commits.ts";
import { editTree } from "../git/index-file.ts";
import type { Checkout, Repository } from "../git/repository.ts";

/** Whether the folder has lost its `.git` and all the files of `tree`. Files whose paths start with a dot may remain. */
export async function hasVanished(repo: Repository, root: string, tree: string): Promise<boolean> {
  if (statIn(root, ".git")) return false;
  const files = await filesIn(repo, tree);
  return files.every((path) => path.startsWith(".") || statIn(root, path) === null);
}

/** The tree `onto`, with each file that was added or changed between `from` and `to`. Deletions are left out. */
export async function withWritesOnly(checkout: Checkout, onto: string, from: string, to: string): Promise<string> {
  const writes = (await pathChanges(checkout, from, to)).filter((change) => change.to !== null);
  const entries = writes.map((change) => [change.path, change.to] as const);
  return editTree(checkout, onto, entries);
}
