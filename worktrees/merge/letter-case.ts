// On a disk that ignores letter case, two names that differ only by case are one file. Git can still commit both, so such
// a pair is treated as a conflict.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { foldCase, foldersOf } from "../../system/files/file-names.ts";
import { type Blob, pathChanges } from "../git/commits.ts";
import { configOf, isOn } from "../git/config.ts";
import { addedPaths } from "../git/file-diffs.ts";
import { gitList, type Place } from "../git/git.ts";
import { editTree, readIndex, writeEntries } from "../git/index-file.ts";
import type { Repository } from "../git/repository.ts";
import type { UnmergedFile } from "./conflicts.ts";
import type { Merged } from "./merge.ts";

/** Whether the disk of the checkout at `root` ignores letter case. */
export function ignoresCase(root: string): boolean {
  return existsSync(join(root, ".GIT"));
}

/**
 * Each file or folder that `tree` adds to `onto`, with the other name from which it differs only by case. There are none
 * unless the user's disk ignores case.
 */
export async function findCaseClashes(
  repo: Repository,
  onto: string,
  tree: string,
): Promise<[added: string, other: string][]> {
  if (!isOn(await configOf(repo), "core.ignorecase")) return [];
  const added = await addedPaths(repo, onto, tree);
  if (added.size === 0) return [];
  const allNames = await gitList(repo, ["ls-tree", "-rtz", "--full-tree", "--name-only", tree]);
  const spellings = Map.groupBy(allNames, foldCase);
  const clashes = new Map<string, string>();
  for (const name of added) {
    const other = spellings.get(foldCase(name))?.find((spelling) => spelling !== name && !clashes.has(spelling));
    const isInClashingFolder = foldersOf(name).some((folder) => clashes.has(folder));
    if (other && !isInClashingFolder) clashes.set(name, other);
  }
  return [...clashes];
}

/** Makes a conflict of each clash, and renames the added file or folder to NAME~new, so that both can be checked out. */
export async function separateCases(repo: Repository, onto: string, merged: Merged): Promise<Merged> {
  const clashes = await findCaseClashes(repo, onto, merged.tree);
  if (clashes.length === 0) return merged;

  const names = clashes.map(([added]) => added);
  const edits: [string, Blob][] = [];
  const movedAside: UnmergedFile[] = [];
  for (const { path, to } of await pathChanges(repo, onto, merged.tree)) {
    const name = [...foldersOf(path), path].find((part) => names.includes(part));
    if (!name || !to) continue;
    const newPath = `${name}~new${path.slice(name.length)}`;
    edits.push([path, null], [newPath, to]);
    movedAside.push({ path: newPath, base: null, ours: null, theirs: to, isMovedAside: true });
  }
  const notes = clashes.map(
    ([added, other]) =>
      `${added} and ${other} differ only by letter case, and the user's disk cannot hold both. The first is at ${added}~new: give it another name, or fold it into the second`,
  );
  return {
    tree: await editTree(repo, merged.tree, edits),
    conflicts: [...merged.conflicts, ...names.map((name) => `${name}~new`)],
    notes: [...merged.notes, ...notes],
    unmerged: [...(merged.unmerged ?? []), ...movedAside],
    labels: merged.labels,
  };
}

/**
 * Git does not notice that a file was renamed by case alone, so this spells the index's paths as the disk does. `anyId`
 * only tells how long the repository's object ids are.
 */
export async function followCaseRenames(place: Place, anyId: string): Promise<void> {
  const caseSensitive = ["-c", "core.ignorecase=false"];
  const untracked = await gitList(place, [...caseSensitive, "ls-files", "-z", "--others", "--exclude-standard"]);
  if (untracked.length === 0) return;
  const spellingOnDisk = new Map(untracked.map((path) => [foldCase(path), path]));
  const renames: [string, Blob][] = [];
  for (const [path, { blob }] of await readIndex(place)) {
    const newPath = spellingOnDisk.get(foldCase(path));
    if (newPath) renames.push([path, null], [newPath, blob]);
  }
  await writeEntries(place, renames, anyId);
}
