import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { failure } from "../system/error.ts";
import { listIfExists, unlessMissing } from "../system/files.ts";
import { type Blob, changedPaths, commitTree, isGitlink, pathChanges, treeOf } from "./commits.ts";
import { git, gitList, gitMaybe } from "./git.ts";
import { type Index, readIndex, withIndexCopy, writeEntries } from "./index-file.ts";
import type { Checkout } from "./repository.ts";

export interface SnapshotOptions {
  /** The commit that the files came from. */
  start: string;
  /** Paths that are never saved. */
  hidden: readonly string[];
  /** The tree as setup left it. What setup made, and nobody changed since, is nobody's work. */
  prepared?: string | undefined;
}

export interface Snapshot {
  tree: string;
  /** Paths that were in the middle of a conflict. */
  unmerged: string[];
  submodules: string[];
}

/** Records the files as they stand, ignored ones aside, without touching them, the index or any ref. */
export function snapshot(checkout: Checkout, { start, hidden, prepared }: SnapshotOptions): Promise<Snapshot> {
  return withIndexCopy(checkout, async (place) => {
    const index = [...(await readIndex(place))];
    const present = (path: string): boolean =>
      unlessMissing(() => Boolean(lstatSync(join(checkout.root, path))), false);
    // A skip-worktree file that is absent lies outside a sparse checkout. It has not been deleted.
    const unwatched = index.filter(([path, entry]) => (entry.skipWorktree ? present(path) : entry.assumeUnchanged));
    await writeEntries(
      place,
      unwatched.map(([path, { blob }]) => [path, blob]),
      start,
    );
    await git(place, ["add", "--all", "--sparse"]);
    await writeEntries(
      place,
      hidden.map((path) => [path, null]),
      start,
    );
    let tree = await git(place, ["write-tree"]);
    if (prepared) {
      const changedSince = new Set(await changedPaths(place, prepared, tree));
      const made = (await pathChanges(place, start, prepared)).filter(({ path }) => !changedSince.has(path));
      await writeEntries(
        place,
        made.map(({ path, from }) => [path, from]),
        start,
      );
      tree = await git(place, ["write-tree"]);
    }
    return {
      tree,
      unmerged: index.filter(([, entry]) => entry.unmerged).map(([path]) => path),
      submodules: submodulesOf(new Map(index)),
    };
  });
}

/** The checkout's uncommitted work as a commit on HEAD, or HEAD itself when there is none. */
export async function commitUncommitted(
  checkout: Checkout,
  { hidden, message, also = [] }: { hidden: readonly string[]; message: string; also?: readonly string[] },
): Promise<{ head: string; commit: string; snapshot: Snapshot }> {
  const head = await git(checkout, ["rev-parse", "HEAD"]);
  const taken = await snapshot(checkout, { start: head, hidden });
  const clean = taken.tree === (await treeOf(checkout, head)) && also.length === 0;
  return {
    head,
    commit: clean ? head : await commitTree(checkout, taken.tree, [head, ...also], message),
    snapshot: taken,
  };
}

/** Throws if some of the work lies in another repository, of which a tree holds nothing but a commit id. */
export async function requireWhole(checkout: Checkout, start: string, { tree, submodules }: Snapshot): Promise<void> {
  const moved = (await pathChanges(checkout, start, tree)).filter(({ to }) => isGitlink(to));
  for (const { path, to } of moved) {
    if (!(await isDeclared(checkout, path))) {
      throw failure(
        `${path} is a git repository of its own, so its files cannot be saved`,
        `Remove ${join(checkout.root, path, ".git")} to make them ordinary files.`,
      );
    }
    if (!(await isPublished(join(checkout.root, path), to))) {
      throw failure(
        `the submodule ${path} is at a commit that no remote has`,
        `Push it from ${join(checkout.root, path)}.`,
      );
    }
  }
  for (const path of submodules) {
    if (await hasEdits(join(checkout.root, path))) {
      throw failure(
        `files changed inside the submodule ${path}, and this repository cannot hold them`,
        `Commit and push them, or move them, from ${join(checkout.root, path)}.`,
      );
    }
  }
}

function submodulesOf(index: Index): string[] {
  return [...index].filter(([, entry]) => isGitlink(entry.blob)).map(([path]) => path);
}

async function isDeclared(checkout: Checkout, path: string): Promise<boolean> {
  const paths = await gitMaybe(checkout, ["config", "-z", "--file", ".gitmodules", "--get-regexp", "\\.path$"]);
  return paths?.includes(`\n${path}\0`) ?? false;
}

async function isPublished(root: string, link: Blob): Promise<boolean> {
  if (!existsSync(join(root, ".git"))) return true;
  return (
    (await git({ root }, ["rev-list", "-1", link?.split(" ")[1] ?? "HEAD", "--not", "--remotes", "--tags"])) === ""
  );
}

async function hasEdits(root: string): Promise<boolean> {
  if (!existsSync(join(root, ".git"))) return listIfExists(root).length > 0;
  return (await gitList({ root }, ["status", "--porcelain", "-z", "--untracked-files=normal"])).length > 0;
}
