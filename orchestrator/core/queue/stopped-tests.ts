// A check also passes if its tests have stopped running, as when the code under test exits with status 0. No test file need
// have changed for that. So before an agent's work leaves the run, its clean pass is compared with a clean run without it.
//
// Tests are counted as the source writes them, so rows of parameters may come and go. A test may move among the files that
// the work has changed, so those are counted together. Every other file has to run as many tests as it did.

import { some } from "../../../system/text/text.ts";
import type { CheckRun } from "../model/check-run.ts";
import type { Wanted } from "../model/jobs.ts";
import type { Finding } from "../model/public-types.ts";
import type { RunState } from "../model/state.ts";
import type { Task } from "../model/task.ts";
import { agentHadAHand, decideOnTrials } from "../tasks/inspection.ts";
import { mergeOf } from "../tasks/rounds.ts";
import { checkAgain, type Comparison, findFirstLoss, runsToCompare } from "./first-loss.ts";
import { FAILURES_NEEDED } from "./test-facts.ts";
import { type Commits, taskOf, trialWork } from "./weakened.ts";

/** How many of a file's tests run without some work, and with it. */
interface Count {
  file: string;
  before: number;
  after: number;
}

const NO_LOSS = { is: "no loss" } as const;
/** A task that has come this far with one of these findings has been accepted or allowed. */
const EXPLAINING: readonly Finding["kind"][] = ["tests-removed", "tests-weakened", "check-changed"];

/**
 * What must still be found out about the tests of these commits, whose top has a proof. Work that joined the result without
 * passing the check, as under `deferCheck`, has yet to go through its trials too.
 */
export function workBeforeLeaving(state: RunState, commits: Commits): Wanted {
  const trials = trialWork(state, commits);
  return trials.length > 0 ? trials : stoppedTestsWork(state, commits);
}

function stoppedTestsWork(state: RunState, commits: Commits): Wanted {
  if (!state.settings.check || commits.every((made) => mayStopTests(state, taskOf(state, made)))) return [];
  const found = findFirstLoss(commits, (first) => compareWithParent(state, first));
  const culprit = found.upToCulprit.at(-1);
  if (found.is === "again") return [found.check];
  if (found.is === "no loss" || !culprit) return [];

  const task = taskOf(state, culprit);
  if (mayStopTests(state, task)) return stoppedTestsWork(state, commits.slice(found.upToCulprit.length));
  const places = found.loss.map(({ file, before, after }) => `${file} (${after} in place of ${before})`);
  const text = `with it, the check runs fewer tests in ${some(places)}`;
  return [decideOnTrials(state, task, [{ kind: "tests-removed", files: culprit.files, text }])];
}

function compareWithParent(state: RunState, commits: Commits): Comparison<Count[]> {
  const { header, landing, settings } = state;
  const [parent, top] = [commits[0]?.parent ?? "", commits.at(-1)?.commit ?? ""];
  const after = runsToCompare(state, top);
  if (after.length === 0) return checkAgain(state, top);
  // Work that fails the check by itself, and passes only with later work, has hidden nothing.
  if (!after.some(({ green }) => green)) return NO_LOSS;

  // A target that has moved has had no run of its own. An earlier base stands in for it, as long as that shows no loss.
  const bases = [parent, landing.made.at(-1)?.to ?? "", header.base];
  const before = bases.map((base) => runsToCompare(state, base)).find((runs) => runs.length > 0);
  // With `deferCheck`, the check may not even start on the base.
  if (!before) return after.some(({ tests }) => tests) && !settings.deferCheck ? checkAgain(state, parent) : NO_LOSS;

  const changed = commits.flatMap(({ files }) => files);
  const loss = lossBetween(before, after, changed);
  if (loss.length === 0) return NO_LOSS;
  // If it is a runner's cache that has left the tests out, it does so in a second run on the parent too.
  const unconfirmed = [parent, top].find((commit) => runsToCompare(state, commit).length < FAILURES_NEEDED);
  return unconfirmed ? checkAgain(state, unconfirmed) : { is: "loss", loss };
}

/** The files that have lost tests. The fewest of any run before are compared with the most of any run after. */
function lossBetween(before: readonly CheckRun[], after: readonly CheckRun[], changed: readonly string[]): Count[] {
  const files = new Set([...before, ...after].flatMap(({ tests }) => Object.keys(tests?.ranByFile ?? {})));
  const countsIn = (runs: readonly CheckRun[], file: string): number[] =>
    runs.map(({ tests }) => tests?.ranByFile?.[file] ?? 0);
  const counts = [...files].map((file) => ({
    file,
    before: Math.min(...countsIn(before, file)),
    after: Math.max(...countsIn(after, file)),
  }));

  const changedNames = new Set(changed.map(nameOf));
  const isChanged = ({ file }: Count): boolean => changedNames.has(nameOf(file));
  const gainOfChanged = counts.filter(isChanged).reduce((sum, one) => sum + one.after - one.before, 0);
  return counts.filter((one) => one.after < one.before && (!isChanged(one) || gainOfChanged < 0));
}

/** A test may run from a compiled copy, such as dist/sum.test.js for src/sum.test.ts. */
function nameOf(path: string): string {
  return path.replace(/^.*\/|\.\w+$/g, "");
}

/** The user's own work may stop tests. That includes a branch whose conflicts an agent has resolved, and a merge of the target. */
function mayStopTests(state: RunState, task: Task): boolean {
  const { spec, concerns } = task;
  const isUsersWork =
    !agentHadAHand(state, task) || (spec.kind === "branch" && !spec.byAgent) || mergeOf(task) !== null;
  return isUsersWork || concerns.some(({ kind }) => EXPLAINING.includes(kind));
}
