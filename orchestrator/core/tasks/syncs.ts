// The stages of `pleach sync`. The result first catches up with the destination. Then the work that is in the merge queue
// goes ahead, since the task may build on it. Then the task's agent is ended between two steps, and its next attempt
// starts on the result's tip.

import type { RunState } from "../model/state.ts";
import type { Task } from "../model/task.ts";

export function askForSync(state: RunState, task: Task): void {
  state.syncs.set(task, { is: "asked" });
  state.result.isStale = true;
}

export function noteCaughtUp({ syncs, result, byPhase }: RunState): void {
  result.isStale = false;
  for (const [task, { is }] of syncs) if (is === "asked") syncs.set(task, { is: "waiting", ahead: [...byPhase.ready] });
}

/** An attempt has begun on the result's tip. If the user has asked again meanwhile, that is another sync. */
export function noteSyncBegun({ syncs }: RunState, task: Task): void {
  if (syncs.get(task)?.is === "waiting") syncs.set(task, { is: "begun" });
}

/** A sync is complete only once the new files are in the task's folder. Until then, a crash has it done again. */
export function noteSyncPlaced({ syncs }: RunState, task: Task): void {
  if (syncs.get(task)?.is === "begun") syncs.delete(task);
}

/** Whether the task's next attempt is to start on the result's tip, because of a sync. */
export function opensWithSync({ syncs }: RunState, task: Task): boolean {
  const sync = syncs.get(task);
  return sync !== undefined && sync.is !== "asked";
}

/** Whether the result's tip does not yet have all that the task's sync is to bring. */
export function awaitsSync({ syncs, queue }: RunState, task: Task): boolean {
  const sync = syncs.get(task);
  if (sync?.is !== "waiting") return sync?.is === "asked";
  return sync.ahead.some((other) => other.waitsFor.after === 0 && queue.entries.get(other)?.parked === false);
}

/** Whether the task's agent is to be ended now, so that its next attempt can bring the new commits. */
export function isSyncDue(state: RunState, task: Task): boolean {
  return state.syncs.get(task)?.is === "waiting" && !awaitsSync(state, task);
}
