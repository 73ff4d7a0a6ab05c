// What is done when the finished result fails its clean check.

import { some } from "../../../system/text/text.ts";
import type { Action } from "../model/action.ts";
import type { CheckRun } from "../model/check-run.ts";
import type { Wanted } from "../model/jobs.ts";
import { destinationName, resultBranch } from "../model/names.ts";
import type { Step } from "../model/records.ts";
import { mergeAction, resumeAction } from "../model/run-error.ts";
import { hasAgent } from "../model/spec.ts";
import { fixesCheck, type RunState } from "../model/state.ts";
import { checksFor, hintFor, judge } from "../queue/judge.ts";
import { aboutKnownFailures, allowKnownFailures, askToFixBase } from "../queue/red-base.ts";
import { search } from "../queue/search.ts";
import { failingOn } from "../queue/test-facts.ts";
import { describeFailure, quoteFailure, testsFail } from "../tasks/failing-tests.ts";
import { hasRepairsLeft } from "../tasks/limits.ts";
import { blame, sendBack } from "../tasks/rejections.ts";

/** On a base that fails, one task may fix the check and another break it. This many are tried, each by leaving it out. */
const MOST_LEAVE_OUT_TRIES = 16;

export function redResult(state: RunState, failure: CheckRun): Wanted {
  const { result, settings } = state;
  // The tip may be a commit with the check's own edits. It goes, together with the last task's commit, which is built again.
  if (result.commits.at(-1)?.commit !== result.tip) return [{ type: "rewound", keep: result.commits.length - 1 }];

  // The recipe decides who works on what is left, and the queue has already sent back all work that broke a test.
  if (fixesCheck(state)) return [keepProgress(state)];

  const searchWork = settings.deferCheck ? [] : findCulprit(state);
  if (searchWork.length > 0) return searchWork;

  // No task is to blame. But pleach may have resolved a conflict wrongly, and failing that the last agent gets to try.
  const autoMerged = result.commits.findLast((made) => made.autoMerged);
  if (autoMerged && settings.deferCheck) return [blame(state, autoMerged, failure)];
  const tasks = result.commits.map(({ task }) => task);
  const lastAgent = tasks.findLast(({ spec }) => hasAgent(spec));
  // With `deferCheck` the tasks are meant to make the check pass together, whatever it does on the base.
  if (settings.deferCheck && lastAgent && hasRepairsLeft(state, lastAgent))
    return [sendBack(state, lastAgent, { kind: "check", verdict: failure })];

  const base = judge(state, result.base, "conclusive");
  if (base.is === "again") return [base.check];
  if (base.is === "pass") return [giveUp(state, failure, null)];
  return [askToFixBase(state, tasks, failure, base.run) ?? giveUp(state, failure, base.run)];
}

/** With `separate`: the error for the tasks that fail only what their base fails. Nothing, if there are none. */
export function reportParkedTasks(state: RunState): Wanted {
  const parked = [...state.queue.entries.values()].filter((entry) => entry.parked).map(({ task }) => task.spec.id);
  const base = parked.length > 0 ? judge(state, state.result.base, "conclusive") : null;
  if (base?.is === "again") return [base.check];
  if (base?.is !== "fail") return [];
  const lines = [
    `there is no branch for ${some(parked)}, because the base is red: ${describeFailure(base.run)}`,
    ...quoteFailure(base.run),
    `That work adds no failing test, and stays ready. The base's log: ${base.run.log}`,
    ...aboutKnownFailures(state, base.run),
  ];
  const remedy = [...allowKnownFailures(state, base.run), resumeAction(state.header.id, "--check", "COMMAND")];
  return [{ type: "undelivered", error: lines.join("\n"), remedy }];
}

/** The error of a run that was to make the check pass, and whose result passes only without some tests. */
export function testsLeftToFix(state: RunState): string | null {
  const left = fixesCheck(state) && state.conclusion ? [...failingOn(state.checks, state.result.tip)] : [];
  return left.length > 0 ? `the check is not green yet: ${testsFail(left, 20)}` : null;
}

function keepProgress(state: RunState): Step {
  const branch = resultBranch(state.header.id);
  const error = `The check still fails, so the latest progress has not landed, and is on ${branch}. To take it all the same, merge it unchecked.`;
  return { type: "undelivered", error, remedy: [mergeAction(state, [branch, "--no-check"])] };
}

/** Nothing, if no single task can be blamed. */
function findCulprit(state: RunState): Wanted {
  const { result, checks } = state;
  const found = search(state, result.commits);
  if (found.is === "check") return [found.check];
  if (found.is === "culprit") return [blame(state, found.made, found.failure)];

  // The base fails too. One task may have fixed that, and another broken it again.
  for (const [task, commitWithoutIt] of result.without) {
    if (commitWithoutIt === null) continue;
    const hint = hintFor(state, commitWithoutIt);
    if (hint === "again") return checksFor(state, commitWithoutIt, "conclusive");
    if (hint === "fail") continue;
    // At the end of the queue the task stands on a commit that passes, where the usual search can blame it.
    const keep = result.commits.findIndex((made) => made.task === task);
    return [{ type: "rewound", keep, last: task.spec.id }];
  }
  const untried = result.commits.findLast(({ task }) => !result.without.has(task));
  const mayTryMore = result.commits.length > 1 && checks.leaveOutTries < MOST_LEAVE_OUT_TRIES;
  return untried && mayTryMore ? [{ is: "leave out", task: untried.task }] : [];
}

/** `baseFailure` is null if the base passes. */
function giveUp(state: RunState, failure: CheckRun, baseFailure: CheckRun | null): Step {
  const { id } = state.header;
  const onBase = baseFailure ? "fails without the tasks' work too" : "passes without the tasks' work";
  const lines = [
    `nothing landed, because the result is red: ${describeFailure(failure)}`,
    ...(failure.tests ? quoteFailure(failure, 8) : []),
    `The result is on ${resultBranch(id)}.`,
    `In a clean worktree the check ${onBase}. Its log: ${failure.log}`,
  ];
  if (state.checks.leaveOutTries >= MOST_LEAVE_OUT_TRIES)
    lines.push(`Leaving out one task at a time did not turn it green, in the ${MOST_LEAVE_OUT_TRIES} tries allowed.`);
  if (baseFailure) {
    lines.push(
      `If it fails for you too, fix ${destinationName(state)} first.`,
      ...aboutKnownFailures(state, baseFailure),
    );
    const remedy: Action[] = [{ command: "land", args: [id] }, ...allowKnownFailures(state, baseFailure)];
    return { type: "undelivered", error: lines.join("\n"), remedy };
  }
  lines.push("Have an agent go on, or fix it on a branch from that one, and merge that branch with pleach.");
  const agent = state.result.commits.findLast(({ task }) => hasAgent(task.spec))?.task;
  const retry: Action[] = agent ? [{ command: "retry", args: [`${id}/${agent.spec.id}`, "MESSAGE"] }] : [];
  return {
    type: "undelivered",
    error: lines.join("\n"),
    remedy: [...retry, resumeAction(id, "--check", "COMMAND")],
  };
}
