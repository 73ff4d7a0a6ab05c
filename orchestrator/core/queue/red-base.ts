// What is done about work that fails the check when the base fails it too. No task is at fault then, so at most one agent
// is asked to fix that, and all work stays ready if it does not.

import type { Action } from "../model/action.ts";
import type { CheckRun } from "../model/check-run.ts";
import type { Step } from "../model/records.ts";
import { resumeAction } from "../model/run-error.ts";
import { hasAgent } from "../model/spec.ts";
import type { RunState } from "../model/state.ts";
import type { Task } from "../model/task.ts";
import { failingTestsOf } from "../tasks/failing-tests.ts";
import { hasRepairsLeft } from "../tasks/limits.ts";
import { sendBack } from "../tasks/rejections.ts";
import { allowsKnownFailures, whyTooManyFail } from "./known-failures.ts";
import { failedIn, idsOf } from "./test-facts.ts";

/** The record that sends the last of these tasks' agents back, or the one that was asked before. Null if nobody is to be asked. */
export function askToFixBase(
  state: RunState,
  tasks: readonly Task[],
  failure: CheckRun,
  onBase: CheckRun,
): Step | null {
  const asked = state.baseRepair;
  if (asked?.stage === "declined") return null;
  const task = tasks.findLast((one) => (asked ? one === asked.task : hasAgent(one.spec)));
  if (!task || !hasRepairsLeft(state, task)) return null;
  return sendBack(state, task, { kind: "check", verdict: failure, onBase });
}

/** Whether tests have failed in this run, and all of them fail on the base too. */
export function addsNoFailure(failure: CheckRun, onBase: CheckRun): boolean {
  const failing = idsOf(failingTestsOf(failure));
  return failing.size > 0 && failing.isSubsetOf(idsOf(failedIn(onBase)));
}

/** The command that lets the base's failing tests through, if they are not let through yet and could be. */
export function allowKnownFailures(state: RunState, onBase: CheckRun): Action[] {
  return wouldAllowingHelp(state, onBase) ? [resumeAction(state.header.id, "--known-failures")] : [];
}

/** Says how the base's failing tests can be let through, or why they were not. */
export function aboutKnownFailures(state: RunState, onBase: CheckRun): string[] {
  if (wouldAllowingHelp(state, onBase)) return ["--known-failures accepts work that adds no failing test."];
  const why = allowsKnownFailures(state) ? whyNotExcused(state, onBase) : null;
  return why ? [`That cannot pass as a known failure, because ${why}.`] : [];
}

function wouldAllowingHelp(state: RunState, onBase: CheckRun): boolean {
  return !allowsKnownFailures(state) && failedIn(onBase).length > 0 && whyTooManyFail(state) === null;
}

function whyNotExcused(state: RunState, onBase: CheckRun): string | null {
  const { tests } = onBase;
  if (!tests)
    return "the check names no failing test. pleach reads only test runners, and never excuses a linter or a compiler";
  const tooMany = whyTooManyFail(state);
  if (tooMany) return `${tooMany}, so the worktree probably lacks something`;
  if (tests.obstacle) return tests.obstacle;
  if (tests.failed.length === 0) return "no test fails there. A linter or a compiler is never excused";
  if (tests.failed.every(({ leftOut }) => leftOut)) return "the check still fails with its failing tests left out";
  return "the failing tests could not be left out, or were not the same twice";
}
