// Makes commits, and compares commits and trees.

import { failure, toProblem } from "../../system/text/error.ts";
import { RecentMap } from "../../system/text/recent-map.ts";
import { git, gitList, gitMaybe, type Place } from "./git.ts";
import { GitEnded } from "./long-gits.ts";

/** `"<mode> <object id>"`, or null where the path does not exist. */
export type Blob = string | null;

export interface PathChange {
  path: string;
  from: Blob;
  to: Blob;
}

const DIFF: readonly string[] = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];

const MOST_COMMITS_KNOWN = 20_000;
const MOST_CHECKOUTS_KNOWN = 100;
const MOST_DIFFS_KNOWN = 200;
const MOST_PATHS_IN_KNOWN_DIFF = 200;
const OBJECT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

// Object ids name their content, so a cached answer holds for ever and in every repository.
const trees = new RecentMap<string, string>(MOST_COMMITS_KNOWN);
const onlyParents = new RecentMap<string, string>(MOST_COMMITS_KNOWN);
/** A checkpoint and the save after it compare the same trees. Each git folder has its own answers, since a task controls its own. */
const diffs = new RecentMap<string, readonly PathChange[]>(MOST_DIFFS_KNOWN);
/** Whether commits are signed, by the root of the checkout. */
const signing = new RecentMap<string, boolean>(MOST_CHECKOUTS_KNOWN);

/** `commit` must be a full id. */
export async function treeOf(place: Place, commit: string): Promise<string> {
  const tree = trees.get(commit) ?? (await git(place, ["rev-parse", `${commit}^{tree}`]));
  trees.set(commit, tree);
  return tree;
}

/** Makes a commit without hooks and without moving a ref. It is signed if the user signs theirs. */
export async function commitTree(
  place: Place,
  tree: string,
  parents: readonly string[],
  message: string,
): Promise<string> {
  if (!(await signsCommits(place))) return writeCommit(place, tree, parents, message, []);
  // commit-tree ignores commit.gpgSign.
  return writeCommit(place, tree, parents, message, ["-S"]).catch((error: unknown) => {
    if (error instanceof GitEnded) throw error;
    throw failure(toProblem(error).message, "commit.gpgSign is set, so signing has to work without a terminal prompt.");
  });
}

/** As `commitTree`, for a commit that only keeps work. If nobody answers the signing prompt, it is made unsigned. */
export function commitToKeep(place: Place, tree: string, parents: readonly string[], message: string): Promise<string> {
  return commitTree(place, tree, parents, message).catch((error: unknown) => {
    if (error instanceof GitEnded) return writeCommit(place, tree, parents, message, []);
    throw error;
  });
}

async function signsCommits(place: Place): Promise<boolean> {
  const signs =
    signing.get(place.root) ?? (await gitMaybe(place, ["config", "--type=bool", "commit.gpgSign"])) === "true";
  signing.set(place.root, signs);
  return signs;
}

/** `flags` are for commit-tree, which signs only if they say so. */
export async function writeCommit(
  place: Place,
  tree: string,
  parents: readonly string[],
  message: string,
  flags: readonly string[],
): Promise<string> {
  const parentFlags = [...new Set(parents)].flatMap((parent) => ["-p", parent]);
  const args = ["-c", "i18n.commitEncoding=UTF-8", "commit-tree", ...flags, ...parentFlags, tree];
  const commit = await git(place, args, `${message}\n`);
  trees.set(commit, tree);
  if (parents.length === 1 && parents[0]) onlyParents.set(commit, parents[0]);
  return commit;
}

/**
 * Whether this process made `one` directly on `base`, and `other` on a separate chain of commits from `base`. Only the
 * cache is asked, so false may also mean that the answer is not known.
 */
export function forksAt(base: string, one: string, other: string): boolean {
  let at: string | undefined = other;
  while (at !== undefined && at !== base && at !== one) at = onlyParents.get(at);
  return at === base && onlyParents.get(one) === base;
}

export async function isAncestor(place: Place, ancestor: string, commit: string): Promise<boolean> {
  return ancestor === commit || (await gitMaybe(place, ["merge-base", "--is-ancestor", ancestor, commit])) !== null;
}

export function mergeBase(place: Place, a: string, b: string): Promise<string | null> {
  return gitMaybe(place, ["merge-base", a, b]);
}

/** What differs between two commits or trees. A rename is a deletion and an addition. */
export async function pathChanges(
  place: Place,
  from: string,
  to: string,
  pathspecs: readonly string[] = [],
): Promise<PathChange[]> {
  if (from === to) return [];
  const key = JSON.stringify([place.root, place.gitDir, trees.get(from) ?? from, trees.get(to) ?? to, pathspecs]);
  const known = diffs.get(key);
  if (known) return structuredClone([...known]);
  const fields = await gitList(place, [...DIFF, from, to, "--", ...pathspecs]);
  const blob = (mode?: string, id?: string): Blob => (mode === "000000" ? null : `${mode} ${id}`);
  const changes: PathChange[] = [];
  for (let at = 0; at < fields.length; at += 2) {
    const [fromMode, toMode, fromId, toId] = (fields[at] ?? "").slice(1).split(" ");
    changes.push({ path: fields[at + 1] ?? "", from: blob(fromMode, fromId), to: blob(toMode, toId) });
  }
  const holdsForEver = OBJECT_ID.test(from) && OBJECT_ID.test(to) && pathspecs.length === 0;
  if (holdsForEver && changes.length <= MOST_PATHS_IN_KNOWN_DIFF) diffs.set(key, structuredClone(changes));
  return changes;
}

/** The path of each file in this commit or tree, from the repository's root. */
export function filesIn(place: Place, commit: string): Promise<string[]> {
  return gitList(place, ["ls-tree", "-r", "-z", "--full-tree", "--name-only", commit]);
}

export async function changedPaths(
  place: Place,
  from: string,
  to: string,
  pathspecs: readonly string[] = [],
): Promise<string[]> {
  return (await pathChanges(place, from, to, pathspecs)).map((change) => change.path);
}

/** Adds to each step the paths that it changes. One git process serves all steps. */
export async function withChangedPaths<Step extends { parent: string; commit: string }>(
  place: Place,
  steps: readonly Step[],
): Promise<(Step & { files: string[] })[]> {
  if (steps.length === 0) return [];
  const input = steps.map(({ commit, parent }) => `${commit} ${parent}\n`).join("");
  const fields = await gitList(place, [...DIFF, "--stdin", "--always"], input);
  let at = 0;
  return steps.map((step) => {
    const files: string[] = [];
    // After a commit's id come its changes, each as a field that starts with a colon, and a path.
    for (at++; fields[at]?.startsWith(":"); at += 2) files.push(fields[at + 1] ?? "");
    return { ...step, files };
  });
}

/** Whether the entry is a submodule's commit. */
export function isGitlink(blob: Blob): boolean {
  return blob?.startsWith("160000") ?? false;
}
