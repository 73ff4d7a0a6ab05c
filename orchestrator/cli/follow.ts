// Follows a run in the foreground while its supervisor carries it out, and prints the report at the end.

import type { Repository } from "../../worktrees/git/repository.ts";
import { submit } from "../client/client.ts";
import { refuseFromTask } from "../client/nested-runs.ts";
import type { Request } from "../client/protocol.ts";
import { RunView } from "../client/view.ts";
import { isLandingAsked } from "../core/landing/delivery.ts";
import type { RunState } from "../core/model/state.ts";
import { runStatus } from "../core/status.ts";
import type { RunFiles } from "../journal/files.ts";
import { countRecords } from "../journal/journal.ts";
import { isLive } from "../journal/lookup.ts";
import { questionNotifications, summaryNotification } from "../reports/mail/notifications.ts";
import { exitStatus, toReport } from "../reports/report.ts";
import { notesAtStart } from "../reports/unchecked.ts";
import { Narrator } from "../ui/narrator.ts";
import { isOnTerminal, print, printReport, say } from "../ui/print.ts";
import { isAskedByParent } from "./origin.ts";

export interface FollowOptions {
  json?: boolean | undefined;
  detach?: boolean | undefined;
  /** Print plain lines even on a terminal, instead of showing the dashboard. */
  plain?: boolean;
  /** Return once the requested landing has been made, even if the run goes on. */
  untilLanded?: boolean;
  /** How many of the journal's records were written before this command, and so are not narrated. */
  since: number;
  /** Fires on Ctrl-C, and stops the run. Without this signal, Ctrl-C only stops following. */
  interrupt?: AbortSignal;
}

/** Follows a run to its end, or until the user leaves, and prints its report. Returns the exit status. */
export async function follow(
  repo: Repository,
  files: RunFiles,
  options: FollowOptions,
): Promise<{ status: number; view: RunView }> {
  const { json, detach, since, interrupt } = options;
  const usesDashboard = isOnTerminal() && !json && !detach && !options.plain;
  const narrator = new Narrator(since);
  const view = await RunView.open(files, usesDashboard || detach ? undefined : narrator.onRecord);
  const byParent = isAskedByParent(view.state);
  const stop = (): void => view.peer?.notify("stop", {});
  if (interrupt?.aborted) stop();
  interrupt?.addEventListener("abort", stop);

  if (usesDashboard && view.peer) {
    const { showDashboard } = await import("./dashboard.ts");
    await showDashboard(repo, view, interrupt ? stop : null);
  } else if (!detach) {
    await view.until(() => {
      narrator.onActivity(view);
      if (interrupt?.aborted) return false;
      // A parent agent cannot answer a task's question while it waits for this command, so the command returns.
      const parentIsNeeded = byParent && questionNotifications(view.state).length > 0;
      return parentIsNeeded || (options.untilLanded && goesOnWithoutLanding(view.state));
    });
  }
  const isStillLive = view.peer !== null;
  view.close();

  const report = toReport(view.state, files, view.activities);
  if (detach && since === 0) for (const note of notesAtStart(view.state)) say(`note: ${note}`);
  if (detach && !json) printDetached(view);
  else if (byParent && !json) printForParent(view, { isStillLive });
  else printReport(view, report, json);
  const leftOnPurpose = detach || (isStillLive && usesDashboard);
  return { status: leftOnPurpose ? 0 : exitStatus(view.state, report), view };
}

/** Only the run's id goes to stdout, so that a script can capture it. */
function printDetached({ files, state }: RunView): void {
  say(`Run ${files.id} has started. To follow it: pleach watch. For its summary: pleach wait`);
  if (state.settings.tmux) say(`To see the agents: pleach attach ${files.id}`);
  print(files.id);
}

/** Prints the same notifications as the parent's inbox would deliver, so that the inbox does not deliver them again. */
function printForParent({ files, state }: RunView, { isStillLive }: { isStillLive: boolean }): void {
  if (!isStillLive) return print(summaryNotification(files, state).text);
  const questions = questionNotifications(state).map(({ text }) => text);
  const next = `The run goes on. To answer: pleach send ${files.id}/TASK ANSWER. To review: pleach diff, accept or reject ${files.id}/TASK. Then: pleach wait ${files.id}`;
  print([...questions, next].join("\n\n"));
}

function goesOnWithoutLanding(state: RunState): boolean {
  const status = runStatus(state);
  return status === "in review" || (status === "working" && !isLandingAsked(state));
}

/** Returns a signal that Ctrl-C and SIGTERM abort. From now on they no longer end this process. */
export function catchInterrupt(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => controller.abort());
  return controller.signal;
}

export async function submitAndFollow(
  repo: Repository,
  files: RunFiles,
  request: Request,
  options: Omit<FollowOptions, "since">,
): ReturnType<typeof follow> {
  await refuseFromTask(repo, `\`pleach ${request.method}\``);
  const since = countRecords(files);
  // Ctrl-C in `land` or `undo` must not stop agents that were already running before the command.
  const interrupt = options.untilLanded && isLive(files) ? undefined : catchInterrupt();
  await submit(repo, files, request);
  return follow(repo, files, { ...options, since, interrupt });
}
