// The dashboard's list of tasks: the order of its rows, and the text in each column.

import { dollars, duration, oneLine, some } from "../../../system/text/text.ts";
import type { Repository } from "../../../worktrees/git/repository.ts";
import type { RunView } from "../../client/view.ts";
import type { TaskState } from "../../core/model/public-types.ts";
import { shownState } from "../../core/model/state.ts";
import type { Task } from "../../core/model/task.ts";
import { type Need, needOfTask } from "../../core/needs.ts";
import { gistOf } from "../../reports/advice.ts";
import { costOf, filesOf, titleNow } from "../../reports/report.ts";
import { STANDINGS, standingOf } from "../../reports/words.ts";
import { describeNow, isSilent, liveActivity, liveOverlaps } from "../activity.ts";

/** A task, with the run that it belongs to. In the list of open tasks, it also has its repository and its need. */
export interface Item {
  view: RunView;
  task: Task;
  repo?: Repository;
  need?: Need | null;
}

export interface Row {
  id: string;
  /** `silent` is a running task that has shown no sign of life for a while. */
  state: TaskState | "silent";
  /** Where the task stands, in one word. */
  word: string;
  title: string;
  time: string;
  turns: string;
  context: string;
  cost: string;
  files: string;
  /** What the task needs or is doing, in at most this many characters. It is empty if `word` says it all. */
  now(max: number): string;
}

/** The states that need the user come first. */
const ROW_ORDER: readonly Row["state"][] = [
  "waiting",
  "held",
  "failed",
  "silent",
  "stopped",
  "running",
  "ready",
  "queued",
  "skipped",
  "merged",
  "done",
  "discarded",
];

/** Tasks in the same state keep the order of their plan. */
export function orderItems(view: RunView): Item[] {
  const ranked = [...view.state.tasks.values()].map((task) => {
    const item = { view, task };
    return { item, rank: ROW_ORDER.indexOf(stateOfRow(item)) };
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
}

export function toRow(item: Item, { withRun }: { withRun: boolean }): Row {
  const { view, task } = item;
  const activity = liveActivity(view, task);
  const hasStarted = task.attempts > 0;
  const cost = costOf(task);
  const price = cost === null ? "-" : dollars(cost);
  const files = Math.max(filesOf(task).length, activity?.files ?? 0);
  const state = stateOfRow(item);
  return {
    id: withRun ? nameOf(item) : task.spec.id,
    state,
    word: state === "silent" ? state : wordOf(item),
    title: titleNow(task),
    time: hasStarted ? duration(activity?.ms ?? task.used.ms) : "",
    turns: task.used.turns > 0 ? String(task.used.turns) : "",
    context: typeof activity?.context === "number" ? `${Math.round(activity.context)}%` : "",
    cost: hasStarted ? price : "",
    files: files > 0 ? String(files) : "",
    now: (max) => describeRow(item, max),
  };
}

export function wordOf({ view, task }: Item): string {
  return STANDINGS[standingOf(view.state, task)];
}

export function nameOf({ view, task }: Item): string {
  return `${view.files.id}/${task.spec.id}`;
}

export function needOf({ view, task, need }: Item): Need | null {
  return need ?? needOfTask(view.state, task);
}

/** The tasks that this one would conflict with, and in which files. */
export function describeOverlaps({ task }: Item): string {
  const overlaps = liveOverlaps(task).map(([other, files]) => `${other.spec.id} in ${some(files, 1)}`);
  return overlaps.length > 0 ? `would conflict with ${some(overlaps, 3)}` : "";
}

function stateOfRow({ view, task }: Item): Row["state"] {
  const is = shownState(view.state, task);
  const activity = liveActivity(view, task);
  return is === "running" && activity && isSilent(activity) ? "silent" : is;
}

/** A warning has a mark in front. Its words come last, so that they take only the room that is left. */
function describeRow(item: Item, max: number): string {
  const { view, task } = item;
  const need = needOf(item);
  if (need?.kind === "review" && task.passed.review) return "changed since you accepted it";
  if (need?.kind === "branches") return task.branch?.name ?? "";
  if (task.pr && task.phase.is === "done" && need?.kind !== "error") return task.pr.url;
  if (need?.kind === "unlanded") return standingOf(view.state, task);
  if (need?.detail || need?.task === null) return gistOf(need, max);
  const overlaps = describeOverlaps(item);
  const now = describeNow(view, task);
  return oneLine(overlaps ? `! ${now} · ${overlaps}` : now, max);
}
