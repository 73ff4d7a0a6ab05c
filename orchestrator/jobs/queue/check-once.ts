// One run of a check, in a worktree where no task has worked.

import { join } from "node:path";
import { takeLock } from "../../../system/files/lock.ts";
import { runShell, type ShellResult } from "../../../system/process/shell.ts";
import { hideSecrets } from "../../../system/secrets/hide.ts";
import { watchCheckOutputs } from "../../../worktrees/pool/check-outputs.ts";
import type { Worktree } from "../../../worktrees/pool/worktree.ts";
import type { CheckEdits, CheckRun } from "../../core/model/check-run.ts";
import { hasUnconfirmedGates } from "../../core/model/guess.ts";
import { isBase } from "../../core/model/state.ts";
import type { MayLeaveOut, TestResults } from "../../core/model/test-results.ts";
import { accountOf } from "../../core/queue/judge.ts";
import { hasTranslatedMessages } from "../../project/environment.ts";
import { toMs } from "../../settings/duration.ts";
import { watchTests } from "../../test-results/watch.ts";
import type { Run } from "../../workspace/site.ts";
import { type CheckWorkspace, withCheckWorkspace } from "./check-workspace.ts";
import { unrunnableOnBase } from "./red-base.ts";
import { withHiddenNames, withRunnersIds } from "./secret-names.ts";

const MOST_LEFTOVERS = 5;

export interface CheckOrder {
  command: string;
  commit: string;
  clean: boolean;
  alone: boolean;
  /** Tells this run's log and processes from those of other runs. */
  name: string | number;
  /** Set for a task's own check. */
  task?: string;
  mayLeaveOut: MayLeaveOut;
  signal: AbortSignal;
  /** Called once `setup` has succeeded, just before the check starts. */
  onStart?(log: string): void;
  /** Called after the check, while the worktree is still as the check left it. */
  readEdits?(worktree: Worktree, run: CheckRun): Promise<CheckEdits | undefined>;
  /** Called last, with the worktree still as the check left it. */
  afterwards?(outcome: CheckOutcome, place: CheckPlace): Promise<void>;
}

/** A check's worktree, in which commands run with the limits of a check, or with those of a setup. */
export interface CheckPlace {
  worktree: Worktree;
  runSetup(command: string, log: string): Promise<ShellResult>;
  runCheck(command: string, log: string, mayLeaveOut: MayLeaveOut): Promise<CheckEnding>;
}

interface CheckEnding {
  result: ShellResult;
  results: TestResults | null;
}

export interface CheckOutcome {
  run: CheckRun;
  /** The worktree in which the check ran. */
  root: string;
  /** Null if no test runner has reported. */
  results: TestResults | null;
}

/** A check that must run `alone` waits for all others in the repository, also those of other runs and of single tasks. */
export async function checkOnce(run: Run, order: CheckOrder): Promise<CheckOutcome> {
  const { alone, signal } = order;
  const path = join(run.repo.commonDir, "pleach", "checks");
  // A second lock is held while waiting for the first, so that new checks cannot starve one that must run alone.
  const waitingLock = await takeLock(`${path}-door.lock`, { signal });
  const lock = await takeLock(`${path}.lock`, { shared: !alone, signal }).finally(() => waitingLock.release());
  return checkInWorktree(run, order).finally(() => lock.release());
}

function checkInWorktree(run: Run, order: CheckOrder): Promise<CheckOutcome> {
  const { state, files } = run;
  const { command, commit, clean, alone, name, task, mayLeaveOut, signal } = order;
  const { setup = "" } = state.settings;
  const began = performance.now();

  return withCheckWorkspace(run, { commit, clean, setup: true, task, name, signal }, async (workspace) => {
    const { setupFailure, worktree } = workspace;
    const place = toPlace(run, workspace, signal);
    signal.throwIfAborted();
    const what = setupFailure ? "setup" : "check";
    const log = setupFailure ? workspace.setupLog : files.log("check", name);
    if (!setupFailure) order.onStart?.(log);
    const isRunsCheck = !setupFailure && !task;
    const learnOutputs = isRunsCheck ? await watchCheckOutputs(run.repo, worktree.checkout, command) : null;
    const { result, results } = setupFailure
      ? { result: setupFailure, results: null }
      : await place.runCheck(command, log, mayLeaveOut);

    const couldNotRun = setupFailure !== null || result.status === "unrunnable";
    // If gates have just joined the check, they are the cause, and the core takes them out again.
    const isDecisive = !task && workspace.clean && isBase(state, commit) && !hasUnconfirmedGates(state.checks);
    if (couldNotRun && isDecisive) throw await unrunnableOnBase(run, what, result, log);

    const green = result.status === "ok";
    if (green) await learnOutputs?.();
    const found: CheckRun = {
      green,
      clean: workspace.clean,
      alone,
      ...(hasTranslatedMessages(workspace.env) && { translated: true }),
      killed: result.status === "killed",
      account: accountOf(what, hideSecrets(setupFailure ? setup : command), green ? "passed" : result.how),
      output: green ? "" : result.output,
      log,
      ms: Math.round(performance.now() - began),
      leftovers: outermostFirst(workspace.leftovers).slice(0, MOST_LEFTOVERS),
    };
    const edits = setupFailure ? undefined : await order.readEdits?.(worktree, found);
    const outcome = { run: { ...found, edits }, root: worktree.root, results };
    await order.afterwards?.(outcome, place);
    return outcome;
  });
}

function toPlace(
  { state, sockets }: Run,
  { worktree, env, confine, mark, clean }: CheckWorkspace,
  signal: AbortSignal,
): CheckPlace {
  const { checkTimeout, checkNetwork } = state.settings;
  const limits = { cwd: worktree.root, timeoutMs: toMs(checkTimeout), confine, mark, signal };
  return {
    worktree,
    async runSetup(command, log) {
      const result = await runShell({ command, env, log, ...limits });
      signal.throwIfAborted();
      return result;
    },
    async runCheck(command, log, mayLeaveOut) {
      const watched = { command, root: worktree.root, env, clean, mayLeaveOut: withRunnersIds(mayLeaveOut) };
      const watch = watchTests(watched, sockets);
      const needs = { offline: !checkNetwork, files: watch.files };
      const result = await runShell({ command, env: watch.env, log, needs, ...limits });
      const results = await watch.read();
      signal.throwIfAborted();
      return { result, results: results && withHiddenNames(results) };
    },
  };
}

function outermostFirst(paths: readonly string[]): string[] {
  return paths.toSorted((one, other) => one.split("/").length - other.split("/").length);
}
