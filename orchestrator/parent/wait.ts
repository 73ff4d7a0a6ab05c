// Waits on a run for a tool call, and writes the text that the model gets back.

import { RunView } from "../client/view.ts";
import type { RunFiles } from "../journal/files.ts";
import { FOR_A_PARENT, questionNotifications, summaryNotification } from "../reports/mail/notifications.ts";
import { toReport } from "../reports/report.ts";
import { summarize } from "../reports/summary.ts";
import type { Caller } from "./caller.ts";

const MOST_QUESTIONS = 5;

/** Returns when the run ends, when it needs the caller, or when the caller gives up. */
export async function waitForRun(
  files: RunFiles,
  caller: Caller,
  { stopOnAbort }: { stopOnAbort: boolean },
): Promise<string> {
  const view = await RunView.open(files);
  const { signal, deadline } = caller;
  const askToStop = (): void => view.peer?.notify("stop", {});
  // If an abort stops the run, the call goes on waiting until the work is saved. Otherwise an abort ends the call.
  const endsCall = stopOnAbort ? [deadline] : [deadline, signal];
  const leaving = AbortSignal.any(endsCall.filter((one) => one !== undefined));
  if (stopOnAbort) signal?.addEventListener("abort", askToStop);
  try {
    if (stopOnAbort && signal?.aborted) askToStop();
    await view.until(() => {
      caller.onProgress(view);
      return needsCaller(view, caller) && !signal?.aborted;
    }, leaving);
    return describeWait(view, caller).join("\n\n");
  } finally {
    signal?.removeEventListener("abort", askToStop);
    view.close();
  }
}

/** The run's summary. For an ended run, it has the key that keeps the inbox from delivering it a second time. */
export function describeRun({ state, files, activities }: RunView): string {
  if (!state.supervisor) return summaryNotification(files, state).text;
  return summarize(state, toReport(state, files, activities), FOR_A_PARENT, (id) => activities[id]?.doing);
}

function needsCaller({ state }: RunView, { getsMessages }: Caller): boolean {
  // A caller that gets no messages has no widget either. It must hear of a dialog, or nobody would tell the user.
  const hasUnseenDialog = !getsMessages && state.byPhase.waiting.size > 0;
  return hasUnseenDialog || questionNotifications(state).length > 0;
}

function describeWait(view: RunView, { deadline }: Caller): string[] {
  const questions = questionNotifications(view.state).slice(0, MOST_QUESTIONS);
  if (questions.length > 0)
    return [
      ...questions.map(({ text }) => text),
      "The run goes on. Answer with pleach_control send, then wait. If only the user can know, ask them first, and do not guess.",
    ];
  if (view.peer && deadline)
    return [
      describeRun(view),
      `The run goes on. To wait for more of it, call pleach_control with action wait and run ${view.files.id}.`,
    ];
  return [describeRun(view)];
}
