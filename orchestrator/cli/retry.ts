import { usageError } from "../../system/error.ts";
import { openRepository } from "../../worktrees/repository.ts";
import { listRuns } from "../run/journal/files.ts";
import { submitAndFollow } from "./follow.ts";
import { type JsonOption, selectRun, selectTask } from "./select.ts";

export default async function retry(
  first: string | undefined,
  second: string | undefined,
  { failed, json, detach }: JsonOption & { failed?: boolean; detach?: boolean },
): Promise<number> {
  if (failed) {
    const namesRun = second !== undefined || listRuns(await openRepository(".")).some(({ id }) => id === first);
    const { repo, files } = await selectRun(namesRun ? first : undefined);
    return (
      await submitAndFollow(
        repo,
        files,
        { method: "retry", params: { message: namesRun ? second : first } },
        { json, detach },
      )
    ).status;
  }
  if (first === undefined)
    throw usageError("which task?", "pleach retry TASK [MESSAGE], or for all that failed: pleach retry --failed");
  const { repo, files, task } = await selectTask(first);
  return (
    await submitAndFollow(
      repo,
      files,
      { method: "retry", params: { tasks: [task], message: second } },
      { json, detach },
    )
  ).status;
}
