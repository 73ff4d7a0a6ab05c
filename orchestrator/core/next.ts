// Decides from the state alone what the supervisor must do next. The supervisor asks again after every record.

import { finalWork, isLandingDue, isProgressDue, moveWork, publishWork } from "./landing/delivery.ts";
import { followed, windUp } from "./landing/follow.ts";
import { isCancellable, isCheck, isExclusive, isSameJob, type Job, type Wanted } from "./model/jobs.ts";
import type { Step } from "./model/records.ts";
import type { RunState } from "./model/state.ts";
import { gateWork } from "./queue/gates.ts";
import { hintFor } from "./queue/judge.ts";
import { fillLanes } from "./queue/lanes.ts";
import { type AtWork, buildsAndChecksOnly, queueWork } from "./queue/queue.ts";
import { runStatus } from "./status.ts";
import { attemptsToStart } from "./tasks/attempts.ts";
import { awaitedOutages, giveUpOn } from "./tasks/providers.ts";

export interface Next {
  /** Records to write to the journal. If there are any, no job starts or is cancelled before they are written. */
  steps: Step[];
  start: Job[];
  cancel: Job[];
  /** When to ask again, if nothing happens before. */
  wakeAt: number;
  /** Nothing is running, and nothing is to come. */
  over: boolean;
}

export function next(state: RunState, running: readonly Job[], now: number): Next {
  if (state.halt) return { steps: [], start: [], cancel: [...running], wakeAt: Infinity, over: running.length === 0 };
  const { github } = state.header;
  if (!github) return nextForTasks(state, running, now);

  const ended = windUp(state, running);
  if (ended.steps.length > 0) return { steps: ended.steps, start: [], cancel: [], wakeAt: Infinity, over: false };
  // Following the pull requests goes on beside all other work, which takes no notice of it.
  const { follow = [], others = [] } = Object.groupBy(running, ({ is }) => (is === "follow" ? is : "others"));
  const rest = nextForTasks(state, others, now);
  if (rest.steps.length > 0) return rest;
  const follows = followed(state).length > 0;
  return {
    ...rest,
    start: follows && follow.length === 0 ? [...rest.start, { is: "follow", github }] : rest.start,
    cancel: [...rest.cancel, ...ended.cancel, ...(follows ? [] : follow)],
    over: rest.over && !follows && follow.length === 0,
  };
}

function nextForTasks(state: RunState, running: readonly Job[], now: number): Next {
  const hasExclusiveJob = running.some(isExclusive);
  if (!hasExclusiveJob && isCatchUpDue(state))
    return { steps: [], start: [{ is: "catch up" }], cancel: [], wakeAt: Infinity, over: false };

  const attempts = attemptsToStart(state, running, now);
  const wanted = hasExclusiveJob ? [] : resultWork(state, running, whatIsAtWork([...running, ...attempts]));

  const outages = awaitedOutages(state);
  const times = [...wanted.filter(isCheck).map(({ notBefore = 0 }) => notBefore), ...outages.map(({ until }) => until)];
  const wakeAt = Math.min(...times.filter((time) => time > now));

  const steps = wanted.filter((item) => "type" in item);
  if (steps.length > 0) return { steps, start: [], cancel: [], wakeAt, over: false };

  const jobs = jobsThatFit(state, wanted, running, now);
  const start = [...attempts, ...jobs.filter((job) => !isAmong(running, job))];
  const cancel = hasExclusiveJob ? [] : running.filter((job) => isCancellable(job) && !isAmong(jobs, job));
  if (running.length + start.length > 0) return { steps: [], start, cancel, wakeAt, over: false };

  // With nothing to do, the run stays up only for a provider that may come back, or for a reviewer.
  const over = outages.length === 0 && runStatus(state) !== "in review";
  return { steps: giveUpOn(state, outages), start: [], cancel: [], wakeAt, over };
}

/**
 * All the work on the result. A move that has begun goes first, then the gates of a guessed check, an undo, and the removal
 * of outdated commits. After those, the order is: update the result's branch, publish the tasks' branches, land if that is
 * due, and otherwise advance the queue.
 */
function resultWork(state: RunState, running: readonly Job[], atWork: AtWork): Wanted {
  const { result, landing } = state;
  // Until a move that has begun is completed or given up, the result must stay as that move found it.
  if (landing.stage.is === "moving") return moveWork(state);
  const forGates = gateWork(state);
  if (forGates.length > 0) return forGates;
  if (landing.undo) return moveWork(state);
  if (result.outdated.size > 0) return [removeOutdatedCommits(state)];

  const forBranches = branchWork(state, running);
  const forQueue = queueWork(state, running, atWork);

  // A result that fails does not try to land while the queue has work, since that work may be the fix.
  if (isLandingDue(state) && (hintFor(state, result.tip) !== "fail" || forQueue.length === 0)) {
    const first = forBranches.length > 0 ? forBranches : finalWork(state);
    return keepingLandingLock(state, [...first, ...buildsAndChecksOnly(state, forQueue, running)]);
  }

  const work = [...forBranches, ...forQueue];
  if (atWork === "nothing") {
    const onlyDeliveryIsLeft = work.length === 0 && (runStatus(state) === "delivering" || isProgressDue(state));
    return keepingLandingLock(state, onlyDeliveryIsLeft ? finalWork(state) : work);
  }
  // Agents are at work. Other runs wait while this one checks again on a target that has moved, but not for a repair.
  const isRechecking = landing.rebuilds > 0 && forQueue.length > 0;
  return isRechecking ? keepingLandingLock(state, work) : work;
}

/** A move, an undo and the removal of outdated commits all need the result as they found it. */
function isCatchUpDue({ result, landing }: RunState): boolean {
  return result.isStale && landing.stage.is !== "moving" && !landing.undo && result.outdated.size === 0;
}

/** The result's branch is updated before anything leaves the run. That is how a user's own commit on it is noticed. */
function branchWork(state: RunState, running: readonly Job[]): Wanted {
  const { onBranch, tip } = state.result;
  const isUpToDate = onBranch === tip && !running.some(({ is }) => is === "point");
  return isUpToDate ? publishWork(state) : [{ is: "point", commit: tip }];
}

/** The job that holds the landing lock is cancelled, and the lock released, as soon as that job is not wanted again. */
function keepingLandingLock({ landing }: RunState, work: Wanted): Wanted {
  return landing.lock === "held" && work.length > 0 ? [...work, { is: "hold landing lock" }] : work;
}

/** Rewinds the result to just before the first commit whose task has been retried or rejected. */
function removeOutdatedCommits({ result }: RunState): Step {
  // After an undo, a task may have two commits on the result and one change that covers both. So all commits go.
  const keep = result.commits.findIndex(({ task }) => result.undone || result.outdated.has(task));
  return { type: "rewound", keep };
}

/** The wanted jobs, without the checks that have no lane. */
function jobsThatFit(state: RunState, wanted: Wanted, running: readonly Job[], now: number): Job[] {
  const otherJobs = wanted.filter((item) => "is" in item).filter((job) => !isCheck(job));
  const lanes = fillLanes(state, wanted.filter(isCheck), running.filter(isCheck), now);
  return [...otherJobs, ...lanes.keep, ...lanes.start];
}

function whatIsAtWork(jobs: readonly Job[]): AtWork {
  if (jobs.some(({ is }) => is === "attempt")) return "attempts";
  return jobs.some(({ is }) => is === "recipe") ? "recipe" : "nothing";
}

function isAmong(jobs: readonly Job[], job: Job): boolean {
  return jobs.some((other) => isSameJob(job, other));
}
