// Adding tasks to a run that exists.

import type { TaskInput } from "../../settings/schema.ts";
import { isExclusive, type Job } from "../model/jobs.ts";
import type { Step } from "../model/records.ts";
import type { TaskSpec } from "../model/spec.ts";
import type { RunState } from "../model/state.ts";
import { toSpecs } from "../tasks/graph.ts";
import type { Decision } from "./decision.ts";

export interface Add {
  inputs: TaskInput[];
  /** The `inputs` with their agents and roles. */
  admitted: TaskSpec[];
  /** The records of what was learnt while the tasks were admitted, such as a guessed check. */
  first: Step[];
  /** The tasks are to start from the user's latest commit. */
  destination?: Reading | undefined;
}

/** The destination was found to hold `current` while the result had this `base`. */
interface Reading {
  base: string;
  current: string;
  /** The result's tip, if the user has merged that with git. */
  mergedTip?: string | null;
}

export function decideAdd(state: RunState, request: Add, running: readonly Job[]): Decision {
  // Another request may have taken an id since these tasks were admitted.
  const named = toSpecs(request.inputs, state.ids).map(({ id, after }) => ({ id, after }));
  const tasks = request.admitted.map((spec, at) => ({ ...spec, ...named[at] }));
  return {
    tasks: tasks.map(({ id }) => id),
    steps: [...request.first, ...catchUp(state, running, request.destination), { type: "added", tasks }],
  };
}

/** A new task starts from what the user has committed meanwhile, unless the run has work that is built on the old base. */
function catchUp({ result, landing, byPhase }: RunState, running: readonly Job[], read: Reading | undefined): Step[] {
  const hasMoved = read !== undefined && read.base === result.base && read.current !== read.base;
  const isDelivering = landing.stage.is === "moving" || running.some(isExclusive);
  if (!hasMoved || isDelivering || byPhase.ready.size > 0) return [];
  const rebuilt: Step = { type: "rebuilt", onto: read.current };
  if (result.commits.length === 0) return [rebuilt];
  return read.mergedTip === result.tip ? [{ type: "found landed" }, rebuilt] : [];
}
