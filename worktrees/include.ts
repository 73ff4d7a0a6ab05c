import { constants, cpSync, existsSync, lstatSync, rmSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../system/files.ts";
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
    rmSync(join(to, linkAbove(to, file) ?? file), { force: true, recursive: true });
    cpSync(join(from, file), join(to, file), { recursive: true, dereference: true, mode: constants.COPYFILE_FICLONE });
  }
}

export function removeIncluded(root: string, files: readonly string[]): void {
  for (const file of files) if (!linkAbove(root, file)) rmSync(join(root, file), { force: true, recursive: true });
}

/** What stands in place of one of the file's folders. Beyond a link lies someone else's file, maybe the original. */
function linkAbove(root: string, file: string): string | undefined {
  return foldersOf(file).find((folder) => unlessMissing(() => !lstatSync(join(root, folder)).isDirectory(), false));
}
