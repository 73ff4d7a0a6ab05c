// The one answer to whether a run is over, and if not, why.
import { finalWork } from "./delivery.ts";
import { frontOf } from "./line.ts";
import { type RunState, tasksIn } from "./state.ts";
import { endingOf, isHeldBy, outcomeOf, type Task } from "./task.ts";

export type RunStatus =
  | "working"
  /** Only landing, undoing or publishing is left. */
  | "delivering"
  /** Nothing more will happen before a reviewer has decided. */
  | "in review"
  /** The recipe has not returned, or some tasks need a resume. */
  | "incomplete"
  /** A delivery waits for the user to fix something. */
  | "stuck"
  | "done"
  | "stopping"
  /** It has no supervisor. */
  | "finished"
  | "interrupted";

export function runStatus(state: RunState): RunStatus {
  const { supervisor, halt, error, byPhase, result, landing } = state;
  if (!supervisor) return halt || isIncomplete(state) ? "interrupted" : "finished";
  if (halt) return "stopping";
  if (!error && (landing.stage.is === "moving" || landing.undo)) return "delivering";
  if (byPhase.running.size + byPhase.waiting.size + result.outdated.size > 0 || frontOf(state).length > 0)
    return "working";
  if (!error && landing.when === "now" && result.commits.length > 0) return "delivering";
  if (state.startable.size > 0) return "working";
  if (awaitingReview(state).length > 0) return "in review";
  if (isIncomplete(state)) return "incomplete";
  if (error) return "stuck";
  return finalWork(state).length > 0 ? "delivering" : "done";
}

/** The held tasks that wait for a reviewer, and not for their recipe. The run stays up for them. */
export function awaitingReview(state: RunState): Task[] {
  return tasksIn(state, "held").filter((task) => isHeldBy(task, "review"));
}

/** Those that a resume takes up again. */
export function interruptedTasks(state: RunState): Task[] {
  return tasksIn(state, "stopped", "failed").filter((task) => endingOf(task)?.interruption);
}

/** Whether the run's interruption has left tasks pending. Nothing lands without them, unless the user says so. */
export function hasPausedTasks(state: RunState): boolean {
  return tasksIn(state, "stopped").some((task) => outcomeOf(task) === "pending");
}

function isIncomplete(state: RunState): boolean {
  return !state.conclusion || hasPausedTasks(state);
}
