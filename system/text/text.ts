// Formats text, numbers and times for people to read.

import { stripVTControlCharacters } from "node:util";
import { closest, distance } from "fastest-levenshtein";

/** Text that is safe on a terminal and in a commit: no escapes, control characters or direction overrides. */
export function printable(text: string): string {
  return stripVTControlCharacters(text.toWellFormed()).replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "");
}

/** Printable, on one line, and at most `max` characters. */
export function oneLine(text: string, max: number): string {
  const line = printable(text.slice(0, max * 20))
    .replace(/\s+/g, " ")
    .trim();
  return clip(line, max);
}

export function clip(text: string, max: number): string {
  return text.length <= max ? text : `${text.slice(0, max - 1).toWellFormed()}…`;
}

export function indent(text: string, prefix: string): string {
  return text
    .split("\n")
    .map((line) => (prefix + line).trimEnd())
    .join("\n");
}

/** "1 task", "2 tasks". */
export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

/** "a, b, c and 4 more". Names with control characters or raw bytes are quoted, so that each can be read. */
export function some(names: readonly string[], max: number = 5): string {
  const shown = names.slice(0, max).map((name) => (/[\p{Cc}\p{Cs}]/u.test(name) ? JSON.stringify(name) : name));
  return shown.join(", ") + (names.length > max ? ` and ${names.length - max} more` : "");
}

/** A hint that names the candidate nearest to a misspelt word, if any is near. */
export function didYouMean(word: string, candidates: readonly string[]): string[] {
  if (candidates.length === 0) return [];
  const typed = word.slice(0, 100).toLowerCase();
  const lower = candidates.map((candidate) => candidate.toLowerCase());
  const best = closest(typed, lower);
  const near = distance(typed, best) <= Math.max(2, typed.length / 2);
  return near ? [`Did you mean "${candidates[lower.indexOf(best)]}"?`] : [];
}

/** Formats a duration as "1.5s", "42s", "3m5s" or "2h". */
export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (ms < 9950) return `${Number((ms / 1000).toFixed(1))}s`;
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  const unlessZero = (amount: number, unit: string): string => (amount > 0 ? `${amount}${unit}` : "");
  if (minutes < 60) return `${minutes}m${unlessZero(seconds % 60, "s")}`;
  return `${Math.floor(minutes / 60)}h${unlessZero(minutes % 60, "m")}`;
}

/** Formats a size as "12 B", "3.4 KB", "5.6 MB" or "7.8 GB". */
export function fileSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 3);
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${"KMG"[power - 1]}B`;
}

/** Every cost is shown in whole cents. */
export function dollars(amount: number): string {
  return amount > 0 && amount < 0.005 ? "<$0.01" : `$${amount.toFixed(2)}`;
}

/** One word of a command that a person may paste into a shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** The last lines of a program's output, set apart from our own words. */
export function quoteOutput(output: string, lines: number = Infinity): string[] {
  return (output.match(/.+/g) ?? []).slice(-lines).map((line) => `| ${line}`);
}
