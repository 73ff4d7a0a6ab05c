// The messages that a parent agent gets about its run. Each message contains a unique key, so the session itself shows
// whether it has been delivered: as a tool's result, as the output of `pleach run`, or through the inbox.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { textOf } from "../../../agent/session/transcript.ts";
import { replaceFile } from "../../../system/files/files.ts";
import { digest } from "../../../system/text/digest.ts";
import { indent } from "../../../system/text/text.ts";
import { type RunState, tasksIn } from "../../core/model/state.ts";
import { type Action, type TaskNeed, taskNeeds } from "../../core/needs.ts";
import type { RunFiles } from "../../journal/files.ts";
import { toReport } from "../report.ts";
import { oneOf } from "../shell-command.ts";
import { IN_FULL, summarize, type SummaryLimits } from "../summary.ts";

export interface Notification {
  key: string;
  text: string;
}

/** Keeps a summary under 16,000 characters, including the line that points to its full text. */
export const FOR_A_PARENT: SummaryLimits = { total: 15_000, quote: 6000, files: 10 };
const USAGE_KIND = "pleach";
const AS_INSTRUCTION: Partial<Record<Action["command"], string>> = {
  accept: "accept it",
  reject: "reject it",
  send: "send it what to change",
};

/** The summary of an ended run, whose key changes only when the outcome does. Also writes the full text to a file. */
export function summaryNotification(files: RunFiles, state: RunState): Notification {
  const report = toReport(state, files);
  const outcome = [
    report.state,
    report.result,
    report.landed,
    report.error,
    [...state.tasks.values()].map((task) => [task.phase.is, task.attempts]),
  ];
  const key = `summary-${digest(JSON.stringify([files.id, outcome]))}.txt`;
  const full = join(files.folder, key);
  try {
    if (!existsSync(full)) replaceFile(full, `${summarize(state, report, IN_FULL)}\n`);
  } catch {
    // The parent must get the summary even if the disk is full. `pleach status --json` still has the full text.
  }
  return { key, text: `${summarize(state, report, FOR_A_PARENT)}\n\nThe full text: ${full}` };
}

/** One notification for each agent that waits for its parent's answer, and for each task that waits for review. */
export function questionNotifications(state: RunState): Notification[] {
  const needs = taskNeeds(state, tasksIn(state, "waiting", "held"));
  return needs.flatMap((need) => notificationOf(state.header.id, need) ?? []);
}

function notificationOf(run: string, { kind, task, detail, decide }: TaskNeed): Notification | null {
  const { spec, phase, attempts, passed } = task;
  if (kind === "review") {
    const key = `(review ${run}/${spec.id}/${attempts})`;
    const again = passed.review ? " again, since its diff has changed" : "";
    const choices = oneOf(decide.flatMap(({ command }) => AS_INSTRUCTION[command] ?? []));
    const text = `Task ${spec.id} of run ${run} is held for review${again} ${key}. Read its diff, then ${choices}.`;
    return { key, text };
  }
  // Only an agent's own question has `askedAt`. A dialog, like a finding, is for the user to decide.
  if (phase.is !== "waiting" || phase.askedAt === null) return null;
  const key = `(question ${run}/${phase.askedAt})`;
  return {
    key,
    text: `Task ${spec.id} of run ${run} waits for an answer ${key}. In its own words:\n${indent(detail ?? "", "> ")}`,
  };
}

export function hasNotification(entries: readonly SessionEntry[], { key }: Notification): boolean {
  return entries.some((entry) => {
    if (entry.type === "custom_message") return textOf(entry.content).includes(key);
    if (entry.type !== "message" || entry.message.role !== "toolResult") return false;
    return textOf(entry.message.content).includes(key);
  });
}

export interface UsageRecord {
  kind: string;
  provider: string;
  model: string;
  note: string;
  usage: Extract<SessionEntry, { type: "usage" }>["usage"];
}

/** The part of the run's cost that the session's totals lack, if any. Dollars only: tokens are not counted. */
export function missingUsage(entries: readonly SessionEntry[], { header, spent }: RunState): UsageRecord | null {
  let counted = 0;
  for (const entry of entries)
    if (entry.type === "usage" && entry.kind === USAGE_KIND && entry.note === header.id)
      counted += entry.usage.cost.total;
  if (spent - counted < 1e-8) return null;
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  return {
    kind: USAGE_KIND,
    provider: "pleach",
    model: "tasks",
    note: header.id,
    usage: { ...none, totalTokens: 0, cost: { ...none, total: spent - counted } },
  };
}
