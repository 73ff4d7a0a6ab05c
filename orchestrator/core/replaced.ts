// When a later run has taken a task's place. A run and a task each have keys, and a key that they share means that it has.

import { resultBranch, taskBranch } from "./model/names.ts";
import { askedOf } from "./model/spec.ts";
import type { RunState } from "./model/state.ts";
import { isIn, outcomeOf, type Task } from "./model/task.ts";

/** The keys of the work that this run takes over: the branches that it merges, and what it was asked and has done. */
export function replacedBy(state: RunState): string[] {
  return [...state.tasks.values()].flatMap((task) => {
    const { spec } = task;
    if (spec.kind === "branch") return spec.reverts ? [] : branchKey(spec.name);
    return outcomeOf(task) === "succeeded" ? requestKeys(state, task) : [];
  });
}

/** Finished work is replaced only by a merge of its branch. A task that fell short also is by the same request, done. */
export function keysOfTask(state: RunState, task: Task): string[] {
  const { spec, branch, onResult } = task;
  const run = state.header.id;
  const fellShort = isIn(task, "failed", "stopped", "skipped");
  const branches = [
    taskBranch(run, spec.id),
    branch?.name,
    onResult && resultBranch(run),
    fellShort && spec.kind === "branch" && spec.name,
  ];
  return [...branches.flatMap((name) => (name ? branchKey(name) : [])), ...(fellShort ? requestKeys(state, task) : [])];
}

function branchKey(name: string): string {
  return `branch ${name.replace(/^refs\/heads\//, "")}`;
}

/** A conversation's first message says too little about its work, so it has no such key. */
function requestKeys({ header }: RunState, { spec }: Task): string[] {
  const asked = spec.interactive ? null : askedOf(spec);
  return asked ? [JSON.stringify([header.target, spec.folder ?? header.folder, spec.kind, asked])] : [];
}
