// Finds the files of a merge in which one side's edit can get lost. Git leaves no markers in a binary file, a link, a
// file that one side deleted, or a file whose merge driver refused. Such a file just holds one side's version.

import { readBlobs } from "../git/blobs.ts";
import { type Blob, mergeBase, pathChanges } from "../git/commits.ts";
import { configOf, valueOf } from "../git/config.ts";
import { gitList, nulTerminated } from "../git/git.ts";
import type { Repository } from "../git/repository.ts";
import type { UnmergedFile } from "./conflicts.ts";
import { filesWithNewMarkers, keepSide } from "./markers.ts";
import type { Change, Merged } from "./merge.ts";

/** A file that both sides of a merge have changed, and that git has not merged. */
export interface ContestedFile extends UnmergedFile {
  /** What the commit that was merged onto has at this path. After a rename, that differs from `ours`. */
  before: Blob;
  /** What the merge has left at this path. */
  left: Blob;
  /**
   * `marked` and `unmarked` are conflicts, with markers in the file or without. `overruled` is no conflict: the user's
   * merge driver has kept our version, and reported success.
   */
  how: "marked" | "unmarked" | "overruled";
  /** Whether our side also has edits outside the marked conflicts, which git has merged. */
  hasMergedEdits?: boolean;
}

/** `merged` is the result of merging the change onto the commit `onto`. */
export async function findContested(
  repo: Repository,
  onto: string,
  change: Change,
  merged: Merged,
): Promise<ContestedFile[]> {
  const overruled = await findOverruled(repo, onto, change, merged);
  const unmerged = merged.unmerged?.filter(canLoseAnEdit) ?? [];
  if (unmerged.length === 0) return overruled;

  const changes = new Map((await pathChanges(repo, onto, merged.tree)).map((each) => [each.path, each]));
  const marked = new Set(await filesWithNewMarkers(repo, onto, merged.tree, merged.conflicts));
  const conflicting: ContestedFile[] = [];
  for (const file of unmerged) {
    const { from: before, to: left } = changes.get(file.path) ?? { from: file.ours, to: file.ours };
    const how = marked.has(file.path) ? "marked" : "unmarked";
    const hasMergedEdits = how === "marked" && (await differsOutsideConflicts(repo, left, file.theirs));
    conflicting.push({ ...file, before, left, how, hasMergedEdits });
  }
  return [...conflicting, ...overruled];
}

/** Whether the marked file would still differ from their version, if each conflict were decided for their side. */
async function differsOutsideConflicts(repo: Repository, marked: Blob, theirs: Blob): Promise<boolean> {
  const ids = [marked, theirs].flatMap((blob) => blob?.split(" ")[1] ?? []);
  const [withMarkers = "", theirText = ""] = (await readBlobs(repo, ids)).map((bytes) => bytes.toString("latin1"));
  // Git ends a last line with a newline, so that a marker can follow it.
  return keepSide(withMarkers.split("\n"), "theirs").join("\n").trimEnd() !== theirText.trimEnd();
}

/** The files whose edits a merge driver has dropped without reporting a conflict, as `merge=ours` does. */
export async function findOverruled(
  repo: Repository,
  onto: string,
  change: Change,
  merged: Merged,
): Promise<ContestedFile[]> {
  if (change.base === onto) return [];
  const drivers = await definedDrivers(repo);
  if (drivers.size === 0) return [];

  const base = change.base ?? (await mergeBase(repo, onto, change.snapshot)) ?? onto;
  const ourVersions = new Map((await pathChanges(repo, base, onto)).map(({ path, to }) => [path, to]));
  const taken = new Set((await pathChanges(repo, onto, merged.tree)).map(({ path }) => path));
  const candidates = (await pathChanges(repo, base, change.snapshot)).flatMap((edit): ContestedFile[] => {
    const { path, from, to: theirs } = edit;
    const ours = ourVersions.get(path);
    if (!ours || ours === theirs || taken.has(path) || merged.conflicts.includes(path)) return [];
    return [{ path, base: from, ours, theirs, before: ours, left: ours, isMovedAside: false, how: "overruled" }];
  });
  // With git's own text merge, an unchanged file means that our side has made the same edit too.
  const paths = candidates.map(({ path }) => path);
  const driverOf = await mergeDriversOf(repo, paths);
  return candidates.filter(({ path }) => drivers.has(driverOf.get(path) ?? ""));
}

/** The name of each path's merge driver. That is `text` for git's usual merge, and `unset` for a file with `-merge`. */
export async function mergeDriversOf(repo: Repository, paths: readonly string[]): Promise<Map<string, string>> {
  if (paths.length === 0) return new Map();
  const usual = valueOf(await configOf(repo), "merge.default") ?? "text";
  // Each answer is three fields: the path, the attribute and its value.
  const fields = await gitList(repo, ["check-attr", "-z", "--stdin", "merge"], nulTerminated(paths));
  return new Map(
    paths.map((path, at) => {
      const value = fields[3 * at + 2] ?? "unspecified";
      if (value === "unspecified") return [path, usual];
      return [path, value === "set" ? "text" : value];
    }),
  );
}

/** The names of the merge drivers that git's config defines. */
async function definedDrivers(repo: Repository): Promise<Set<string>> {
  const { global, local } = await configOf(repo);
  return new Set([...global, ...local].flatMap(([key]) => /^merge\.(.+)\.driver$/.exec(key)?.[1] ?? []));
}

/** A path with a single version only takes part in a rename, and keeps that version whole. */
function canLoseAnEdit({ base, ours, theirs, isMovedAside }: UnmergedFile): boolean {
  return isMovedAside || [base, ours, theirs].filter(Boolean).length > 1;
}
