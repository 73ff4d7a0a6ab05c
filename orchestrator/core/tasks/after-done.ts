// Says what has come of work that the user called done. tmux, the task's next pane and the needs all take it from here.

import { oneLine } from "../../../system/text/text.ts";
import { destinationName } from "../model/names.ts";
import type { RunState } from "../model/state.ts";
import { isIn, type Task } from "../model/task.ts";
import { unseenHolding } from "./concerns.ts";
import { describeRejection } from "./rejections.ts";

const REASON_CHARACTERS = 200;

/** On one line, why work that the user called done is back with its agent, or with the user. Null for any other task. */
export function whySentBack(state: RunState, task: Task): string | null {
  const { concerns, rejection, lastRejection } = task;
  if (!task.wasCalledDone || task.needs === "merge" || !isIn(task, "queued", "running", "waiting")) return null;
  const objections = rejection ? [] : unseenHolding(state, task, concerns);
  const latest = rejection ?? lastRejection;
  const why = objections.map(({ text }) => text).join("; ") || (latest && describeRejection(latest));
  return why && oneLine(why, REASON_CHARACTERS);
}

/** One sentence on where that work stands. Null while it is on its way, and nothing has gone wrong. */
export function newsAfterDone(state: RunState, task: Task): string | null {
  const { spec, phase } = task;
  const notLanded = (why: string): string => `${spec.id} did not land: ${why.split("\n", 1)[0]}`;
  if (!task.wasCalledDone) return null;
  switch (phase.is) {
    case "queued":
    case "running":
    case "waiting": {
      const why = whySentBack(state, task);
      return why && `${notLanded(why)}. ${task.drivenByUser ? "It is yours again" : "Its agent is repairing it"}`;
    }
    case "held":
      return notLanded(`it is held${task.concerns.map(({ text }) => `; ${text}`).join("") || " for review"}`);
    case "failed":
    case "stopped":
      return notLanded(phase.error);
    case "done":
      if (task.pr) return `${spec.id} is in ${task.pr.url}`;
      return task.branch ? `${spec.id} is on the branch ${task.branch.name}` : `${spec.id} had nothing to land`;
    case "ready":
      if (state.halt) return notLanded(state.error ?? "its run was stopped");
      return state.queue.entries.get(task)?.parked ? notLanded("the check fails without it too") : null;
    case "merged":
      if (!task.onResult) return `${spec.id} landed on ${destinationName(state)}`;
      if (state.error ?? state.halt) return notLanded(state.error ?? "its run was stopped");
      if (state.result.failing.has(task)) return notLanded("the check fails without it too");
      return state.route.lands === "after each task" && state.landing.when !== "never"
        ? null
        : `${spec.id} is merged, and waits to land`;
    case "discarded":
    case "skipped":
      return null;
  }
}
