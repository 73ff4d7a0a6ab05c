// What the records about the check do to the state. These functions only keep facts, and judge.ts draws the conclusions.

import type { CheckRun } from "../model/check-run.ts";
import { keepNewest } from "../model/keep-newest.ts";
import type { StepOf } from "../model/records.ts";
import { type Checks, newChecks, type RunState } from "../model/state.ts";
import type { Task } from "../model/task.ts";
import { fixedOn } from "./fixed-tests.ts";
import { hasNewEdits } from "./judge.ts";
import { knownFailures, needsTestsOfBase } from "./known-failures.ts";
import { maySayResourceIsTaken } from "./overlap.ts";
import { failedIn, flippedTests, idsOf } from "./test-facts.ts";

/** Two runs were side by side if they overlapped for this share of the time from the first start to the last end. */
const SIDE_BY_SIDE = 0.7;
/** After a landing, the facts about this many commits and trees are kept. To lose one only costs another run. */
const MOST_REMEMBERED = 500;

export function noteCheckStart({ checks, updatedAt }: RunState, step: StepOf<"checking">): void {
  checks.started++;
  checks.count++;
  checks.firstBeganAt ??= updatedAt;
  checks.running.set(step.commit, { since: updatedAt, tasks: step.tasks ?? [], trial: step.trial, overlapped: false });
  if (checks.running.size > 1) for (const check of checks.running.values()) check.overlapped = true;
}

export function noteCheckRun(state: RunState, step: StepOf<"checked">): void {
  const { checks, updatedAt } = state;
  const start = checks.running.get(step.commit);
  checks.running.delete(step.commit);
  if (step.version !== checks.version) return;

  const run: CheckRun = { ...step.run, overlapped: start?.overlapped ?? false, record: state.records };
  const earlier = checks.runs.get(step.tree) ?? [];
  const previous = step.afterRetry ? { ...run, green: false } : earlier.findLast(({ killed }) => !killed);
  if (previous && !run.killed && disagree(previous, run)) noteDisagreement(checks, step.tree, previous, run);
  for (const { id } of failedIn(run)) if (!checks.tests.failed.has(id)) checks.tests.failed.set(id, state.records);
  for (const other of earlier) noteFlakyTests(checks, step.tree, other, run);

  if (!step.rewritten) checks.trees.set(step.commit, step.tree);
  checks.runs.set(step.tree, [...earlier, run]);
  checks.saidResourceIsTaken ||= !run.green && maySayResourceIsTaken(run);
  if (!run.green) return;
  if (!needsTestsOfBase(state)) checks.baseIsKnown ||= failedIn(run).length === 0;
  checks.latestPass[run.clean ? "clean" : "warm"] = run;
  if (state.queue.suspects.size > 0) checks.passesWithSuspects++;
  if (start) noteTimesOfPass(checks, start.since, updatedAt);
}

/** Whether the latest run on this tree has passed, just after a failure that started in the same way. */
export function passedOnlyWhenRepeated({ checks }: RunState, tree: string): boolean {
  const [failure, pass] = checks.runs.get(tree)?.slice(-2) ?? [];
  if (!failure || !pass || failure.killed || checks.flaky === 0) return false;
  return pass.green && disagree(failure, pass) && failure.clean === pass.clean;
}

/** For when `check` or `setup` has been replaced. Runs that are still under way belong to the old version. */
export function forgetAllRuns(state: RunState, { isNewCheck }: { isNewCheck: boolean }): void {
  const { version, guessed, running, cores, started, count, flaky, tests } = state.checks;
  const tally = isNewCheck ? {} : { count, flaky };
  Object.assign(state.checks, { ...newChecks(), version: version + 1, guessed, running, cores, started, ...tally });
  if (!isNewCheck) state.checks.tests.flaky = tests.flaky;
  state.result.origin = state.result.base;
}

/**
 * For when the user asks for something again, and so may have fixed a cause outside the tree. Runs with edits go too,
 * since no ref keeps an edited tree from git's garbage collection.
 */
export function forgetFailedRuns(state: RunState): void {
  const { runs, amended } = state.checks;
  const known = knownFailures(state);
  const isPass = (run: CheckRun): boolean => run.green && idsOf(failedIn(run)).isSubsetOf(known);
  const passes = [...runs].map(([tree, all]) => {
    const kept = all.filter((run) => isPass(run) && !hasNewEdits(state, run));
    return { tree, kept };
  });
  for (const { tree, kept } of passes) {
    if (kept.length > 0) runs.set(tree, kept);
    else runs.delete(tree);
  }
  amended.clear();
}

/** Call as a task's commit is merged, gets a branch or lands. What it has fixed is then known after that commit is rebuilt. */
export function noteFixes(state: RunState, task: Task, commit: string): void {
  const { fixes } = state.checks.tests;
  const fixed = fixedOn(state, commit);
  if (fixed.size > 0) fixes.set(task, fixed.union(fixes.get(task) ?? new Set()));
}

/** Call after a landing, so that a run which lasts for weeks does not grow without limit. */
export function forgetOldRuns({ checks }: RunState): void {
  checks.mixes.clear();
  keepNewest(checks.trees, MOST_REMEMBERED);
  keepNewest(checks.runs, MOST_REMEMBERED);
  checks.amended.clear();
}

/** A run that passed by leaving out the very tests that failed in the other run agrees with that run. */
function disagree(one: CheckRun, other: CheckRun): boolean {
  if (one.green === other.green) return false;
  const [pass, failure] = one.green ? [one, other] : [other, one];
  const failed = idsOf(failedIn(failure));
  return failed.size === 0 || !failed.isSubsetOf(idsOf(failedIn(pass)));
}

/** A test that has failed and passed on one tree is flaky, unless what a warm run found there may explain that. */
function noteFlakyTests(checks: Checks, tree: string, earlier: CheckRun, run: CheckRun): void {
  const { recovered, broke } = flippedTests(earlier, run);
  const startedAlike = earlier.clean === run.clean;
  const hasRecoveredByItself =
    startedAlike || (run.clean && recovered.length > 0 && !mayHaveFoundLeftovers(checks, tree));
  if (hasRecoveredByItself) for (const id of recovered) checks.tests.flaky.add(id);
  if (startedAlike) for (const id of broke) checks.tests.flaky.add(id);
}

/** A warm run may have failed on what the run of another, failing tree had left behind. */
function mayHaveFoundLeftovers({ runs }: Checks, tree: string): boolean {
  return runs.entries().some(([other, ofTree]) => other !== tree && !ofTree.at(-1)?.green);
}

/** Two runs on one tree have disagreed. That is a fact about the check itself, whatever the tree's verdict is. */
function noteDisagreement(checks: Checks, tree: string, previous: CheckRun, run: CheckRun): void {
  const warmRunMisled = run.clean && !previous.clean;
  if (warmRunMisled) checks.distrustsWarm = true;
  if (!run.green) return;

  const collided = !warmRunMisled && previous.overlapped && run.alone;
  const foundLeftovers = warmRunMisled && mayHaveFoundLeftovers(checks, tree);
  if (collided) checks.canOverlap = false;
  else if (!foundLeftovers) checks.flaky++;
}

function noteTimesOfPass(checks: Checks, since: number, until: number): void {
  const other = checks.timesOfLatestPass;
  checks.timesOfLatestPass = { since, until };
  if (!other) return;
  const together = other.until - Math.max(since, other.since);
  const inAll = until - Math.min(since, other.since);
  if (together / inAll >= SIDE_BY_SIDE) checks.canOverlap ??= true;
}
