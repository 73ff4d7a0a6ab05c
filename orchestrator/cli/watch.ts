// `pleach watch`: shows a run or all open tasks on the dashboard, or streams a run's events.

import { usageError } from "../../system/text/error.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { FollowedRuns } from "../client/followed-runs.ts";
import { OpenTasks } from "../client/open-tasks.ts";
import { RunView } from "../client/view.ts";
import type { RunFiles } from "../journal/files.ts";
import { isLive } from "../journal/lookup.ts";
import { knownRepositories } from "../journal/repositories.ts";
import { eventsOf } from "../reports/events.ts";
import { toReport } from "../reports/report.ts";
import { isOnTerminal, printJsonLine } from "../ui/print.ts";
import { follow } from "./follow.ts";
import { type JsonOption, repositoryHere, selectRun } from "./select.ts";

/** The hidden flag `untilEnd` is for the window that keeps a run's tmux session open, and that must close with the run. */
export default async function watch(
  run: string | undefined,
  { json, all, untilEnd }: JsonOption & { all?: boolean; untilEnd?: boolean },
): Promise<void> {
  if (all && (json || run !== undefined || !isOnTerminal()))
    throw usageError(
      "--all shows a dashboard, so it takes a terminal, no run and no --json",
      "For a list: pleach ls --all",
    );
  if (all) {
    const here = await repositoryHere();
    const opened = new Map<string, Repository>();
    return browse(here, new OpenTasks(() => knownRepositories(here, opened)));
  }
  const { repo, files } = await selectRun(run);
  if (json) return streamEvents(files);
  const browsesEndedRun = !untilEnd && isOnTerminal() && !isLive(files);
  if (browsesEndedRun) {
    // FollowedRuns would silently leave out a damaged journal, so it is read here first to report the error.
    await RunView.glance(files);
    return browse(repo, new FollowedRuns(() => [files]));
  }
  await follow(repo, files, { since: 0 });
}

/** Prints a JSON line for each event and each change in what a task is doing, and the report at the end. */
async function streamEvents(files: RunFiles): Promise<void> {
  const view = await RunView.open(files, (record, changed, state) =>
    eventsOf(record, changed, state).forEach(printJsonLine),
  );
  const doing = new Map<string, string>();
  view.onChange = (): void => {
    for (const [task, activity] of Object.entries(view.activities)) {
      if (doing.get(task) !== activity.doing) printJsonLine({ type: "activity", at: Date.now(), task, ...activity });
      doing.set(task, activity.doing);
    }
  };
  await view.ended;
  printJsonLine({ type: "report", at: Date.now(), report: toReport(view.state, files) });
}

/** Shows the dashboard until the user leaves it, whether or not the runs are live. */
async function browse(repo: Repository | null, runs: FollowedRuns): Promise<void> {
  const [{ showDashboard }] = await Promise.all([import("./dashboard.ts"), runs.refresh()]);
  await showDashboard(repo, runs, null).finally(() => runs.close());
}
