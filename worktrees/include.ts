import { constants, cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { removeAllSync, unlockFolder } from "../system/removal.ts";
import { gitList } from "./git.ts";
import { foldersOf } from "./paths.ts";
import type { Checkout } from "./repository.ts";

/** The checkout's untracked files that the patterns or its .worktreeinclude name. Both read as .gitignore does. */
export async function findIncluded(checkout: Checkout, patterns: readonly string[]): Promise<string[]> {
  const list = join(checkout.root, ".worktreeinclude");
  const sources = [
    ...patterns.map((pattern) => `--exclude=${pattern.replace(/^\.\//, "/")}`),
    ...(existsSync(list) ? [`--exclude-from=${list}`] : []),
  ];
  if (sources.length === 0) return [];
  const found = await gitList(checkout, ["ls-files", "-z", "--others", "--ignored", ...sources]);
  // A nested repository is listed as a folder.
  return found.filter((path) => !path.endsWith("/"));
}

/** Copies, and follows links: through a link, one worktree's edit would reach the user's file. */
export function copyIncluded(from: string, to: string, files: readonly string[]): void {
  for (const file of files) {
    if (!existsSync(join(from, file))) continue;
    removeAllSync(join(to, openWay(to, file) ?? file));
    cpSync(join(from, file), join(to, file), { recursive: true, dereference: true, mode: constants.COPYFILE_FICLONE });
  }
}

export function removeIncluded(root: string, files: readonly string[]): void {
  for (const file of files) if (!openWay(root, file)) removeAllSync(join(root, file));
}

/**
 * Unlocks the file's folders, and returns the first that is none. Beyond a link lies someone else's file, maybe the
 * original.
 */
function openWay(root: string, file: string): string | undefined {
  unlockFolder(root);
  return foldersOf(file).find((folder) => !unlockFolder(join(root, folder)));
}
