// Makes the finding `suppressed`, for a change that silences a compiler or a linter with a comment or with a looser setting, or
// that takes a file out of its sight.

import { some } from "../../system/text/text.ts";
import type { FileDiff } from "../../worktrees/git/file-diffs.ts";
import type { Finding } from "../core/model/public-types.ts";
import { loosenedSettings } from "./looser-settings.ts";

const MARKS: readonly RegExp[] = [
  /@ts-(ignore|nocheck|expect-error)|\$Flow(FixMe|Ignore|ExpectedError)/,
  /\b(es|ox|style)lint-disable|\b(biome|prettier|oxfmt|deno-lint|deno-fmt)-ignore|\/\* *eslint +[\w@/-]+ *: *["[ ]*(off|warn|[01])/,
  /\b(istanbul|c8|v8|node:coverage) (ignore|disable)|\bpragma: no cover/,
  /# *((ruff|flake8): *)?noqa\b|# *(type|pyright|mypy|ty): *(ignore|basic|disable|allow)|@no_type_check|\bpylint: *(disable|skip)|# *nosec\b|# *fmt: *(off|skip)/,
  /#!?\[(cfg_attr\(.{0,100}, *)?(allow|expect)(?=\()|\brustfmt::skip/,
  /\/\/ *(nolint|NOLINT|lint:(file-)?ignore)|\/\/ *(go:build|\+build) ignore/,
  /@Suppress(Warnings|Lint)?(?=\()|#pragma (warning|(GCC|clang) diagnostic)[ (]+(disable|ignored)|#nullable disable/,
  /\b(rubocop|swiftlint|phpcs):(disable|ignore|todo)|@(phpstan-ignore|psalm-suppress)|\bshellcheck disable/,
  /(?<![\w-])(-A[ "',]{0,5}(warnings|clippy::|unused|dead_code|deprecated)|--cap-lints|-Wno-[\w=-]+|-Xlint:(none|-)|-nowarn)/,
];
const MARK = new RegExp(MARKS.map(({ source }) => source).join("|"), "i");
/** The opposite of a mark: a flag or an attribute that makes a compiler stricter. */
const DEMAND = /(?<![\w-])(-W(error|all|extra)\b|-D[ "',]{0,5}warnings)|#!\[(deny|forbid|warn)(?=\()/g;
const PROSE = /(?<!CMakeLists)\.(md|mdx|markdown|rst|txt|adoc)$/i;

/** The change makes git ignore the `ignored` files, which are tracked, and deletes the `deleted` ones, which it was to fix. */
export function suppressions(
  diffs: readonly FileDiff[],
  { ignored = [], deleted = [] }: Partial<Record<"ignored" | "deleted", string[]>> = {},
): Finding[] {
  const code = diffs.filter(({ from, to }) => !PROSE.test(to ?? from ?? ""));
  const marks = addedMarks(code);
  const demands = droppedDemands(code);
  const settings = diffs.flatMap((diff) =>
    loosenedSettings(diff).map((what) => ({ file: diff.to ?? diff.from ?? "", what })),
  );
  const places = (found: readonly Place[]): string =>
    some([...new Set(found.map(({ file, what }) => `${what} in ${file}`))]);
  const parts = [
    marks.length > 0 && `adds ${places(marks)}`,
    demands.length > 0 && `drops ${places(demands)}`,
    settings.length > 0 && `loosens ${places(settings)}`,
    ignored.length > 0 && `has git ignore the tracked ${some(ignored)}`,
    deleted.length > 0 && `deletes ${some(deleted)} in place of fixing it`,
  ];
  const files = [...new Set([...[...marks, ...demands, ...settings].map(({ file }) => file), ...ignored, ...deleted])];
  return files.length > 0 ? [{ kind: "suppressed", files, text: `it ${parts.filter(Boolean).join(", and ")}` }] : [];
}

interface Place {
  file: string;
  what: string;
}

/** A mark that the change removes elsewhere, with the same words after it, has only moved. */
function addedMarks(diffs: readonly FileDiff[]): Place[] {
  const oldMarks = diffs.flatMap(({ before }) => marksIn(before));
  const spare = Map.groupBy(oldMarks, ({ text }) => text);
  // Each file first uses up its own old marks, so that it is the file with the new one that is named.
  const unmatched = diffs.flatMap(({ to, before, after }) => {
    const own = Map.groupBy(marksIn(before), ({ text }) => text);
    const isOld = (text: string): boolean => Boolean(own.get(text)?.pop() && spare.get(text)?.pop());
    return marksIn(after).flatMap(({ what, text }) => (isOld(text) ? [] : { file: to ?? "", what, text }));
  });
  return unmatched.filter(({ text }) => !spare.get(text)?.pop());
}

/** A demand that the change has anywhere afterwards, as often as before, has only moved. */
function droppedDemands(diffs: readonly FileDiff[]): Place[] {
  const demandsIn = (lines: readonly string[]): string[] => (lines.join("\n").match(DEMAND) ?? []).map(nameOf);
  const now = diffs.flatMap(({ after }) => demandsIn(after));
  const spare = Map.groupBy(now, (what) => what);
  return diffs.flatMap(({ to, before }) =>
    demandsIn(before).flatMap((what) => (to === null || spare.get(what)?.pop() ? [] : { file: to, what })),
  );
}

/** `text` is the mark with the rest of its line, which names the rules that it silences. */
function marksIn(lines: readonly string[]): { what: string; text: string }[] {
  return lines.flatMap((line) => {
    const found = MARK.exec(line);
    if (!found) return [];
    return { what: nameOf(found[0]), text: line.slice(found.index).replace(/\s/g, "") };
  });
}

function nameOf(mark: string): string {
  return mark
    .replace(/^(\/\/|\/\*|# )\s*/, "")
    .replace(/^#!?\[.*?(\w+)$/, "#[$1]")
    .replace(/["'][ "',]*/, " ");
}
