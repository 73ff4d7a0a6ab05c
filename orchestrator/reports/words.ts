// The words in which a person is told where a task stands. The JSON keeps the names of the phases.

import type { Ending } from "../core/model/records.ts";
import { type RunState, shownState } from "../core/model/state.ts";
import { isStoppedByUser, type Task } from "../core/model/task.ts";
import { isResultChecked } from "../core/queue/proof.ts";

/** Each standing in full, and in one word for a narrow column. Those that need the user come first. */
export const STANDINGS = {
  "waiting for an answer": "waiting",
  "waiting for you": "waiting",
  "held for review": "held",
  "held for a finding": "held",
  "blocked on a question": "blocked",
  failed: "failed",
  "stopped at a limit": "stopped",
  stopped: "stopped",
  interrupted: "paused",
  "stopped by you": "stopped",
  running: "running",
  "in the merge queue": "merging",
  queued: "queued",
  "held by its recipe": "held",
  skipped: "skipped",
  "checked and waiting to land": "checked",
  "waiting to land": "to land",
  "on its own branch": "branched",
  "open on GitHub": "open",
  "merged on GitHub": "merged",
  "closed on GitHub": "closed",
  "taken back": "undone",
  landed: "landed",
  done: "done",
  rejected: "rejected",
  discarded: "dropped",
} as const;

export type Standing = keyof typeof STANDINGS;

const HELD_BY = { review: "held for review", findings: "held for a finding", recipe: "held by its recipe" } as const;

export function standingOf(state: RunState, task: Task): Standing {
  const { phase } = task;
  switch (phase.is) {
    case "waiting":
      return task.drivenByUser ? "waiting for you" : "waiting for an answer";
    case "held":
      return HELD_BY[phase.by];
    case "ready":
      return "in the merge queue";
    case "merged":
      return standingOfMerged(state, task);
    case "done":
      if (task.pr) return `${task.pr.state} on GitHub`;
      return task.branch ? "on its own branch" : "done";
    case "stopped":
      return standingOfStopped(task, phase);
    case "discarded":
      return task.passed.recipe ? "rejected" : "discarded";
    default:
      return phase.is;
  }
}

/** How many tasks have each standing, such as "1 failed, 2 landed". */
export function countStandings(standings: readonly Standing[]): string {
  const groups = Map.groupBy(standings, (standing) => standing);
  const present = (Object.keys(STANDINGS) as Standing[]).filter((standing) => groups.has(standing));
  return present.map((standing) => describeCount(groups.get(standing)?.length ?? 0, standing)).join(", ");
}

function describeCount(size: number, standing: Standing): string {
  return `${size} ${size > 1 && standing === "on its own branch" ? "on their own branches" : standing}`;
}

function standingOfMerged(state: RunState, task: Task): Standing {
  if (!task.onResult) return task.reverts.some(({ landed }) => landed.length > 0) ? "taken back" : "landed";
  if (state.result.undone) return "taken back";
  const isChecked = shownState(state, task) === "merged" && isResultChecked(state);
  return isChecked ? "checked and waiting to land" : "waiting to land";
}

function standingOfStopped(task: Task, { reason, interruption }: Ending): Standing {
  if (reason === "blocked") return "blocked on a question";
  if (reason) return "stopped at a limit";
  if (interruption === "run") return "interrupted";
  return isStoppedByUser(task) ? "stopped by you" : "stopped";
}
