// Decides what the end of an attempt means for its task. If the agent or the command ended well, finish.ts goes on from here.

import { RESTART } from "../../../agent/contract/agent.ts";
import { keepFirstLineAndEnd } from "../../../system/text/cut.ts";
import { shortageHints } from "../../../system/text/shortage.ts";
import { oneLine } from "../../../system/text/text.ts";
import type { AttemptJob, Job } from "../model/jobs.ts";
import type { Ending, Step } from "../model/records.ts";
import type { RunState } from "../model/state.ts";
import { INTERRUPTED, isIn, type Task } from "../model/task.ts";
import { onProviderError, type ProviderError } from "./providers.ts";

const ERROR_CHARACTERS = 8000;

/** Why pleach has ended an agent. One that has delegated is ended to free its job slot, and a later attempt continues it. */
export type StopReason = Ending | "delegated" | typeof RESTART;

export type WorkResult =
  | { is: "done" }
  /** `providerError` is set if the agent's error reads like an outage of its provider. */
  | { is: "failed"; ending: Ending; providerError: ProviderError | null }
  /** The machine that ran the attempt went away. */
  | { is: "lost"; error: string }
  /** pleach or git met an error, which is not the agent's doing. */
  | { is: "internal error" };

export interface AttemptFacts {
  result: WorkResult;
  /** Set if the task's files could not be saved. */
  saveFailure: Ending | null;
  stopReason: StopReason | null;
  /** The user has taken the agent over in its pane. */
  isTakenOver?: boolean;
}

export type AttemptEnd =
  /** With `refund`, the turns and the time since the model last answered do not count against the task's limits. */
  { next: "record"; steps: Step[]; refund?: true } | { next: "finish" } | { next: "raise the error" };

export function decideAttemptEnd(
  state: RunState,
  job: AttemptJob,
  { result, saveFailure, stopReason, isTakenOver }: AttemptFacts,
  { running, now }: { running: readonly Job[]; now: number },
): AttemptEnd {
  const { task } = job;
  const { id, kind } = task.spec;
  const record = (step: Step): AttemptEnd => ({ next: "record", steps: [step] });

  if (saveFailure) {
    // A command whose files are still in its worktree need not run again. Only the saving has to be repeated.
    const onlySavingFailed = kind === "command" && result.is === "done" && task.worktree !== null;
    return record({ ...endStep(task, saveFailure), ...(onlySavingFailed && { unsaved: true }) });
  }
  if (result.is === "internal error") return { next: "raise the error" };
  if (stopReason === "delegated") return record({ type: "finished", task: id, summary: task.summary });
  if (result.is === "done") return { next: "finish" };
  if (stopReason === RESTART)
    return record(isTakenOver ? { type: "handed over", task: id } : { type: "postponed", task: id, why: "for a sync" });

  // To the agent's driver, being stopped can look like a failure or a kill, so the reason for the stop comes first.
  const stop = stopReason ?? (state.halt ? INTERRUPTED : null);
  if (stop) return record(endStep(task, stop));
  if (result.is === "lost") return record({ type: "postponed", task: id, why: oneLine(result.error, 300) });

  const outage = result.providerError ? onProviderError(state, job, running, result.providerError, now) : [];
  return outage.length > 0 ? { next: "record", steps: outage, refund: true } : record(endStep(task, result.ending));
}

export function endStep({ spec }: Task, ending: Ending): Extract<Step, { type: "ended" }> {
  const error = [keepFirstLineAndEnd(ending.error, ERROR_CHARACTERS), ...shortageHints(ending.error)].join("\n");
  return { type: "ended", task: spec.id, ending: { ...ending, error } };
}

/** An attempt may write about its task only until the task has ended, or was stopped, skipped or discarded by a request. */
export function isStillAtWork({ startable }: RunState, task: Task): boolean {
  return isIn(task, "running", "waiting") || startable.has(task);
}
