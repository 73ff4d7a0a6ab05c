// The merge queue. Its rules are:
//
// 1. Ready tasks are stacked as commits on the result. That stack is the chain (chain.ts).
// 2. The top of the chain is checked. A pass merges everything below it into the result. A warm pass is enough for that,
//    since a merge can still be taken back.
// 3. After a failure, a task whose file the output names steps out of the chain as a suspect, and gets a check of its own
//    (suspects.ts). Otherwise the chain is bisected: shorter parts of it are checked, and those that pass are merged,
//    until one task is left. That task becomes a suspect too.
// 4. Blame needs two clean failures (judge.ts) on top of a clean pass (search.ts). The task then goes back for a repair.
// 5. Only a tree that passed from a clean start leaves the run (proof.ts).
// 6. If the base fails too, nobody can be blamed. Failing work is then merged, since it may be part of the fix, and
//    landing/red-result.ts deals with a result that still fails at the end.
// 7. Where agents have changed tests, the old tests are run on the new code before the work is merged (weakened.ts).
// 8. In a run that fixes the check, no work is merged that makes a test fail or stop running (lost-tests.ts).
// 9. In any run, an agent's work leaves only if the check runs as many tests with it as without it (stopped-tests.ts).
//
// With `separate` there is no chain. Each task is checked by itself on its base, and gets a branch if it passes. If it
// fails, it goes back, unless it fails only the tests that the base fails.

import { isSeparate } from "../../settings/route.ts";
import type { CheckRun } from "../model/check-run.ts";
import { type CheckJob, isCheck, type Job, type Proof, type Wanted } from "../model/jobs.ts";
import type { Step, StepOf, TaskCommit } from "../model/records.ts";
import { findTask, type QueueEntry, type RunState } from "../model/state.ts";
import { blame, sendBack } from "../tasks/rejections.ts";
import { activeEntries, type Unstacked, type QueueLayout, layOutQueue, topOf } from "./chain.ts";
import { checksFor, hintFor, judge, judgeAsItIs } from "./judge.ts";
import { allowsKnownFailures, knownFailures } from "./known-failures.ts";
import { baseGivesWayAt, isLearningOverlap, lanesOf } from "./lanes.ts";
import { lostTestsWork, mustKeepTests } from "./lost-tests.ts";
import { withProof } from "./proof.ts";
import { addsNoFailure, askToFixBase } from "./red-base.ts";
import { search, splitEvenly } from "./search.ts";
import { workBeforeLeaving } from "./stopped-tests.ts";
import { findSuspects, suspectWork } from "./suspects.ts";
import { firstTrial, trialWork } from "./weakened.ts";

/**
 * While other tasks are still at work, a check waits this long after the latest arrival, so that tasks which end close
 * together share it. Several lanes divide the wait among them, since a later arrival can have another lane.
 */
const WAIT_FOR_MORE_MS = 1000;

/** What is still at work, and so may bring more tasks to the queue. */
export type AtWork = "attempts" | "recipe" | "nothing";

/** What the queue calls for now. The most useful checks come first, and there may be more of them than lanes. */
export function queueWork(state: RunState, running: readonly Job[], atWork: AtWork): Wanted {
  const { header, route, byPhase, result } = state;
  const underWay = checksUnderWay(state, running);
  const work = isSeparate(route)
    ? oneRecordAtATime(activeEntries(state).flatMap((entry) => separateWork(state, entry)))
    : chainWork(state, underWay, atWork);
  const announcement = announceKnownFailures(state);
  if (announcement) return [announcement];
  if (!needsBaseCheck(state)) return work;

  // A check that cannot run at all would fail every task, so nothing is decided before the base has been checked.
  const base = judge(state, result.base, "conclusive");
  const isIdle = atWork === "nothing" && byPhase.ready.size === 0 && underWay.length === 0;
  if (base.is === "pass" || (base.is === "again" && isIdle && !header.onlyChecksBase)) return work;
  const first: Job = base.is === "again" ? base.check : { is: "report red base", failure: base.run };
  const others = buildsAndChecksOnly(state, work, running).map((job) =>
    isCheck(job) && job.urgent ? { ...job, notBefore: baseGivesWayAt(state) } : job,
  );
  return [first, ...others];
}

/** The record for when the base has been seen to pass, and its known failures are news. */
export function announceKnownFailures(state: RunState): Step | null {
  const { checks, result, settings } = state;
  if (!settings.check || !allowsKnownFailures(state)) return null;
  const tests = [...knownFailures(state)];
  const sameAsBefore = tests.join("\n") === checks.tests.announced.join("\n");
  if (checks.baseIsKnown && sameAsBefore) return null;
  const hasPassed = judgeAsItIs(state, result.origin, "conclusive").is === "pass";
  return hasPassed ? { type: "known failures", tests, sameAsBefore } : null;
}

/** The part of the queue's work that leaves the result as it is. Checks that are under way go on too. */
export function buildsAndChecksOnly(state: RunState, work: Wanted, running: readonly Job[]): Wanted {
  const harmless = work.filter((item) => "is" in item && ["build", "mix", "check"].includes(item.is));
  return [...harmless, ...checksUnderWay(state, running)];
}

/** With `deferCheck` the base is expected to fail, but a guessed check is tried on it all the same. */
function needsBaseCheck({ header, settings, checks, writes }: RunState): boolean {
  const hasUseForCheck = writes || header.onlyChecksBase === true;
  return hasUseForCheck && !checks.baseIsKnown && (!settings.deferCheck || checks.guessed !== null);
}

function checksUnderWay({ checks }: RunState, running: readonly Job[]): CheckJob[] {
  return running.filter(isCheck).filter(({ version }) => version === checks.version);
}

/** What is decided about one task may change what is right for the next, such as whether its agent is asked to fix the base. */
function oneRecordAtATime(work: Wanted): Wanted {
  const step = work.find((item) => "type" in item);
  return step ? [step] : work;
}

function separateWork(state: RunState, entry: QueueEntry): Wanted {
  const onto = state.result.tip;
  const build = entry.builds.get(onto);
  if (!build) return [{ is: "build", onto, entries: [entry] }];
  if (build.kind !== "committed") return [removeFromQueue(state, { task: entry.task, build })];
  const { made, into } = build;
  const giveBranch = ({ commit }: Proof): Wanted => {
    const first = workBeforeLeaving(state, [made]);
    return first.length > 0 ? first : [{ is: "name", entry, made: { ...made, commit }, into }];
  };
  return withProof(state, made.commit, giveBranch, (failure) => [refuseBranch(state, entry, made, failure)]);
}

function refuseBranch(state: RunState, { task }: QueueEntry, made: TaskCommit, failure: CheckRun): Job | Step {
  if (!failure.tests) return blame(state, made, failure);
  const base = judge(state, state.result.base, "conclusive");
  if (base.is === "again") return base.check;
  if (base.is === "pass" || !addsNoFailure(failure, base.run)) return blame(state, made, failure);
  return askToFixBase(state, [task], failure, base.run) ?? { type: "parked", task: task.spec.id };
}

function chainWork(state: RunState, underWay: readonly CheckJob[], atWork: AtWork): Wanted {
  const { settings, result } = state;
  const layout = layOutQueue(state);
  const { chain, suspects, unstacked, unbuilt } = layout;

  const unstackedForGood = unstacked.filter(({ build }) => build.onto === result.tip);
  if (unstackedForGood.length > 0) return unstackedForGood.map((one) => removeFromQueue(state, one));

  const lastPass = chain.findLastIndex(({ commit }) => settings.deferCheck || hintFor(state, commit) === "pass");
  if (lastPass >= 0) {
    const passing = chain.slice(0, lastPass + 1);
    const first = settings.deferCheck ? [] : workBeforeMerge(state, passing, { failing: false });
    return first.length > 0 ? [...first, ...underWay] : [merge(passing)];
  }

  // Until the chain is whole, it is not known which of the checks under way still matter.
  if (unbuilt.length > 0) return [{ is: "build", onto: topOf(state, chain), entries: unbuilt }, ...underWay];

  const forSuspects = suspects.map((suspect) => suspectWork(state, suspect, chain));
  const decisive = forSuspects.flatMap((one) => (one.decisive ? one.work : []));
  const preparatory = forSuspects.flatMap((one) => (one.decisive ? [] : one.work));
  const commitsOfSuspects = new Set([...decisive, ...preparatory].filter(isCheck).map(({ commit }) => commit));
  const freeLanes = lanesOf(state) - commitsOfSuspects.size;

  const firstFailure = chain.findIndex(({ commit }) => hintFor(state, commit) === "fail");
  const forChain =
    firstFailure >= 0
      ? findCulprit(state, chain.slice(0, firstFailure + 1), underWay, freeLanes)
      : checkTop(state, layout, underWay, freeLanes, atWork);
  if (!isLearningOverlap(state)) return [...decisive, ...forChain.slice(0, 1), ...preparatory, ...forChain.slice(1)];

  // The chain's checks are the likeliest to pass, so they go first. They go on even if a later commit has passed already.
  const overtaken = underWay.filter((job) => result.commits.some(({ commit }) => commit === job.commit));
  const { alone = [], others = [] } = Object.groupBy([...decisive, ...preparatory], (item) =>
    isCheck(item) && item.alone ? "alone" : "others",
  );
  return [...forChain, ...overtaken, ...others, ...alone];
}

/** Nothing in the chain is known to fail. Its top is checked, without waiting for the checks of shorter parts of it. */
function checkTop(
  state: RunState,
  layout: QueueLayout,
  underWay: readonly CheckJob[],
  freeLanes: number,
  atWork: AtWork,
): Wanted {
  const { byPhase, queue } = state;
  const { chain, suspects, unstacked } = layout;
  if (chain.length === 0) return [];

  const inQueue = chain.length + suspects.length + unstacked.filter(({ build }) => build.kind === "empty").length;
  const unfinished = byPhase.queued.size + byPhase.held.size + byPhase.ready.size;
  // If the run's last check passes, its commit is delivered. That takes a proof, so a warm run would be wasted.
  const isLast = atWork === "nothing" && unfinished === inQueue;
  const notYetChecked = chain.slice(chain.findLastIndex(({ commit }) => isAmong(underWay, commit)) + 1);
  const notBefore = atWork === "attempts" ? endOfWait(state, notYetChecked) : 0;
  const top = checksFor(state, topOf(state, chain), isLast ? "conclusive" : "hint");

  // After one bisection another is likely. No more tasks will come, so the other lanes may as well begin it now.
  const spareLanes = isLast && queue.hadUnnamedSuspect ? freeLanes - 1 : 0;
  const lanesBelowTop = Math.max(spareLanes, isLearningOverlap(state) ? 1 : 0);
  return [
    ...top.map((check) => ({ ...check, urgent: isLast, notBefore })),
    ...firstTrial(state, chain).map((job) => (isCheck(job) ? { ...job, notBefore } : job)),
    ...underWay.filter(({ trial }) => trial),
    ...checksBelowTop(state, chain, underWay, lanesBelowTop),
  ];
}

/** The top of this chain fails, and nothing is known about the commits below it. */
function findCulprit(
  state: RunState,
  chain: readonly TaskCommit[],
  underWay: readonly CheckJob[],
  freeLanes: number,
): Wanted {
  const { result } = state;
  const suspected = findSuspects(state, chain);
  if (suspected) return [suspected];
  // This is the bisection. Each part of the chain that passes is merged by `chainWork`, so the chain gets ever shorter.
  if (hintFor(state, result.tip) === "pass") return checksBelowTop(state, chain, underWay, Math.max(freeLanes, 1));

  // The result's tip is not known to pass. If a warm run has let the culprit in, it is on the result already.
  const merged = result.undone ? [] : result.commits;
  const found = search(state, [...merged, ...chain]);
  if (found.is === "check") return [found.check, ...checksBelowTop(state, chain, underWay, 0)];
  if (found.is === "culprit") return [blame(state, found.made, found.failure)];
  // With nobody to blame, the base fails too. The chain may be part of the fix, so it is merged.
  const first = workBeforeMerge(state, chain, { failing: true });
  return first.length > 0 ? first : [{ ...merge(chain), failing: true }];
}

/** What must still be found out about the tests of this chain, before it is merged. */
function workBeforeMerge(state: RunState, chain: readonly TaskCommit[], { failing }: { failing: boolean }): Wanted {
  const comparesTests = mustKeepTests(state, chain);
  // Work that fails gets its trials once the result passes, unless it is judged by its single tests now.
  if (failing && !comparesTests) return [];
  const trials = trialWork(state, chain);
  return trials.length === 0 && comparesTests ? lostTestsWork(state, chain) : trials;
}

/** The checks that are under way below the chain's top, and new ones spread evenly between them to fill `lanes`. */
function checksBelowTop(
  state: RunState,
  chain: readonly TaskCommit[],
  underWay: readonly CheckJob[],
  lanes: number,
): CheckJob[] {
  const lengthsUnderWay = chain.slice(0, -1).flatMap(({ commit }, at) => (isAmong(underWay, commit) ? at + 1 : []));
  const newLengths = splitEvenly([0, ...lengthsUnderWay, chain.length], lanes - lengthsUnderWay.length);
  const commits = [...lengthsUnderWay, ...newLengths].map((length) => topOf(state, chain.slice(0, length)));
  return commits.flatMap((commit) => checksFor(state, commit, "hint"));
}

/** Until when the check of these commits waits for more. It does not wait if another task is waiting for one of them. */
function endOfWait(state: RunState, commits: readonly TaskCommit[]): number {
  const tasks = commits.map(({ task }) => findTask(state, task));
  const isAwaited = tasks.some((task) => task.parent || task.dependents.length > 0);
  const phase = tasks.at(-1)?.phase;
  return phase?.is === "ready" && !isAwaited ? phase.since + WAIT_FOR_MORE_MS / lanesOf(state) : 0;
}

function removeFromQueue(state: RunState, { task, build }: Unstacked): Step {
  if (build.kind === "empty") return { type: "merged", commits: [], empty: [task.spec.id] };
  return sendBack(state, task, build.rejection);
}

function merge(commits: readonly TaskCommit[]): StepOf<"merged"> {
  return { type: "merged", commits: [...commits], empty: [] };
}

function isAmong(jobs: readonly CheckJob[], commit: string): boolean {
  return jobs.some((job) => job.commit === commit);
}
