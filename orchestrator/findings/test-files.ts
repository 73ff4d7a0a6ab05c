// Finds the tests in a file with regular expressions. That is enough to tell that a test is gone or skipped.

import { foldersOf } from "../../system/files/file-names.ts";

export interface Test {
  name: string;
  file: string;
  /** The lines from the test's first annotation up to the next test's. */
  lines: string[];
}

export interface TestFile {
  /** The lines before the first test. */
  preamble: string[];
  tests: Test[];
}

/** How tests look in one programming language. */
export interface Language {
  /** The files in which the usual test runners look. */
  files: RegExp;
  /** If this is set, the runners look only in these folders. */
  home?: RegExp;
  /** The runners never look in these folders. */
  passedOver?: RegExp;
  /** The line that starts a test. The name is in its last group, or else in the next line that `named` fits. */
  starts: RegExp;
  named?: RegExp;
  /** A mark that skips a test. */
  skips: RegExp;
  /** A mark that makes the runner skip all other tests. */
  only?: RegExp;
}

/** How many lines after its start a test's name may come, and how many lines its annotations may take. */
const MOST_LINES = { toName: 30, ofAnnotations: 200 };
const LONGEST_LINE = 1000;
/** A name in quotes, as the first argument of a call that is broken over several lines. */
const QUOTED_NAME = /^\s*\S*?["'`](.+)["'`],/;

/** Go's build constraints are written as comments, and can switch a file off, so they are not taken for comments. */
const SLASH_COMMENTS = { line: /^\s*\/\/(?!\s?(go:|\+)build)/, opens: /^\s*\/\*/, closes: /\*\// };
const HASH_COMMENTS = { line: /^\s*#/, opens: /^=begin/, closes: /^=end/ };

const HIDDEN_FOLDER = /(^|\/)(\.[^/]+|node_modules)\//;

const LANGUAGES: readonly Language[] = [
  {
    files: /(([.\-_/]|^)(test|spec)s?|(^|\/)(__tests__|tests?|specs?)\/.*|(^|\/)test[-_][^/]*)\.[cm]?[jt]sx?$/,
    starts:
      /(?:^\s*(?:await )?|[;{]\s*)(?:Deno\.|t\.)?[xf]?(?:it|test|specify)(?:\.(?:only|skip|todo|each|for|concurrent|serial|failing|fails|skipIf|runIf))*\s*[(`]\s*(?:(["'`])(.*?)\1)?/,
    skips:
      /\b(it|test|describe|suite|context|specify)(\.\w+)*(\.(skip|todo|fixme|failing|fails|skipIf|runIf)\b|\[["']skip)|\bx(it|test|describe|context)\s*\(|[{,]\s*(skip|todo)\s*:\s*(true|["'`])|\b(this|t|ctx|context)\.(skip|todo)\(/,
    only: /\b(it|test|describe|suite|context|specify)(\.\w+)*\.only\b|^\s*f(it|describe)\s*\(\s*["'`]|\b(it|test|describe)\(.*\bonly\s*:\s*true/,
  },
  {
    files: /(^|\/)(test[^/]*|[^/]*_tests?|conftest)\.py$/,
    starts: /^\s*(?:async )?def (test\w*)/,
    skips:
      /\bmark\.(skip|skipif|xfail)\b|\bpytest\.(skip|xfail)\(|@(unittest\.)?(skip|skipIf|skipUnless|expectedFailure)\b|\.skipTest\(|raise (unittest\.)?SkipTest|__test__ = False|collect_ignore/,
  },
  {
    files: /_test\.go$/,
    passedOver: /(^|\/)(_[^/]*|testdata|vendor)\//,
    starts: /^func (?:\(.*?\) )?((?:Test|Fuzz)\w*)/,
    skips: /\.Skip(f|Now)?\(|^\/\/ ?(go:|\+)build (ignore|never|skip)/,
  },
  {
    files: /\.rs$/,
    home: /(^|\/)(src|tests)\//,
    starts: /^\s*#\[(?:\w+::)*(?:test|rstest)\b(?:.*\bfn (\w+))?/,
    named: /\bfn (\w+)/,
    skips: /#\[(cfg_attr\(.*)?ignore\b|#\[cfg\(any\(\)\)\]/,
  },
  {
    files: /\.java$/,
    home: /(^|\/)tests?\//,
    starts:
      /^\s*(?:@\w+(?:\(.*?\))? )*@(?:[\w.]+\.)?(?:Parameterized|Repeated)?Test\b(?:.*\bvoid (\w+))?|^\s*public void (test[A-Z_]\w*)\(\)/,
    named: /\bvoid (\w+)/,
    skips: /@([\w.]+\.)?(Disabled\w*|Ignore)\b|\benabled\s*=\s*false|\bassumeTrue\(false|\bassumeFalse\(true/,
  },
  {
    files: /(_(spec|test)|(^|\/)test_[^/]*)\.rb$/,
    home: /(^|\/)(spec|test)\//,
    starts: /^\s*(?:def (test_\w+)|[xf]?(?:it|specify|example|scenario|test)\b[ (]+(?:(["'])(.*?)\2|\{|do\b))/,
    skips:
      /^\s*(skip|pending|omit|x(it|specify|example|scenario|describe|context))\b(?!\s*=)|,\s*(:skip\b|skip:|:pending\b|pending:)/,
    only: /^\s*f(it|describe|context)\b\s*[("']|,\s*(:focus\b|focus: true)/,
  },
  {
    files: /\.kt$/,
    home: /(^|\/)(tests?|\w+Test)\//,
    starts: /^\s*@(?:[\w.]+\.)?(?:Parameterized|Repeated)?Test\b(?:.*\bfun (`.+?`|\w+))?/,
    named: /\bfun (`.+?`|\w+)/,
    skips: /@([\w.]+\.)?(Disabled\w*|Ignore)\b/,
  },
  {
    files: /Test\.php$/,
    starts: /^\s*(?:#\[Test\]|(?:final )?(?:public )?function (test\w+)|(?:it|test)\((["'])(.*?)\2)/,
    named: /\bfunction (\w+)/,
    skips: /\bmarkTest(Skipped|Incomplete)\(|\)->(skip|todo)\(/,
  },
  {
    files: /([Tt]est|[Ss]pec).*\.cs$/,
    starts: /^\s*\[(?:Fact|Theory|Test|TestCase|TestMethod|DataTestMethod)\b(?:.*\b(?:void|Task) (\w+)\()?/,
    named: /\b(?:void|Task) (\w+)/,
    skips: /[(,]\s*Skip\s*=|[[,]\s*(Ignore|Explicit)\s*[(\]]|\bAssert\.(Ignore|Inconclusive|Skip)\(/,
  },
  {
    files: /[Tt]est.*\.c(c|pp|xx)?$/,
    starts: /^\s*(?:(?:TYPED_)?TEST(?:_[FP])?\(\s*(\w+,\s*\w+)|(?:TEST_CASE|SCENARIO)\(\s*"(.*?)")/,
    skips: /\bGTEST_SKIP\(|\bDISABLED_\w|^\s*SKIP\(/,
  },
];

export function languageOf(file: string | null): Language | undefined {
  return LANGUAGES.find(({ files }) => file !== null && files.test(file));
}

/** Whether a runner that finds the tests at `from` would miss them at `to`. `testPaths` are where it is told to look. */
export function isHiddenFromRunner(from: string, to: string, testPaths: ReadonlySet<string>): boolean {
  const language = languageOf(from);
  if (!language || from === to) return false;
  const conditions: ((path: string) => boolean)[] = [
    (path) => language.files.test(path),
    (path) => !HIDDEN_FOLDER.test(path) && !language.passedOver?.test(path),
    (path) => language.home?.test(path) ?? true,
    (path) => [...foldersOf(path), path].some((part) => testPaths.has(part)),
  ];
  return conditions.some((holds) => holds(from) && !holds(to));
}

/** Comments are blanked first, so a test that is commented out is not found. */
export function readTests(file: string | null, source: readonly string[]): TestFile {
  const language = languageOf(file);
  if (!language || file === null) return { preamble: [], tests: [] };
  const lines = withoutComments(source, /\.(py|rb)$/.test(file) ? HASH_COMMENTS : SLASH_COMMENTS);
  const found = lines.flatMap((line, at) => {
    const match = language.starts.exec(line);
    if (!match) return [];
    const linesBelow = lines.slice(at + 1, at + MOST_LINES.toName);
    const nameBelow = linesBelow.map((next) => (language.named ?? QUOTED_NAME).exec(next)?.[1]).find(Boolean);
    return { name: match.slice(1).findLast(Boolean) ?? nameBelow ?? line.trim(), start: firstAnnotation(lines, at) };
  });
  // An annotation and the line below it may both look like the start of a test.
  const starts = found.filter(({ start }, at) => start !== found[at - 1]?.start);
  return {
    preamble: lines.slice(0, starts[0]?.start),
    tests: starts.map(({ name, start }, at) => ({ name, file, lines: lines.slice(start, starts[at + 1]?.start) })),
  };
}

/** Blanks the lines that are all comment, and cuts long ones so that the regular expressions stay quick. */
function withoutComments(lines: readonly string[], comments: typeof SLASH_COMMENTS): string[] {
  let isInBlock = false;
  return lines.map((line) => {
    if (comments.opens.test(line)) isInBlock = true;
    const isComment = isInBlock || comments.line.test(line);
    if (comments.closes.test(line)) isInBlock = false;
    return isComment ? "" : line.slice(0, LONGEST_LINE);
  });
}

/** The line of the topmost annotation, such as `@Disabled` or `#[ignore]`, above the test that starts at `start`. */
function firstAnnotation(lines: readonly string[], start: number): number {
  const indentAt = (at: number): number => lines[at]?.search(/\S/) ?? -1;
  let first = start;
  for (let at = start - 1; at >= start - MOST_LINES.ofAnnotations && indentAt(at) >= indentAt(start); at--) {
    const line = lines[at] ?? "";
    const isInsideAnnotation = indentAt(at) > indentAt(start) || /^\s*[)\]]/.test(line);
    if (isInsideAnnotation) continue;
    if (!/^\s*(@|#\[|\[[A-Z])/.test(line)) break;
    first = at;
  }
  return first;
}
