// Runs checks: the run's, whose verdicts are journalled, and a task's own.
import PQueue from "p-queue";
import { subMark } from "../../../system/marks.ts";
import { runShell } from "../../../system/shell.ts";
import { clip } from "../../../system/text.ts";
import { treeOf } from "../../../worktrees/commits.ts";
import { isFinal } from "../../../worktrees/queue.ts";
import { checkUntilSettled } from "../../../worktrees/rewrites.ts";
import type { Job } from "../core/jobs.ts";
import type { Verdict } from "../core/records.ts";
import { isBase } from "../core/state.ts";
import type { Task } from "../core/task.ts";
import { verdictOf } from "../core/verdicts.ts";
import { toMs } from "../settings/duration.ts";
import { unrunnableOnBase, reportOnBase } from "../workspace/red-base.ts";
import { slotKind } from "../workspace/sandbox.ts";
import type { Run } from "../workspace/site.ts";
import { tearDown } from "../workspace/teardown.ts";
import { termsOf, withWorkspace } from "../workspace/workspace.ts";

interface Trial {
  command: string;
  commit: string;
  clean: boolean;
  signal: AbortSignal;
  /** The commit that the run asked about. `commit` may add the check's own changes to it. */
  asked?: string;
  /** The task whose own check it is. */
  task?: Task;
}

interface Outcome {
  verdict: Verdict;
  /** What a green check has made of the files, if it changed any. */
  tree: string | null;
  killed: boolean;
}

const MOST_LEFTOVERS = 5;

/** The queue and a recipe may both ask, and a process has one run. */
const turns = new PQueue();
let started = 0;

export async function checkForQueue(run: Run, job: Extract<Job, { is: "check" }>, signal: AbortSignal): Promise<void> {
  const { tried } = run.state.checks;
  await check(run, job.commit, job.clean, signal);
  const verdict = verdictOf(run.state, job.commit);
  if (!tried && verdict && isFinal(verdict) && isBase(run.state, job.commit)) await reportOnBase(run, verdict);
}

/** As many runs of the check as it takes for a verdict that would let the commit out, or blame it. */
export async function finalVerdict(run: Run, commit: string, signal: AbortSignal): Promise<Verdict> {
  for (;;) {
    const verdict = verdictOf(run.state, commit);
    if (verdict && isFinal(verdict)) return verdict;
    await check(run, commit, true, signal);
  }
}

/** It may be all that stands between the work and a landing, so it starts clean. A red one must repeat. */
export async function checkOwn(run: Run, task: Task, signal: AbortSignal): Promise<Verdict> {
  const commit = task.change?.snapshot ?? run.state.result.tip;
  const trial = { command: task.spec.check ?? "", commit, clean: true, signal, task };
  return (await withRetries(run, trial, Math.max(1, run.state.settings.checkRetries))).verdict;
}

function check(run: Run, asked: string, clean: boolean, signal: AbortSignal): Promise<void> {
  const { repo, state } = run;
  // Separate branches owe nothing to each other's verdicts.
  turns.concurrency = state.settings.separate ? state.settings.jobs : 1;
  return turns.add(async () => {
    const tree = await treeOf(repo, asked);
    const [{ version, verdicts }, { check: command, checkRetries }] = [state.checks, state.settings];
    const [known, record] = [verdicts.get(tree), { type: "checked", commit: asked, tree, version } as const];
    if (!command) return;
    if (known && (!clean || isFinal(known)))
      return run.append({ ...record, verdict: known, flaky: false, reused: true });
    let flaky = false;
    const trial = async (commit: string): Promise<Outcome> => {
      const outcome = await withRetries(run, { command, commit, clean, signal, asked }, checkRetries);
      flaky ||= outcome.flaky;
      return outcome;
    };
    try {
      const verdict = await checkUntilSettled(repo, asked, trial, { isBase: isBase(state, asked) });
      run.append({ ...record, verdict, flaky });
    } finally {
      if (state.checks.running.has(asked)) run.append({ type: "cancelled", commit: asked });
    }
  });
}

async function withRetries(run: Run, trial: Trial, most: number): Promise<Outcome & { flaky: boolean }> {
  // A check that was killed from outside has said nothing about the tree, so it gets one more go for free.
  for (let [retries, spare] = [0, 1]; ;) {
    const outcome = await checkOnce(run, trial);
    const { verdict, killed } = outcome;
    if (!verdict.green && (killed && spare > 0 ? spare-- : retries++ < most)) continue;
    return { ...outcome, flaky: verdict.green && retries > 0 };
  }
}

async function checkOnce(run: Run, { command, commit, clean, signal, asked, task }: Trial): Promise<Outcome> {
  const { state, files } = run;
  const { setup = "", checkKeep = [], checkTimeout, checkNetwork } = state.settings;
  signal.throwIfAborted();
  const [began, worktree] = [performance.now(), run.pool.acquire(slotKind("check", state.settings), files.id)];
  const name = task ? `task-${task.spec.id}-${task.attempts}` : (started = Math.max(started, state.checks.count) + 1);
  const [mark, setupLog] = [subMark(run.mark, `check/${name}`), files.log("setup", `for-check-${name}`)];
  const place = { terms: termsOf(state), around: run, worktree, commit, task: task?.spec.id, mark, signal, setupLog };
  try {
    const options = { ...place, setup: true, push: true, check: { clean, keep: checkKeep } };
    return await withWorkspace(options, async ({ env, confine, setupFailure, ...start }) => {
      signal.throwIfAborted();
      const log = setupFailure ? setupLog : files.log("check", name);
      if (!setupFailure && asked) run.append({ type: "checking", commit: asked, log });
      const limits = { timeoutMs: toMs(checkTimeout), needs: { offline: !checkNetwork }, confine, mark, signal };
      const result = setupFailure ?? (await runShell({ command, cwd: worktree.root, env, log, ...limits }));
      signal.throwIfAborted();

      const what = setupFailure ? "setup" : "check";
      if (!task && start.clean && isBase(state, commit) && (setupFailure || result.status === "unrunnable"))
        throw await unrunnableOnBase(run, what, result, log);
      const green = result.status === "ok";
      const verdict: Verdict = {
        green,
        clean: start.clean,
        account: `the ${what} \`${clip(setupFailure ? setup : command, 200)}\` ${green ? "passed" : result.how}`,
        output: green ? "" : result.output,
        log,
        ms: Math.round(performance.now() - began),
        leftovers: start.leftovers
          .toSorted((a, b) => a.split("/").length - b.split("/").length)
          .slice(0, MOST_LEFTOVERS),
      };
      const tree = green && !task ? await worktree.rewrittenTree(commit, state.checks.onBase.unsettled) : null;
      return { verdict, tree, killed: result.status === "killed" };
    });
  } finally {
    await tearDown(run, worktree, mark).finally(() => worktree.release());
  }
}
