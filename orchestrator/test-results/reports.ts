// The files through which pleach and the programs inside a check talk to each other, in the folder of one run.
//
// `order.json` holds an `Order`. Each call of a runner leaves one file NAME.jsonl, with one `ReportedTest` on each line
// and `{"end":true}` on the last, which may also have an `obstacle`. NAME starts with the time in milliseconds.

import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { MayLeaveOut, TestResult } from "../core/model/test-results.ts";

const OUTCOMES: readonly unknown[] = ["passed", "failed", "left out", "skipped"] satisfies TestResult["outcome"][];
const LONGEST_MESSAGE = 2000;
const STACK_FRAME = /^\s+at .*(:\d+:\d+\)?|<anonymous>\)?|\(native\)|\(index \d+\))( \{)?$/;

export interface Order {
  root: string;
  mayLeaveOut: MayLeaveOut;
  clean?: boolean | undefined;
}

/** Its id need not be unique yet, and its message need not be tidy. Without a family, it is a family of its own. */
export type ReportedTest = Omit<TestResult, "family"> & { family?: string | undefined };

/** What one call of a runner has shown. */
export interface Report {
  tests: ReportedTest[];
  obstacle?: string | undefined;
}

export function writeOrder(folder: string, order: Order): void {
  writeFileSync(join(folder, "order.json"), JSON.stringify(order));
}

export function readOrder(folder: string): Order {
  return JSON.parse(readFileSync(join(folder, "order.json"), "utf8")) as Order;
}

/** A report that cannot be written is lost, since the check must go on as it would without us. */
export function writeReport(folder: string, { tests, obstacle }: Report): void {
  const lines = tests.map(({ id, file, name, family, pattern, outcome, message }) =>
    JSON.stringify({ id, file, name, family, pattern, outcome, message }),
  );
  lines.push(JSON.stringify({ end: true, obstacle }));
  attempt(() => writeFileSync(join(folder, `${Date.now()}-${process.pid}.jsonl`), `${lines.join("\n")}\n`));
}

/** The whole reports in the folder, oldest first. */
export function readReports(folder: string): Report[] {
  const names = attempt(() => readdirSync(folder)) ?? [];
  return names
    .filter((name) => name.endsWith(".jsonl"))
    .sort()
    .flatMap((name) => attempt(() => readReport(join(folder, name))) ?? []);
}

function readReport(path: string): Report | null {
  if (!statSync(path).isFile()) return null;
  const lines = readFileSync(path, "utf8").trimEnd().split("\n");
  const tests = lines.map((line) => JSON.parse(line) as Record<string, unknown>);
  const { end, obstacle } = tests.pop() ?? {};
  if (end !== true || !isOptionalText(obstacle) || !tests.every(isReportedTest)) return null;
  return { tests, obstacle };
}

/** Checked by hand, since zod would slow the start of every program that reports. */
function isReportedTest(line: Record<string, unknown>): line is ReportedTest {
  const { id, file, name, family, pattern, outcome, message } = line;
  const isNamed = typeof id === "string" && typeof file === "string" && (name === null || typeof name === "string");
  return isNamed && OUTCOMES.includes(outcome) && [family, pattern, message].every(isOptionalText);
}

function isOptionalText(value: unknown): value is string | undefined {
  return value === undefined || typeof value === "string";
}

/** Makes the ids unique: the second test of one id gets " #2", and so on. */
export function numbered<Test extends ReportedTest>(tests: readonly Test[]): Test[] {
  const taken = new Set(tests.map(({ id }) => id));
  const counts = new Map<string, number>();
  return tests.map((test) => {
    let count = (counts.get(test.id) ?? 0) + 1;
    while (count > 1 && taken.has(`${test.id} #${count}`)) count++;
    counts.set(test.id, count);
    return count === 1 ? test : { ...test, id: `${test.id} #${count}` };
  });
}

/** A failure's text without colours and stack frames, cut to a length that a prompt can bear. */
export function tidyMessage(text: string): string {
  const lines = stripVTControlCharacters(text).split(/\r?\n/);
  const message = lines
    .filter((line) => !STACK_FRAME.test(line))
    .join("\n")
    .trim();
  return message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE)}…` : message;
}

/** Null if `work` throws. */
export function attempt<T>(work: () => T): T | null {
  try {
    return work();
  } catch {
    return null;
  }
}
