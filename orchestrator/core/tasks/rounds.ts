// Questions about a task that has a pull request, and the end of a round of its work. A round is what the task does
// between two pushes.

import type { PullRequest, Reply } from "../model/pull-request.ts";
import type { RunState } from "../model/state.ts";
import { startNewChange, type Task } from "../model/task.ts";

export type TaskWithPullRequest = Task & { pr: PullRequest };

export function hasPullRequest(task: Task): task is TaskWithPullRequest {
  return task.pr !== null;
}

/** Whether the task's branch is at the commit that its pull request has got. */
export function isPushed({ pr, branch }: Task): boolean {
  return pr !== null && pr.pushed.commit === branch?.commit;
}

/** Whether the round's only work so far is to merge the base branch, which is not in the task's files yet. */
export function isOnlyMerging({ pr, change }: Task): boolean {
  return pr?.merging?.inFiles === false && change?.base === change?.snapshot;
}

/** What the task's next commit merges. Work that began without that merge goes first, and a later round makes it. */
export function mergeOf(task: Task): PullRequest["merging"] {
  const merging = task.pr?.merging;
  return merging && (merging.inFiles || isOnlyMerging(task)) ? merging : null;
}

export function mergeSubject({ branch }: Task, into: string): string {
  return `Merge ${into} into ${branch?.name}`;
}

/** The task's work is in its pull request, or there was none to push. */
export function endRound(state: RunState, task: TaskWithPullRequest): void {
  const { pr, change } = task;
  // The files of a merge are mostly the base branch's.
  if (!pr.merging?.inFiles) pr.files = [...new Set([...pr.files, ...task.files])];
  pr.merging = null;
  queueReplies(state, task, pr.answers);
  pr.toAnswer = [];
  pr.answers = [];
  if (change) startNewChange(task, change.snapshot);
}

/** Each thread that the round had to answer gets one reply, with the parts of the agent's `answers` that are meant for it. */
export function queueReplies({ header, records }: RunState, { pr }: Task, answers: readonly string[]): void {
  if (!pr) return;
  const threads = Map.groupBy(pr.toAnswer.keys(), (at) => pr.toAnswer[at] ?? null);
  for (const [thread, positions] of threads) {
    const own = answers.flatMap((answer) => {
      const parts = numberedParts(answer);
      return parts.size > 0 ? positions.flatMap((at) => parts.get(at + 1) || []) : answer;
    });
    const text = [...new Set(own.length > 0 ? own : answers)].join("\n\n");
    const reply: Reply = { key: `${header.id}-${records}-${positions[0]}`, thread, text };
    pr.replies.push(reply);
  }
}

/** The parts of an answer that begin with a comment's number, as in "[2] I renamed it", by that number. */
function numberedParts(answer: string): Map<number, string> {
  const [, ...pieces] = answer.split(/^[ *#-]*\[(\d+)\][*:.]* /m);
  const parts = new Map<number, string>();
  for (let at = 0; at < pieces.length; at += 2) parts.set(Number(pieces[at]), (pieces[at + 1] ?? "").trim());
  return parts;
}
