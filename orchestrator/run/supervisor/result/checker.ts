import PQueue from "p-queue";
import { subMark } from "../../../../system/marks.ts";
import { runShell } from "../../../../system/shell.ts";
import { clip } from "../../../../system/text.ts";
import { treeOf } from "../../../../worktrees/commits.ts";
import type { Verdict } from "../../journal/records.ts";
import { toMs } from "../../plan/duration.ts";
import type { Task } from "../../state/state.ts";
import { slotKind } from "../../workspace/sandbox.ts";
import { tearDown } from "../../workspace/teardown.ts";
import { isBase, termsOf, unrunnableOnBase, withWorkspace } from "../../workspace/workspace.ts";
import type { Run } from "../context.ts";

export const UNCHECKED: Verdict = { green: true, account: "no check is set", output: "", log: "" };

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

/** The verdict on a commit's exact tree, remembered by tree id. Throws when the run is halted meanwhile. */
export function check(run: Run, commit: string): Promise<Verdict> {
  const { separate, jobs } = run.state.settings;
  // Separate branches owe nothing to each other's verdicts.
  turns.concurrency = separate ? jobs : 1;
  return turns.add(() => judge(run, commit));
}

/** The verdict of a task's own check. Throws when `signal` fires meanwhile. */
export async function checkOwn(run: Run, trial: Required<Trial>): Promise<Verdict> {
  return (await checkPatiently(run, trial)).verdict;
}

async function judge(run: Run, commit: string): Promise<Verdict> {
  const { state } = run;
  const { check: command, setup } = state.settings;
  if (command === undefined) return UNCHECKED;
  const tree = await treeOf(run.repo, commit);
  const known = state.verdicts.get(tree);
  if (known) return known;

  const { verdict, flaky } = await checkPatiently(run, { command, commit, signal: run.halted });
  // The commands were replaced meanwhile, so this verdict is on other ones.
  if (command !== state.settings.check || setup !== state.settings.setup) return judge(run, commit);
  run.append({ type: "checked", commit, tree, verdict, flaky });
  return verdict;
}

async function checkPatiently(run: Run, trial: Trial): Promise<{ verdict: Verdict; flaky: boolean }> {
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
  const name = task ? `task-${task.spec.id}-${task.attempts}` : (started = Math.max(started, state.checks) + 1);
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
