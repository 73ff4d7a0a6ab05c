// Rust keeps most tests in the file of their code. This takes them from one version of such a file into another, so that
// they can have their trials like any other tests.

import type { FileDiff } from "../../worktrees/git/file-diffs.ts";
import { isTestPath } from "./test-paths.ts";

/** A module of tests or a test's function, with its attributes. */
interface Item {
  /** Such as "mod tests". */
  name: string;
  /** Where the code before the item ends. Only space and comments lie between there and `start`. */
  gap: number;
  start: number;
  end: number;
}

type Kind = "mod" | "fn";

const MARKS: Readonly<Record<Kind, RegExp>> = {
  mod: /#\[cfg\((all\()?test\b/,
  fn: /#\[(\w+::)*(test|rstest)\b/,
};
const COMMENT_OR_LITERAL = /\/\/.*|\/\*[^]*?\*\/|\b[bc]?r(#*)"[^]*?"\1|"[^"\\]*(?:\\[^][^"\\]*)*"|'(?:\\.|[^'\\])'/g;
const HEAD = /^(?:pub(?:\([\w :]*\))?\s+)?(?:async\s+)?(mod|fn)\s+(\w+)[^{;]*\{/;
const LONGEST_HEAD = 2000;

export function mayHaveInlineTests(path: string | null): boolean {
  return path !== null && path.endsWith(".rs") && !isTestPath(path);
}

/** A change that only adds tests has nothing to try. */
export function editsInlineTests({ from, to, before, after }: FileDiff): boolean {
  if (from !== to || !mayHaveInlineTests(to)) return false;
  const old = before.join("\n");
  return withInlineTestsOf(old, after.join("\n")).replace(/\s/g, "") !== old.replace(/\s/g, "");
}

/** The file `text`, in which each module of tests, and each test outside those, is as in `other` if that has it too. */
export function withInlineTestsOf(text: string, other: string): string {
  const ours = itemsIn(text, ["mod", "fn"]);
  const [ourItems, theirItems] = [byName(ours), byName(itemsIn(other, ["mod", "fn"]))];
  const edits = ours.flatMap(({ name, start, end }) => {
    const [theirs, second] = theirItems.get(name) ?? [];
    if (!theirs || second || ourItems.get(name)?.length !== 1) return [];
    return { start, end, text: withoutAddedTests(other.slice(theirs.start, theirs.end), text.slice(start, end)) };
  });
  return edited(text, edits);
}

/**
 * A new test often calls new code, and one test that does not compile keeps all others of its crate from running. So the
 * tests that `original` lacks are left out, unless one of them may be a test of `original` under a new name.
 */
function withoutAddedTests(module: string, original: string): string {
  const tests = itemsIn(module, ["fn"]);
  const originalNames = new Set(itemsIn(original, ["fn"]).map(({ name }) => name));
  if (!originalNames.isSubsetOf(byName(tests))) return module;
  const cuts = tests.flatMap(({ name, gap, end }) => (originalNames.has(name) ? [] : { start: gap, end, text: "" }));
  return edited(module, cuts);
}

/** The outermost items of these kinds, in their order. */
function itemsIn(text: string, kinds: readonly Kind[]): Item[] {
  const code = text.replace(COMMENT_OR_LITERAL, (found) => " ".repeat(found.length));
  const items: Item[] = [];
  for (let start = code.indexOf("#["), end = 0; start >= 0; start = code.indexOf("#[", end)) {
    end = start;
    while (code.startsWith("#[", end)) end = skipSpace(code, endOfBrackets(code, end + 1, "]"), 1);
    const [head = "", kind, name] = HEAD.exec(code.slice(end, end + LONGEST_HEAD)) ?? [];
    const attributes = code.slice(start, end);
    if (!kinds.some((wanted) => wanted === kind && MARKS[wanted].test(attributes))) continue;
    end = endOfBrackets(code, end + head.length - 1, "}");
    items.push({ name: `${kind} ${name}`, gap: skipSpace(code, start - 1, -1) + 1, start, end });
  }
  return items;
}

/** The place after the bracket that closes the one at `start`, or else the end of the code. */
function endOfBrackets(code: string, start: number, closing: string): number {
  let depth = 0;
  for (let at = start; at < code.length; at++) {
    if (code[at] === code[start]) depth++;
    else if (code[at] === closing && --depth === 0) return at + 1;
  }
  return code.length;
}

function skipSpace(code: string, from: number, step: 1 | -1): number {
  let at = from;
  while (/\s/.test(code[at] ?? "")) at += step;
  return at;
}

/** The edits are in order, and do not overlap. */
function edited(text: string, edits: readonly { start: number; end: number; text: string }[]): string {
  const parts = edits.map((edit, at) => text.slice(edits[at - 1]?.end, edit.start) + edit.text);
  return parts.join("") + text.slice(edits.at(-1)?.end);
}

function byName(items: readonly Item[]): Map<string, Item[]> {
  return Map.groupBy(items, ({ name }) => name);
}
