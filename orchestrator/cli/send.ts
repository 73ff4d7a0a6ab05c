// `pleach send`: sends a message or an answer to one agent, or to all.

import { type PleachError, usageError } from "../../system/text/error.ts";
import { some } from "../../system/text/text.ts";
import { submit } from "../client/client.ts";
import { refuseFromAgent } from "../client/nested-runs.ts";
import { RunView } from "../client/view.ts";
import { findTask } from "../core/model/state.ts";
import { awaitsUser } from "../core/model/task.ts";
import { answer } from "../ui/print.ts";
import { type JsonOption, selectRun, selectTask, taskHere } from "./select.ts";

export default async function send(
  first: string,
  second: string | undefined,
  { all, followUp, json }: JsonOption & { all?: boolean; followUp?: boolean },
): Promise<void> {
  const name = all || second !== undefined ? first : await taskHere();
  if (name === undefined) throw messageIsMissing();
  // With --all, the arguments are `[RUN] MESSAGE`. In a task's folder, the message may come alone.
  const text = second ?? first;
  const run = second === undefined ? undefined : first;
  if (!text.trim()) throw usageError("the message is empty, so nothing was sent", 'pleach send TASK "MESSAGE"');
  const { repo, files, task } = all ? { ...(await selectRun(run)), task: undefined } : await selectTask(name, "steer");
  await refuseFromAgent(repo, "`pleach send`");
  const { state } = await RunView.glance(files);
  const isOnlyAName = !all && second === undefined && (first === name || state.tasks.has(first));
  if (isOnlyAName) throw messageIsMissing();
  const { tasks } = await submit(repo, files, { method: "send", params: { task, text, followUp } });
  // A message to a blocked or held task opens its run again. Any other message is only stored if the run is not live.
  const reopensRun = task !== undefined && awaitsUser(findTask(state, task));
  const ifNotLive = reopensRun
    ? ` It goes on. For the outcome: pleach wait ${files.id}`
    : ` It will be read after: pleach resume ${files.id}`;
  const when = state.supervisor ? "" : ifNotLive;
  const named = tasks.map((id) => {
    const { worker, worktree } = state.tasks.get(id) ?? {};
    return worker && worktree ? `${id} on ${worker}` : id;
  });
  answer(json, { run: files.id, tasks }, [`Sent to ${some(named, 20)}.${when}`]);
}

function messageIsMissing(): PleachError {
  return usageError(
    "the message is missing",
    'pleach send TASK "MESSAGE", or to everyone: pleach send --all "MESSAGE"',
  );
}
