// Reads a change for findings, and for what it does to the tests. inspect-change.ts runs this in a thread of its own. Binary
// files, and files that have only moved, are never read as text.

import type { Secret } from "../../system/secrets/values.ts";
import { some } from "../../system/text/text.ts";
import {
  type ChangedFile,
  changedFiles,
  type Content,
  type FileDiff,
  findValues,
  keepsContent,
  onlyTexts,
  readLines,
  toDiff,
} from "../../worktrees/git/file-diffs.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { keepSide } from "../../worktrees/merge/markers.ts";
import type { Finding } from "../core/model/public-types.ts";
import type { Inspection } from "../core/tasks/inspection.ts";
import { findBulk, LARGE_BYTES } from "./bulk.ts";
import { changedCheck } from "./check-changes.ts";
import { followCheck } from "./check-reach.ts";
import { deletedOf, newlyIgnored } from "./hidden-files.ts";
import { holdsSettings } from "./looser-settings.ts";
import { isManifest } from "./manifests.ts";
import { manifestFormatOf } from "./runner-sections.ts";
import { addedSecrets } from "./secrets.ts";
import { splitOffTests } from "./split-change.ts";
import { suppressions } from "./suppressions.ts";
import { changedTests } from "./test-changes.ts";
import { isHiddenFromRunner, languageOf } from "./test-files.ts";

/** What the findings need to know of the project, beside the change itself. */
export interface ProjectFacts {
  /** The commands of the run's check, and of the tasks' own checks. */
  checks: readonly string[];
  /** The paths of the commit hooks' own scripts. */
  hooks: readonly string[];
  secrets: readonly Secret[];
  /** In a run that fixes the check, the tasks' prompts, which name the files that fail. */
  toFix?: readonly string[];
}

/** `base` and `snapshot` are commits or trees. */
export interface Reading {
  repo: Repository;
  base: string;
  snapshot: string;
  around: ProjectFacts;
}

export type ReadChange = Pick<Inspection, "concerns" | "tests">;

/** The most text of one change that is read, counting the old and the new versions together. */
const MOST_BYTES = 100 * 2 ** 20;

export async function readChange({ repo, base, snapshot, around }: Reading): Promise<ReadChange> {
  const bulk = await findBulk(repo, base, snapshot, await changedFiles(repo, base, snapshot));
  const touchesOldFiles = bulk.others.some(({ from }) => from !== null);
  const reach = await followCheck(repo, base, touchesOldFiles ? around.checks : []);
  const files = bulk.others.flatMap((file) => withoutPlainMove(file, reach.testPaths));
  const { diffs, notRead, findings: unread } = await readDiffs(repo, files);

  const sides = againstEachSide(diffs);
  const oldTests = sides.map((side) => changedTests(side, reach.testPaths));
  const aboutCheck = sides.flatMap((side) => changedCheck(bulk.others, side, reach, around.hooks));
  const ignored = await newlyIgnored(repo, snapshot, diffs);
  const silenced = suppressions(diffs, { ignored, deleted: deletedOf(bulk.others, around.toFix ?? []) });
  const aboutTestsAndCheck = [...oldTests.flatMap(({ findings }) => findings), ...aboutCheck, ...silenced];
  const foundInBytes = await searchBytes(repo, [...notRead, ...bulk.generated], around.secrets);
  const concerns = [
    ...new Map(aboutTestsAndCheck.map((finding) => [finding.text, finding])).values(),
    ...(await addedSecrets(repo, base, [...diffs, ...foundInBytes], around.secrets)),
    ...bulk.findings,
    ...unread,
  ];
  const { testPaths } = reach;
  return {
    concerns,
    tests: splitOffTests({ files: bulk.others, diffs: sides.flat(), oldTests, aboutCheck, testPaths }),
  };
}

/** A file that has only moved is left out, unless the check would not find it at its new path. It then counts as deleted. */
function withoutPlainMove(file: ChangedFile, testPaths: ReadonlySet<string>): ChangedFile[] {
  const { from, to } = file;
  if (!keepsContent(file) || from === null || to === null) return [file];
  const isLostToCheck =
    from !== to &&
    (isManifest(from) ||
      manifestFormatOf(from) !== undefined ||
      holdsSettings(from) ||
      isHiddenFromRunner(from, to, testPaths));
  return isLostToCheck ? [{ ...file, to: null, now: null }] : [];
}

interface Diffs {
  diffs: FileDiff[];
  /** The files whose new content is binary or too large, and so has no lines in its diff. */
  notRead: ChangedFile[];
  /** The finding `unread`, if the lines of such a file could have led to another finding. */
  findings: Finding[];
}

async function readDiffs(repo: Repository, files: readonly ChangedFile[]): Promise<Diffs> {
  const small = distinct(files.flatMap(contentsToRead)).filter(({ bytes }) => bytes <= LARGE_BYTES);
  const texts = await onlyTexts(repo, small);
  const lines = await readLines(repo, smallestUpTo(MOST_BYTES, texts));
  const linesOf = (content: Content | null): string[] => lines.get(content?.id ?? "") ?? [];

  // Any text may hold a secret. A binary or large file matters only where a test or a manifest should be.
  const textIds = new Set(texts.map(({ id }) => id));
  const isMissed = (file: ChangedFile): boolean =>
    contentsToRead(file).some(({ id }) => !lines.has(id) && (textIds.has(id) || wasTestOrManifest(file)));
  const missed = files.filter(isMissed).map(({ from, to }) => to ?? from ?? "");
  const text = `its change to ${some(missed)} is too large to read, or is not text`;
  return {
    diffs: files.map((file) => toDiff(file, linesOf(file.old), linesOf(file.now))),
    notRead: files.filter(({ now }) => now !== null && !lines.has(now.id)),
    findings: missed.length > 0 ? [{ kind: "unread", files: missed, text }] : [],
  };
}

/** A deleted file is read only if it held tests or a linter's settings, or was a manifest. */
function contentsToRead(file: ChangedFile): Content[] {
  const { old, now } = file;
  if (now === null && !wasTestOrManifest(file) && !manifestFormatOf(file.from) && !holdsSettings(file.from)) return [];
  return [old, now].filter((content) => content !== null);
}

function wasTestOrManifest({ from }: ChangedFile): boolean {
  return from !== null && (isManifest(from) || languageOf(from) !== undefined);
}

/** A database, an archive or a built program can hold one of the user's secrets too. Git searches those for the known values. */
async function searchBytes(
  repo: Repository,
  files: readonly ChangedFile[],
  secrets: readonly Secret[],
): Promise<Pick<FileDiff, "to" | "added">[]> {
  const oneLineValues = secrets.map(({ value }) => value).filter((value) => /^.+$/.test(value));
  const found = await findValues(repo, distinct(files.flatMap(({ now }) => now ?? [])), oneLineValues);
  return files.flatMap(({ to, now }) => {
    const added = found.get(now?.id ?? "");
    return added ? { to, added } : [];
  });
}

/**
 * A repair starts from files with conflict markers. Its result is then compared with each side of the conflicts in turn, so
 * there are two lists of diffs. Without markers there is one.
 */
function againstEachSide(diffs: readonly FileDiff[]): FileDiff[][] {
  const against = (side: "ours" | "theirs"): FileDiff[] =>
    diffs.map((diff) => {
      const before = keepSide(diff.before, side);
      return before.length === diff.before.length ? diff : toDiff(diff, before, diff.after);
    });
  const ours = against("ours");
  const hasMarkers = ours.some((diff, at) => diff !== diffs[at]);
  return hasMarkers ? [ours, against("theirs")] : [ours];
}

function distinct(contents: readonly Content[]): Content[] {
  return [...new Map(contents.map((content) => [content.id, content])).values()];
}

/** As many of the contents as fit into `limit` bytes, the smallest first. */
function smallestUpTo(limit: number, contents: readonly Content[]): Content[] {
  const chosen: Content[] = [];
  let total = 0;
  for (const content of contents.toSorted((a, b) => a.bytes - b.bytes)) {
    total += content.bytes;
    if (total > limit) break;
    chosen.push(content);
  }
  return chosen;
}
