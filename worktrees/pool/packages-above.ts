// Node looks for a package in every folder above a file, so a check would find those in ~/node_modules, which a fresh clone
// lacks. Such a folder is the user's, and stays as it is. But the search ends at the first package of the right name, so an
// empty one beside the check's worktree hides it.

import { existsSync, globSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { removeAll } from "../../system/files/removal.ts";

/** Node treats a package with this manifest as one that is not installed, whichever of its files is asked for. */
const EMPTY_PACKAGE = {
  exports: { ".": "./not-installed-in-this-project", "./*": "./not-installed-in-this-project/*" },
};

/** `root` is a check's worktree. A `node_modules` that is beside it already, by `include` or from `setup`, is left as it is. */
export async function withPackagesAboveHidden<T>(root: string, work: () => Promise<T>): Promise<T> {
  const beside = join(dirname(root), "node_modules");
  const names = new Set(modulesAbove(dirname(root)).flatMap(packagesIn));
  if (names.size === 0 || existsSync(beside)) return work();
  try {
    for (const name of names) {
      mkdirSync(join(beside, name), { recursive: true });
      writeFileSync(join(beside, name, "package.json"), JSON.stringify(EMPTY_PACKAGE));
    }
    return await work();
  } finally {
    await removeAll(beside);
  }
}

function modulesAbove(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [] : [join(parent, "node_modules"), ...modulesAbove(parent)];
}

/** TypeScript loads all of `@types` unasked, and would refuse an empty package there. */
function packagesIn(modules: string): string[] {
  return globSync(["[!@.]*", "@*/*"], { cwd: modules }).filter((name) => !name.startsWith("@types/"));
}
