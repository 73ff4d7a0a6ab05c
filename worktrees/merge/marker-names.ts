// Git labels conflict markers with the ids of the two commits, which tell a person nothing. This adds a name to each.

import { fromBytes } from "../../system/files/file-names.ts";
import { readBlobs } from "../git/blobs.ts";
import { type Blob, pathChanges } from "../git/commits.ts";
import { git, gitLines } from "../git/git.ts";
import { editTree } from "../git/index-file.ts";
import type { Repository } from "../git/repository.ts";
import type { Merged } from "./merge.ts";

/** A larger file keeps its bare ids. */
const MOST_BYTES = 2_000_000;
/** After a rename, git adds a colon and the path to the id. */
const LABELLED_MARKER = /(?<=^|\n)(?:<{7,}|>{7,}) ([0-9a-f]{40,})(?::[^\r\n]+)?(?=\r?\n)/g;

/** Writes `<<<<<<< ID (NAME)`. The id stays, since pleach knows its own markers by it. `merged` was made on top of `onto`. */
export async function nameMarkers(
  repo: Repository,
  onto: string,
  merged: Merged,
  names: Record<"ours" | "theirs", string>,
): Promise<Merged> {
  const { labels, conflicts, tree } = merged;
  if (!labels) return merged;
  const nameOf = new Map([
    [labels.ours, names.ours],
    [labels.theirs, names.theirs],
  ]);
  const edits: [string, Blob][] = [];
  for (const { path, to } of await pathChanges(repo, onto, tree)) {
    const [mode = "", id = ""] = to?.split(" ") ?? [];
    if (!mode.startsWith("100") || !conflicts.includes(path)) continue;
    const [size] = await gitLines(repo, ["cat-file", "-s", id]);
    const [content] = Number(size) <= MOST_BYTES ? await readBlobs(repo, [id]) : [];
    const text = content ? fromBytes(content) : "";
    const named = text.replace(LABELLED_MARKER, (marker, label: string) =>
      nameOf.has(label) ? `${marker} (${nameOf.get(label)})` : marker,
    );
    if (named !== text) edits.push([path, `${mode} ${await git(repo, ["hash-object", "-w", "--stdin"], named)}`]);
  }
  return edits.length > 0 ? { ...merged, tree: await editTree(repo, tree, edits) } : merged;
}
