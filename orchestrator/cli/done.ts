import { usageError } from "../../system/error.ts";
import { some } from "../../system/text.ts";
import { leaseOwner } from "../../worktrees/pool.ts";
import { openRepository, type Repository } from "../../worktrees/repository.ts";
import { submit } from "../run/client/client.ts";
import { refuseFromTask } from "../run/client/nested-runs.ts";
import { isIn } from "../run/core/task.ts";
import { listRuns } from "../run/journal/files.ts";
import { readState } from "../run/journal/journal.ts";
import { isLive } from "../run/journal/lookup.ts";
import { answer } from "../ui/print.ts";
import { type JsonOption, selectTaskIn } from "./select.ts";

export default async function done(name: string | undefined, { json }: JsonOption): Promise<void> {
  const repo = await openRepository(".");
  // A person's shell in the task's folder lacks this variable.
  if (process.env["PLEACH_RUN"]) await refuseFromTask(repo, "`pleach done`");
  const { files, task } = selectTaskIn(repo, name ?? obviousTask(repo));
  await submit(repo, files, { method: "done", params: { task } });
  answer(json, { run: files.id, tasks: [task] }, [
    `${task} goes through the merge queue. To follow it: pleach watch ${files.id}`,
  ]);
}

/** The one in whose folder we are, or the only one that a person has open. */
function obviousTask(repo: Repository): string {
  const here = repo.foundFrom && leaseOwner(repo.foundFrom);
  if (here?.includes("/")) return here;
  const open = listRuns(repo)
    .filter(isLive)
    .flatMap((run) =>
      [...readState(run).interactive].flatMap((task) =>
        task.withPerson && isIn(task, "running", "waiting") ? `${run.id}/${task.spec.id}` : [],
      ),
    );
  if (open.length === 1 && open[0]) return open[0];
  throw usageError(
    open.length > 0 ? `which task? These are open: ${some(open, 20)}` : "which task? None is open",
    "pleach done TASK",
  );
}
