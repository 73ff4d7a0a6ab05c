import PQueue from "p-queue";
import { subMark } from "../../../system/marks.ts";
import { runShell } from "../../../system/shell.ts";
import { clip } from "../../../system/text.ts";
import { treeOf } from "../../../worktrees/commits.ts";
import type { Job } from "../core/jobs.ts";
import type { Verdict } from "../core/records.ts";
import type { Task } from "../core/task.ts";
import { verdictOf } from "../core/verdicts.ts";
import { toMs } from "../settings/duration.ts";
import { slotKind } from "../workspace/sandbox.ts";
import type { Run } from "../workspace/site.ts";
import { tearDown } from "../workspace/teardown.ts";
import { isBase, termsOf, unrunnableOnBase, withWorkspace } from "../workspace/workspace.ts";

interface Trial {
  command: string;
  commit: string;
  signal: AbortSignal;
  /** The task whose own check it is. */
  task?: Task;
}

/** The queue and a recipe may both ask, and a process has one run. */
const turns = new PQueue();
let started = 0;

export async function checkForQueue(
  run: Run,
  { commit, ofBase }: Extract<Job, { is: "check" }>,
  signal: AbortSignal,
): Promise<void> {
  const { green, account, log } = await check(run, commit, signal);
  if (green || !ofBase) return;
  const rule = run.state.settings.separate
    ? "A task gets its branch only if it turns that green"
    : "Work lands only if the result turns green";
  run.notice(`the base is red before any task: ${account} (${log}). ${rule}`);
}

/** The verdict on a commit under the run's present check. Throws if `signal` fires meanwhile. */
export function check(run: Run, commit: string, signal: AbortSignal): Promise<Verdict> {
  const { state } = run;
  // Separate branches owe nothing to each other's verdicts.
  turns.concurrency = state.settings.separate ? state.settings.jobs : 1;
  return turns.add(async () => {
    const tree = await treeOf(run.repo, commit);
    // It takes another round if the commands are replaced meanwhile.
    for (;;) {
      const verdict = verdictOf(state, commit);
      if (verdict) return verdict;
      const { version, verdicts } = state.checks;
      const known = verdicts.get(tree);
      try {
        const found = known
          ? { verdict: known, flaky: false, reused: true as const }
          : await runCheck(run, { command: state.settings.check ?? "", commit, signal });
        run.append({ type: "checked", commit, tree, version, ...found });
      } finally {
        if (state.checks.running.has(commit)) run.append({ type: "cancelled", commit });
      }
    }
  });
}

export async function runCheck(run: Run, trial: Trial): Promise<{ verdict: Verdict; flaky: boolean }> {
  // A check that was killed from outside has said nothing about the tree, so it gets one more go for free.
  for (let [retries, spare] = [0, 1]; ;) {
    const { verdict, killed } = await checkOnce(run, trial);
    if (!verdict.green && (killed && spare > 0 ? spare-- : retries++ < run.state.settings.checkRetries)) continue;
    return { verdict, flaky: verdict.green && retries > 0 };
  }
}

async function checkOnce(
  run: Run,
  { command, commit, signal, task }: Trial,
): Promise<{ verdict: Verdict; killed: boolean }> {
  const { state, files } = run;
  signal.throwIfAborted();
  const worktree = run.pool.acquire(slotKind("check", state.settings), files.id);
  const name = task ? `task-${task.spec.id}-${task.attempts}` : (started = Math.max(started, state.checks.count) + 1);
  const mark = subMark(run.mark, `check/${name}`);
  const setupLog = files.log("setup", `for-check-${name}`);
  try {
    return await withWorkspace(
      {
        terms: termsOf(state),
        around: run,
        worktree,
        commit,
        task: task?.spec.id,
        setup: true,
        push: true,
        mark,
        signal,
        setupLog,
      },
      async (workspace) => {
        signal.throwIfAborted();
        const { env, confine, setupFailure } = workspace;
        const log = setupFailure ? setupLog : files.log("check", name);
        if (!setupFailure && !task) run.append({ type: "checking", commit, log });
        const timeoutMs = toMs(state.settings.checkTimeout);
        const needs = { offline: !state.settings.checkNetwork };
        const result =
          setupFailure ??
          (await runShell({ command, cwd: worktree.root, env, mark, confine, needs, signal, timeoutMs, log }));
        signal.throwIfAborted();

        const what = setupFailure ? "setup" : "check";
        if (!task && isBase(state, commit) && (setupFailure || result.status === "unrunnable"))
          throw unrunnableOnBase(state, what, result, log);
        const green = result.status === "ok";
        const ran = setupFailure ? (state.settings.setup ?? "") : command;
        const account = `the ${what} \`${clip(ran, 200)}\` ${green ? "passed" : result.how}`;
        return {
          verdict: { green, account, output: green ? "" : result.output, log },
          killed: result.status === "killed",
        };
      },
    );
  } finally {
    await tearDown(run, worktree, mark).finally(() => worktree.release());
  }
}
