// Runs the checks that the judge asks for: the run's check, whose every run is journalled, and a task's own.

import { stripVTControlCharacters } from "node:util";
import PQueue from "p-queue";
import { readIfExists } from "../../../system/files/files.ts";
import { some } from "../../../system/text/text.ts";
import { commitTree, treeOf } from "../../../worktrees/git/commits.ts";
import type { CheckRun } from "../../core/model/check-run.ts";
import { untriedGates } from "../../core/model/guess.ts";
import type { CheckJob } from "../../core/model/jobs.ts";
import type { Step, TaskCommit } from "../../core/model/records.ts";
import { isBase } from "../../core/model/state.ts";
import type { Task } from "../../core/model/task.ts";
import type { MayLeaveOut, TestResult } from "../../core/model/test-results.ts";
import { queuedCommitsIn } from "../../core/queue/chain.ts";
import { areGatesDue } from "../../core/queue/gates.ts";
import { namedTasks } from "../../core/queue/hints.ts";
import { judge, judgeRuns } from "../../core/queue/judge.ts";
import { lanesOf } from "../../core/queue/lanes.ts";
import { mayLeaveOut } from "../../core/queue/left-out-tests.ts";
import { failedIn, idsOf } from "../../core/queue/test-facts.ts";
import { sendBack } from "../../core/tasks/rejections.ts";
import type { Run } from "../../workspace/site.ts";
import { readCheckEdits } from "./check-edits.ts";
import { checkOnce, type CheckOrder, type CheckOutcome } from "./check-once.ts";
import { keepFailures } from "./failures.ts";
import { rememberedFlakyTests, rememberRun } from "./flaky-memory.ts";
import { keptResults, whichPassesMatter } from "./kept-results.ts";
import { tryGates, tryGatesWithoutTests } from "./try-gates.ts";

const ONE_LANE =
  "the check failed beside another run of itself, and passed alone, so checks now run one at a time. If it needs a port, $PLEACH_PORT is its own. To start that way: checkJobs: 1";

/** What a run of the check was about. `checkedOut` differs from the job's commit if it has the check's own edits. */
interface Checked {
  tree: string;
  checkedOut: string;
  queued: TaskCommit[];
  excusable: MayLeaveOut;
}

/** The core fills the lanes, but the checks that a recipe asks for must fit in too. A process has only one run. */
const lanes = new PQueue();
let lastLogNumber = 0;

/** Runs the run's check once, and journals what happened. */
export function check(run: Run, job: CheckJob, signal: AbortSignal): Promise<void> {
  lanes.concurrency = lanesOf(run.state);
  return lanes.add(async () => {
    const { checks } = run.state;
    if (job.version !== checks.version) return;
    if (!run.state.settings.check) return tryGatesWithoutTests(run, job, signal);
    const tree = job.rewrittenTree ?? (await treeOf(run.repo, job.commit));
    // The judge could not know that this commit has a tree which has been checked before.
    if (!job.rewrittenTree && !checks.trees.has(job.commit) && checks.runs.has(tree))
      return run.append({ type: "found tree", commit: job.commit, tree });
    try {
      await checkTree(run, job, tree, signal);
    } finally {
      if (checks.running.has(job.commit)) run.append({ type: "cancelled", commit: job.commit, trial: job.trial });
    }
  });
}

/** Runs the run's check until the commit is proved to pass or to fail. Returns the failure, or null for a pass. */
export async function checkUntilProved(run: Run, commit: string, signal: AbortSignal): Promise<CheckRun | null> {
  for (;;) {
    const verdict = judge(run.state, commit, "conclusive");
    if (verdict.is !== "again") return verdict.is === "fail" ? verdict.run : null;
    await check(run, verdict.check, signal);
  }
}

/**
 * Runs a task's own check on its files, and returns the record of how that went. The check may be all that stands between
 * the work and a landing, so it takes a proof too. No test is left out of it, since making it pass is the task's job.
 */
export async function checkOwn(run: Run, task: Task, signal: AbortSignal): Promise<Step> {
  const { id, check: command = "" } = task.spec;
  const commit = task.change?.snapshot ?? run.state.result.tip;
  const name = `task-${id}-${task.attempts}`;
  const runs: CheckRun[] = [];
  for (;;) {
    const verdict = judgeRuns(run.state, runs, "conclusive");
    const failed = idsOf(runs.flatMap(failedIn));
    if (verdict.is === "fail") return sendBack(run.state, task, { kind: "check", verdict: verdict.run, own: true });
    if (verdict.is === "pass") {
      const flaky = verdict.run.tests?.passed ?? [];
      if (flaky.length === 0) return { type: "own check passed", task: id };
      await rememberRun(run.repo, { failed, flaky: new Set(flaky) });
      return { type: "own check passed", task: id, flaky };
    }
    const order = { command, commit, clean: true, alone: verdict.alone, name, task: id, mayLeaveOut: [], signal };
    const { run: found, results } = await checkOnce(run, order);
    const keepsPass = (test: TestResult): boolean => failed.has(test.id);
    const interest = { mayLeaveOut: [], flaky: rememberedFlakyTests(run.repo), keepsPass };
    runs.push({ ...found, tests: results ? keptResults(results, interest) : undefined });
  }
}

async function checkTree(run: Run, job: CheckJob, tree: string, signal: AbortSignal): Promise<void> {
  const { repo, state } = run;
  const { commit, rewrittenTree, clean, alone, trial } = job;
  const command = state.settings.check || "";
  const checkedOut = rewrittenTree ? await commitTree(repo, tree, [commit], "What the check changed") : commit;
  const queued = queuedCommitsIn(state, commit);
  lastLogNumber = Math.max(lastLogNumber, state.checks.started) + 1;

  const excusable = mayLeaveOut(state, job, tree);
  const facts = { tree, checkedOut, queued, excusable };
  const order: CheckOrder = {
    command,
    commit: checkedOut,
    clean,
    alone,
    name: lastLogNumber,
    mayLeaveOut: excusable,
    signal,
    onStart: (log) => run.append({ type: "checking", commit, log, tasks: queued.map(({ task }) => task), trial }),
    readEdits: (worktree, checkRun) => readCheckEdits(run, { worktree, commit: checkedOut, signal }, checkRun),
  };
  if (untriedGates(state.checks).length === 0) return noteRun(run, job, facts, await checkOnce(run, order));

  // The gates need the worktree as the tests leave it, and whether they are due depends on this very run.
  await checkOnce(run, {
    ...order,
    async afterwards(outcome, place) {
      await noteRun(run, job, facts, outcome);
      if (areGatesDue(state, job)) await tryGates(run, job, place);
    },
  });
}

async function noteRun(run: Run, job: CheckJob, facts: Checked, outcome: CheckOutcome): Promise<void> {
  const { run: found, results } = outcome;
  const { repo, state } = run;
  const { commit, version, trial } = job;
  const { tree, checkedOut, queued, excusable } = facts;
  const output = found.green ? "" : stripVTControlCharacters(readIfExists(found.log) ?? "");
  const names = output ? namedTasks(output, queued) : undefined;
  const lanesBefore = lanesOf(state);
  const flakyBefore = new Set(state.checks.tests.flaky);
  const tests =
    results &&
    keptResults(results, {
      mayLeaveOut: excusable,
      flaky: rememberedFlakyTests(repo),
      keepsPass: whichPassesMatter(state, job, results),
    });
  const checkRun: CheckRun = { ...found, names, tests: tests ?? undefined };
  // A trial counts too, since the result may come to have its very tree.
  if (state.header.recipe) keepFailures(outcome);
  run.append({ type: "checked", commit, tree, version, run: checkRun, rewritten: checkedOut !== commit, trial });
  if (lanesOf(state) < lanesBefore) run.notice(ONE_LANE);
  if (found.edits && isBase(state, checkedOut))
    run.notice(`the check changes ${some(found.edits.files)} on the base too. What it does to those files is ignored`);
  if (results) {
    const flaky = state.checks.tests.flaky.difference(flakyBefore);
    await rememberRun(repo, { failed: idsOf(failedIn(checkRun)), flaky });
  }
}
