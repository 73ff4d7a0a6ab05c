import { constants, copyFileSync, cpSync, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { onDisk } from "../system/file-names.ts";
import { clearWay } from "../system/file-tree.ts";
import { gitList } from "./git.ts";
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
    if (!existsSync(onDisk(from, file))) continue;
    clearWay(to, file);
    const mode = constants.COPYFILE_FICLONE;
    if (statSync(onDisk(from, file)).isFile()) copyFileSync(onDisk(from, file), onDisk(to, file), mode);
    else cpSync(join(from, file), join(to, file), { recursive: true, dereference: true, mode });
  }
}
