// Shortens a long text from the front, since its end has the error or the question.

import { printable } from "./text.ts";

/**
 * At most about `max` characters of the text's end. If any are left out, a first line says so, and names `rest`, which is
 * where the whole text can be read.
 */
export function keepEnd(text: string, max: number, rest?: string): string {
  if (text.length <= max) return text;
  const note = rest ? `… (the rest: ${rest})` : "…";
  const end = text.slice(-Math.max(max - note.length - 1, 1)).toWellFormed();
  // A line is kept whole or not at all, unless that would lose most of what fits.
  const lineBreak = end.indexOf("\n");
  return `${note}\n${lineBreak >= 0 && lineBreak < end.length / 2 ? end.slice(lineBreak + 1) : end}`;
}

/** Like `keepEnd`, for an error, whose first line says what failed and is kept too. */
export function keepFirstLineAndEnd(text: string, max: number, rest?: string): string {
  const lineBreak = text.indexOf("\n");
  if (text.length <= max || lineBreak < 0) return keepEnd(text, max, rest);
  const first = keepEnds(text.slice(0, lineBreak), Math.floor(max / 2));
  return `${first}\n${keepEnd(text.slice(lineBreak + 1), max - first.length - 1, rest)}`;
}

/** The text's end: printable, on one line, and at most `max` characters. */
export function endOnOneLine(text: string, max: number): string {
  const line = printable(text.slice(-max * 20))
    .replace(/\s+/g, " ")
    .trim();
  return line.length <= max ? line : `…${line.slice(1 - max).toWellFormed()}`;
}

/** At most `max` characters of one line, with its middle left out. */
export function keepEnds(line: string, max: number): string {
  if (line.length <= max) return line;
  const half = Math.max(Math.floor((max - 3) / 2), 1);
  return `${line.slice(0, half).toWellFormed()} … ${line.slice(-half).toWellFormed()}`;
}
