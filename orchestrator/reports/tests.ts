// What the summary and both reports say about single tests.

import { currentBranches } from "../core/landing/branches.ts";
import type { Trial } from "../core/model/check-run.ts";
import type { RunState } from "../core/model/state.ts";
import { isIn } from "../core/model/task.ts";
import type { TestFacts } from "../core/model/test-results.ts";
import { fixedOn } from "../core/queue/fixed-tests.ts";
import { allowsKnownFailures, knownFailures } from "../core/queue/known-failures.ts";
import { idsOf, runsOn } from "../core/queue/test-facts.ts";
import { nameTests, testsFail } from "../core/tasks/failing-tests.ts";
import type { Report } from "./public-types.ts";

export function toTestsReport(state: RunState): Report["tests"] {
  const { flaky, announced, fixes } = state.checks.tests;
  const commits = checkedCommits(state);
  const results = commits.flatMap((commit) => latestResults(state, commit) ?? []);
  const failing = results.map(({ failed }) => idsOf(failed));
  const known = allowsKnownFailures(state) ? knownFailures(state).union(new Set(announced)) : [];
  const fixedEarlier = [...fixes].flatMap(([task, fixed]) => (isIn(task, "merged", "done") ? [...fixed] : []));
  const fixed = new Set([...fixedEarlier, ...commits.flatMap((commit) => [...fixedOn(state, commit)])]);
  // With `separate`, a test may be fixed on one branch and still fail on another.
  return {
    ran: results.at(-1)?.ran ?? 0,
    known: [...known].filter((id) => failing.some((ids) => ids.has(id))),
    flaky: [...flaky],
    fixed: [...fixed].filter((id) => failing.some((ids) => !ids.has(id))),
  };
}

/** One sentence for each thing about the tests that a reader should know, with the most important first. */
export function testLines(state: RunState, { tests: { known, flaky, fixed } }: Report): string[] {
  const lines = [
    state.failureCounts.length > 1 && `Failures, round by round: ${describeCounts(state)}.`,
    known.length > 0 && `Known failures: ${testsFail(known, 5)}, as on the base.`,
    passedWithoutTests(state) && "The check passed, but it ran no test.",
    fixed.length > 0 && `Fixed: ${nameTests(fixed)}.`,
    flaky.length > 0 && `Flaky: ${nameTests(flaky)} both failed and passed on the same files.`,
  ];
  return lines.filter((line) => line !== false);
}

/** For example: "40 → 12 → 0". The middle of a long list is left out. */
export function describeCounts({ failureCounts: counts }: RunState): string {
  return (counts.length > 8 ? [counts[0], "…", ...counts.slice(-6)] : counts).join(" → ");
}

export function describeTrial(trial: Trial): string {
  return trial === "old tests" ? "the old tests on the new code" : "the new tests on the old code";
}

/** Only a test runner that has reported can show this. Any other check may well have tests that pleach cannot see. */
function passedWithoutTests(state: RunState): boolean {
  return checkedCommits(state).some((commit) => {
    const latest = runsOn(state.checks, commit).at(-1);
    return latest?.green === true && latest.tests?.ran === 0;
  });
}

/** Until a commit has been checked, the base's results stand for it. */
function latestResults({ checks, result }: RunState, commit: string): TestFacts | undefined {
  const runs = [...runsOn(checks, result.origin), ...runsOn(checks, commit)];
  return runs.findLast(({ tests }) => tests)?.tests;
}

/** Each task's own branch, or else the result. */
function checkedCommits(state: RunState): string[] {
  const branches = currentBranches(state).map(({ commit }) => commit);
  return branches.length > 0 ? branches : [state.result.tip];
}
