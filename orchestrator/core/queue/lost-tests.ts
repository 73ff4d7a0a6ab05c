// In a run that fixes the check, tests may only get better. The check's exit status cannot show that while it is red anyway,
// nor that a test has stopped running. So before work is merged, its tests are compared with those of the result's tip.

import { count } from "../../../system/text/text.ts";
import type { CheckRun } from "../model/check-run.ts";
import type { Wanted } from "../model/jobs.ts";
import type { Finding } from "../model/public-types.ts";
import type { Step, TaskCommit } from "../model/records.ts";
import { findTask, fixesCheck, type RunState } from "../model/state.ts";
import type { Task } from "../model/task.ts";
import type { FailedTest } from "../model/test-results.ts";
import { nameTests } from "../tasks/failing-tests.ts";
import { decideOnTrials } from "../tasks/inspection.ts";
import { blame } from "../tasks/rejections.ts";
import { topOf } from "./chain.ts";
import { checkAgain, type Comparison, findFirstLoss, runsToCompare } from "./first-loss.ts";
import { failIfUnexcused } from "./left-out-tests.ts";
import { alwaysFailed, alwaysPassed, failedIn, FAILURES_NEEDED, idsOf, isFlaky, runsOn } from "./test-facts.ts";

/** What a commit has lost beside the result's tip. `run` is the latest run on that commit. */
interface Loss {
  run: CheckRun;
  /** The tests that pass on the tip, and fail on the commit. */
  broken: string[];
  /** Says which tests run on the tip, and not on the commit. Null if all still run. */
  missing: string | null;
}

/**
 * Whether this chain's tests have to be compared with the tip's. That takes a check which has shown single tests, with the
 * chain or without it. A tip that has no run may yet show some.
 */
export function mustKeepTests(state: RunState, chain: readonly TaskCommit[]): boolean {
  if (!fixesCheck(state)) return false;
  const onTip = runsOn(state.checks, state.result.tip);
  const onTop = runsOn(state.checks, topOf(state, chain));
  return onTop.length > 0 && (onTip.length === 0 || [...onTip, ...onTop].some(({ tests }) => tests));
}

/** The work that is left before this chain is known to lose no test. It is empty once that is known. */
export function lostTestsWork(state: RunState, chain: readonly TaskCommit[]): Wanted {
  const found = findFirstLoss(chain, (first) => compareWithTip(state, first));
  const culprit = found.upToCulprit.at(-1);
  if (found.is === "again") return [found.check];
  return found.is === "loss" && culprit ? [refuse(state, culprit, found.loss)] : [];
}

function compareWithTip(state: RunState, chain: readonly TaskCommit[]): Comparison<Loss> {
  const { result } = state;
  const commit = topOf(state, chain);
  const again = (of: string, alone?: boolean): Comparison<Loss> => checkAgain(state, of, alone);
  const before = runsToCompare(state, result.tip);
  const after = runsToCompare(state, commit);
  const run = after.at(-1);
  if (!run) return again(commit);
  if (before.length === 0) return again(result.tip);

  if (!haveLookedFor(state, after, before.flatMap(failedIn))) return again(commit);
  const failedBefore = idsOf(before.flatMap(failedIn));
  const newFailures = steadyFailures(state, after).filter(({ id }) => !failedBefore.has(id));
  if (!haveLookedFor(state, before, newFailures)) return again(result.tip);
  const broken = [...idsOf(newFailures).intersection(alwaysPassed(before))];

  const mayLoseTests = chain.some(({ task }) => isKnownToRemoveTests(findTask(state, task)));
  const missing = mayLoseTests ? null : describeMissing(state, before, after);
  if (broken.length === 0 && missing === null) return { is: "no loss" };
  // The second run has the machine to itself, so that no collision of two checks blames a task.
  return after.length < FAILURES_NEEDED ? again(commit, true) : { is: "loss", loss: { run, broken, missing } };
}

/** The journal keeps a pass only of a test that had failed before, so an older run cannot say whether these tests passed. */
function haveLookedFor({ checks }: RunState, runs: readonly CheckRun[], tests: readonly FailedTest[]): boolean {
  const latest = runs.at(-1)?.record ?? 0;
  return tests.every(({ id }) => latest >= (checks.tests.failed.get(id) ?? 0));
}

function describeMissing(state: RunState, before: readonly CheckRun[], after: readonly CheckRun[]): string | null {
  const seen = new Set(after.flatMap((run) => [...idsOf(failedIn(run)), ...(run.tests?.passed ?? [])]));
  // The failure of a whole file ends when the file loads, and a row of parameters may get another name.
  const plainTests = steadyFailures(state, before).filter(({ id, name, family }) => name !== null && family === id);
  const gone = [...idsOf(plainTests).difference(seen)];
  if (gone.length > 0) return `${nameTests(gone)} no longer ${gone.length === 1 ? "runs" : "run"}`;

  const ran = ({ tests }: CheckRun): number => tests?.ran ?? 0;
  const fewestBefore = Math.min(...before.map(ran));
  const mostAfter = Math.max(...after.map(ran));
  return mostAfter < fewestBefore ? `the check runs ${count(mostAfter, "test")} in place of ${fewestBefore}` : null;
}

/** Work that fails the check goes back. Work that passes it with fewer tests may be right, so the user gets to decide. */
function refuse(state: RunState, made: TaskCommit, { run, broken, missing }: Loss): Step {
  if (broken.length > 0) {
    const others = idsOf(failedIn(run)).difference(new Set(broken));
    return blame(state, made, failIfUnexcused(run, others));
  }
  if (!run.green) return blame(state, made, { ...run, tests: undefined, account: `${missing}, and ${run.account}` });
  const finding: Finding = { kind: "tests-removed", files: made.files, text: `with it, ${missing}` };
  return decideOnTrials(state, findTask(state, made.task), [finding]);
}

/** A task that is in the queue with one of these findings has been accepted or allowed. A moved test gets another id. */
function isKnownToRemoveTests({ concerns, testChange }: Task): boolean {
  const hasMovedTests = Boolean(testChange?.movedTests.length || testChange?.movedFiles.length);
  return hasMovedTests || concerns.some(({ kind }) => kind === "tests-removed" || kind === "tests-weakened");
}

/** The tests that have failed in each of these runs, and are not known to be flaky. */
function steadyFailures({ checks }: RunState, runs: readonly CheckRun[]): FailedTest[] {
  return alwaysFailed(runs).flatMap(([test]) => (test && !isFlaky(checks, test) ? test : []));
}
