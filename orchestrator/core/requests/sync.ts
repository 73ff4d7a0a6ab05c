// Bringing the target's newest commits under a task's work. tasks/syncs.ts has what follows.

import { usageError } from "../../../system/text/error.ts";
import type { Step } from "../model/records.ts";
import { hasAgent } from "../model/spec.ts";
import { findTask, type RunState } from "../model/state.ts";
import { awaitsUser, endingOf, isIn, type Task } from "../model/task.ts";
import type { Decision } from "./decision.ts";
import { decideRetry } from "./retry.ts";

export interface Sync {
  task: string;
  /** How many of the target's commits the task lacks. Null if the run has no such branch. */
  behind: number | null;
}

/** A task that has all of the target's commits is not affected. A conversation whose pane is gone is opened again. */
export function decideSync(state: RunState, { task: id, behind }: Sync): Decision {
  const { header, route, result } = state;
  const task = findTask(state, id);
  const reopens = task.spec.interactive === true && endingOf(task) !== null && !isFinished(task);
  if (!reopens) requireAgentAtWork(state, task);
  if (result.undone)
    throw usageError(
      `the landing of run ${header.id} was taken back, and a sync would bring that work in again`,
      `To land it again first: pleach land ${header.id}`,
    );
  // The user's working files may have changed without any commit.
  if (route.to !== "working files") {
    if (behind === null)
      throw usageError(
        `${id} has no branch to catch up with`,
        header.target === null ? "Its run was started on a detached HEAD." : `There is no branch ${header.target}.`,
      );
    if (behind === 0) return { tasks: [], steps: [] };
  }
  const reopening: Step[] = reopens ? decideRetry(state, { tasks: [id] }).steps : [];
  return { tasks: [id], steps: [...reopening, { type: "sync asked", task: id }] };
}

function isFinished({ needs }: Task): boolean {
  return needs === "merge" || needs === "save";
}

function requireAgentAtWork({ header }: RunState, task: Task): void {
  const { spec, phase } = task;
  const name = `${header.id}/${spec.id}`;
  if (!hasAgent(spec))
    throw usageError(
      `${spec.id} has no agent, so it cannot be synced`,
      "Its work is put on the newest commits as it lands.",
    );
  if (isIn(task, "merged", "done", "discarded", "skipped"))
    throw usageError(`${spec.id} has ended (${phase.is})`, `To give it more to do: pleach retry ${name} MESSAGE`);
  if (endingOf(task)) {
    const goOn = awaitsUser(task) ? `pleach send ${name} ANSWER` : `pleach retry ${name} --detach`;
    throw usageError(`${spec.id} is not at work (${phase.is})`, `Have it go on first: ${goOn}`);
  }
  if (isFinished(task))
    throw usageError(
      `the work of ${spec.id} is finished, so it needs no sync`,
      "It is put on the newest commits, and checked there, before it lands.",
    );
}
