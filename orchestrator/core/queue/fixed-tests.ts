// The list of known failures only shrinks. A test that some work has fixed may not fail again on top of that work.

import type { CheckRun } from "../model/check-run.ts";
import { findTask, fixesCheck, type RunState } from "../model/state.ts";
import type { Task } from "../model/task.ts";
import type { FailedTest } from "../model/test-results.ts";
import { queuedCommitsIn } from "./chain.ts";
import { knownFailures, originOf, steadyFailuresOfBase } from "./known-failures.ts";
import { alwaysFailed, alwaysPassed, failedIn, idsOf, runsOn } from "./test-facts.ts";

/** A commit with work of this run's. It has no `task` if it holds the work of several. */
interface Ancestor {
  commit: string;
  task: Task | null;
}

/** The tests that may fail on this commit: the known failures, without those that work below the commit has fixed. */
export function excusedOn(state: RunState, commit: string): Set<string> {
  let excused = knownFailures(state);
  if (excused.size === 0 || commit === originOf(state)) return excused;
  const runsBelow = commitsBelow(state, commit).map((below) => runsOn(state.checks, below.commit));
  // In a run that fixes the check, making a file load is progress, even if some of its tests then fail.
  const seen = fixesCheck(state) ? [...runsBelow.flat(), ...runsOn(state.checks, commit)].flatMap(failedIn) : [];
  const uncovered = hiddenBy(runsOn(state.checks, originOf(state)), seen);
  excused = excused.union(idsOf(uncovered));

  for (const runs of runsBelow) {
    const hasPassed = runs.some(({ green }) => green);
    const stillFailing = idsOf([...runs.flatMap(failedIn), ...hiddenBy(runs, uncovered)]);
    excused = hasPassed ? excused.intersection(stillFailing) : excused.difference(alwaysPassed(runs));
  }
  return excused;
}

/** Those of the `tests` whose whole file each of these runs has left out, because it could not load. */
function hiddenBy(runs: readonly CheckRun[], tests: readonly FailedTest[]): FailedTest[] {
  if (tests.length === 0) return [];
  const unloadable = alwaysFailed(runs).filter((failures) =>
    failures.some(({ name, leftOut }) => name === null && leftOut),
  );
  const files = new Set(unloadable.flat().map(({ file }) => file));
  return tests.filter(({ file, name }) => name !== null && files.has(file));
}

/**
 * The commits below this one that may have fixed one of the `failing` tests, and have not been checked. The same work has
 * fixed that test before it was rebuilt or merged with other work, and only a run can show whether it still does.
 */
export function uncheckedFixesBelow(state: RunState, commit: string, failing: ReadonlySet<string>): string[] {
  const { fixes } = state.checks.tests;
  if (fixes.size === 0) return [];
  const excused = excusedOn(state, commit).intersection(failing);
  const mayHoldFix = ({ task }: Ancestor): boolean =>
    fixes.entries().some(([fixer, fixed]) => (task === null || task === fixer) && !fixed.isDisjointFrom(excused));
  const unchecked = commitsBelow(state, commit).filter((below) => runsOn(state.checks, below.commit).length === 0);
  return unchecked.filter(mayHoldFix).map((below) => below.commit);
}

/** The tests that fail on the base, and pass on this commit. */
export function fixedOn(state: RunState, commit: string): Set<string> {
  return steadyFailuresOfBase(state).intersection(alwaysPassed(runsOn(state.checks, commit)));
}

/** The commit's ancestors that hold work of this run's. The commit that the result starts from stands for all that has landed. */
function commitsBelow(state: RunState, commit: string): Ancestor[] {
  const { commits, tip } = state.result;
  const inQueue = queuedCommitsIn(state, commit).map((made) => ({ ...made, task: findTask(state, made.task) }));
  const bottom = inQueue[0]?.parent ?? commit;
  const start = commits[0]?.parent ?? tip;
  const onResult: Ancestor[] = [{ commit: start, task: null }, ...commits];
  // Any other commit is on top of the result. It may have the check's own edits, or merge the branches that a task needs.
  const at = onResult.findIndex((made) => made.commit === bottom);
  const upToBottom = at < 0 ? [...onResult, { commit: bottom, task: null }] : onResult.slice(0, at + 1);
  return [...upToBottom, ...inQueue].filter((made) => made.commit !== commit && made.commit !== originOf(state));
}
