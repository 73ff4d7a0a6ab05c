// What needs the user, why, and which commands help. The summary, both reports, the dashboard, Pi's widget, the
// notifications and `notify` all draw this one view, and decide nothing themselves.
// A command that changes the run is offered only after the core's own decision on it has been tried and not refused.

import { PleachError } from "../../system/text/error.ts";
import { some } from "../../system/text/text.ts";
import { failedBranches } from "./landing/branches.ts";
import { resultBranch, taskBranch } from "./model/names.ts";
import type { Reason } from "./model/public-types.ts";
import type { Ending } from "./model/records.ts";
import { type RunState, tasksIn } from "./model/state.ts";
import type { Task } from "./model/task.ts";
import { decideLand } from "./requests/landing.ts";
import { decideRetry } from "./requests/retry.ts";
import { decideReview } from "./requests/review.ts";
import { decideSend } from "./requests/steering.ts";
import { runStatus } from "./status.ts";
import { holding } from "./tasks/concerns.ts";

/** One of pleach's commands. An argument in capitals, such as ANSWER, is for the user to fill in. */
export interface Action {
  command: "diff" | "logs" | "attach" | "send" | "done" | "accept" | "reject" | "retry" | "merge" | "resume" | "land";
  args: string[];
}

interface Advice {
  /** One sentence, without a full stop. */
  why: string;
  /** The whole question, error or findings behind `why`. This is an agent's or a program's text, of any length. */
  detail: string | null;
  /** A command that shows more, and changes nothing. */
  look: Action | null;
  /** The commands that move the work on, with the most usual first. */
  decide: Action[];
}

export interface RunNeed extends Advice {
  kind: "error" | "interrupted" | "unlanded";
  task: null;
}

export interface TaskNeed extends Advice {
  kind: (typeof BY_URGENCY)[number];
  task: Task;
}

export type Need = RunNeed | TaskNeed;

const BY_URGENCY = [
  /** A live agent waits for the answer to a question or a dialog. */
  "question",
  /** The user is driving this agent, and it waits for their next message. */
  "conversation",
  /** Finished work is held by `--review`, by a finding, or by a recipe that ended without deciding on it. */
  "review",
  "findings",
  "undecided",
  /** The agent has ended with a question. */
  "blocked",
  "failed",
  "stopped",
] as const;

/** The flag of `resume` that raises each limit. */
const RAISE_LIMIT: Partial<Record<Reason, string[]>> = {
  budget: ["--budget", "DOLLARS"],
  timeout: ["--timeout", "DURATION"],
  turns: ["--max-turns", "N"],
};

/** The needs of the run as a whole, and then those of its tasks. */
export function needsOf(state: RunState): Need[] {
  return [...runNeeds(state), ...taskNeeds(state)];
}

export function runNeeds(state: RunState): RunNeed[] {
  const run = state.header.id;
  const status = runStatus(state);
  const error = runError(state);
  const needs: RunNeed[] = [];
  const add = (kind: RunNeed["kind"], advice: Pick<Advice, "why"> & Partial<Advice>): void => {
    needs.push({ kind, task: null, detail: null, look: null, decide: [], ...advice });
  };

  // The text of an error already ends with its own remedy.
  if (error) add("error", { why: "The run has an error", detail: error });
  if (status === "interrupted")
    add("interrupted", { why: "The run was interrupted", decide: [{ command: "resume", args: [run] }] });
  if (status === "finished" && !error && state.result.commits.length > 0)
    add("unlanded", {
      why: `The result is on ${resultBranch(run)}`,
      look: { command: "diff", args: [run] },
      decide: hasDestination(state) ? ifAccepted({ command: "land", args: [run] }, () => decideLand(state)) : [],
    });
  return needs;
}

/** The needs of these tasks, with the most urgent first. By default, the needs of all tasks. */
export function taskNeeds(
  state: RunState,
  tasks: readonly Task[] = tasksIn(state, "waiting", "held", "stopped", "failed"),
): TaskNeed[] {
  const needs = tasks.flatMap((task) => needOfTask(state, task) ?? []);
  return needs.sort((a, b) => BY_URGENCY.indexOf(a.kind) - BY_URGENCY.indexOf(b.kind));
}

export function needOfTask(state: RunState, task: Task): TaskNeed | null {
  const { phase } = task;
  switch (phase.is) {
    case "waiting":
      return waitingNeed(state, task, phase.question);
    case "held":
      return heldNeed(state, task, phase.by);
    case "failed":
    case "stopped":
      return phase.reason === "blocked" ? blockedNeed(state, task, phase) : endedNeed(state, task, phase);
    default:
      return null;
  }
}

/** Whether the task waits for an answer or a verdict. A task that failed or was stopped may simply be left alone. */
export function awaitsDecision({ kind }: TaskNeed): boolean {
  return kind !== "failed" && kind !== "stopped";
}

/** The need's action with this command, if it offers one. */
export function offered(need: Need | null, command: Action["command"]): Action | undefined {
  return [need?.look, ...(need?.decide ?? [])].find((action): action is Action => action?.command === command);
}

/** What went wrong with the run as a whole, and not with one of its tasks. */
export function runError(state: RunState): string | null {
  const recorded = state.error ?? state.conclusion?.error;
  return recorded ?? (state.halt === "crash" ? "the supervisor ended unexpectedly" : publishingError(state));
}

function waitingNeed(state: RunState, task: Task, question: string): TaskNeed {
  const name = fullName(state, task);
  const common = { task, why: `${task.spec.id} is waiting`, detail: question };
  const attach: Action = { command: "attach", args: [name] };
  const answer = sendAction(state, task, "ANSWER");
  if (!task.drivenByUser)
    return { ...common, kind: "question", look: state.settings.tmux ? attach : null, decide: answer };
  // The supervisor passes `done` to the live agent, so the core has no decision on it to ask.
  return { ...common, kind: "conversation", look: attach, decide: [{ command: "done", args: [name] }, ...answer] };
}

function heldNeed(state: RunState, task: Task, by: "recipe" | "review" | "findings"): TaskNeed | null {
  const { spec, concerns } = task;
  const args = [fullName(state, task)];
  const review = { seen: [{ task, change: task.change, edits: [] }] };
  const verdicts = [
    ...ifAccepted({ command: "accept", args }, () => decideReview(state, [], true, review)),
    ...ifAccepted({ command: "reject", args }, () => decideReview(state, [], false, review)),
  ];
  // The core refuses both verdicts as long as the task's recipe can still give its own.
  if (verdicts.length === 0) return null;

  const common = {
    task,
    detail: concerns.map(({ text }) => text).join("; ") || null,
    look: { command: "diff", args } satisfies Action,
    decide: [...verdicts, ...sendAction(state, task, "MESSAGE")],
  };
  if (by === "recipe") return { ...common, kind: "undecided", why: `${spec.id} is held` };
  if (by === "review") return { ...common, kind: "review", why: `${spec.id} is held for review` };
  const kinds = holding(concerns, spec, state).map(({ kind }) => kind);
  return { ...common, kind: "findings", why: `${spec.id} is held for its findings (${kinds.join(", ")})` };
}

function blockedNeed(state: RunState, task: Task, ending: Ending): TaskNeed {
  return {
    kind: "blocked",
    task,
    why: `${task.spec.id} is blocked`,
    detail: ending.question ?? "",
    look: logsAction(state, task),
    decide: sendAction(state, task, "ANSWER"),
  };
}

function endedNeed(state: RunState, task: Task, ending: Ending): TaskNeed | null {
  // The run's own need covers the tasks that its interruption stopped, unless one has unsaved files to point out.
  if (ending.interruption === "run" && !task.worktree) return null;
  return {
    kind: ending.is,
    task,
    why: `${task.spec.id} ${ending.is === "failed" ? "failed" : "was stopped"}`,
    detail: ending.error,
    look: logsAction(state, task),
    decide: tryAgainAction(state, task, ending),
  };
}

function tryAgainAction(state: RunState, task: Task, { reason }: Ending): Action[] {
  const { spec } = task;
  const run = state.header.id;
  const raiseLimit = reason && RAISE_LIMIT[reason];
  if (raiseLimit) return [{ command: "resume", args: [run, ...raiseLimit] }];
  // An existing branch has no agent to try again. `merge --resolve` starts a new run that gives it one.
  if (spec.kind === "branch" && !spec.resolve)
    return [{ command: "merge", args: ["--resolve", taskBranch(run, spec.id)] }];
  const retry: Action = { command: "retry", args: [fullName(state, task)] };
  return ifAccepted(retry, () => decideRetry(state, { tasks: [spec.id] }));
}

function sendAction(state: RunState, task: Task, text: "ANSWER" | "MESSAGE"): Action[] {
  const send: Action = { command: "send", args: [fullName(state, task), text] };
  return ifAccepted(send, () => decideSend(state, { task: task.spec.id, text }));
}

function logsAction(state: RunState, task: Task): Action | null {
  const hasLog = task.session !== null || task.spec.kind === "command";
  return hasLog ? { command: "logs", args: [fullName(state, task)] } : null;
}

/** Tries a decision, which changes nothing until its steps are journalled. Returns the action unless it is refused. */
function ifAccepted(action: Action, decide: () => unknown): Action[] {
  try {
    decide();
    return [action];
  } catch (error) {
    if (error instanceof PleachError) return [];
    throw error;
  }
}

/** A run that began on a detached HEAD has no branch to land on. */
function hasDestination({ header, route }: RunState): boolean {
  return header.target !== null || route.to === "working files";
}

function publishingError(state: RunState): string | null {
  const [first, ...more] = failedBranches(state);
  if (!first) return null;
  return [
    first.error,
    ...(more.length > 0 ? [`Publishing also failed for ${some(more.map(({ name }) => name))}.`] : []),
    `The work is safe. To try that step again: pleach resume ${state.header.id} [--on-ready COMMAND]`,
  ].join("\n");
}

function fullName({ header }: RunState, { spec }: Task): string {
  return `${header.id}/${spec.id}`;
}
