// Asks the user's `pre-push` hook whether a checked commit may leave the machine. Such a hook often runs tests, and so
// code that an agent wrote. It therefore runs as the commit hooks do: in a worktree with the commit's files, after
// `setup`, in the sandbox if there is one, and without GitHub's token.

import { subMark } from "../../../system/process/marks.ts";
import { runShell, type ShellResult } from "../../../system/process/shell.ts";
import { failure } from "../../../system/text/error.ts";
import { quoteOutput } from "../../../system/text/text.ts";
import { findHooks } from "../../../worktrees/private-git/hooks.ts";
import { preparePrePush } from "../../../worktrees/private-git/pre-push.ts";
import type { GitHubRepository } from "../../core/model/pull-request.ts";
import { hasAgent } from "../../core/model/spec.ts";
import type { CheckedBranch, Task } from "../../core/model/task.ts";
import { toMs } from "../../settings/duration.ts";
import { slotKind } from "../../workspace/sandbox.ts";
import type { Run } from "../../workspace/site.ts";
import { termsOf, withOwnWorkspace } from "../../workspace/workspace.ts";

interface PendingPush {
  github: GitHubRepository;
  task: Task;
  branch: CheckedBranch;
  signal: AbortSignal;
}

/** Null if the push may go ahead, and otherwise the error that says why not. */
export async function askPrePush(run: Run, { github, task, branch, signal }: PendingPush): Promise<Error | null> {
  const { repo, state, files } = run;
  const hooks = state.settings.hooks ? await findHooks(repo, ["pre-push"]) : null;
  if (!hooks) return null;
  const { id } = task.spec;
  const worktree = run.pool.acquire(slotKind("work", state.settings), files.id, task.lastWorktree);
  const mark = subMark(run.mark, `pre-push/${id}`);
  const log = files.log("pre-push", `${id}-${branch.commit.slice(0, 12)}`);
  // The worktree starts from the remote's files, which lack a script that the user has not pushed.
  const included = [...new Set([...state.header.included, ...hooks.files, ...hooks.scripts])];
  const terms = { ...termsOf(state), included };
  const place = { terms, worktree, commit: branch.commit, task: id, setup: true, push: false, mark, signal };

  function refusal(what: string, { how, output }: ShellResult): Error {
    return failure(
      `${branch.name} was not pushed: ${what} ${how}`,
      ...quoteOutput(output, 8),
      `Its log: ${log}`,
      ...(hasAgent(task.spec) ? [`To have the agent mend it: pleach retry ${files.id}/${id} MESSAGE`] : []),
      `To push it as it is: pleach resume ${files.id} --no-hooks`,
    );
  }

  return withOwnWorkspace(run, { ...place, setupLog: log }, async ({ env, confine, setupFailure }) => {
    signal.throwIfAborted();
    if (setupFailure) return refusal("the setup that your pre-push hook needs", setupFailure);
    const push = { ...branch, remote: github.remote, over: task.pr?.head ?? null };
    const hook = await preparePrePush(repo, worktree.checkout, push);
    const limits = { mark, confine, signal, timeoutMs: toMs(state.settings.checkTimeout) };
    const shell = { command: hook.command, cwd: worktree.root, env: { ...env, ...hook.env }, log };
    const result = await runShell({ ...shell, ...limits });
    signal.throwIfAborted();
    return result.status === "ok" ? null : refusal("your pre-push hook", result);
  });
}
