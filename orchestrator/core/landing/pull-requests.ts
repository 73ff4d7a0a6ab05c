// What each record about a pull request does to the state. A function that returns tasks returns those whose phase has changed.

import type { PullRequestStep, StepOf } from "../model/records.ts";
import type { RunState } from "../model/state.ts";
import { endingOf, isIn, type Task } from "../model/task.ts";
import { reindex, requeue, setPhase } from "../tasks/phases.ts";
import { renewEntry } from "../tasks/queue-entries.ts";
import { endRound, hasPullRequest, isPushed, type TaskWithPullRequest } from "../tasks/rounds.ts";
import { withdrawUnpushed } from "./branches.ts";

export function applyToPullRequest(state: RunState, task: Task, step: PullRequestStep): Task[] | void {
  if (step.type === "pull request" && !task.pr) addPullRequest(state, task, step);
  if (!hasPullRequest(task)) return;
  const { pr } = task;
  switch (step.type) {
    case "pull request":
      return notePullRequest(state, task, step);
    case "followed up":
      return noteFeedback(state, task, step);
    case "behind":
      return beginMerge(state, task, step);
    case "ci rerun":
      pr.reruns.set(step.name, step.id);
      break;
    case "ci passed":
      pr.repairs = 0;
      pr.failedJobs = [];
      return dropCiFailure(state, task);
    case "passed over":
      for (const id of step.comments) pr.handled.add(id);
      break;
    case "answer posted":
      pr.replies = pr.replies.filter(({ key }) => key !== step.key);
      if (step.comment !== null) pr.handled.add(step.comment);
      break;
    case "let go":
      pr.merging = null;
      task.inbox = [];
      task.rejection = null;
      return [...withdrawUnpushed(state, task), ...setPhase(state, task, { is: "done" })];
  }
}

function addPullRequest(state: RunState, task: Task, { facts }: StepOf<"pull request">): void {
  const { commit, replaces = [], parent = state.result.base, into = null } = task.branch ?? {};
  task.pr = {
    ...facts,
    pushed: { commit: facts.head, parent, into },
    files: [],
    isShared: ![commit, ...replaces].includes(facts.head),
    merging: null,
    handled: new Set(),
    toAnswer: [],
    answers: [],
    replies: [],
    repairs: 0,
    failedJobs: [],
    reruns: new Map(),
  };
  state.pullRequests.add(task);
  // From here on the task builds on its own branch, so it no longer waits for the tasks that it comes after.
  task.waitsFor = { ...task.waitsFor, after: 0, failed: 0 };
  reindex(state, task);
}

function notePullRequest(state: RunState, task: TaskWithPullRequest, step: StepOf<"pull request">): Task[] {
  const { pr, branch } = task;
  const { facts, pushed } = step;
  if (pushed && branch) {
    pr.pushed = { commit: branch.commit, parent: branch.parent, into: branch.into };
    endRound(state, task);
  }
  const hasMoved = facts.head !== pr.head;
  if (hasMoved) pr.reruns.clear();
  pr.isShared ||= facts.head !== pr.pushed.commit;
  if (facts.state !== pr.state) state.conflicts = null;
  Object.assign(pr, facts);
  if (pushed) return [];

  // Work that was built on the earlier head has to be built and checked again.
  renewEntry(state, task);
  if (isPushed(task)) return hasMoved ? dropCiFailure(state, task) : [];
  return [...withdrawUnpushed(state, task), ...(isIn(task, "done") ? requeue(state, task) : [])];
}

/** A task that has failed only because of CI is done again, and its agent does not hear of a failure that is out of date. */
function dropCiFailure(state: RunState, task: Task): Task[] {
  if (endingOf(task)?.reason !== "ci") return [];
  task.inbox = [];
  return setPhase(state, task, { is: "done" });
}

function noteFeedback(state: RunState, task: TaskWithPullRequest, step: StepOf<"followed up">): Task[] {
  const { pr } = task;
  const { message, comments, failures, ending } = step;
  for (const { id } of [...comments, ...failures]) pr.handled.add(id);
  pr.toAnswer.push(...comments.map(({ thread }) => thread));
  if (failures.length > 0) pr.failedJobs = failures.map(({ name }) => name);
  if (message !== null) task.inbox.push({ ids: [state.records], text: message, followUp: false });
  if (ending) return setPhase(state, task, ending);

  if (failures.length > 0) {
    pr.repairs++;
    task.used = { ...task.used, repairs: task.used.repairs + 1 };
    task.escalated = true;
  }
  task.needs = "rebase";
  return beginRound(state, task);
}

/** A merge that git makes by itself has no agent's work in it, so it needs only the check. */
function beginMerge(state: RunState, task: TaskWithPullRequest, { commit, into, message }: StepOf<"behind">): Task[] {
  dropCiFailure(state, task);
  task.pr.merging = { commit, into, inFiles: false };
  task.needs = "merge";
  task.message = message;
  task.testChange = null;
  task.passed.inspection = true;
  task.passed.review = task.change;
  return beginRound(state, task);
}

/** A task's limits on time, turns and the queue's repairs apply to each round. */
function beginRound(state: RunState, task: Task): Task[] {
  task.usedBefore = { ...task.used };
  task.reminded = false;
  task.lastRejection = null;
  return requeue(state, task);
}
