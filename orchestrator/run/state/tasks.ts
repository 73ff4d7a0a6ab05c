// How tasks change state, and what that means for the tasks that wait for them.
import type { Ending } from "../journal/records.ts";
import { isReadOnly, type TaskSpec, usesPi } from "../plan/spec.ts";
import { type RunState, type Task, taskOf, type TaskState } from "./state.ts";

type Standing = "made" | "lost" | "open";

const IN_LINE: ReadonlySet<TaskState> = new Set(["queued", "held", "ready"]);

/** Returns the tasks whose state changed. */
export function addTasks(state: RunState, specs: readonly TaskSpec[]): Task[] {
  const tasks = specs.map(newTask);
  for (const task of tasks) {
    state.tasks.set(task.spec.id, task);
    state.ids.set(task.spec.id.toLowerCase(), task.spec.id);
  }
  for (const task of tasks) {
    state.writes ||= !isReadOnly(task.spec, state.settings);
    task.parent = task.spec.parent === undefined ? null : taskOf(state, task.spec.parent);
    if (task.parent) {
      task.parent.delegated.push(task);
      task.parent.awaiting++;
      task.parent.next = "rebase";
    }
    for (const before of task.spec.after.map((id) => taskOf(state, id))) {
      before.dependents.push(task);
      count(task, standing(before), 1);
    }
  }
  return tasks.flatMap((task) => requeue(state, task));
}

/** Puts a task back in line: for the merge queue if its work is finished, else for an attempt. */
export function requeue(state: RunState, task: Task): Task[] {
  return move(state, task, placeInLine(state, task));
}

function placeInLine({ settings }: RunState, task: Task): TaskState {
  if (!task.finished || needsVetting(task)) return "queued";
  const unreviewed = settings.review && task.accepted?.snapshot !== task.change?.snapshot;
  return task.holds || unreviewed ? "held" : "ready";
}

/** Whether its finished work has yet to pass its own check. */
export function needsVetting({ spec, finished, vetted, change }: Task): boolean {
  return finished && spec.check !== undefined && vetted !== change?.snapshot;
}

/** Returns every task whose state changed as a result, the dependents' too. */
export function move(state: RunState, task: Task, to: TaskState, ending: Ending | null = null): Task[] {
  const moved: Task[] = [];
  // A list and not recursion, since a chain may be 10,000 tasks long.
  const pending: [Task, TaskState, Ending | null][] = [[task, to, ending]];
  for (const [current, wanted, itsEnding] of pending) {
    const [was, before] = [current.state, standing(current)];
    const next = IN_LINE.has(wanted) && current.lost > 0 ? "skipped" : wanted;
    if (next !== was) state.byState[was].delete(current);
    state.byState[next].add(current);
    current.state = next;
    current.ending = itsEnding;
    if (next !== "waiting") [current.question, current.askedAt] = [null, null];
    if (next !== was) moved.push(current);
    reindex(state, current);

    const after = standing(current);
    if (after === before) continue;
    if (current.parent) {
      current.parent.awaiting += Number(after === "open") - Number(before === "open");
      reindex(state, current.parent);
    }
    for (const dependent of current.dependents) {
      count(dependent, before, -1);
      count(dependent, after, 1);
      reindex(state, dependent);
      if (dependent.lost > 0 ? IN_LINE.has(dependent.state) : dependent.state === "skipped")
        pending.push([dependent, placeInLine(state, dependent), null]);
    }
  }
  return moved;
}

export function reindex(state: RunState, task: Task): void {
  const include = (set: Set<Task>, member: boolean): unknown => (member ? set.add(task) : set.delete(task));
  include(state.startable, task.state === "queued" && task.unmet === 0 && task.awaiting === 0 && !task.link);
  include(state.recalled, task.link !== null && task.state !== "merged");
}

/** What a task is to those that wait for it. */
export function standing({ state, ending }: Task): Standing {
  if (state === "merged" || state === "done") return "made";
  return state === "skipped" || state === "discarded" || (ending && ending.cut !== "run") ? "lost" : "open";
}

function count(dependent: Task, of: Standing, step: 1 | -1): void {
  if (of !== "made") dependent.unmet += step;
  if (of === "lost") dependent.lost += step;
}

function newTask(spec: TaskSpec): Task {
  return {
    spec,
    state: "queued",
    ending: null,
    question: null,
    askedAt: null,
    change: spec.kind === "branch" ? { base: null, snapshot: spec.commit } : null,
    finished: spec.kind === "branch",
    finishedAt: 0,
    awaitsSave: false,
    files: [],
    findings: [],
    conflicts: [],
    contested: [],
    link: null,
    landed: [],
    offer: null,
    holds: spec.hold ?? false,
    vetted: null,
    accepted: null,
    checkpoints: new Map(),
    rewind: null,
    overlaps: new Map(),
    attempts: 0,
    setback: null,
    next: "rebase",
    inbox: [],
    told: 0,
    summary: null,
    session: null,
    worktree: null,
    lastWorktree: null,
    worker: null,
    // An ACP agent may never report its cost, and a command may well be an agent of its own.
    cost: usesPi(spec) ? 0 : null,
    used: { repairs: 0, turns: 0, ms: 0 },
    usedBefore: { repairs: 0, turns: 0, ms: 0 },
    dependents: [],
    unmet: 0,
    lost: 0,
    parent: null,
    delegated: [],
    awaiting: 0,
  };
}

/** 1 for a task that no other task has delegated. */
export function depthOf({ parent }: Task): number {
  return parent ? depthOf(parent) + 1 : 1;
}
