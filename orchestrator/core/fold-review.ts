// What the verdicts on a task's finished work do to the state: its reviewer's, the user's and a recipe's.

import { skipStacked } from "./landing/branches.ts";
import type { StepOf } from "./model/records.ts";
import type { RunState } from "./model/state.ts";
import { isIn, type ModelReview, type Task } from "./model/task.ts";
import { holding } from "./tasks/concerns.ts";
import { requeue, setPhase } from "./tasks/phases.ts";

export function beginReview(state: RunState, task: Task, { model, session }: StepOf<"review began">): Task[] {
  // A review that came to nothing and cost nothing, as during an outage, is not worth listing.
  const last = task.reviews.at(-1);
  if (last?.approved === null && !last.cost && !last.overruled) task.reviews.pop();
  task.reviews.push({ model, session, cost: null, approved: null, said: "", overruled: false });
  task.attempt = { since: state.updatedAt, model, reviews: true };
  return setPhase(state, task, { is: "running" });
}

export function noteReviewCost(state: RunState, task: Task, step: StepOf<"review cost">): void {
  state.spent += (step.cost ?? 0) - (task.reviews.at(-1)?.cost ?? 0);
  updateReview(task, { cost: step.cost });
}

export function noteApproval(state: RunState, task: Task, step: StepOf<"approved">): Task[] {
  if (step.said !== null) updateReview(task, { approved: true, said: step.said });
  task.passed.approval = task.change;
  return requeue(state, task);
}

export function noteRefusal(task: Task, said: string): void {
  updateReview(task, { approved: false, said });
}

export function noteDecision(state: RunState, task: Task, { merge, overrules, call }: StepOf<"decided">): Task[] {
  if (!merge) return [...setPhase(state, task, { is: "discarded" }), ...skipStacked(state, task)];
  if (overrules) return overruleReviewer(state, task);
  // A recipe's decision does not count as a review, and cannot bring back a discarded task.
  const byUser = !call;
  task.passed.recipe = true;
  if (byUser) {
    task.passed.review = task.change;
    task.passed.reviewedFindings = task.concerns;
  }
  const isReleased = isIn(task, "held") || (byUser && isIn(task, "discarded"));
  return isReleased ? requeue(state, task) : [];
}

/** The user has answered the reviewer, and has not been asked about findings. So any that stand still hold the task. */
function overruleReviewer(state: RunState, task: Task): Task[] {
  if (!task.reviews.at(-1)?.approved) updateReview(task, { overruled: true });
  task.passed.approval = task.change;
  if (holding(task.concerns, task.spec, state).length === 0) task.passed.review = task.change;
  task.rejection = null;
  task.needs = "merge";
  return requeue(state, task);
}

function updateReview({ reviews }: Task, news: Partial<ModelReview>): void {
  Object.assign(reviews.at(-1) ?? {}, news);
}
