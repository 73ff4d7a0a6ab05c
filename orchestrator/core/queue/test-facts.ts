// Reads from the recorded runs of the check what single tests have done.

import type { CheckRun } from "../model/check-run.ts";
import type { Checks } from "../model/state.ts";
import type { FailedTest } from "../model/test-results.ts";

/** One flake must blame nobody, so a failure counts only once it has been seen twice. */
export const FAILURES_NEEDED = 2;
/** A test that is known to be flaky gets five more tries. */
export const FLAKY_FAILURES_NEEDED = 6;

/** All the runs on this commit's tree. */
export function runsOn({ trees, runs }: Checks, commit: string): CheckRun[] {
  return runs.get(trees.get(commit) ?? "") ?? [];
}

/** The tests that failed in this run, whether or not it then went on without them. */
export function failedIn({ tests }: CheckRun): FailedTest[] {
  return tests?.failed ?? [];
}

export function idsOf(tests: readonly FailedTest[]): Set<string> {
  return new Set(tests.map(({ id }) => id));
}

export function isFlaky({ tests }: Checks, test: FailedTest): boolean {
  return test.flaky === true || tests.flaky.has(test.id);
}

/** The tests that have passed in one of these runs, and failed in none. */
export function alwaysPassed(runs: readonly CheckRun[]): Set<string> {
  const passed = new Set(runs.flatMap(({ tests }) => tests?.passed ?? []));
  return passed.difference(idsOf(runs.flatMap(failedIn)));
}

/** The tests that have failed in one of these runs, and passed in none. Each has one entry for each of its failures. */
export function neverPassed(runs: readonly CheckRun[]): Map<string, FailedTest[]> {
  const passed = new Set(runs.flatMap(({ tests }) => tests?.passed ?? []));
  const failures = runs.flatMap(failedIn).filter(({ id }) => !passed.has(id));
  return Map.groupBy(failures, ({ id }) => id);
}

/** The tests that have failed in each of these runs. Each is given as the list of its failures. */
export function alwaysFailed(runs: readonly CheckRun[]): FailedTest[][] {
  return [...neverPassed(runs).values()].filter((failures) => failures.length === runs.length);
}

/** The ids of the tests that have failed on this commit's tree, and never passed there. */
export function failingOn(checks: Checks, commit: string): Set<string> {
  return new Set(neverPassed(runsOn(checks, commit)).keys());
}

/** The tests that failed in one of two runs and passed in the other. `later` has been told to look for the earlier failures. */
export function flippedTests(earlier: CheckRun, later: CheckRun): { recovered: string[]; broke: string[] } {
  const passedEarlier = new Set(earlier.tests?.passed);
  const passedLater = new Set(later.tests?.passed);
  // A run lists only the passes that mattered at its time. But if it was green, all that it did not leave out has passed.
  const didNotPassEarlier = new Set([...idsOf(failedIn(earlier)), ...(earlier.tests?.skipped ?? [])]);
  const hadPassed = (id: string): boolean =>
    passedEarlier.has(id) || (earlier.green && earlier.tests !== undefined && !didNotPassEarlier.has(id));
  return {
    recovered: [...idsOf(failedIn(earlier)).intersection(passedLater)],
    broke: [...idsOf(failedIn(later))].filter(hadPassed),
  };
}
