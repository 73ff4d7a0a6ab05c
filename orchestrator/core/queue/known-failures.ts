// Works out which tests failed before a run's work began, and so may fail without stopping that work.

import type { CheckRun } from "../model/check-run.ts";
import { fixesCheck, type RunState } from "../model/state.ts";
import { mayHaveCollided } from "./overlap.ts";
import { failedIn, FAILURES_NEEDED, FLAKY_FAILURES_NEEDED, isFlaky, neverPassed, runsOn } from "./test-facts.ts";

/**
 * With a check that the user has set, making that check pass may be the job. So it is on only for a guess, and for a recipe
 * that does that job step by step.
 */
export function allowsKnownFailures(state: RunState): boolean {
  return state.settings.knownFailures ?? (state.checks.guessed !== null || fixesCheck(state));
}

/** The commit whose failures count as old. It is the latest one that came from outside the run. */
export function originOf({ result, landing: { stage } }: RunState): string {
  const undoesOnNewerWork = stage.is === "undo planned" && stage.from !== result.base;
  return undoesOnNewerWork ? stage.from : result.origin;
}

/**
 * Whether the base has to be judged, whatever else has passed. Only the base can say which tests are known to fail. And a
 * test that has failed there just once may be flaky as well as fixed.
 */
export function needsTestsOfBase(state: RunState): boolean {
  const latest = cleanRunsOfBase(state).at(-1);
  return allowsKnownFailures(state) || (latest !== undefined && failedIn(latest).length > 0);
}

/** The tests that have failed twice on the base, from a clean start. Empty unless `knownFailures` is on. */
export function knownFailures(state: RunState): Set<string> {
  if (!allowsKnownFailures(state) || whyTooManyFail(state) !== null) return new Set();
  return steadyFailuresOfBase(state);
}

/** Why the base's failures cannot be known failures: so many fail that the worktree probably lacks something. */
export function whyTooManyFail(state: RunState): string | null {
  const { size } = steadyFailuresOfBase(state);
  const tests = cleanRunsOfBase(state).findLast((run) => failedIn(run).length > 0)?.tests;
  if (size === 0 || !tests || fixesCheck(state)) return null;
  if (tests.passes === 0) return "no test passes there";
  return state.checks.guessed && size > tests.ran / 2 ? `${size} of ${tests.ran} tests fail there` : null;
}

/** Whether the tests that keep failing on this commit will be the known failures. */
export function findsOutKnownFailures(state: RunState, commit: string): boolean {
  return commit === originOf(state) && allowsKnownFailures(state) && whyTooManyFail(state) === null;
}

/** The tests that have failed often enough on the base, and never passed there. This does not depend on the setting. */
export function steadyFailuresOfBase(state: RunState): Set<string> {
  const { checks } = state;
  const runs = cleanRunsOfBase(state);
  const sureFailures = runs.filter((run) => !mayHaveCollided(checks, run)).flatMap(failedIn);
  const everyFailure = neverPassed(runs);
  const steady = [...Map.groupBy(sureFailures, ({ id }) => id)].filter(([id, failures]) => {
    const needed = failures.some((test) => isFlaky(checks, test)) ? FLAKY_FAILURES_NEEDED : FAILURES_NEEDED;
    return everyFailure.has(id) && failures.length >= needed;
  });
  return new Set(steady.map(([id]) => id));
}

function cleanRunsOfBase(state: RunState): CheckRun[] {
  return runsOn(state.checks, originOf(state)).filter(({ clean }) => clean);
}
