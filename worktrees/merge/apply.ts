// Makes the commit that puts one task's change on top of another commit, or says why the change is refused there.

import { commitTree, isAncestor, treeOf } from "../git/commits.ts";
import type { Repository } from "../git/repository.ts";
import { autoMerge, type UpdateLockfiles } from "./auto-merge/auto-merge.ts";
import { findOverruled } from "./contested.ts";
import { findCaseClashes } from "./letter-case.ts";
import { findLocalLinks, type LinkRules } from "./links.ts";
import { leftoverMarkers } from "./markers.ts";
import { type Change, mergeChange, type Merged } from "./merge.ts";
import { protectedChanges, type Protection } from "./protect.ts";

export interface Submission {
  change: Change;
  message: string;
  /** A second parent, which makes the commit a merge commit. Without one, the change is squashed. */
  merges: string | null;
  /** The files from which `protect` and `links` measure the change, if those are not the ones that it goes on top of. */
  before?: string | undefined;
  protect: Protection;
  /** Without these rules, a link may lead anywhere. */
  links?: LinkRules | undefined;
  /** The paths in which the change has had conflicts before, and which may still hold markers. */
  conflicts: readonly string[];
  /** If this is given, conflicts that need no model are resolved. */
  autoMerge?: UpdateLockfiles | undefined;
}

export interface Refusal {
  kind: "conflict" | "markers" | "protected" | "links";
  files: string[];
}

/** `overruled` are the files in which the user's merge driver has dropped the change's edit. */
export type Applied =
  | { kind: "committed"; commit: string; autoMerged?: string[] | undefined; overruled?: string[] | undefined }
  | { kind: "empty"; overruled?: string[] | undefined }
  | { kind: "rejected"; rejection: Refusal };

/** No ref moves. */
export async function applyChange(repo: Repository, onto: string, submission: Submission): Promise<Applied> {
  const { change, message, merges } = submission;
  const merged = await mergeChange(repo, onto, change);
  const tree = await resolvedTree(repo, onto, merged, submission);
  if (!tree) return { kind: "rejected", rejection: { kind: "conflict", files: merged.conflicts } };

  const dropped = await findOverruled(repo, onto, change, merged);
  const overruled = dropped.length > 0 ? dropped.map(({ path }) => path) : undefined;
  const addsHistory = merges !== null && !(await isAncestor(repo, merges, onto));
  if (!addsHistory && tree === (await treeOf(repo, onto))) return { kind: "empty", overruled };

  const rejection = await findRefusal(repo, onto, tree, submission);
  if (rejection) return { kind: "rejected", rejection };
  const commit = await commitTree(repo, tree, addsHistory ? [onto, merges] : [onto], message);
  const autoMerged = merged.conflicts.length > 0 ? merged.conflicts : undefined;
  return { kind: "committed", commit, autoMerged, overruled };
}

/** Null if a conflict remains. */
async function resolvedTree(
  repo: Repository,
  onto: string,
  merged: Merged,
  submission: Submission,
): Promise<string | null> {
  if (merged.conflicts.length === 0) return merged.tree;
  return submission.autoMerge ? autoMerge(repo, onto, merged, submission.autoMerge) : null;
}

async function findRefusal(
  repo: Repository,
  onto: string,
  tree: string,
  { conflicts, protect, links, before = onto }: Submission,
): Promise<Refusal | null> {
  const clashes = await findCaseClashes(repo, onto, tree);
  if (clashes.length > 0) return { kind: "conflict", files: clashes.flat() };
  const marked = await leftoverMarkers(repo, onto, tree, conflicts);
  if (marked.length > 0) return { kind: "markers", files: marked };
  const protectedFiles = await protectedChanges(repo, before, tree, protect);
  if (protectedFiles.length > 0) return { kind: "protected", files: protectedFiles };
  const localLinks = links ? await findLocalLinks(repo, before, tree, links) : [];
  return localLinks.length > 0 ? { kind: "links", files: localLinks } : null;
}
