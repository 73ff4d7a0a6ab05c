// Describes what a task is doing, or what it waits for.

import { duration, some } from "../../system/text/text.ts";
import type { TaskActivity } from "../client/protocol.ts";
import type { RunView } from "../client/view.ts";
import type { RunState } from "../core/model/state.ts";
import { idOf, isIn, outcomeOf, type Task } from "../core/model/task.ts";
import { isSuspect } from "../core/queue/suspects.ts";
import { whySentBack } from "../core/tasks/after-done.ts";
import { describeRejection } from "../core/tasks/rejections.ts";
import { toTaskReport } from "../reports/report.ts";

const SILENT_MS = 120_000;

/** Whether the task has had no token, tool call or output for so long that the user should take a look. */
export function isSilent({ silentMs }: TaskActivity): boolean {
  return silentMs >= SILENT_MS;
}

export function describeActivity(activity: TaskActivity): string {
  return isSilent(activity) ? `silent for ${duration(activity.silentMs)}: ${activity.doing}` : activity.doing;
}

export function liveActivity({ activities }: RunView, task: Task): TaskActivity | undefined {
  return isIn(task, "running", "waiting") ? activities[task.spec.id] : undefined;
}

/** For a task that needs nothing from the user. It is empty if the task's standing says it all. */
export function describeNow(view: RunView, task: Task): string {
  const activity = liveActivity(view, task);
  return activity ? describeAtWork(view.state, task, activity) : describeIdle(view.state, task);
}

/** The user who has called the work done wants to know why it is being worked on again. */
export function describeAtWork(state: RunState, task: Task, activity: TaskActivity): string {
  const setback = whySentBack(state, task);
  return setback
    ? `did not land (${setback}), and is being repaired: ${describeActivity(activity)}`
    : describeActivity(activity);
}

/** The tasks that this one would conflict with, until its first repair or until the other task has failed. */
export function liveOverlaps(task: Task): [Task, string[]][] {
  if (!isIn(task, "running") || task.used.repairs > 0) return [];
  return [...task.overlaps].filter(([other]) => outcomeOf(other) !== "failed");
}

function describeIdle(state: RunState, task: Task): string {
  const { phase, rejection, waitsFor } = task;
  if (phase.is === "queued" && rejection) return `for repair: ${describeRejection(rejection)}`;
  if (phase.is === "queued" && waitsFor.delegated > 0) return `after ${some(task.delegated.map(idOf))}`;
  if (phase.is === "queued" && waitsFor.after > 0) return `after ${some(task.spec.after)}`;
  if (phase.is === "ready" && isSuspect(state, task)) return "may have turned the check red";
  if (phase.is === "skipped") return toTaskReport(state, task).error ?? "";
  return phase.is === "done" && !task.pr ? (task.branch?.name ?? "") : "";
}
