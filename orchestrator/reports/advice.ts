// The plain words for what needs the user. core/needs.ts decides what that is, and which commands are offered.

import { endOnOneLine, keepEnd, keepEnds, keepFirstLineAndEnd } from "../../system/text/cut.ts";
import { clip, indent, oneLine, printable, some } from "../../system/text/text.ts";
import { findTask, type RunState, tasksIn } from "../core/model/state.ts";
import { type Need, needOfTask, taskNeeds } from "../core/needs.ts";
import { runNeeds } from "../core/run-needs.ts";
import { timeOfDay } from "./headline.ts";
import type { Report, TaskReport } from "./report.ts";
import { oneOf, shellCommand } from "./shell-command.ts";

/** How much of a need's detail is shown in a sentence, and in the summary. */
const IN_A_SENTENCE = 240;
const IN_THE_SUMMARY = 2000;
const LINE_CHARACTERS = 500;
/** Both ends of a line that is cut to less than this would be too short to read. */
const SHORT_LINE = 100;

/** At most about `max` characters of the need's detail. A longer one keeps its end, and says where the rest is. */
export function detailOf(state: RunState, need: Need, max: number): string | null {
  if (!need.detail) return null;
  const cut = isInAgentsWords(need) ? keepEnd : keepFirstLineAndEnd;
  return cut(printable(need.detail).trim(), max, whereIsRest(state, need));
}

/** The need's reason and the gist of its detail, on one line. */
export function sentenceOf(need: Need, max: number = IN_A_SENTENCE): string {
  // The commands for separate branches name them.
  return need.detail && need.kind !== "branches" ? `${need.why}: ${gistOf(need, max)}` : need.why;
}

/** At most `max` characters of the need's detail, on one line: the end of a question, or both ends of an error. */
export function gistOf(need: Need, max: number): string {
  const detail = need.detail ?? need.why;
  // What is left of a sentence that was cut only distracts from the whole ones after it.
  if (isInAgentsWords(need)) return endOnOneLine(detail, max).replace(/^….*?[.!?:] (?=.{20})/, "… ");
  // A sentence has no room for the path of a log, which the summary gives.
  const [first = "", ...rest] = detail.split("\n").filter((line) => line.trim() && !/^(The|Its) log: /.test(line));
  const start = oneLine(first, 10_000);
  if (start.length > max) return max < SHORT_LINE ? clip(start, max) : keepEnds(start, max);
  const room = max - start.length - " · ".length;
  const end = rest.map((line) => line.replace(/^\s*\| /, "")).join(" · ");
  return rest.length === 0 || room < 20 ? start : `${start} · ${endOnOneLine(end, room)}`;
}

/** The command to look, and then those that decide. */
export function commandLines({ look, decide }: Need): string[] {
  return [
    ...(look ? [`To look: ${shellCommand(look)}`] : []),
    ...(decide.length > 0 ? [`Next: ${oneOf(decide.map(shellCommand))}`] : []),
  ];
}

/** The last paragraphs of the summary: the tasks in review, and what the run as a whole needs. */
export function runAdvice(state: RunState, report: Report): string[] {
  return [
    ...reviewAdvice(state),
    ...runNeeds(state).map((need) => describeNeed(state, need, nextTries(need, report))),
    ...(report.state === "running" ? [`To follow it: pleach watch ${report.run}`] : []),
  ];
}

/** The summary's paragraph on one task. It is empty for a task that is under way or has succeeded. */
export function taskAdvice(state: RunState, task: TaskReport): string {
  const need = needOfTask(state, findTask(state, task.id));
  if (!need) return remarkOn(state, task);
  if (isPlainReview(need)) return "";
  const hasEnded = need.kind === "failed" || need.kind === "stopped";
  const branch = task.branch && `Its work is on ${task.branch}`;
  const where = task.worktree ? `Its files are kept in ${task.worktree}` : branch;
  return describeNeed(state, need, hasEnded && where ? [where] : []);
}

function describeNeed(state: RunState, need: Need, remarks: readonly string[] = []): string {
  const lines = (detailOf(state, need, IN_THE_SUMMARY)?.split("\n") ?? []).map((line) =>
    keepEnds(line, isInAgentsWords(need) ? Infinity : LINE_CHARACTERS),
  );
  const ending = indent([...remarks, ...commandLines(need)].join("\n"), "  ");
  if (lines.length === 0) return `${need.why}.\n${ending}`.trimEnd();
  // Pi shows the summary as Markdown, where only an empty line ends a quote.
  if (isInAgentsWords(need)) return `${need.why}:\n${indent(lines.join("\n"), "  > ")}\n\n${ending}`.trimEnd();
  const opening = need.kind === "error" ? "error: " : `${need.why}:${need.kind === "branches" ? "\n  " : " "}`;
  return `${opening}${lines.join("\n  ")}\n${ending}`.trimEnd();
}

/** The time of the next try is in the user's time zone, which the core does not know. */
function nextTries({ kind, detail }: Need, { outages }: Report): string[] {
  const own = outages.filter(({ why }) => kind === "outage" && why === detail).slice(0, 1);
  return own.map(({ until }) => `The next try is at ${timeOfDay(until)}.`);
}

/** The tasks in review are listed together, with the commands for the first as an example. */
function reviewAdvice(state: RunState): string[] {
  const reviews = taskNeeds(state, tasksIn(state, "held")).filter(isPlainReview);
  const [first] = reviews;
  if (!first) return [];
  const ids = reviews.map(({ task }) => task.spec.id);
  return [[`Held for review: ${some(ids, 20)}.`, ...commandLines(first)].join("\n  ")];
}

/** A review with findings has a paragraph of its own. */
function isPlainReview({ kind, detail }: Need): boolean {
  return kind === "review" && detail === null;
}

/** Explains where a task's work is, or why it has not landed, where that takes nothing from the user. */
function remarkOn({ settings, supervisor }: RunState, task: TaskReport): string {
  if (task.state === "skipped") return `${task.id} was skipped: ${task.error}.`;
  if (task.state === "stopped" && task.worktree) return `The files of ${task.id} are kept in ${task.worktree}`;
  if (task.state === "held" && !supervisor) return `${task.id} is held, and its work is on ${task.branch}`;
  if (task.state === "discarded" && settings.review && task.branch)
    return `${task.id} was rejected, and its work is on ${task.branch}`;
  return "";
}

export function isInAgentsWords({ kind, quotesReviewer }: Need): boolean {
  return quotesReviewer || kind === "question" || kind === "conversation" || kind === "blocked";
}

function whereIsRest({ header }: RunState, need: Need): string {
  const { task } = need;
  if (task && isInAgentsWords(need) && !need.quotesReviewer) return `pleach logs ${header.id}/${task.spec.id}`;
  return `pleach status ${header.id} --json`;
}
