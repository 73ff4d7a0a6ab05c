// A command's answer goes to stdout, and narration to stderr. Either may hold an agent's text, so both are made printable.

import type { Problem } from "../../system/text/error.ts";
import { printable } from "../../system/text/text.ts";
import type { RunView } from "../client/view.ts";
import type { Report } from "../reports/report.ts";
import { summarizeForScreen } from "../reports/summary.ts";
import { describeAtWork } from "./activity.ts";

export function isOnTerminal(): boolean {
  return process.stdin.isTTY && process.stdout.isTTY && process.env["TERM"] !== "dumb";
}

/** Writes to stdout. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** Writes to stderr. */
export function say(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function sayProblem({ message, hints }: Problem): void {
  say([`error: ${message}`, ...hints].join("\n").replaceAll("\n", "\n  "));
}

export function printJsonLine(value: object): void {
  process.stdout.write(`${JSON.stringify(value)}\n`);
}

/** Prints a command's answer: `value` under `--json`, and otherwise `lines`. */
export function answer(json: boolean | undefined, value: object, lines: readonly string[]): void {
  if (json) process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
  else if (lines.length > 0) print(lines.join("\n"));
}

export function printReport({ state, activities }: RunView, report: Report, json: boolean | undefined): void {
  const doing = (id: string): string | undefined => {
    const task = state.tasks.get(id);
    const activity = activities[id];
    return task?.phase.is === "running" && activity ? describeAtWork(state, task, activity) : undefined;
  };
  const terminal = process.stdout.isTTY ? process.stdout : null;
  answer(json, report, json ? [] : [summarizeForScreen(state, report, doing, terminal)]);
}
