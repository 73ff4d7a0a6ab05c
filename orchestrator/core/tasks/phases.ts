// How tasks change phase, and what that means for the tasks that wait for them. A function that returns tasks returns
// those whose phase has changed.

import { needsApproval } from "../model/reviewer.ts";
import { isReadOnly, type TaskSpec } from "../model/spec.ts";
import { findTask, type RunState } from "../model/state.ts";
import {
  isIn,
  needsInspection,
  needsOwnCheck,
  newTask,
  outcomeOf,
  type Phase,
  type Task,
  type TaskOutcome,
} from "../model/task.ts";
import { holding } from "./concerns.ts";
import { renewEntry } from "./queue-entries.ts";

export function addTasks(state: RunState, specs: readonly TaskSpec[]): Task[] {
  const tasks = specs.map(newTask);
  // All are entered first, since a task may come after one that is later in the list.
  for (const task of tasks) {
    state.tasks.set(task.spec.id, task);
    state.ids.set(task.spec.id.toLowerCase(), task.spec.id);
  }
  for (const task of tasks) {
    state.writes ||= !isReadOnly(task.spec, state.settings);
    if (task.spec.interactive) state.interactive.add(task);
    linkToOtherTasks(state, task);
  }
  return tasks.flatMap((task) => requeue(state, task));
}

/** Sends a task on to whatever its work needs next: an attempt, a decision or the merge queue. */
export function requeue(state: RunState, task: Task): Task[] {
  return setPhase(state, task, nextPhase(state, task));
}

/** Also skips the tasks that come after one that has failed, and brings them back when it is retried. */
export function setPhase(state: RunState, task: Task, phase: Phase): Task[] {
  const changed: Task[] = [];
  // The list grows while it is walked. Recursion would overflow the stack on a chain of 10,000 tasks.
  const affected = [task];
  for (const current of affected) {
    const oldPhase = current.phase.is;
    const oldOutcome = outcomeOf(current);
    current.phase = current === task ? phase : nextPhase(state, current);
    if (current.phase.is !== oldPhase) {
      state.byPhase[oldPhase].delete(current);
      changed.push(current);
      renewEntry(state, current);
    }
    state.byPhase[current.phase.is].add(current);
    reindex(state, current);

    if (outcomeOf(current) === oldOutcome) continue;
    updateWaitCounts(state, current, oldOutcome);
    for (const dependent of current.dependents) if (isInWrongPhase(dependent)) affected.push(dependent);
  }
  return changed;
}

/** Puts the task into the sets `startable`, `reviewable` and `outdated`, or takes it out of them, as its fields now say. */
export function reindex(state: RunState, task: Task): void {
  const { startable, reviewable, result } = state;
  const { phase, waitsFor, onResult } = task;
  const waitsForOthers = waitsFor.after + waitsFor.delegated > 0;
  if (phase.is === "queued" && !waitsForOthers && !onResult) startable.add(task);
  else startable.delete(task);
  if (startable.has(task) && needsApproval(state, task)) reviewable.add(task);
  else reviewable.delete(task);
  if (onResult && phase.is !== "merged") result.outdated.add(task);
  else result.outdated.delete(task);
}

function nextPhase(state: RunState, task: Task): Phase {
  const { settings, updatedAt } = state;
  const { phase, needs, passed, change, waitsFor } = task;
  if (waitsFor.failed > 0) return { is: "skipped" };
  if (needs !== "merge" || needsInspection(task) || needsOwnCheck(task)) return { is: "queued" };
  if (!passed.recipe) return { is: "held", by: "recipe" };
  if (needsApproval(state, task)) return { is: "queued" };
  const accepted = passed.review?.snapshot === change?.snapshot;
  if (settings.review && !accepted) return { is: "held", by: "review" };
  if (!accepted && holding(task.concerns, task.spec, state).length > 0) return { is: "held", by: "findings" };
  return phase.is === "ready" ? phase : { is: "ready", since: updatedAt };
}

function linkToOtherTasks(state: RunState, task: Task): void {
  const { reverts, parent, after, from } = task.spec;
  // A task that starts on another's files would otherwise carry them past that task's reviewer.
  if (from !== undefined)
    task.spec = { ...task.spec, reviewer: task.spec.reviewer ?? findTask(state, from).spec.reviewer };
  if (reverts) findTask(state, reverts.task).reverts.push(task);
  if (parent !== undefined) {
    task.parent = findTask(state, parent);
    task.parent.delegated.push(task);
    task.parent.waitsFor.delegated++;
    // The parent's next attempt has to see what the delegated task merges.
    task.parent.needs = "rebase";
  }
  for (const earlier of after.map((id) => findTask(state, id))) {
    earlier.dependents.push(task);
    countOutcome(task, outcomeOf(earlier), +1);
  }
}

/** Tells the tasks that wait for this one that its outcome has changed. */
function updateWaitCounts(state: RunState, task: Task, oldOutcome: TaskOutcome): void {
  const newOutcome = outcomeOf(task);
  if (task.parent) {
    if (oldOutcome === "pending") task.parent.waitsFor.delegated--;
    if (newOutcome === "pending") task.parent.waitsFor.delegated++;
    reindex(state, task.parent);
  }
  // A task that has a pull request builds on its own branch, and waits for no other.
  for (const dependent of task.dependents.filter(({ pr }) => !pr)) {
    countOutcome(dependent, oldOutcome, -1);
    countOutcome(dependent, newOutcome, +1);
    reindex(state, dependent);
    // The dependent's commits in the merge queue were built on work that is being done again.
    if (oldOutcome === "succeeded") renewEntry(state, dependent);
  }
}

/** Whether the task has to be skipped now, or is skipped and no longer has to be. */
function isInWrongPhase(task: Task): boolean {
  return task.waitsFor.failed > 0 ? isIn(task, "queued", "held", "ready") : isIn(task, "skipped");
}

function countOutcome({ waitsFor }: Task, outcome: TaskOutcome, amount: 1 | -1): void {
  if (outcome !== "succeeded") waitsFor.after += amount;
  if (outcome === "failed") waitsFor.failed += amount;
}
