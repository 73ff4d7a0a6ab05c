// Finds the user's hooks, and gives a worktree the index and the message file that the commit hooks expect.

import { statSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { filesIn, removeIn } from "../../system/files/file-tree.ts";
import { readPlainFile, unlessMissing } from "../../system/files/files.ts";
import { expandHome, isInside } from "../../system/files/places.ts";
import { type Blob, pathChanges, treeOf } from "../git/commits.ts";
import { configOf, valueOf } from "../git/config.ts";
import { git } from "../git/git.ts";
import { writeEntries } from "../git/index-file.ts";
import type { Checkout, Repository } from "../git/repository.ts";
import { findUnedited } from "../git/unedited.ts";
import { exportObjects } from "./export-objects.ts";

export interface Hooks {
  /** The files in a hooks folder inside the checkout. Git may ignore them, as it does husky's, so a worktree needs copies. */
  files: string[];
  /** The paths at which the project may track the hooks' own scripts. */
  scripts: string[];
}

export type HookName = "pre-commit" | "prepare-commit-msg" | "commit-msg";

export const COMMIT_HOOKS: readonly string[] = ["pre-commit", "prepare-commit-msg", "commit-msg"] satisfies HookName[];
const MESSAGE = "COMMIT_EDITMSG";

/** Null if the user has none of these hooks. */
export async function findHooks(repo: Repository, names: readonly string[] = COMMIT_HOOKS): Promise<Hooks | null> {
  const config = await configOf(repo);
  const folder = resolve(repo.root, expandHome(valueOf(config, "core.hookspath") ?? join(repo.commonDir, "hooks")));
  const inConfig = [...config.global, ...config.local].some(
    ([key, value]) => /^hook\..*\.event$/.test(key) && names.includes(value ?? ""),
  );
  const mode = (name: string): number => unlessMissing(() => statSync(join(folder, name)).mode, 0);
  const isExecutable = (name: string): boolean => (mode(name) & 0o111) !== 0;
  if (!inConfig && !names.some(isExecutable)) return null;
  const path = relative(repo.root, folder);
  const isAmongFiles = path !== "" && isInside(folder, repo.root) && !isInside(folder, repo.commonDir);
  if (!isAmongFiles) return { files: [], scripts: [] };
  return {
    files: Array.from(filesIn(repo.root, path), (item) => item.path),
    scripts: [path, dirname(path)].flatMap((inner) => names.map((name) => join(inner, name))),
  };
}

/**
 * Unlike `git commit`, this gives the hook's own exit status, and runs no other hook. Git exits with 1 if it cannot start a
 * hook, and says why only in the user's language. So after a failure the command looks for the hook's interpreter, and
 * exits with 127 if that is missing, as a shell does.
 */
export function hookCommand(name: HookName): string {
  const file = `"$(git rev-parse --git-path ${MESSAGE})"`;
  const args = { "pre-commit": "", "prepare-commit-msg": `${file} message`, "commit-msg": file }[name];
  return [
    `GIT_EDITOR=: git hook run --ignore-missing ${name} -- ${args} && exit || status=$?`,
    `hook=$(git rev-parse --git-path hooks/${name})`,
    `test -x "$hook" || exit $status`,
    `interpreter=$(LC_ALL=C sed -n '1s/^#![[:blank:]]*\\([^[:blank:]]*\\).*/\\1/p' "$hook")`,
    `test -z "$interpreter" || test -x "$interpreter" || exit 127`,
    "exit $status",
  ].join("\n");
}

/** Puts HEAD on this branch at `base`, so that the worktree's files show as a staged change. */
export async function stage(checkout: Checkout, branch: string, base: string): Promise<void> {
  await git(checkout, ["symbolic-ref", "HEAD", `refs/heads/${branch}`]);
  await git(checkout, ["reset", "--quiet", "--soft", base]);
}

/** Stages what a hook has rewritten, and returns all that now differs from the commit, apart from the `hidden` files. */
export async function readStaged(
  repo: Repository,
  checkout: Checkout,
  commit: string,
  hidden: readonly string[],
): Promise<[string, Blob][]> {
  await git(checkout, ["add", "--update"]);
  let tree = await git(checkout, ["write-tree"]);
  const unedited = await findUnedited(checkout, await pathChanges(checkout, await treeOf(repo, commit), tree));
  if (unedited.size > 0) {
    await writeEntries(checkout, [...unedited], commit);
    tree = await git(checkout, ["write-tree"]);
  }
  const changes = (await pathChanges(checkout, commit, tree)).filter(
    ({ path, from }) => from || !hidden.includes(path),
  );
  if (changes.length > 0) await exportObjects(repo, checkout, commit, [tree]);
  return changes.map(({ path, to }) => [path, to]);
}

export function writeMessage({ gitDir }: Checkout, message: string): void {
  // A sandboxed task may have left a link at this path, which a write would follow.
  removeIn(gitDir, MESSAGE);
  writeFileSync(join(gitDir, MESSAGE), `${message}\n`, { flag: "wx" });
}

export function readMessage({ gitDir }: Checkout): string {
  return readPlainFile(join(gitDir, MESSAGE))?.content.toString().trim() ?? "";
}
