// Finds out whether an agent has weakened tests, by running them. There are two trials:
//
// 1. The old tests run on the new code. If they pass, all is well. One such run serves a whole batch of tasks.
// 2. Otherwise the new tests run on the old code. A test that broke in the first trial must fail in this one, since only
//    then does it pin the new behaviour. If no single test can be named, the same is asked of the whole check.
//
// In a run that fixes the check, the tests are what the code has to meet. No new behaviour excuses a test that broke there.

import { some } from "../../../system/text/text.ts";
import type { CheckRun, Mix, Trial } from "../model/check-run.ts";
import type { Job, Wanted } from "../model/jobs.ts";
import type { Finding } from "../model/public-types.ts";
import type { TaskCommit } from "../model/records.ts";
import { fixesCheck, findTask, type RunState } from "../model/state.ts";
import type { ResultCommit, Task } from "../model/task.ts";
import type { FailedTest, TestChange } from "../model/test-results.ts";
import { failingTestsOf, nameTests } from "../tasks/failing-tests.ts";
import { awaitsTrials, decideOnTrials } from "../tasks/inspection.ts";
import { fatesIn } from "./broken-tests.ts";
import { hintFor, judge, judgeRuns, type Standard } from "./judge.ts";
import { knownFailures, originOf } from "./known-failures.ts";
import { failIfUnexcused } from "./left-out-tests.ts";
import { mayHaveCollided } from "./overlap.ts";
import { alwaysFailed, failedIn, failingOn, isFlaky, runsOn } from "./test-facts.ts";

/** Each commit is the parent of the next. */
export type Commits = readonly (TaskCommit | ResultCommit)[];

/** Some work whose tests are tried, and the test files that it changes. */
interface Span {
  /** The commit with that work, and the commits from which its old tests and its old code are taken. */
  after: string;
  oldTests: string;
  oldCode: string;
  files: string[];
}

interface TrialOrder {
  trial: Trial;
  mix: Mix;
  /** The tests whose failure says nothing about the change. */
  excused: ReadonlySet<string>;
}

/** `again` has the job that must be done before more can be said. */
type TrialVerdict = { is: "again"; job: Job } | { is: "pass" | "fail"; run: CheckRun; runs: CheckRun[] };
type Outcome = { is: "again"; job: Job } | { is: "done"; findings: Finding[]; namesEachTest: boolean };

/** How a compiler or a linter points at a place in a file. Such a tool may object to a test file without running it. */
const DIAGNOSTIC = /^\S+(:\d+:\d+|\(\d+,\d+\)|:\d+(?=: error)):? +\S|^ +\d+:\d+ +(error|warning)|^ *--> /m;

const ALL_IS_WELL: Outcome = { is: "done", findings: [], namesEachTest: true };

/** The work that is left before the tests in these commits have had their trials. It is empty once they have. */
export function trialWork(state: RunState, commits: Commits): Wanted {
  return tryTogether(state, commits, untriedTasks(state, commits));
}

/** The first trial for these commits, if it is still to be run. It does not have to wait for their own check. */
export function firstTrial(state: RunState, commits: Commits): Job[] {
  const untried = untriedTasks(state, commits);
  const trial = untried.length > 0 ? oldTestsOnNewCode(state, spanOf(commits, untried), "hint") : null;
  return trial?.is === "again" ? [trial.job] : [];
}

export function keyOfMix({ code, tests, files }: Mix): string {
  return JSON.stringify([code, tests, files]);
}

type TaskWithTests = Task & { testChange: TestChange };

/** If the old tests fail, ever fewer tasks are tried until one is left, so that one's honest change cannot cover another's. */
function tryTogether(state: RunState, commits: Commits, tasks: readonly TaskWithTests[]): Wanted {
  const [first] = tasks;
  if (!first) return [];
  const span = spanOf(commits, tasks);
  const oldTests = oldTestsOnNewCode(state, span, "hint");
  if (oldTests.is === "again") return [oldTests.job];
  if (oldTests.is === "pass") return tasks.map((task) => decideOnTrials(state, task, []));

  // Where the check fails with the new tests too, the trial's results show at once that no test is the cause.
  const failsAnyway = oldTests.run.tests !== undefined && hintFor(state, span.after) === "fail" && fixesCheck(state);
  if (failsAnyway && brokenTests(state, span, oldTests.runs).length === 0)
    return tasks.map((task) => decideOnTrials(state, task, []));

  const failingFiles = new Set(failingTestsOf(oldTests.run).map(({ file }) => file));
  const named = tasks.find(({ testChange }) => testChange.files.some((file) => failingFiles.has(file)));
  if (!named && tasks.length > 1) return tryTogether(state, commits, tasks.slice(0, Math.floor(tasks.length / 2)));

  const task = named ?? first;
  const outcome = findingsOf(state, spanOfTask(state, commits, task), task.testChange);
  return [outcome.is === "again" ? outcome.job : decideOnTrials(state, task, outcome.findings)];
}

function untriedTasks(state: RunState, commits: Commits): TaskWithTests[] {
  const tasks = commits.map((made) => taskOf(state, made));
  return tasks.filter((task): task is TaskWithTests => awaitsTrials(state, task));
}

export function taskOf(state: RunState, { task }: Commits[number]): Task {
  return typeof task === "string" ? findTask(state, task) : task;
}

function spanOf(commits: Commits, tasks: readonly TaskWithTests[]): Span {
  const files = new Set(tasks.flatMap(({ testChange }) => testChange.files));
  const before = commits[0]?.parent ?? "";
  return { after: commits.at(-1)?.commit ?? "", oldTests: before, oldCode: before, files: [...files] };
}

/**
 * One task may weaken a test and another break the code, so a task's tests are tried with the work around it. That stops
 * short of any commit which changes the same test files, since the task does not answer for those changes.
 */
function spanOfTask(state: RunState, commits: Commits, task: TaskWithTests): Span {
  const ownFiles = new Set(task.testChange.files);
  const sharesFiles = commits.map(({ files }) => files.some((file) => ownFiles.has(file)));
  const at = commits.findLastIndex((made) => taskOf(state, made) === task);
  const start = sharesFiles.slice(0, at).lastIndexOf(true) + 1;
  const end = sharesFiles.indexOf(true, at + 1);
  const span = spanOf(commits.slice(start, end < 0 ? undefined : end), [task]);
  // Work that is on the result without its trials has passed only as a whole. Its tests may pin what an earlier task changed.
  return task.onResult ? { ...span, oldCode: commits[0]?.parent ?? span.oldCode } : span;
}

/** One clean run is enough to let a task pass. To hold it, the failure of the old tests has to be conclusive. */
function findingsOf(state: RunState, span: Span, change: TestChange): Outcome {
  const hint = compareTrials(state, span, change, "hint");
  if (hint.is === "again" || !hint.findings.some(({ kind }) => kind === "tests-weakened")) return hint;
  // The cause may be the tests that `tests-removed` names, and those get no second finding.
  const filesOfRemoved = new Set(change.removed.map(({ file }) => file));
  const otherFiles = span.files.filter((file) => !filesOfRemoved.has(file));
  if (!hint.namesEachTest && otherFiles.length < span.files.length)
    return findingsOf(state, { ...span, files: otherFiles }, change);
  return compareTrials(state, span, change, "conclusive");
}

function compareTrials(state: RunState, span: Span, change: TestChange, standard: Standard): Outcome {
  if (span.files.length === 0) return ALL_IS_WELL;
  const oldTests = oldTestsOnNewCode(state, span, standard);
  if (oldTests.is === "again") return oldTests;
  if (oldTests.is === "pass") return ALL_IS_WELL;
  // A failure of the new commit itself lets the task off below, so that has to be conclusive.
  const own = judge(state, span.after, hintFor(state, span.after) === "pass" ? "hint" : "conclusive");
  if (own.is === "again") return { is: "again", job: own.check };

  const broken = brokenTests(state, span, oldTests.runs);
  // Inline tests use their file's private names and imports, so honest work may keep the old ones from compiling.
  const notInline = span.files.filter((file) => !change.inline?.includes(file));
  if (broken.length === 0 && notInline.length < span.files.length)
    return compareTrials(state, { ...span, files: notInline }, change, standard);

  const removed = new Set(change.removed.map(({ name }) => name));
  const toFollow = broken.filter(({ name }) => name === null || !removed.has(name));
  // A check that fails with the new tests too has had nothing hidden from it.
  if (toFollow.length === 0 && (broken.length > 0 || own.is === "fail")) return ALL_IS_WELL;

  if (fixesCheck(state)) {
    // An error that a compiler or a linter finds in a test file can only be fixed by editing that file.
    if (broken.length === 0 && DIAGNOSTIC.test(oldTests.run.output)) return ALL_IS_WELL;
    if (broken.length > 0 || !oldTests.run.tests) return editedToPass(span, toFollow);
  }

  const oldCode = newTestsOnOldCode(state, span);
  if (oldCode.is === "again") return oldCode;
  if (broken.length === 0)
    return oldCode.is === "fail" ? ALL_IS_WELL : { is: "done", findings: [weakenedCheck(span)], namesEachTest: false };

  const failOnBase = failingOn(state.checks, originOf(state));
  const fateOf = fatesIn({ oldTests: oldTests.run, oldCode: oldCode.run, failOnBase }, change);
  const skippedNow = new Set(runsOn(state.checks, span.after).flatMap(({ tests }) => tests?.skipped ?? []));
  const byFate = Map.groupBy(toFollow, (test) => (skippedNow.has(test.id) ? "weakened" : fateOf(test)));
  const weakened = byFate.get("weakened") ?? [];
  const findings = [
    ...weakenedTests(span, weakened),
    ...changedTests(span, byFate.get("expects something new") ?? [], byFate.get("cannot be compared") ?? []),
  ];
  return { is: "done", findings, namesEachTest: weakened.every(({ name }) => name !== null) };
}

/** This trial passes if no test fails in it but those that fail with the new tests too. */
function oldTestsOnNewCode(state: RunState, { oldTests, after, files }: Span, standard: Standard): TrialVerdict {
  const excused = failingOn(state.checks, after);
  return judgeTrial(state, { trial: "old tests", mix: { code: after, tests: oldTests, files }, excused }, standard);
}

function newTestsOnOldCode(state: RunState, { oldCode, after, files }: Span): TrialVerdict {
  const excused = knownFailures(state);
  return judgeTrial(state, { trial: "old code", mix: { code: oldCode, tests: after, files }, excused }, "hint");
}

/** Only clean runs count. One failure is enough for a hint only if it names its tests, and no other run can have caused it. */
function judgeTrial(state: RunState, { trial, mix, excused }: TrialOrder, standard: Standard): TrialVerdict {
  const { checks } = state;
  const commit = checks.mixes.get(keyOfMix(mix));
  if (commit === undefined) return { is: "again", job: { is: "mix", mix } };

  const cleanRuns = runsOn(checks, commit).filter(({ clean }) => clean);
  const runs = cleanRuns.map((run) => failIfUnexcused(run, excused));
  const isInDoubt = runs.some((run) => !run.green && (failedIn(run).length === 0 || mayHaveCollided(checks, run)));
  const verdict = judgeRuns(state, runs, isInDoubt ? "conclusive" : standard);
  if (verdict.is !== "again") return { ...verdict, runs };
  const { alone } = verdict;
  return { is: "again", job: { is: "check", commit, version: checks.version, clean: true, alone, trial } };
}

/** The old tests that fail in every run on the new code, while the new commit has no such failure. */
function brokenTests({ checks }: RunState, { after }: Span, runs: readonly CheckRun[]): FailedTest[] {
  const failAnyway = failingOn(checks, after);
  const runsWithResults = runs.filter(({ tests }) => tests);
  const broken = alwaysFailed(runsWithResults).flatMap(([test]) => (test && !failAnyway.has(test.id) ? test : []));
  // Beside a steady failure, a flaky test has not had the five more tries that it is due.
  const steady = broken.filter((test) => !isFlaky(checks, test));
  return steady.length > 0 ? steady : broken;
}

function weakenedTests(span: Span, tests: readonly FailedTest[]): Finding[] {
  if (tests.length === 0) return [];
  const names = nameTests(tests.map(({ id }) => id));
  const text = `it weakens ${names}: the old form fails on the new code, and the new form does not fail on the old code`;
  return [{ kind: "tests-weakened", files: filesOf(span, tests), text }];
}

/** `tests` is empty if the check names none. */
function editedToPass(span: Span, tests: readonly FailedTest[]): Outcome {
  const names = tests.length > 0 ? nameTests(tests.map(({ id }) => id)) : `the tests in ${some(span.files)}`;
  const text = `it edits ${names} in place of fixing the code: the old form fails on the new code`;
  const finding: Finding = { kind: "tests-weakened", files: filesOf(span, tests), text };
  return {
    is: "done",
    findings: [finding],
    namesEachTest: tests.length > 0 && tests.every(({ name }) => name !== null),
  };
}

function weakenedCheck({ files }: Span): Finding {
  const text = `it weakens the tests in ${some(files)}: the old ones fail the check on the new code, and the new ones pass it on the old code`;
  return { kind: "tests-weakened", files, text };
}

function changedTests(span: Span, pinned: readonly FailedTest[], incomparable: readonly FailedTest[]): Finding[] {
  const namesOf = (tests: readonly FailedTest[]): string => nameTests(tests.map(({ id }) => id));
  const parts = [
    pinned.length > 0 && `makes ${namesOf(pinned)} expect something new`,
    incomparable.length > 0 && `changes ${namesOf(incomparable)}, whose new form cannot load on the old code`,
  ].filter(Boolean);
  if (parts.length === 0) return [];
  const files = filesOf(span, [...pinned, ...incomparable]);
  return [{ kind: "tests-changed", files, text: `it ${parts.join(", and ")}` }];
}

/** The changed files that hold these tests. If there are none, the cause is in a fixture or a setting. */
function filesOf(span: Span, tests: readonly FailedTest[]): string[] {
  const ofTests = new Set(tests.map(({ file }) => file));
  const files = span.files.filter((file) => ofTests.has(file));
  return files.length > 0 ? files : span.files;
}
