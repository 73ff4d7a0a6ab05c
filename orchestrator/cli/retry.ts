// `pleach retry`: gives one ended task, or all that failed, another attempt.

import { usageError } from "../../system/text/error.ts";
import { openRepository } from "../../worktrees/git/repository.ts";
import { listRuns } from "../journal/files.ts";
import { submitAndFollow } from "./follow.ts";
import { type JsonOption, type Selected, selectRun, selectTaskOrHere, taskHere } from "./select.ts";

/** Without `tasks`, all tasks that failed or were stopped are retried. */
type Retry = Selected & { tasks?: string[]; message: string | undefined };

export default async function retry(
  first: string | undefined,
  second: string | undefined,
  { failed, fromTurn, json, detach }: JsonOption & { failed?: boolean; fromTurn?: string; detach?: boolean },
): Promise<number> {
  if (fromTurn !== undefined && (failed || !/^[1-9]\d{0,8}$/.test(fromTurn))) {
    throw usageError("--from-turn takes one task, and the number of a turn", "To see the numbers: pleach logs TASK");
  }
  const { repo, files, tasks, message } = await (failed ? selectFailed(first, second) : selectOne(first, second));
  const params = { tasks, message, fromTurn: fromTurn === undefined ? undefined : Number(fromTurn) };
  const { status } = await submitAndFollow(repo, files, { method: "retry", params }, { json, detach });
  return status;
}

async function selectOne(first: string | undefined, second: string | undefined): Promise<Retry> {
  // A name has no spaces, so in a task's folder a single argument with a space in it is the message.
  const isOnlyMessage = second === undefined && /\s/.test(first ?? "") && (await taskHere()) !== undefined;
  const [name, message] = isOnlyMessage ? [undefined, first] : [first, second];
  const usage = "pleach retry TASK [MESSAGE], or for all that failed: pleach retry --failed";
  // A message is the usual way to give more to a task that has just landed, so it goes to the one that `logs` shows.
  const { repo, files, task } = await selectTaskOrHere(name, usage, message === undefined ? "change" : "look");
  return { repo, files, tasks: [task], message };
}

/** The arguments are `[RUN] [MESSAGE]`, so a single one is the message unless it is a run's id. */
async function selectFailed(first: string | undefined, second: string | undefined): Promise<Retry> {
  const namesRun = second !== undefined || listRuns(await openRepository(".")).some(({ id }) => id === first);
  if (namesRun) return { ...(await selectRun(first)), message: second };
  return { ...(await selectRun(undefined)), message: first };
}
