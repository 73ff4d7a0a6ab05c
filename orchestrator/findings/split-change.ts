// Splits the tests off a change, so that the old tests can be run on the new code, and the new tests on the old code.

import { posix } from "node:path";
import type { ChangedFile, FileDiff } from "../../worktrees/git/file-diffs.ts";
import type { Finding } from "../core/model/public-types.ts";
import type { TestChange, TestPlace } from "../core/model/test-results.ts";
import { editsInlineTests } from "./inline-tests.ts";
import { manifestFormatOf } from "./runner-sections.ts";
import type { OldTests } from "./test-changes.ts";
import { isTestPath, readsAsTests } from "./test-paths.ts";

/** A repair of conflicts is compared with each side, and `diffs` and `oldTests` then have the entries of both. */
interface Change {
  files: readonly ChangedFile[];
  diffs: readonly FileDiff[];
  oldTests: readonly OldTests[];
  /** The findings `check-changed`. */
  aboutCheck: readonly Finding[];
  /** The folders and files in which the check tells a test runner to look. */
  testPaths: ReadonlySet<string>;
}

type Move<Place> = { from: Place; to: Place };

const RUST_MODULE = /(^|\/)src\/.*\.rs$/;
/** In quotes as in JavaScript, or with dots as in Python and Java. */
const IMPORTED_PATH = /(?<=\b(require|import|from)[ (]["'])[^"']+|(?<=^(from|import) )[\w.]+(?= import | as |;?\r?$)/;
const INDEX_OF_FOLDER = /\/(index|__init__)\.\w+$/;
const VITE_CONFIG = /(^|\/)vite\.config\.[cm]?[jt]s$/;

/** Undefined if the change leaves all tests as they are. */
export function splitOffTests(change: Change): TestChange | undefined {
  const inline = distinct(change.diffs.filter(editsInlineTests).flatMap(pathsOf));
  const files = findTestFiles(change).union(new Set(inline));
  if (files.size === 0) return undefined;
  const pairs = change.oldTests.flatMap(({ successors }) =>
    [...successors].flatMap(([old, now]) => (now ? { from: placeOf(old), to: placeOf(now) } : [])),
  );
  const movedTests = distinct(pairs.filter(({ from, to }) => from.file !== to.file || from.name !== to.name));
  return {
    files: [...files],
    inline: inline.length > 0 ? inline : undefined,
    movedFiles: findMovedFiles(change.files, movedTests).filter(({ from, to }) => files.has(from) && files.has(to)),
    movedTests,
    removed: distinct(change.oldTests.flatMap(({ removed }) => removed.map(placeOf))),
  };
}

function findTestFiles({ files, diffs, oldTests, aboutCheck, testPaths }: Change): Set<string> {
  const byPath = files.flatMap(pathsOf).filter(isTestPath);
  const byText = diffs.filter((diff) => changesRunnerSection(diff) || holdsTests(diff, testPaths)).flatMap(pathsOf);
  // What another finding names gets no second one.
  const named = [...aboutCheck.flatMap((finding) => finding.files), ...oldTests.flatMap(({ switches }) => switches)];
  // The product's code declares each module of a Rust crate, so a module can only come and go with that code.
  const addedOrGone = files.filter(({ from, to }) => from !== to).flatMap(pathsOf);
  const modules = addedOrGone.filter((path) => RUST_MODULE.test(path));
  return new Set([...byPath, ...byText]).difference(new Set([...named, ...modules, ...followersOfMoves(files, diffs)]));
}

/**
 * The files whose only edit is to import a moved file by another path. They go with the code, since their old form cannot
 * load beside the new code, whatever that code does.
 */
function followersOfMoves(files: readonly ChangedFile[], diffs: readonly FileDiff[]): string[] {
  const goneCode = files.flatMap(({ from, to }) => (from !== null && from !== to && !isTestPath(from) ? from : []));
  const oldNames = new Set(goneCode.map((path) => posix.parse(path.replace(INDEX_OF_FOLDER, "")).name));
  const importsOldPath = (line: string): boolean =>
    (IMPORTED_PATH.exec(line)?.[0] ?? "").split(/[./]/).some((part) => part !== "" && oldNames.has(part));
  const withoutPaths = (lines: readonly string[]): string =>
    lines
      .map((line) => line.replace(IMPORTED_PATH, ""))
      .sort()
      .join("\n");
  const follows = ({ from, to, removed, added }: FileDiff): boolean =>
    from === to && removed.length > 0 && removed.every(importsOldPath) && withoutPaths(removed) === withoutPaths(added);
  return [...Map.groupBy(diffs, ({ to }) => to)].flatMap(([path, sides]) => (path && sides.every(follows) ? path : []));
}

function holdsTests({ from, to, before, after }: FileDiff, testPaths: ReadonlySet<string>): boolean {
  return readsAsTests(from ?? "", before, testPaths) || readsAsTests(to ?? "", after, testPaths);
}

function changesRunnerSection({ from, to, before, after }: FileDiff): boolean {
  const path = from ?? to ?? "";
  if (VITE_CONFIG.test(path)) return vitestSection(before) !== vitestSection(after);
  const format = manifestFormatOf(path);
  return format?.split(before.join("\n")).section !== format?.split(after.join("\n")).section;
}

/** The `test` key of Vite's config, up to where the indent ends it. The config is a program, so it is never cut apart. */
function vitestSection(lines: readonly string[]): string {
  const start = lines.findIndex((line) => /\btest["']?\s*:/.test(line));
  if (start < 0) return "";
  const indentOf = (line = ""): number => line.search(/\S/);
  const endsSection = (line: string): boolean => indentOf(line) >= 0 && indentOf(line) <= indentOf(lines[start]);
  const end = lines.findIndex((line, at) => at > start && endsSection(line));
  return lines.slice(start, end < 0 ? undefined : end).join("\n");
}

/** A file has moved if its content has. A deleted file has also moved to the added file that has most of its tests. */
function findMovedFiles(files: readonly ChangedFile[], movedTests: readonly Move<TestPlace>[]): Move<string>[] {
  const added = new Set(files.flatMap(({ from, to }) => (from === null ? to : [])));
  const intoAddedFiles = movedTests.filter(({ to }) => added.has(to.file));
  const movesByFile = Map.groupBy(intoAddedFiles, ({ from }) => from.file);
  return files.flatMap(({ from, to }) => {
    if (from === null || from === to) return [];
    const byTarget = Map.groupBy(movesByFile.get(from) ?? [], (move) => move.to.file);
    const target = to ?? [...byTarget].toSorted(([, a], [, b]) => b.length - a.length)[0]?.[0];
    return target === undefined ? [] : { from, to: target };
  });
}

function pathsOf({ from, to }: Pick<ChangedFile, "from" | "to">): string[] {
  return [from, to].filter((path) => path !== null);
}

function placeOf({ file, name }: TestPlace): TestPlace {
  return { file, name };
}

function distinct<Item>(items: readonly Item[]): Item[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}
