// Says whether a run is over, and if it is not, why. Everything else asks this file.

import { finalWork } from "./landing/delivery.ts";
import { followed } from "./landing/follow.ts";
import type { RunState } from "./model/state.ts";
import { activeEntries } from "./queue/chain.ts";
import { awaitingReview, hasPausedTasks } from "./tasks/unfinished.ts";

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
  /** Nothing more will happen before something does on a pull request. */
  | "following"
  /** Everything is done, and the supervisor is about to close the run. */
  | "done"
  | "stopping"
  /** In these last two, the run has no supervisor. */
  | "finished"
  | "interrupted";

export function runStatus(state: RunState): RunStatus {
  const { supervisor, halt, error, byPhase, result, landing } = state;
  if (!supervisor) return halt || isIncomplete(state) ? "interrupted" : "finished";
  if (halt) return "stopping";
  if (!error && (landing.stage.is === "moving" || landing.undo)) return "delivering";

  const hasAttempts = byPhase.running.size + byPhase.waiting.size > 0;
  if (hasAttempts || result.outdated.size > 0 || activeEntries(state).length > 0) return "working";
  if (!error && landing.when === "now" && result.commits.length > 0) return "delivering";
  if (state.startable.size > 0) return "working";

  if (awaitingReview(state).length > 0) return "in review";
  if (isIncomplete(state)) return "incomplete";
  if (error) return "stuck";
  if (finalWork(state).length > 0) return "delivering";
  return followed(state).length > 0 ? "following" : "done";
}

function isIncomplete(state: RunState): boolean {
  return !state.conclusion || hasPausedTasks(state);
}
