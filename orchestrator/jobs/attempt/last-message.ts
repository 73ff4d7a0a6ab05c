// Reads the `Outcome:` and `Commit:` lines with which an agent is asked to end, in the many ways that models write them.

import { oneLine } from "../../../system/text/text.ts";

export interface LastMessage {
  outcome: "done" | "blocked" | null;
  /** The subject that the agent proposes for its commit. */
  subject: string | null;
  /** The message without those two lines. */
  text: string;
}

/** Bold, a heading, a bullet or an emoji. A quotation mark is no decoration, since a quoted outcome does not count. */
const DECORATION = String.raw`[\s*_#+\-\p{Extended_Pictographic}\ufe0f]*`;
const OUTCOME = String.raw`(?:final )?outcome[*_]*\s*[:：]${DECORATION}\x60?(?<outcome>done|blocked)(?![\p{L}\d])\x60?[*_]*`;
/** The outcome counts on a line of its own, or in the last line after the end of a sentence. */
const OWN_LINE = new RegExp(`^(?<before>)${DECORATION}${OUTCOME}(?<after>.*)$`, "iu");
const AFTER_SENTENCE = new RegExp(`^(?<before>.*[.!?)])\\s+[*_]*${OUTCOME}(?<after>[.!\\s]*)$`, "iu");
/** What follows the outcome in "Outcome: done or blocked" or "Outcome: done?", neither of which gives one. */
const UNDECIDED = /^\s*(\?|(or|\||\/)\W*(outcome\W+)?(done|blocked))/i;
const COMMIT = new RegExp(String.raw`^${DECORATION}commit(?: subject| message)?[*_]*\s*[:：][*_]*(.*)$`, "iu");
/** An agent that has made a commit may give its id in place of a subject, and another may echo the placeholder. */
const NO_SUBJECT = /^([\da-f]{7,64}|none|n\/a|SUBJECT)?$/i;
const LONGEST_LINE = 2000;

export function readLastMessage(message: string): LastMessage {
  const lines = message.trim().split(/\r\n?|\n/);
  const unquoted = withoutQuotations(lines);
  const outcomes = unquoted.map((line, at) => readOutcomeLine(line, { isLast: at === unquoted.length - 1 }));
  const lastOutcomeAt = outcomes.findLastIndex(Boolean);
  const commitAt = findCommitLine(unquoted, lastOutcomeAt < 0 ? unquoted.length : lastOutcomeAt);

  const rest = lines.map((line, at) => (at === commitAt ? "" : (outcomes[at]?.otherWords ?? line)));
  const text = rest.join("\n").trim();
  return {
    outcome: outcomes[lastOutcomeAt]?.outcome ?? null,
    subject: commitAt === undefined ? null : readSubject(unquoted[commitAt] ?? ""),
    // A horizontal rule may have set the outcome apart from the report.
    text: text.replace(/\n+-{3,}$/, ""),
  };
}

/** `otherWords` is what the line says beside the outcome. */
function readOutcomeLine(
  line: string,
  { isLast }: { isLast: boolean },
): { outcome: LastMessage["outcome"]; otherWords: string } | null {
  const match = OWN_LINE.exec(line) ?? (isLast ? AFTER_SENTENCE.exec(line) : null);
  const { before = "", outcome, after = "" } = match?.groups ?? {};
  if (!outcome || UNDECIDED.test(after)) return null;
  const remark = after.replace(/^[\s.,;:!*_—–-]+|[\s*_]+$/g, "");
  const hasWords = /[\p{L}\d]/u.test(remark);
  return {
    outcome: outcome.toLowerCase() === "done" ? "done" : "blocked",
    otherWords: before || (hasWords ? remark : ""),
  };
}

/** A `Commit:` line counts only if nothing but blank lines stand between it and the outcome. */
function findCommitLine(lines: readonly string[], outcomeAt: number): number | undefined {
  const above = lines.findLastIndex((line, at) => at < outcomeAt && line.trim());
  const below = lines.findIndex((line, at) => at > outcomeAt && line.trim());
  return [above, below].find((at) => COMMIT.test(lines[at] ?? ""));
}

function readSubject(commitLine: string): string | null {
  const subject = withoutWrapping(COMMIT.exec(commitLine)?.[1] ?? "");
  return NO_SUBJECT.test(subject) ? null : oneLine(subject, 200);
}

/** Blanks the lines that are in a code block or after a `>`. A line that is all in backticks loses those, and counts. */
export function withoutQuotations(lines: readonly string[]): string[] {
  let isInCodeBlock = false;
  return lines.map((line) => {
    if (/^\s*(```|~~~)[^`]*$/.test(line)) isInCodeBlock = !isInCodeBlock;
    const isQuoted = isInCodeBlock || /^( {4}|\t|\s*>)/.test(line);
    return isQuoted ? "" : line.slice(0, LONGEST_LINE).replace(/^[\s*-]*`([^`]*)`\.?\s*$/, "$1");
  });
}

/** Takes quotation marks, backticks and bold off a subject. Bold may have been opened before the word "Commit". */
function withoutWrapping(subject: string): string {
  const inner = /^(\*\*|[`"'])((?:(?!\1).)+)\1$/.exec(subject.trim())?.[2];
  return inner ? withoutWrapping(inner) : subject.trim().replace(/^([^*]*)\*\*$/, "$1");
}
