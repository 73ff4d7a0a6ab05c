// Decides what follows from a reviewer's look at a task. Only an approval of the files as they are lets the work go on.

import { some } from "../../../system/text/text.ts";
import type { AttemptJob, Job } from "../model/jobs.ts";
import type { Ending, Step } from "../model/records.ts";
import type { RunState } from "../model/state.ts";
import { type AttemptFacts, decideAttemptEnd, endStep } from "./attempt-end.ts";
import { sendBack } from "./rejections.ts";

export interface Verdict {
  approved: boolean;
  /** The reviewer's own words: what must change, or with an approval, what could be better. */
  said: string;
}

export interface ReviewFacts extends Omit<AttemptFacts, "saveFailure"> {
  /** Null if the reviewer has given none that could be read. */
  verdict: Verdict | null;
  /** The files that the reviewer has changed in its own copy. That copy is thrown away. */
  edited: string[];
}

export function decideOnReview(
  state: RunState,
  job: AttemptJob,
  { verdict, edited, result, stopReason }: ReviewFacts,
  moment: { running: readonly Job[]; now: number },
): Step[] {
  const { task } = job;
  const failed = (error: string): Step[] => [endStep(task, withoutVerdict({ is: "failed", reason: "agent", error }))];

  const ofReviewer = result.is === "failed" ? { ...result, ending: withoutVerdict(result.ending) } : result;
  const end = decideAttemptEnd(state, job, { result: ofReviewer, stopReason, saveFailure: null }, moment);
  if (end.next === "record") return end.steps;
  // The reviewer may have approved what it had made of the change, and not the change itself.
  if (edited.length > 0) return failed(`it may only read, and changed ${some(edited)}. Those edits were dropped`);
  if (!verdict) return failed("its answers could not be read as one");

  const { approved, said } = verdict;
  return [approved ? { type: "approved", task: task.spec.id, said } : sendBack(state, task, { kind: "review", said })];
}

/** Words an ending of the reviewer's as the task's, so that nobody takes it for an error of the task's own agent. */
export function withoutVerdict(ending: Ending): Ending {
  const reason = ending.reason === "agent" ? "review" : ending.reason;
  return { ...ending, reason, error: `its reviewer gave no verdict: ${ending.error}` };
}
