// Accepting held work or rejecting any open task, which the user or a parent agent may do. Accepting a task that has ended without its
// reviewer's approval overrules the reviewer.

import { usageError } from "../../../system/text/error.ts";
import type { Change } from "../../../worktrees/merge/merge.ts";
import type { Job } from "../model/jobs.ts";
import type { Step } from "../model/records.ts";
import { endedUnapproved } from "../model/reviewer.ts";
import { findTask, type RunState, tasksIn } from "../model/state.ts";
import { isIn, type Task } from "../model/task.ts";
import { awaitingReview } from "../tasks/unfinished.ts";
import type { Decision } from "./decision.ts";

export interface Review {
  /** Each task with its change when the request came, and the records of what the user has added to it since. */
  seen: { task: Task; change: Change | null; edits: Step[] }[];
}

/** The named tasks, or all that are held. */
export function tasksToReview(state: RunState, ids: string[] | undefined): Task[] {
  const held = state.conclusion ? tasksIn(state, "held") : awaitingReview(state);
  const tasks = ids ? [...new Set(ids)].map((id) => findTask(state, id)) : held;
  if (tasks.length > 0) return tasks;
  throw usageError(
    `run ${state.header.id} has no held task`,
    "Only --review or a finding holds a task. To see their states: pleach status",
  );
}

export function decideReview(state: RunState, running: readonly Job[], accept: boolean, { seen }: Review): Decision {
  const steps = seen.flatMap(({ task, change, edits }): Step[] => {
    if (accept && !task.passed.recipe && !state.conclusion)
      throw usageError(
        `${task.spec.id} is held by the recipe, which has yet to decide on it`,
        state.supervisor
          ? `To wait for that: pleach wait ${state.header.id}`
          : `To have it go on: pleach resume ${state.header.id}`,
      );
    if (accept) requireAcceptable(state, task);
    else requireRejectable(state, running, task);
    const overrules = accept && endedUnapproved(state, task);
    // Work that has changed since the request came is not what the user saw.
    const isStillAsSeen = task.change === change && (overrules || isIn(task, "held", "discarded"));
    if (accept && !isStillAsSeen) return [];
    return [...edits, { type: "decided", task: task.spec.id, merge: accept, ...(overrules && { overrules }) }];
  });
  return { tasks: seen.map(({ task }) => task.spec.id), steps };
}

export function decideReject(state: RunState, tasks: readonly Task[]): Decision {
  return decideReview(state, [], false, { seen: tasks.map((task) => ({ task, change: task.change, edits: [] })) });
}

/** Accepting a task twice is not an error. */
function requireAcceptable(state: RunState, task: Task): void {
  if (endedUnapproved(state, task)) return;
  if (task.passed.review && isIn(task, "ready", "merged", "done")) return;
  if (isIn(task, "held") || (isIn(task, "discarded") && task.needs === "merge")) return;
  throw usageError(
    `${task.spec.id} is ${task.phase.is}, and only held work can be accepted`,
    `To see what is held: pleach status ${state.header.id}`,
  );
}

function requireRejectable({ header, landing }: RunState, running: readonly Job[], task: Task): void {
  const { id } = task.spec;
  const name = `${header.id}/${id}`;
  if (isIn(task, "running", "waiting"))
    throw usageError(`${id} is ${task.phase.is}`, `Stop it first: pleach stop ${name}`);
  if (isIn(task, "done") && !task.branch)
    throw usageError(
      `${id} is done, so nothing of it is left to decide on`,
      `To read what it said: pleach logs ${name}`,
    );
  const moving =
    landing.stage.is === "moving" || running.some((job) => job.is === "deliver" && job.delivery.to === "destination");
  if (task.onResult && moving)
    throw usageError(`${id} is landing`, `Once that is complete, it can be taken back: pleach undo ${header.id}`);
  if (!task.onResult && isIn(task, "merged"))
    throw usageError(`${id} has landed`, `To take it back: pleach undo ${name}`);
}
