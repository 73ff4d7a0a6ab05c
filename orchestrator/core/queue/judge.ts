// Says from the recorded runs of the check whether a commit passes, fails, or needs another run. The queue and `prove` ask
// nothing else.
//
// - Nothing passes or fails while the gates of a guessed check are untried (gates.ts).
// - One clean pass is enough to pass. To fail takes two clean failures, so that one flake blames nobody.
// - If only tests that are known to be flaky fail, it takes six.
// - A run that has left out failing tests passes only if they are known failures (left-out-tests.ts).
// - A warm run, which finds what earlier runs left behind, is only ever a hint.
// - What the check changes on the base too is ignored.
// - If the check edits files that the tasks changed, as a formatter does, the edited tree has to pass in its turn.
// - If the check changes any other tracked file, or deletes one, that run counts as a failure.

import { clip, some } from "../../../system/text/text.ts";
import type { CheckRun, Rewrite } from "../model/check-run.ts";
import { untriedGates } from "../model/guess.ts";
import type { CheckJob } from "../model/jobs.ts";
import { fixesCheck, type RunState } from "../model/state.ts";
import { failingTestsOf } from "../tasks/failing-tests.ts";
import { uncheckedFixesBelow } from "./fixed-tests.ts";
import { allowsKnownFailures, originOf } from "./known-failures.ts";
import { weighFailingTests } from "./left-out-tests.ts";
import { mayHaveCollided, mustRepeatAlone } from "./overlap.ts";
import { failedIn, FAILURES_NEEDED, FLAKY_FAILURES_NEEDED, idsOf, isFlaky, runsOn } from "./test-facts.ts";

/**
 * How sure a verdict has to be. A `hint` is the best guess so far, from any run. It is enough for what can be taken back:
 * to merge a commit into the result, to suspect or clear a task, and to choose the next check. To land a commit or to blame
 * a task takes a `conclusive` verdict, from clean runs. Once there is one, the hint agrees with it.
 */
export type Standard = "hint" | "conclusive";

export type Verdict =
  /** With a `rewrite`, it is the commit with the check's own edits that has passed. */
  { is: "pass"; rewrite: Rewrite | null } | { is: "fail"; run: CheckRun } | { is: "again"; check: CheckJob };

/** The verdict on one tree. `again` says how the next run has to start. */
export type RunsVerdict =
  | { is: "pass"; run: CheckRun }
  | { is: "fail"; run: CheckRun }
  | { is: "again"; clean: boolean; alone: boolean };

/** A formatter may need a second round of edits, and a third shows that it is done. */
export const MOST_EDIT_ROUNDS = 3;

export function judge(state: RunState, commit: string, standard: Standard): Verdict {
  if (untriedGates(state.checks).length > 0) return { is: "again", check: checkThatTriesGates(state) };
  return judgeAsItIs(state, commit, standard);
}

/** The gates are tried after a clean run of the tests on the base, in the same worktree. */
export function checkThatTriesGates(state: RunState): CheckJob {
  return toJob(state, state.result.origin, { is: "again", clean: true, alone: false }, null);
}

/** Judges by the check as it is now, although gates may yet join it. This is only for the base, and proves nothing. */
export function judgeAsItIs(state: RunState, commit: string, standard: Standard): Verdict {
  if (!state.settings.check) return { is: "pass", rewrite: null };
  let rewrite: Rewrite | null = null;
  for (let round = 1; ; round++) {
    const runs = usableRuns(state, rewrite?.tree ?? state.checks.trees.get(commit));
    const firstCheck = checkForFailingTests(state, commit, runs) ?? baseCheckForEdits(state, runs);
    if (firstCheck) return { is: "again", check: firstCheck };

    const weighed = weighFailingTests(state, commit, runs).map((run) => failIfUnexpectedEdits(state, run));
    const verdict = judgeRuns(state, weighed, standard);
    if (verdict.is === "fail") return verdict;
    if (verdict.is === "again") {
      // A formatter rarely breaks anything, so a hint does not wait for the run on its edits.
      if (rewrite && standard === "hint") return { is: "pass", rewrite: null };
      return { is: "again", check: toJob(state, commit, verdict, rewrite) };
    }

    const edits = verdict.run.edits?.rewrite;
    if (!edits) return { is: "pass", rewrite };
    if (round === MOST_EDIT_ROUNDS) {
      const how = `changes ${some(edits.files)} anew at each run, and does not settle`;
      return { is: "fail", run: asFailure(verdict.run, edits.files, how) };
    }
    const earlierFiles: string[] = rewrite?.files ?? [];
    rewrite = { tree: edits.tree, files: [...new Set([...earlierFiles, ...edits.files])] };
  }
}

/** The best guess so far. `again` means that there is none yet. */
export function hintFor(state: RunState, commit: string): Verdict["is"] {
  return judge(state, commit, "hint").is;
}

/** The check that the commit needs next. The list is empty once the commit has a verdict. */
export function checksFor(state: RunState, commit: string, standard: Standard): CheckJob[] {
  const verdict = judge(state, commit, standard);
  return verdict.is === "again" ? [verdict.check] : [];
}

/** Judges the runs on one tree as they stand. A task's own check and a trial are judged by this too. */
export function judgeRuns(state: RunState, allRuns: readonly CheckRun[], standard: Standard): RunsVerdict {
  const { checks, settings } = state;
  const runs = withoutFirstKilled(allRuns);

  const cleanRuns = runs.filter(({ clean }) => clean);
  const pass = cleanRuns.find(({ green }) => green);
  if (pass) return { is: "pass", run: pass };

  const sureFailures = cleanRuns.filter((run) => !mayHaveCollided(checks, run));
  const { flaky = [], steady = [] } = Object.groupBy(sureFailures, (run) =>
    failedOnlyInFlakyTests(state, run) ? "flaky" : "steady",
  );
  const failure = steady.length >= FAILURES_NEEDED ? steady.at(-1) : flaky[FLAKY_FAILURES_NEEDED - 1];
  if (failure && sureFailures.length > settings.checkRetries) return { is: "fail", run: failure };

  if (standard === "hint") {
    // Once the check is known not to run beside itself, a failure beside another run says nothing.
    const telling = runs.filter((run) => run.green || !run.overlapped || checks.canOverlap !== false);
    const best = telling.findLast(({ clean }) => clean) ?? telling.at(-1);
    if (best?.green) return { is: "pass", run: best };
    const pointsAtTree = best && !failedOnlyInFlakyTests(state, best);
    if (pointsAtTree && telling.length > settings.checkRetries) return { is: "fail", run: best };
  }

  const lastFailure = runs.findLast(({ green }) => !green);
  const alone = lastFailure !== undefined && mustRepeatAlone(checks, lastFailure);
  // Only clean failures are counted, so a flaky test's repeats are clean. Otherwise they might never end.
  const repeatsFlakyTest = lastFailure !== undefined && failedOnlyInFlakyTests(state, lastFailure);
  return { is: "again", clean: standard === "conclusive" || repeatsFlakyTest, alone };
}

/** A run that was killed from outside has said nothing about the tree. If that happens again, it counts. */
export function withoutFirstKilled(runs: readonly CheckRun[]): CheckRun[] {
  const firstKilled = runs.find(({ killed }) => killed);
  return runs.filter((run) => run !== firstKilled);
}

/** The commit that the check's edits are compared with: what the result, or the revert for an undo, is built on. */
export function baseOfChecks({ result, landing }: RunState): string {
  return landing.stage.is === "undo planned" ? landing.stage.from : result.base;
}

/** The files that the check is known to change without any task's work. */
export function changedOnBase(state: RunState): Set<string> {
  const bases = [state.header.base, baseOfChecks(state)];
  const runs = bases.flatMap((base) => runsOn(state.checks, base));
  return new Set(runs.flatMap(({ edits }) => edits?.files ?? []));
}

/** Whether a run that passed has changed a file that the check is not known to change on the base. */
export function hasNewEdits(state: RunState, { green, edits }: CheckRun): boolean {
  if (!green || !edits) return false;
  const ignored = changedOnBase(state);
  return edits.files.some((file) => !ignored.has(file));
}

export function accountOf(what: "check" | "setup", command: string, how: string): string {
  return `the ${what} \`${clip(command, 200)}\` ${how}`;
}

function usableRuns(state: RunState, tree: string | undefined): CheckRun[] {
  const runs = state.checks.runs.get(tree ?? "") ?? [];
  // A run that ended before the base's may have taken edits that have since turned out to be ignored.
  const isOutdated = ({ edits }: CheckRun): boolean =>
    edits?.rewrite !== undefined && !changedOnBase(state).isDisjointFrom(new Set(edits.rewrite.files));
  return runs.filter((run) => (run.clean || !state.checks.distrustsWarm) && !isOutdated(run));
}

function failedOnlyInFlakyTests({ checks }: RunState, run: CheckRun): boolean {
  const failing = failingTestsOf(run);
  return failing.length > 0 && failing.every((test) => isFlaky(checks, test));
}

/** The run that it takes to know whether the tests that failed in these runs may fail. Null if that is known. */
function checkForFailingTests(state: RunState, commit: string, runs: readonly CheckRun[]): CheckJob | null {
  const origin = originOf(state);
  const failing = idsOf(runs.flatMap(failedIn));
  if (failing.size === 0 || commit === origin || !allowsKnownFailures(state)) return null;
  const verdict = judge(state, origin, "conclusive");
  if (verdict.is === "again") return verdict.check;
  const [fix] = uncheckedFixesBelow(state, commit, failing);
  return fix ? toJob(state, fix, { is: "again", clean: false, alone: false }, null) : null;
}

/** The run that it takes to know whether the check makes these runs' edits on the base too. Null if that is known. */
function baseCheckForEdits(state: RunState, runs: readonly CheckRun[]): CheckJob | null {
  if (!runs.some((run) => hasNewEdits(state, run))) return null;
  const base = baseOfChecks(state);
  const verdict = judgeRuns(state, usableRuns(state, state.checks.trees.get(base)), "conclusive");
  return verdict.is === "again" ? toJob(state, base, verdict, null) : null;
}

function failIfUnexpectedEdits(state: RunState, run: CheckRun): CheckRun {
  if (!run.green || !run.edits) return run;
  const ignored = changedOnBase(state);
  const files = run.edits.unexpected.filter((file) => !ignored.has(file));
  if (files.length === 0) return run;
  return asFailure(run, files, `passes, but changes or deletes tracked files: ${some(files)}`);
}

/** For a run that passed. Its own account names the command, and has that command's secrets hidden. */
function asFailure(run: CheckRun, changedFiles: string[], how: string): CheckRun {
  return { ...run, green: false, account: run.account.replace(/passed$/, () => how), changedFiles };
}

function toJob(
  state: RunState,
  commit: string,
  { clean, alone }: Extract<RunsVerdict, { is: "again" }>,
  rewrite: Rewrite | null,
): CheckJob {
  const { checks, route } = state;
  // With `landEach` every pass leads to a landing, and a run that fixes the check compares only clean runs. A warm run would
  // only have to be repeated in both.
  const mustBeClean = clean || checks.distrustsWarm || route.lands === "after each task" || fixesCheck(state);
  return { is: "check", commit, rewrittenTree: rewrite?.tree, version: checks.version, clean: mustBeClean, alone };
}
