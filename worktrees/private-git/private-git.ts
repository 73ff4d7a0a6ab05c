// While a worktree is leased, it has a private git folder: a repository that borrows the user's objects, and starts with
// copies of their refs, config and hooks. The user's git sees only the worktree's entry in .git/worktrees, which stays
// detached. So no git command in the worktree changes the user's repository, or blocks one of their branches.

import { copyFileSync, existsSync, mkdirSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { toBytes } from "../../system/files/file-names.ts";
import { clearWay, copyItem, isFile, walk } from "../../system/files/file-tree.ts";
import { listIfExists, readIfExists, readPlainFile } from "../../system/files/files.ts";
import { removeAllSync } from "../../system/files/removal.ts";
import type { Mount, SandboxView } from "../../system/sandbox/mounts.ts";
import { digest } from "../../system/text/digest.ts";
import { hasCode } from "../../system/text/error.ts";
import { configOf, type Setting, toConfigText } from "../git/config.ts";
import { appendExcludes } from "../git/exclude.ts";
import { git, gitLines, tryGit } from "../git/git.ts";
import { adoptRefStore, listRefs, readRefStore, usesReftable, writeRefStore } from "../git/ref-store.ts";
import { type Checkout, type Repository, SOURCE_FILE } from "../git/repository.ts";
import { SPARSE_PATTERNS, sparsenessOf } from "../git/sparse.ts";
import { ignoresCase } from "../merge/letter-case.ts";
import { copyGlobalConfig, includeOnlyIn } from "./global-config.ts";
import { convertsFiles, inheritedSettings, pushRefusal, sharedHooksPath } from "./private-config.ts";

/** A second git folder inside a private one, which keeps the refs as they were at the start. */
export const BASELINE = "pleach-baseline";
/** The config file that refuses pushes. Deleting it allows them. */
const NO_PUSH = "pleach-no-push";

/** What stays for the slot's next owner, to spare a full checkout. Refs, a rebase, locks and sparse patterns do not. */
const KEPT = /^(index|sharedindex\..*|modules)$/;
/** What git and pleach keep in a git folder. Anything else belongs to a tool, as git-crypt's keys do. */
const GITS_OWN =
  /^([A-Z_]+|objects|refs|reftable|logs|hooks|info|worktrees|modules|lfs|commondir|gitdir|locked|description|branches|sequencer|rr-cache|(packed-refs|config|index|sharedindex|shallow|rebase-|gc\.|fsmonitor|pleach).*|.*\.lock)$/;
/** A tool's state is copied up to this size, and linked beyond it. */
const SMALL = { bytes: 2 ** 20, items: 200 };

/**
 * The folder lies inside `entry`, the worktree's folder in .git/worktrees, so that the user's `includeIf "gitdir:..."`
 * still matches. A sandbox's lies elsewhere and is mounted over the entry, so that no git outside ever reads it.
 */
export function privateGitDir(root: string, entry: string, { sandboxed }: { sandboxed: boolean }): string {
  return sandboxed ? `${root}.git` : join(entry, "private");
}

/** Adds the mounts for the worktree and its repository to a sandbox. */
export function withWorktree(sandboxView: SandboxView, repo: Repository, root: string, entry: string): SandboxView {
  const own = privateGitDir(root, entry, { sandboxed: true });
  const mounts: Mount[] = [
    { kind: "read", path: repo.commonDir },
    { kind: "write", path: root },
    { kind: "read", path: join(root, ".git") },
    { kind: "write", path: entry, source: own },
    // pleach puts copies of the index here, and needs a path that is the same inside and outside the sandbox.
    { kind: "write", path: own },
  ];
  return { ...sandboxView, mounts: [...sandboxView.mounts.filter(({ path }) => existsSync(path)), ...mounts] };
}

export function clearPrivateGitDir(gitDir: string): void {
  for (const name of listIfExists(gitDir)) if (!KEPT.test(name)) removeAllSync(join(gitDir, name));
}

export interface PrivateGitOptions {
  head: string;
  /** Whether `git push` works. */
  push: boolean;
  /** Patterns that only this git folder ignores. */
  excludes: readonly string[];
  /** The path at which a git in the worktree finds the folder. */
  seenAt: string;
}

/** Makes the checkout's cleared git folder a private copy of the repository. */
export async function fillPrivateGitDir(
  repo: Repository,
  checkout: Checkout,
  options: PrivateGitOptions,
): Promise<void> {
  const { gitDir, confine } = checkout;
  const config = await configOf(repo);
  const store = await readRefStore(repo);
  const reftable = await usesReftable(repo);
  const hooks = sharedHooksPath(config);
  const sparse = await sparsenessOf(repo);
  const inherited = inheritedSettings(repo, config, options.push);
  const settings: Setting[] = [
    ...inherited,
    ["core.logallrefupdates", "true"],
    ["core.sparsecheckout", String(sparse !== null)],
    // The worktree may lie on another kind of disk than the checkout.
    ["core.ignorecase", String(ignoresCase(checkout.root))],
    ["gc.auto", "0"],
    ["maintenance.auto", "false"],
    ["include.path", NO_PUSH],
  ];
  if (sparse) settings.push(["core.sparsecheckoutcone", String(sparse.isCone)], ["index.sparse", "false"]);
  if (hooks) settings.push(["core.hookspath", join(options.seenAt, "hooks")]);
  // A sandbox hides the signing keys.
  if (confine) settings.push(["commit.gpgsign", "false"], ["tag.gpgsign", "false"]);

  for (const folder of [gitDir, join(gitDir, BASELINE)]) {
    mkdirSync(join(folder, "refs"), { recursive: true });
    writeRefStore(folder, store);
    borrowObjects(repo, folder);
    writeFileSync(join(folder, "HEAD"), reftable ? "ref: refs/heads/.invalid\n" : `${options.head}\n`);
    writeFileSync(join(folder, "config"), toBytes(toConfigText(folder === gitDir ? settings : inherited)));
  }
  writeFileSync(join(gitDir, SOURCE_FILE), repo.root);
  if (!options.push) writeFileSync(join(gitDir, NO_PUSH), toConfigText(pushRefusal(config)));
  copyFollowingLinks(hooks ?? join(repo.commonDir, "hooks"), join(gitDir, "hooks"));
  for (const name of ["info/exclude", "info/attributes", "info/grafts", "shallow"])
    copyFollowingLinks(join(repo.commonDir, name), join(gitDir, name));
  if (sparse) copyFollowingLinks(join(repo.gitDir, SPARSE_PATTERNS), join(gitDir, SPARSE_PATTERNS));
  if (options.excludes.length > 0) appendExcludes(join(gitDir, "info", "exclude"), options.excludes);
  for (const source of new Set([repo.gitDir, repo.commonDir])) shareToolState(source, checkout);
  await adoptRefStore(checkout, store, options.head);
  const refusal = options.push ? [] : includeOnlyIn(options.seenAt, join(options.seenAt, NO_PUSH));
  // A sandbox may hide some of the user's config files, and must then get no copy of them.
  await copyGlobalConfig(confine ? checkout : repo, gitDir, refusal);
}

/** The branches that a worktree keeps, besides those that have been pushed. */
export interface Publishable {
  /** The branch that the work is for, and where the remote has it. */
  target: string;
  commit: string;
  /** The folder of the run's own branches. */
  ownBranches: string;
}

/**
 * Takes the commits that the user has not pushed off the copies of their branches, so that a task cannot build on them.
 * The target is put where the remote has it, and any other branch with such a commit is deleted.
 */
export async function hideUnpushed(checkout: Checkout, { target, commit, ownBranches }: Publishable): Promise<void> {
  const [tips, commits] = await Promise.all([
    listRefs(checkout),
    gitLines(checkout, ["rev-list", "--ignore-missing", "--branches", "--not", "--remotes", commit, "--"]),
  ]);
  const unpushed = new Set(commits);
  const targetRef = `refs/heads/${target}`;
  const isUsers = (ref: string): boolean =>
    ref.startsWith("refs/heads/") && !ref.startsWith(`refs/heads/${ownBranches}/`);
  const deletions = [...tips].flatMap(([ref, tip]) =>
    unpushed.has(tip) && isUsers(ref) && ref !== targetRef ? `delete ${ref}` : [],
  );
  if (deletions.length > 0) await gitLines(checkout, ["update-ref", "--no-deref", "--stdin"], deletions);

  if ((tips.get(targetRef) ?? commit) === commit) return;
  // The baseline gets this move too, so that it does not pass for a task's work.
  const baseline = join(checkout.gitDir, BASELINE);
  for (const place of [checkout, { root: baseline, gitDir: baseline, confine: checkout.confine }])
    await git(place, ["update-ref", targetRef, commit]);
}

/** Lets the git folder at `folder` inside `gitDir` read the objects of a repository, or of the user's copy of a submodule. */
export function borrowObjects(repo: Pick<Repository, "commonDir">, gitDir: string, folder: string = ""): void {
  const path = join(folder, "objects", "info", "alternates");
  clearWay(gitDir, path);
  writeFileSync(join(gitDir, path), `${join(repo.commonDir, "objects")}\n`);
}

/** Makes the checked-out submodules refuse a push as long as the worktree does. Git skips an include that is missing. */
export async function guardSubmodules(checkout: Checkout, seenAt: string): Promise<void> {
  if (!existsSync(join(checkout.root, ".gitmodules")) || !existsSync(join(checkout.gitDir, NO_PUSH))) return;
  const command = ["git", "config", "--replace-all", "include.path", join(seenAt, NO_PUSH), `/${NO_PUSH}$`];
  await tryGit({ ...checkout, objects: undefined }, ["submodule", "--quiet", "foreach", "--recursive", ...command]);
}

export function allowPush({ gitDir }: Checkout): void {
  rmSync(join(gitDir, NO_PUSH), { force: true });
}

/** A digest of the user's filters and line-ending settings. When it changes, files must be checked out again. */
export async function conversionOf(repo: Repository): Promise<string> {
  const { global, local } = await configOf(repo);
  const attributes = readIfExists(join(repo.commonDir, "info", "attributes"));
  return digest(JSON.stringify([[...global, ...local].filter(convertsFiles), attributes]));
}

/** A digest of the same kinds of settings in a private config. Git LFS is left out, since installing it again is harmless. */
export function conversionLines(gitDir: string): string {
  const text = readPlainFile(join(gitDir, "config"))?.content.toString() ?? "";
  return digest(text.match(/^\[filter (?!"lfs").*|^\s*(autocrlf|eol|symlinks)\b.*/gim)?.join() ?? "");
}

/**
 * Copies what tools keep in the user's git folder. Through a link, `git-crypt lock` could delete the user's key. A
 * sandbox does get links, because their targets are read-only there, or hidden if they are secret.
 */
function shareToolState(source: string, { gitDir, confine }: Checkout): void {
  for (const name of listIfExists(source)) {
    if (GITS_OWN.test(name) || existsSync(join(gitDir, name))) continue;
    try {
      const items = walk(source, name).take(SMALL.items).toArray();
      const bytes = items.reduce((sum, { stats }) => sum + stats.size, 0);
      if (confine || items.length === SMALL.items || bytes > SMALL.bytes)
        symlinkSync(join(source, name), join(gitDir, name));
      else for (const item of items.filter(isFile)) copyItem(source, gitDir, item);
    } catch (error) {
      // The file is unreadable, its tool has just removed it, or this disk has no links.
      if (!hasCode(error, "EACCES", "ENOENT", "EPERM", "ENOSYS")) throw error;
    }
  }
}

/** Copies the targets of links. Through a link, a task that overwrites a hook would overwrite the user's script. */
function copyFollowingLinks(from: string, to: string, depth: number = 4): void {
  const stats = from.endsWith(".sample") ? null : statSync(from, { throwIfNoEntry: false });
  if (stats?.isFile()) {
    mkdirSync(dirname(to), { recursive: true });
    copyFileSync(from, to);
  } else if (stats?.isDirectory() && depth > 0) {
    mkdirSync(to, { recursive: true });
    for (const name of listIfExists(from)) copyFollowingLinks(join(from, name), join(to, name), depth - 1);
  }
}
