// Splits the output of a compiler or a linter into its messages, each with the tracked file that it is about. This goes by
// the look of the lines, so it only decides who is told of which failure. The check alone says whether any is left.

import { LINE_OF_A_FAILURE, LINE_OF_A_PASS, WORD } from "../core/queue/hints.ts";

export interface Diagnostic {
  file: string;
  /** What the message says, without the line number, which changes with any edit above it. */
  headline: string;
  /** The message as it was printed. */
  lines: string[];
}

/** Gives the tracked file that a path in the output stands for, or null. */
type FindFile = (path: string) => string | null;

const LONGEST_LINE = 1000;
const MOST_LINES = 30;

/** As in `a.go:3:7`, `a.ts(3,7)` and `A.java:[3,7]`. */
const POSITION = /:\d+(:\d+)?|\(\d+,\d+\)|:\[\d+,\d+\]/;
/** What may stand just before a path, which may itself have spaces and brackets. */
const BEFORE_A_PATH = /^|(?<=[\s:"'`([])/g;
/** rustc, ruff and oxlint print the message first, and point at its place on the next line. */
const ARROW = /(-->|[,╭]─?-?\[|┌─)\s*$/;
/** ESLint prints a file's name once, and below it a row for each message. */
const ROW = /^\s+\d+:\d+\s+(?=\S)/;
const STACK_FRAME = /^\W*(at|from|test at|location:|File|In file included from)\s|^\s*❯/;
const REMARK = /^\W*(note|help|hint)\b/i;
const WARNING = /^\W*(warn|\w*warning)\b/i;
/** An error with no place in a tracked file, such as a linker's or a crash's, and not one that only counts the warnings. */
const OTHER_ERROR = /^(?!.*[Ww]arning)((\S+: )*(fatal )?error(\[\w+\])?:|\w+(Error|Exception)\b|FAIL)/;
/** An indented line, or a line of quoted code such as `12 | let x`. */
const CONTINUATION = /^(\s+\S|\d*\s*[|│]|\d+ (?!errors?|warnings?|problems?))/;
/** A command that a shell, npm or make has echoed, or a row of a table such as that of the coverage. */
const NO_MESSAGE = /^([>$+] |make(\[\d+\])?:)|\|.*\|/;

/** The paths in `output` must not start with the worktree's own. */
export function readDiagnostics(output: string, tracked: readonly string[]): Diagnostic[] {
  const lines = output.split("\n").map((line) => line.slice(0, LONGEST_LINE).trimEnd());
  const findFile = fileFinder(tracked);
  const withPositions = collect(lines, startsWithPosition(lines, findFile), (line) => CONTINUATION.test(line));
  const errors = withPositions.filter(({ headline, lines: [first = ""] }) => ![headline, first].some(isWarning));
  if (errors.length > 0) return errors;
  // Warnings seldom fail a check. They are taken for the cause only if nothing else looks like one.
  if (withPositions.length > 0) return lines.some((line) => OTHER_ERROR.test(line)) ? [] : withPositions;

  const isNoPass = (line: string): boolean => !LINE_OF_A_PASS.test(line);
  const mentions = collect(lines, (line) => startsWithMention(line, findFile), isNoPass);
  const failures = mentions.filter(({ headline }) => LINE_OF_A_FAILURE.test(headline));
  const found = failures.length > 0 ? failures : mentions;
  // With one file there is nothing to share out, and the whole output says more than the lines that name it.
  return new Set(found.map(({ file }) => file)).size > 1 ? found : [];
}

/** Gathers each message with the lines that continue it. A tool that prints a message twice has it counted once. */
function collect(
  lines: readonly string[],
  startAt: (line: string, at: number) => Diagnostic | null,
  continues: (line: string) => boolean,
): Diagnostic[] {
  const found: Diagnostic[] = [];
  let open: Diagnostic | undefined;
  for (const [at, line] of lines.entries()) {
    const started = startAt(line, at);
    if (started && REMARK.test(started.headline)) {
      open = found.at(-1);
      open?.lines.push(...started.lines);
    } else if (started) {
      open = started;
      found.push(started);
    } else if (line !== "" && continues(line)) {
      open?.lines.push(line);
    } else if (line !== "") {
      open = undefined;
    }
  }
  const distinct = new Map(found.map((one) => [[one.file, ...one.lines.slice(0, 2)].join("\n"), one]));
  return [...distinct.values()].map((one) => ({ ...one, lines: one.lines.slice(0, MOST_LINES) }));
}

/** Returns a function that is to be called with each line in turn, and gives the message that starts there. */
function startsWithPosition(
  lines: readonly string[],
  findFile: FindFile,
): (line: string, at: number) => Diagnostic | null {
  let fileAbove: string | null = null;
  return (line, at) => {
    if (fileAbove && ROW.test(line))
      return {
        file: fileAbove,
        headline: line.replace(ROW, ""),
        lines: [`${fileAbove}:${line.trim().replace(/ {2,}/g, "  ")}`],
      };
    if (!/^\s/.test(line)) fileAbove = findFile(line);

    const position = STACK_FRAME.test(line) ? null : POSITION.exec(line);
    const named = position && pathAtEnd(line.slice(0, position.index), findFile);
    if (!position || !named) return null;
    const { file, lead } = named;
    const above = lines[at - 1] ?? "";
    if (ARROW.test(lead)) return { file, headline: above.trim(), lines: [above, line] };
    const headline = line.slice(position.index + position[0].length).replace(/^[\s:)\]'"-]+/, "");
    return /\p{L}/u.test(headline) ? { file, headline, lines: [line] } : null;
  };
}

/** For a tool that names files without a place in them, as a formatter does. */
function startsWithMention(line: string, findFile: FindFile): Diagnostic | null {
  if ([STACK_FRAME, NO_MESSAGE, LINE_OF_A_PASS].some((pattern) => pattern.test(line))) return null;
  const paths = (line.match(WORD) ?? []).map((word) => word.replace(/\.$/, "")).filter((word) => /[./]/.test(word));
  const file = pathAtEnd(line, findFile)?.file ?? paths.map(findFile).find((found) => found !== null);
  return file && /[./]/.test(file) ? { file, headline: line.trim().replace(POSITION, ""), lines: [line] } : null;
}

/** The longest path of a tracked file that ends this text, and what stands before it. */
function pathAtEnd(text: string, findFile: FindFile): { file: string; lead: string } | null {
  for (const { index } of text.matchAll(BEFORE_A_PATH)) {
    const file = findFile(text.slice(index));
    if (file) return { file, lead: text.slice(0, index) };
  }
  return null;
}

/** A tool that runs in a package's folder gives paths from there. If several packages have such a file, the path stays as it is. */
function fileFinder(tracked: readonly string[]): FindFile {
  const byEnding = new Map<string, string>();
  for (const file of tracked) {
    for (const { index } of file.matchAll(/\//g)) {
      const ending = file.slice(index + 1);
      byEnding.set(ending, byEnding.has(ending) ? ending : file);
    }
  }
  for (const file of tracked) byEnding.set(file, file);
  return (printed) => byEnding.get(printed.replace(/^(\.\.?\/)+/, "")) ?? null;
}

function isWarning(text: string): boolean {
  return WARNING.test(text);
}
