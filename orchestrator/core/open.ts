// Which tasks are open: their work has not landed, and nobody has given them up.

import type { RunState } from "./model/state.ts";
import { isHeldBy, isIn, type Task } from "./model/task.ts";
import { runStatus } from "./status.ts";

/** The run's open tasks, in the order of its plan, as far as its own journal knows. */
export function openTasks({ tasks, byPhase }: RunState): Task[] {
  const abandoned = skippedAfter(byPhase.discarded);
  return [...tasks.values()].filter((task) => hasWorkLeft(task) && !abandoned.has(task) && !endedWithParent(task));
}

/** The tasks that are skipped because they come after one of these, directly or not. */
export function skippedAfter(earlier: Iterable<Task>): Set<Task> {
  const followersOf = ({ dependents }: Task): Task[] => dependents.filter((later) => isIn(later, "skipped"));
  const skipped = new Set([...earlier].flatMap(followersOf));
  for (const task of skipped) for (const later of followersOf(task)) skipped.add(later);
  return skipped;
}

/**
 * Whether a run that has no supervisor needs one once these tasks are rejected: to go on after a review, or to take their
 * commits off a result that waits. Otherwise it stays as it is, so that giving up a task starts and lands nothing.
 */
export function goesOnWithout(state: RunState, tasks: readonly Task[]): boolean {
  const isFinished = runStatus(state) === "finished";
  return tasks.some((task) => isHeldBy(task, "review") || (isFinished && (task.onResult || isHeldBy(task, "recipe"))));
}

/** Rejecting a task stops the tasks that it has delegated, and gives them up too. */
function endedWithParent(task: Task): boolean {
  const { parent } = task;
  return parent !== null && isIn(task, "stopped", "failed") && (isIn(parent, "discarded") || endedWithParent(parent));
}

function hasWorkLeft({ phase, onResult, branch, pr }: Task): boolean {
  if (phase.is === "merged") return onResult !== null;
  if (phase.is === "done") return pr ? pr.state === "open" : branch !== null;
  return phase.is !== "discarded";
}
