// Which tasks have a reviewer: a model that must approve their work before it joins the merge queue.
// The user's own review, under `--review`, is another gate, which comes after this one.

import type { Settings } from "../../settings/layers.ts";
import { PI } from "../../settings/table.ts";
import type { TaskSpec } from "./spec.ts";
import type { RunState } from "./state.ts";
import { endingOf, needsInspection, needsOwnCheck, type Task } from "./task.ts";

/**
 * The task's reviewer, in the form in which any agent is described. A model that is named is Pi's, whichever agent does the
 * work. With `true`, it is the run's reviewer, or else the run's own agent. A revert is the user's decision, and has none.
 */
export function reviewerOf(spec: TaskSpec, settings: Settings): TaskSpec | null {
  const chosen = spec.reviewer === true ? settings.reviewer || true : (spec.reviewer ?? settings.reviewer);
  if (!chosen || spec.reverts) return null;
  return {
    id: spec.id,
    title: `Review of ${spec.id}`,
    after: [],
    kind: "agent",
    prompt: "",
    role: "reviewer",
    tools: ["read", "grep", "find", "ls"],
    ...(chosen === true ? { agent: settings.agent } : { agent: PI, model: chosen }),
  };
}

/** Whether the reviewer is the next to see the task's work. An approval is for one snapshot, and for no later one. */
export function needsApproval({ settings }: RunState, task: Task): boolean {
  const { spec, needs, passed, change, files } = task;
  if (needs !== "merge" || needsInspection(task) || needsOwnCheck(task) || !passed.recipe) return false;
  // The files of a branch are not known until it is built.
  const mayChangeFiles = files.length > 0 || spec.kind === "branch";
  return mayChangeFiles && passed.approval?.snapshot !== change?.snapshot && reviewerOf(spec, settings) !== null;
}

/** Whether the task has ended for lack of an approval, which the user can then give in the reviewer's place. */
export function endedUnapproved(state: RunState, task: Task): boolean {
  const ending = endingOf(task);
  return ending !== null && (ending.reason === "review" || needsApproval(state, task));
}

/** Whoever calls a model in the task's next attempt: its reviewer, or else its own agent. */
export function nextAgentOf(state: RunState, task: Task): TaskSpec {
  return (needsApproval(state, task) && reviewerOf(task.spec, state.settings)) || task.spec;
}
