// Decides which tasks get an attempt now.

import { isSeparate } from "../../settings/route.ts";
import type { AttemptJob, Job } from "../model/jobs.ts";
import { agentChoices } from "../model/spec.ts";
import { type RunState, tasksIn } from "../model/state.ts";
import type { Task } from "../model/task.ts";
import { admitToProvider } from "./providers.ts";
import { awaitsSync } from "./syncs.ts";

export function attemptsToStart(state: RunState, running: readonly Job[], now: number): AttemptJob[] {
  const { undo, stage } = state.landing;
  // An undo changes the commit that the tasks' work is measured from, so no attempt starts during one.
  if (undo || (stage.is === "moving" && stage.purpose === "undo")) return [];
  const attempts = running.filter((job) => job.is === "attempt");
  // A push decides what the task's further work is measured from, so that work waits for it.
  const deliveries = running.flatMap((job) => (job.is === "deliver" && state.header.github ? job.delivery : []));
  const beingPushed = deliveries.flatMap((delivery) => (delivery.to === "branch" && delivery.branch.task) || []);
  const active = new Set([...attempts.map(({ task }) => task), ...beingPushed]);
  return [...conversationsToOpen(state, active), ...fillJobSlots(state, attempts, active, now)];
}

/** An agent that the user drives mostly waits for them, so it takes no job slot. */
function conversationsToOpen(state: RunState, active: ReadonlySet<Task>): AttemptJob[] {
  const { settings, interactive, startable } = state;
  const mayStart = (task: Task): boolean => startable.has(task) && !active.has(task) && !awaitsSync(state, task);
  const tasks = [...interactive].filter((task) => task.drivenByUser && mayStart(task));
  return tasks.map((task) => {
    const { model } = agentChoices(task.spec, settings);
    return { is: "attempt", task, model, provider: null, probes: null };
  });
}

function fillJobSlots(
  state: RunState,
  attempts: readonly AttemptJob[],
  active: ReadonlySet<Task>,
  now: number,
): AttemptJob[] {
  const { settings, startable } = state;
  const inSlots = attempts.filter(({ task }) => !task.drivenByUser);
  const alreadyRunning = inSlots.length;
  if (alreadyRunning >= settings.jobs || startable.size === 0) return [];

  const underRepair = pathsUnderRepair(state, active);
  for (const task of inStartingOrder(state)) {
    const isConversation = task.drivenByUser && task.spec.interactive;
    if (active.has(task) || isConversation || awaitsSync(state, task)) continue;
    // Conflicts in one file are repaired in turn. Of two repairs side by side, only one could merge.
    if (task.repairing.some((path) => underRepair.has(path))) continue;
    const job = admitToProvider(state, task, inSlots, now);
    if (!job) continue;
    for (const path of task.repairing) underRepair.add(path);
    inSlots.push(job);
    if (inSlots.length === settings.jobs) break;
  }
  return inSlots.slice(alreadyRunning);
}

/** Reviews go first, so that finished work does not wait for all the work that has yet to begin. */
function* inStartingOrder({ startable, reviewable }: RunState): Generator<Task> {
  yield* reviewable;
  for (const task of startable) if (!reviewable.has(task)) yield task;
}

/** The conflicted paths whose repair is running, or is finished and about to merge. */
function pathsUnderRepair(state: RunState, active: ReadonlySet<Task>): Set<string> {
  if (isSeparate(state.route)) return new Set();
  // A ready task that has to wait for another task must not keep that task from starting.
  const merging = tasksIn(state, "ready").filter(({ waitsFor }) => waitsFor.after === 0);
  return new Set([...active, ...merging].flatMap((task) => task.repairing));
}
