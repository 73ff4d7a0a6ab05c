// Finds the task that `pleach done` or `pleach sync` means when it names none.

import { usageError } from "../../system/text/error.ts";
import { some } from "../../system/text/text.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { taskOfFolder } from "../client/nested-runs.ts";
import { isIn } from "../core/model/task.ts";
import { listRuns } from "../journal/files.ts";
import { readState } from "../journal/journal.ts";
import { isLive } from "../journal/lookup.ts";

/** The task whose folder the command runs in, or else the only conversation that is open. */
export function obviousTask(repo: Repository, command: string): string {
  const here = taskOfFolder(repo);
  if (here) return here;
  const open = listRuns(repo)
    .filter(isLive)
    .flatMap((run) =>
      [...readState(run).interactive].flatMap((task) =>
        task.drivenByUser && isIn(task, "running", "waiting") ? `${run.id}/${task.spec.id}` : [],
      ),
    );
  if (open.length === 1 && open[0]) return open[0];
  throw usageError(
    open.length > 0 ? `which task? These are open: ${some(open, 20)}` : "which task? None is open",
    `pleach ${command} TASK`,
  );
}
