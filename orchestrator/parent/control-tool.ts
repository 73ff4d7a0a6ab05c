// The tool `pleach_control`, with which a parent agent follows and steers the runs that it has started.

import * as z from "zod";
import { usageError } from "../../system/text/error.ts";
import { clip, indent, printable, some } from "../../system/text/text.ts";
import { openRepository, type Repository } from "../../worktrees/git/repository.ts";
import { submit } from "../client/client.ts";
import { refuseFromTask } from "../client/nested-runs.ts";
import { stopRun } from "../client/stop.ts";
import { RunView } from "../client/view.ts";
import { endedUnapproved } from "../core/model/reviewer.ts";
import { findTask, type RunState } from "../core/model/state.ts";
import { endingOf, outcomeOf, questionOf, type Task } from "../core/model/task.ts";
import { listRuns, type RunFiles } from "../journal/files.ts";
import { readState, tryReadState } from "../journal/journal.ts";
import { taskPatch } from "../reports/changes.ts";
import { FOR_A_PARENT } from "../reports/mail/notifications.ts";
import { toTaskReport } from "../reports/report.ts";
import { tasksSchema } from "../settings/schema.ts";
import { describePath, validate } from "../settings/validate.ts";
import { addToRun, describeAdded } from "../start/add.ts";
import { type Caller, howToHearMore, optionalText } from "./caller.ts";
import { ACTIONS } from "./definitions.ts";
import { describeRun, waitForRun } from "./wait.ts";

const DIFF_CHARACTERS = 10_000;

const controlParams = z.object({
  action: z.enum(ACTIONS, { error: `must be one of ${ACTIONS.join(", ")}` }),
  run: optionalText,
  task: optionalText,
  message: optionalText,
  tasks: tasksSchema.nullish(),
});
type ControlCall = z.output<typeof controlParams>;

/** Settles once every `add`, `send`, `accept` and `reject` so far has been carried out. */
let pendingAnswers: Promise<unknown> = Promise.resolve();

/**
 * Returns the text for the model. Each call waits for the answers before it, because a model may call `send` and
 * `wait` in one turn, and `wait` must not return the question that `send` is answering.
 */
export async function controlTool(params: unknown, caller: Caller): Promise<string> {
  const call = validate(controlParams, params, describePath);
  const result = pendingAnswers.then(() => control(call, caller));
  if (["add", "send", "accept", "reject"].includes(call.action)) pendingAnswers = result.catch(() => {});
  return result;
}

async function control(call: ControlCall, caller: Caller): Promise<string> {
  const { action, task } = call;
  const repo = await openRepository(caller.cwd);
  await refuseFromTask(repo, "pleach_control");
  const files = findOwnRun(repo, caller, call);
  switch (action) {
    case "wait":
      return waitForRun(files, caller, { stopOnAbort: false });
    case "resume":
      await submit(repo, files, { method: "resume", params: {} });
      return `Run ${files.id} goes on. ${howToHearMore(caller)}`;
    case "land":
      await submit(repo, files, { method: "land", params: {} });
      return waitForRun(files, caller, { stopOnAbort: false });
    case "accept":
    case "reject":
      if (task === undefined) throw usageError('"task" is needed');
      if (action === "accept") refuseToOverrule(readState(files), task);
      await submit(repo, files, { method: action, params: { tasks: [task] } });
      return `${action === "accept" ? "Accepted" : "Rejected"} ${task}. ${howToHearMore(caller)}`;
    case "add":
      return add(repo, files, call, caller);
    case "send":
      return send(repo, files, call, caller);
    case "stop":
      await stopRun(repo, files, task);
      return describeRun(await RunView.glance(files));
    case "status":
    case "result": {
      const view = await RunView.glance(files);
      return task === undefined ? describeRun(view) : describeTask(repo, view.state, findTask(view.state, task));
    }
  }
}

function refuseToOverrule(state: RunState, id: string): void {
  if (endedUnapproved(state, findTask(state, id)))
    throw usageError(
      `${id} lacks its reviewer's approval, and only the user can overrule that`,
      `Send it what to change, or tell the user of: pleach accept ${state.header.id}/${id}`,
    );
}

/** A single task may come as a `message`, with its id in `task`. */
async function add(repo: Repository, files: RunFiles, call: ControlCall, caller: Caller): Promise<string> {
  const single = call.message === undefined ? [] : [{ id: call.task, prompt: call.message }];
  const inputs = [...(call.tasks ?? []), ...validate(tasksSchema, single, describePath)];
  if (inputs.length === 0) throw usageError('"tasks" is needed');
  const added = await addToRun(repo, files, inputs, { parent: caller.parent });
  return [
    `Added ${some(added.tasks, 50)} to run ${added.files.id}.`,
    ...describeAdded(added),
    howToHearMore(caller),
  ].join(" ");
}

/** The tool has no action `retry`, so a message to an ended task retries it. */
async function send(
  repo: Repository,
  files: RunFiles,
  { task, message }: ControlCall,
  caller: Caller,
): Promise<string> {
  const { state } = await RunView.glance(files);
  // A message to all tasks would leave a question open, so one that names no task goes to the only task that has asked.
  const recipient = task === undefined ? onlyTaskWithQuestion(state) : findTask(state, task);
  if (message === undefined) throw usageError('"message" is needed');

  if (recipient && (endingOf(recipient) || outcomeOf(recipient) !== "pending")) {
    const { tasks } = await submit(repo, files, { method: "retry", params: { tasks: [recipient.spec.id], message } });
    return `Started again: ${some(tasks, 50)}. ${howToHearMore(caller)}`;
  }
  const params = { task: recipient?.spec.id, text: message, byAgent: true };
  const { tasks } = await submit(repo, files, { method: "send", params });
  if (!state.supervisor)
    return `Stored for ${some(tasks, 50)}. The run is interrupted, so it is read only after a resume.`;
  return `Sent to: ${some(tasks, 50)}. ${howToHearMore(caller)}`;
}

function onlyTaskWithQuestion({ tasks }: RunState): Task | undefined {
  const asking = [...tasks.values()].filter((task) => questionOf(task) !== null);
  return asking.length === 1 ? asking[0] : undefined;
}

/** The task's report as JSON, then its diff if it is held, and then its agent's own account. */
async function describeTask(repo: Repository, state: RunState, task: Task): Promise<string> {
  const { summary, reviews, ...facts } = toTaskReport(state, task);
  const parts = [
    JSON.stringify({ ...facts, files: some(facts.files, 100), error: facts.error && clip(facts.error, 3000) }),
  ];
  const diff = task.phase.is === "held" ? printable(await taskPatch(repo, state, task)) : "";
  if (diff.length > DIFF_CHARACTERS)
    parts.push(
      `Its diff, cut short. For all of it: pleach diff ${state.header.id}/${facts.id}\n${clip(diff, DIFF_CHARACTERS)}`,
    );
  else if (diff) parts.push(`Its diff:\n${diff}`);
  const said = reviews.at(-1)?.said;
  if (said) parts.push(`In its reviewer's words:\n${indent(clip(said, 3000), "> ")}`);
  parts.push(`In its own words:\n${indent(printable(summary ?? ""), "> ")}`);
  return clip(parts.join("\n\n"), FOR_A_PARENT.total);
}

/**
 * A Pi session may touch only its own runs, since another session's agents may have tools that this one lacks.
 * Without a `run`, this picks the latest, unless the latest lacks the `task` and an earlier live run has it.
 */
function findOwnRun(repo: Repository, { parent: { session } }: Caller, { run, task }: ControlCall): RunFiles {
  let latest: RunFiles | undefined;
  for (const files of listRuns(repo).reverse()) {
    if (run !== undefined && files.id !== run) continue;
    // A damaged journal is an error only for the run that was named.
    const state = run === undefined ? tryReadState(files) : readState(files);
    if (!state) continue;
    if (session && state.header.parent?.address !== session.address) continue;
    latest ??= files;
    const isLatestOrLive = files === latest || state.supervisor !== null;
    if (task === undefined || (state.tasks.has(task) && isLatestOrLive)) return files;
  }
  if (latest) return latest;
  throw usageError(
    run === undefined ? "you have started no run here" : `you have started no run "${run}" here`,
    "Start one with pleach_run.",
  );
}
