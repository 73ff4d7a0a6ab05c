// A task's diff on the HTML report. It shows each character that a reader could not otherwise see.

import { count } from "../../../system/text/text.ts";
import type { ShownFile, TaskDiff } from "../../reports/diffs.ts";
import type { LineEndings, PatchLine } from "../../reports/patch.ts";
import { type Html, markup, type Part } from "./html.ts";
import { command } from "./text.ts";

const LINE_CHARACTERS = 500;
/** The files of a task with more than these are folded away. */
const MOST_UNFOLDED = 5;
/** Control characters, direction marks and characters of no width, except for tabs and the selector that emoji have. */
const INVISIBLE = /((?!\t|\ufe0f)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

/** `whole` is the command that prints all of the diff. */
export function drawDiff(diff: TaskDiff, whole: string): Part {
  const { files, omittedFiles } = diff;
  if (files.length === 0) return null;
  const rest = (omitted: number, noun: string): Part =>
    omitted > 0 && markup`<p class="rest dim">${count(omitted, `more ${noun}`)}: ${command(whole)}</p>`;
  const drawn = files.map(
    (file) => markup`<details class="file"${files.length <= MOST_UNFOLDED && markup` open`}>${drawHeading(file)}
${drawLines(file)}${rest(file.omittedLines, "line")}</details>\n`,
  );
  const heading = markup`<h4>${count(files.length + omittedFiles, "file")}, ${drawTotals(diff)}</h4>`;
  return [heading, drawn, rest(omittedFiles, "file")];
}

export function drawTotals({ added, removed }: Record<"added" | "removed", number>): Html {
  return markup`<span class="totals"><ins>+${added}</ins> <del>−${removed}</del></span>`;
}

function drawHeading(file: ShownFile): Html {
  const addsInvisible = file.lines.some(({ kind, text }) => kind === "added" && INVISIBLE.test(withoutReturn(text)));
  const flags = [describeEndings(file.endings), addsInvisible && "invisible characters"].filter(Boolean);
  const drawnFlags = flags.map((flag) => markup` <span class="flag">${flag}</span>`);
  return markup`<summary><span><code>${visible(file.path)}</code>${drawnFlags}</span> ${drawTotals(file)}</summary>`;
}

/** Null for the usual case, in which all lines end in LF. */
function describeEndings({ old, now }: LineEndings): string | null {
  if (old && now && old !== now) return `line endings: ${old} → ${now}`;
  const ending = now ?? old ?? "LF";
  return ending === "LF" ? null : `line endings: ${ending}`;
}

function drawLines({ lines, endings }: ShownFile): Html {
  // Where every line ends in CRLF, the heading says so, and a mark on each line would only be noise.
  const marksReturns = [endings.old, endings.now].some((ending) => ending !== null && ending !== "CRLF");
  return markup`<table>${lines.map((line) => drawLine(line, marksReturns))}</table>`;
}

function drawLine({ kind, text, number, oldNumber }: PatchLine, marksReturn: boolean): Html {
  const whole = withoutReturn(text);
  const omitted = whole.length - LINE_CHARACTERS;
  const code = [
    visible(whole.slice(0, LINE_CHARACTERS).toWellFormed()),
    omitted > 0 && markup`<span class="dim">… ${count(omitted, "more character")}</span>`,
    marksReturn && whole !== text && markup`<mark>CR</mark>`,
  ];
  return markup`<tr class="${kind}"><td>${oldNumber}<td>${kind !== "removed" && number}<td>${code}</tr>\n`;
}

function withoutReturn(line: string): string {
  return line.replace(/\r$/, "");
}

/** Replaces each invisible character by its code, so that it can neither hide nor reorder anything. */
function visible(text: string): Part {
  const codeOf = (character: string): string => character.codePointAt(0)?.toString(16).toUpperCase() ?? "";
  return text
    .split(INVISIBLE)
    .map((part, at) => (at % 2 === 1 ? markup`<mark>U+${codeOf(part).padStart(4, "0")}</mark>` : part));
}
