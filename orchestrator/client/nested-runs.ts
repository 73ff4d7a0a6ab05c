// Keeps the tasks of a run from starting runs or changing their own. That would bypass `maxDepth`, the budget and the check.

import { SANDBOX_VARIABLE } from "../../system/process/launch.ts";
import { usageError } from "../../system/text/error.ts";
import { gitMaybe } from "../../worktrees/git/git.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { leaseOwner } from "../../worktrees/pool/lease.ts";
import { isIn } from "../core/model/task.ts";
import { listRuns } from "../journal/files.ts";
import { tryReadState } from "../journal/journal.ts";
import { RunView } from "./view.ts";

/** Marks a cluster worker's copy of a repository, whose runs have their journals on other machines. */
export const MIRROR_SETTING = "pleach.mirror";

/**
 * The id of this repository's live run that this process is part of, as a task, `setup` or the check. An MCP client may
 * have removed PLEACH_RUN from the environment, so the owner of the current worktree counts too.
 */
export async function enclosingRun(repo: Repository): Promise<string | null> {
  const here = repo.foundFrom ?? repo.root;
  const byEnvironment = process.env["PLEACH_RUN"];
  // No journal can be read inside a sandbox, but a sandbox exists only while its run is live.
  if (process.env[SANDBOX_VARIABLE] === here) return byEnvironment ?? null;
  const [byWorktree, taskId = ""] = leaseOwner(here)?.split("/") ?? [];
  const named = byEnvironment || byWorktree;
  if (!named) return null;
  if (await gitMaybe(repo, ["config", "--local", MIRROR_SETTING])) return named;

  const files = listRuns(repo).find(({ id }) => id === byEnvironment || id === byWorktree);
  if (!files || !tryReadState(files)) return null;
  const { state } = await RunView.glance(files);
  if (!state.supervisor) return null;
  // While a task is not at work, a process in its folder is the user's, who got there with `pleach path`.
  const task = state.tasks.get(taskId);
  const isIdle = task !== undefined && (isIn(task, "waiting") ? task.drivenByUser : !isIn(task, "queued", "running"));
  const isUser = !byEnvironment && isIdle;
  return isUser ? null : files.id;
}

/** The task, as RUN/id, whose folder the repository was opened from. */
export function taskOfFolder({ foundFrom }: Repository): string | undefined {
  const owner = foundFrom && leaseOwner(foundFrom);
  // A check's worktree is owned by its run alone.
  return owner?.includes("/") ? owner : undefined;
}

/** For a command that the user may give in the folder of a task that is at work. Only an agent's shell has PLEACH_RUN. */
export async function refuseFromAgent(repo: Repository, what: string): Promise<void> {
  if (process.env["PLEACH_RUN"]) await refuseFromTask(repo, what);
}

/** `what` names the command or tool in the error. */
export async function refuseFromTask(repo: Repository, what: string): Promise<void> {
  const run = await enclosingRun(repo);
  if (!run) return;
  throw usageError(
    `${what} is not for the tasks of run ${run} to use`,
    "An agent may delegate with its `pleach` tool, where maxDepth allows. A person can run this from their own checkout.",
  );
}
