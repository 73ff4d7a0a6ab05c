// Decides what a run does about its pull requests: which it looks at, and what follows from what it sees there.

import { count, some } from "../../../system/text/text.ts";
import type { Job } from "../model/jobs.ts";
import { taskBranch } from "../model/names.ts";
import type { CiJob, Comment, PullRequest, Reply, Sighting } from "../model/pull-request.ts";
import type { Ending, Step } from "../model/records.ts";
import { hasAgent } from "../model/spec.ts";
import type { RunState } from "../model/state.ts";
import { endingOf, isIn, type Task } from "../model/task.ts";
import { hasPullRequest, isPushed, type TaskWithPullRequest } from "../tasks/rounds.ts";
import { type CiVerdict, judgeCi } from "./ci.ts";
import { type CiFailure, feedbackMessage } from "./feedback.ts";
import { pastMerged } from "./push.ts";

/** One round takes comments up to this length. The others wait for the next. */
const COMMENTS_CHARACTERS = 100_000;

/** The pull requests that keep the run going: the open ones, and those that are still owed a reply. */
export function followed({ settings, pullRequests }: RunState): TaskWithPullRequest[] {
  if (!settings.follow) return [];
  const tasks = [...pullRequests]
    .filter(hasPullRequest)
    .filter(({ pr }) => pr.state === "open" || pr.replies.length > 0);
  // A task that the user has rejected keeps no run going, but the tasks above it have to hear of its merge.
  return tasks.every((task) => isIn(task, "discarded")) ? [] : tasks;
}

/** A task whose pull request has ended has nothing left to do. Its agent is stopped, unless the user is talking to it. */
export function windUp(state: RunState, running: readonly Job[]): { steps: Step[]; cancel: Job[] } {
  const isLeftOver = (task: Task): boolean => task.pr?.state !== "open" && !isIn(task, "done", "discarded");
  const tasks = [...state.pullRequests].filter(hasPullRequest).filter(isLeftOver);
  const attempts = running.filter((job) => job.is === "attempt").filter(({ task }) => task.pr && isLeftOver(task));
  const idle = tasks.filter((task) => !attempts.some((job) => job.task === task));
  return {
    steps: idle.flatMap((task) => letGo(state, task)),
    cancel: attempts.filter(({ task }) => !task.drivenByUser),
  };
}

function letGo({ header }: RunState, { spec: { id }, pr, files }: TaskWithPullRequest): Step[] {
  const text = `#${pr.number} was ${pr.state} before the latest work of ${id} was pushed. That work is on ${taskBranch(header.id, id)}`;
  return [...(files.length > 0 ? [{ type: "notice", text } as const] : []), { type: "let go", task: id }];
}

/** While a task's commit is on its way out, only that delivery may say where its branch stands. */
export function isBeingPushed({ unpublished }: RunState, task: Task): boolean {
  return task.branch !== null && unpublished.has(task.branch) && isIn(task, "done");
}

/** Whether all of the task's work is in its open pull request, so that CI's results and a conflict are about that work. */
export function isAtRest(state: RunState, task: TaskWithPullRequest): boolean {
  const hasNoRound = isIn(task, "done") || endingOf(task)?.reason === "ci";
  return hasNoRound && task.pr.state === "open" && isPushed(task) && !isBeingPushed(state, task);
}

/** A comment also takes up a task that has failed or is blocked, as the user's own message would. */
export function takesComments(state: RunState, task: TaskWithPullRequest): boolean {
  const isStuck = isIn(task, "failed") || endingOf(task)?.reason === "blocked";
  return isAtRest(state, task) || (isStuck && task.pr.state === "open");
}

/** The last line of a posted reply. It does not show on GitHub's page. */
export function markOf({ key }: Reply): string {
  return `<!-- pleach ${key} -->`;
}

/** The comment that is this reply, if that has been posted and the journal has not heard of it. */
export function findPosted(reply: Reply, comments: readonly Comment[]): Comment | undefined {
  return comments.find(({ isOwn, text }) => isOwn && text.trimEnd().endsWith(`\n${markOf(reply)}`));
}

/** The comments that have not been dealt with. Whether their authors count is yet to be asked. */
export function newComments(pr: PullRequest, comments: readonly Comment[]): Comment[] {
  const replies = new Set(pr.replies.map((reply) => findPosted(reply, comments)));
  const isNew = (comment: Comment): boolean => !pr.handled.has(comment.id) && !replies.has(comment);
  return comments.filter((comment) => comment.stands && comment.text.trim() !== "" && isNew(comment));
}

/** Whether the branch has to take in its base, given that it does not hold the base's tip. `into` is the base to come. */
export function needsItsBase(state: RunState, task: TaskWithPullRequest, into: string, seen: Sighting): boolean {
  if (!isAtRest(state, task)) return false;
  const { pr } = task;
  const isLowerMerged = pastMerged(state, pr.pushed.into) !== pr.pushed.into;
  const isStacked = state.branches.has(into);
  return seen.conflicts || isLowerMerged || isStacked || judgeCi(pr, seen.ci).is === "fixed on the base";
}

/** A job whose runner has died leaves no log. It is run again once, which GitHub allows when the other jobs have ended. */
export function jobToRerun(pr: PullRequest, failures: readonly CiFailure[], all: readonly CiJob[]): CiJob | undefined {
  if (failures.some(({ log }) => log) || all.some(({ state }) => state === "pending")) return undefined;
  return failures.find(({ name }) => !pr.reruns.has(name));
}

export interface Feedback {
  /** The new comments, and those among their authors who can write to the repository. */
  comments: Comment[];
  writers: ReadonlySet<string>;
  ci: CiVerdict;
  /** The failures that have not been dealt with. */
  failures: CiFailure[];
  /** Some of CI's jobs have no result yet. */
  isCiAtWork: boolean;
}

export function decideFollowUp(state: RunState, task: TaskWithPullRequest, feedback: Feedback): Step[] {
  if (!takesComments(state, task)) return [];
  const { spec, pr } = task;
  const byWriters = feedback.comments.filter(({ author }) => author !== null && feedback.writers.has(author));
  const forAgent = hasAgent(spec) ? byWriters : [];
  const passedOver = feedback.comments.filter((comment) => !forAgent.includes(comment)).map(({ id }) => id);
  const steps: Step[] = [];
  if (byWriters.length > forAgent.length)
    steps.push({ type: "notice", text: `${spec.id} is a command, so the comments on ${pr.url} are yours to answer` });
  if (passedOver.length > 0) steps.push({ type: "passed over", task: spec.id, comments: passedOver });

  const ci = isAtRest(state, task) ? feedback.ci : null;
  if (ci?.is === "passed" && pr.failedJobs.length > 0) steps.push({ type: "ci passed", task: spec.id });

  const failures = ci?.is === "failed" ? feedback.failures.filter(({ log }) => log) : [];
  const mayRepair = hasAgent(spec) && pr.repairs < state.settings.repairs;
  const toRepair = mayRepair ? failures : [];
  if (forAgent.length + toRepair.length > 0) return [...steps, followUp(task, toRepair, firstBatch(forAgent), null)];
  if (ci?.is !== "failed" || !isIn(task, "done")) return steps;

  const why = whyCiStaysRed(state, task, feedback);
  if (why === null) return steps;
  const error = [
    `CI fails on #${pr.number} in ${some(namesOf(ci.jobs))}, ${why}`,
    ...ci.jobs.slice(0, 3).flatMap(({ url }) => url ?? []),
  ];
  const ending: Ending = { is: "failed", reason: "ci", error: error.join("\n") };
  return [
    ...steps,
    { ...followUp(task, failures, [], ending), failures: ci.jobs.map(({ id, name }) => ({ id, name })) },
  ];
}

/** Null while there is still something to wait for. */
function whyCiStaysRed({ settings }: RunState, { spec }: Task, { failures, isCiAtWork }: Feedback): string | null {
  if (failures.length === 0) return "and the agent has changed nothing";
  if (failures.every(({ log }) => !log)) return isCiAtWork ? null : "with no log to go by";
  return hasAgent(spec) ? `after ${count(settings.repairs, "repair")} in a row` : "and a command cannot repair that";
}

/** With an `ending`, the message waits for a retry. */
function followUp(
  { spec, pr }: TaskWithPullRequest,
  failures: readonly CiFailure[],
  comments: readonly Comment[],
  ending: Ending | null,
): Extract<Step, { type: "followed up" }> {
  const hasMessage = hasAgent(spec) && failures.length + comments.length > 0;
  return {
    type: "followed up",
    task: spec.id,
    message: hasMessage ? feedbackMessage(failures, comments, pr.toAnswer.length + 1) : null,
    comments: comments.map(({ id, thread }) => ({ id, thread: thread?.id ?? null })),
    failures: failures.map(({ id, name }) => ({ id, name })),
    ending,
  };
}

function firstBatch(comments: readonly Comment[]): Comment[] {
  let length = 0;
  return comments.filter(({ text }, at) => (length += text.length) <= COMMENTS_CHARACTERS || at === 0);
}

function namesOf(jobs: readonly CiJob[]): string[] {
  return [...new Set(jobs.map(({ name }) => name))];
}
