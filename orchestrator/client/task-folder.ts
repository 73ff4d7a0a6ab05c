// Gives the user a worktree with a task's files, for `pleach path` and `pleach attach`.

import { tryLock } from "../../system/files/lock.ts";
import { type Mark, newMark } from "../../system/process/marks.ts";
import { sweep } from "../../system/process/sweep.ts";
import { usageError } from "../../system/text/error.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { Pool } from "../../worktrees/pool/pool.ts";
import type { Worktree } from "../../worktrees/pool/worktree.ts";
import { mayPush } from "../core/model/spec.ts";
import { findTask, type RunState } from "../core/model/state.ts";
import { isIn, type Task } from "../core/model/task.ts";
import type { RunFiles } from "../journal/files.ts";
import { workEnvironment } from "../project/environment.ts";
import { withheldTokens, withoutVariables } from "../workspace/github-token.ts";
import { hasLostWorktree, restoreForUser } from "../workspace/lost-worktree.ts";
import { slotKind } from "../workspace/sandbox.ts";
import { handOver, latestSnapshot, taskWorktree } from "../workspace/task-files.ts";
import type { Surroundings } from "../workspace/teardown.ts";
import { termsOf, withWorkspace } from "../workspace/workspace.ts";
import { environmentIn } from "../workspace/worktree-environment.ts";
import { RunView } from "./view.ts";

/**
 * Returns the path of a worktree with the task's files. From now on that worktree is reserved for the task, through all
 * its attempts, until `pleach clean` finds nothing unsaved in it.
 */
export async function keepTaskFolder(
  repo: Repository,
  files: RunFiles,
  id: string,
  notice: (text: string) => void,
): Promise<string> {
  const view = await RunView.open(files);
  try {
    const folder = await view.until(async () => {
      const { state } = view;
      const task = findTask(state, id);
      const worktree = taskWorktree(new Pool(repo), files.id, id);
      if (worktree?.inUse && worktree.keep()) return worktree.root;
      const isAtWork = isIn(task, "running", "waiting");
      if (isAtWork && state.settings.cluster)
        throw usageError(
          `the files of ${id} are on a worker`,
          `To read them: pleach diff ${files.id}/${id}. Or stop it first.`,
        );
      const isOpeningConversation = view.peer !== null && task.drivenByUser;
      if (!task.change && !isOpeningConversation)
        throw usageError(`${id} has not started, so it has no files`, `To see why: pleach status ${files.id}`);
      // In these cases an attempt is about to get the task's worktree or to release it, so wait for the next change.
      if (!task.change || isAtWork) return null;
      const lock = tryLock(files.taskLock(id));
      if (!lock) return null;

      const around = { files, env: workEnvironment(process.env, repo.root), notice };
      const mark = newMark();
      const restored = await inTaskFolder(around, repo, state, task, mark, () => sweep(mark)).finally(() =>
        lock.release(),
      );
      return restored.keep() ? restored.root : null;
    });
    if (folder === null) throw usageError(`${id} is being opened or saved elsewhere`, "Try again in a moment.");
    return folder;
  } finally {
    view.close();
  }
}

/**
 * Calls `enter` with the worktree that has the task's files. If there is none, the files are first restored in a free
 * worktree. The caller must hold the task's lock.
 */
export async function inTaskFolder(
  around: Surroundings,
  repo: Repository,
  state: RunState,
  task: Task,
  mark: Mark,
  enter: (worktree: Worktree, env: NodeJS.ProcessEnv) => Promise<unknown>,
): Promise<Worktree> {
  const { files } = around;
  const { spec } = task;
  const pool = new Pool(repo);
  const worktree =
    taskWorktree(pool, files.id, spec.id) ??
    pool.acquire(slotKind("work", state.settings), `${files.id}/${spec.id}`, task.lastWorktree);
  if (worktree.inUse) {
    const env = withoutVariables(around.env, withheldTokens(state.settings, spec));
    await enter(worktree, await environmentIn(worktree, env));
    return worktree;
  }

  const latest = (await latestSnapshot(repo, files.id, task)) ?? state.result.tip;
  const start = hasLostWorktree(task, latest) ? await restoreForUser(repo, files, task, latest) : latest;
  const options = {
    terms: termsOf(state),
    around,
    worktree,
    commit: start,
    task: spec.id,
    spec,
    setup: true,
    push: mayPush(spec, state.settings),
    mark,
    signal: AbortSignal.any([]),
    setupLog: files.log("setup", `for-task-${spec.id}`),
  };
  await withWorkspace(options, async ({ env }) => {
    await handOver(worktree, spec.id, { base: task.change?.base ?? start, start });
    await enter(worktree, env);
  });
  return worktree;
}
