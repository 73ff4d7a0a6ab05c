import PQueue from "p-queue";
import { runShell } from "../../../system/shell.ts";
import { subMark } from "../../../system/sweep.ts";
import { clip } from "../../../system/text.ts";
import { treeOf } from "../../../worktrees/commits.ts";
import type { Verdict } from "../journal/records.ts";
import { toMs } from "../plan/duration.ts";
import { isBase, termsOf, unrunnableOnBase, withWorkspace } from "../workspace.ts";
import type { Run } from "./context.ts";

const UNCHECKED: Verdict = { green: true, account: "no check is set", output: "", log: "" };

/** The queue and a recipe may both ask, and a process has one run. */
const turns = new PQueue({ concurrency: 1 });

/** The verdict on a commit's exact tree, remembered by tree id. Throws when the run is halted meanwhile. */
export function check(run: Run, commit: string): Promise<Verdict> {
  return turns.add(() => judge(run, commit));
}

async function judge(run: Run, commit: string): Promise<Verdict> {
  const { state } = run;
  const { check: command, setup } = state.settings;
  if (command === undefined) return UNCHECKED;
  const tree = await treeOf(run.repo, commit);
  const known = state.verdicts.get(tree);
  if (known) return known;

  // A check that was killed from outside has said nothing about the tree, so it gets one more go for free.
  for (let [retries, spare] = [0, 1]; ;) {
    const { verdict, killed } = await checkOnce(run, command, commit);
    if (!verdict.green && (killed && spare > 0 ? spare-- : retries++ < state.settings.checkRetries)) continue;
    // The commands were replaced meanwhile, so this verdict is on other ones.
    if (command !== state.settings.check || setup !== state.settings.setup) return judge(run, commit);
    run.append({ type: "checked", tree, verdict, flaky: verdict.green && retries > 0 });
    return verdict;
  }
}

async function checkOnce(run: Run, command: string, commit: string): Promise<{ verdict: Verdict; killed: boolean }> {
  const { state, files, halted: signal } = run;
  signal.throwIfAborted();
  const worktree = run.pool.acquire("check", files.id);
  const mark = subMark(run.mark, "check");
  const setupLog = files.log("setup", `for-check-${state.checks + 1}`);
  try {
    return await withWorkspace(
      { terms: termsOf(state), env: run.env, worktree, commit, setup: true, mark, signal, setupLog },
      async ({ env, setupFailure }) => {
        signal.throwIfAborted();
        const log = setupFailure ? setupLog : files.log("check", state.checks + 1);
        if (!setupFailure) run.append({ type: "checking", commit, log });
        const timeoutMs = toMs(state.settings.checkTimeout);
        const result =
          setupFailure ?? (await runShell({ command, cwd: worktree.root, env, mark, signal, timeoutMs, log }));
        signal.throwIfAborted();

        const what = setupFailure ? "setup" : "check";
        if (isBase(run.state, commit) && (setupFailure || result.status === "unrunnable"))
          throw unrunnableOnBase(run.state, what, result, log);
        const green = result.status === "ok";
        const account = `the ${what} \`${clip(state.settings[what] ?? "", 200)}\` ${green ? "passed" : result.how}`;
        return {
          verdict: { green, account, output: green ? "" : result.output, log },
          killed: result.status === "killed",
        };
      },
    );
  } finally {
    worktree.release();
  }
}
