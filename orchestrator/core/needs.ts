// What needs the user, why, and which commands help. `pleach ls`, the summary, both reports, the dashboard, Pi's widget,
// the notifications and `notify` all draw this one view, and decide nothing themselves.
// A command that changes the run is offered only after the core's own decision on it has been tried and not refused.

import { closedBelow } from "./landing/push.ts";
import type { Action } from "./model/action.ts";
import { taskBranch } from "./model/names.ts";
import { BY_URGENCY, type Need, type RunNeed, type TaskNeed } from "./model/need.ts";
import type { Reason } from "./model/public-types.ts";
import type { Ending } from "./model/records.ts";
import { endedUnapproved } from "./model/reviewer.ts";
import { mergeAction } from "./model/run-error.ts";
import { type RunState, tasksIn } from "./model/state.ts";
import { isStoppedByUser, type Task } from "./model/task.ts";
import { ifAccepted } from "./requests/decision.ts";
import { decideRetry } from "./requests/retry.ts";
import { decideReject, decideReview } from "./requests/review.ts";
import { decideDone, decideSend } from "./requests/steering.ts";
import { narrowRunNeed, runNeeds } from "./run-needs.ts";
import { whySentBack } from "./tasks/after-done.ts";
import { holding } from "./tasks/concerns.ts";

export type { Action, Need, RunNeed, TaskNeed };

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

/** For each task that needs the user: its own need, or else the need of its run that holds it up. */
export function needsByTask(state: RunState): Map<Task, Need> {
  return new Map(
    needsOf(state).flatMap((need) => (need.task ? [need.task] : need.tasks).map((task) => [task, need] as const)),
  );
}

/** The need as it is for only these of the tasks that share it. */
export function narrowed(state: RunState, need: Need, tasks: Task[]): Need {
  return need.task ? need : narrowRunNeed(state, need, tasks);
}

/** A lower number is more urgent. */
export function urgencyOf(need: Need | null): number {
  return need ? BY_URGENCY.indexOf(need.kind) : BY_URGENCY.length;
}

/** The needs of these tasks, with the most urgent first. By default, the needs of all tasks. */
export function taskNeeds(state: RunState, tasks: readonly Task[] = mayNeedUser(state)): TaskNeed[] {
  return tasks.flatMap((task) => needOfTask(state, task) ?? []).sort((a, b) => urgencyOf(a) - urgencyOf(b));
}

function mayNeedUser(state: RunState): Task[] {
  return [...new Set([...tasksIn(state, "waiting", "held", "stopped", "failed"), ...state.pullRequests])];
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
    case "done":
      return strandedNeed(state, task);
    default:
      return null;
  }
}

/** Whether the task waits for an answer or a verdict. A task that failed or was stopped may simply be left alone. */
export function awaitsDecision({ kind }: TaskNeed): boolean {
  return kind !== "failed" && kind !== "stopped";
}

/** Whether `notify` tells of the need at once. A run that follows may not end for days, so there a failure cannot wait for that. */
export function isNews({ settings, header }: RunState, need: TaskNeed): boolean {
  return awaitsDecision(need) || (settings.follow && header.github !== undefined && !isStoppedByUser(need.task));
}

/** The need's action with this command, if it offers one. */
export function offered(need: Need | null, command: Action["command"]): Action | undefined {
  return [need?.look, ...(need?.decide ?? [])].find((action): action is Action => action?.command === command);
}

function waitingNeed(state: RunState, task: Task, question: string): TaskNeed {
  const args = [fullName(state, task)];
  const setback = whySentBack(state, task);
  const why = setback ? `${task.spec.id} did not land (${setback}), and is waiting` : `${task.spec.id} is waiting`;
  const common = { task, why, detail: question };
  const attach: Action = { command: "attach", args };
  // The supervisor passes `done` to the live agent, and ends the agent for `reject`. So the core has no decision to ask.
  const answerOrReject: Action[] = [...sendAction(state, task, "ANSWER"), { command: "reject", args }];
  if (task.drivenByUser)
    return { ...common, kind: "conversation", look: attach, decide: [{ command: "done", args }, ...answerOrReject] };
  const look = state.settings.tmux ? attach : logsAction(state, task);
  return { ...common, kind: "question", look, decide: answerOrReject };
}

function heldNeed(state: RunState, task: Task, by: "recipe" | "review" | "findings"): TaskNeed | null {
  const { spec, concerns } = task;
  const args = [fullName(state, task)];
  const review = { seen: [{ task, change: task.change, edits: [] }] };
  const accept = ifAccepted({ command: "accept", args }, () => decideReview(state, [], true, review));
  // The core refuses that as long as the task's recipe can still give its own verdict.
  if (accept.length === 0) return null;

  const kinds = [...new Set(holding(concerns, spec, state).map(({ kind }) => kind))];
  const [reject, send] = [rejectAction(state, task), sendAction(state, task, "MESSAGE")];
  const common = {
    task,
    detail: concerns.map(({ text }) => text).join("; ") || null,
    look: { command: "diff", args } satisfies Action,
    // A secret that has landed cannot be taken back, so accepting one is the last choice.
    decide: kinds.includes("secret") ? [...send, ...reject, ...accept] : [...accept, ...reject, ...send],
  };
  if (by === "recipe") return { ...common, kind: "undecided", why: `${spec.id} is held, and its recipe has ended` };
  if (by === "review") return { ...common, kind: "review", why: `${spec.id} is held for review` };
  return { ...common, kind: "findings", why: `${spec.id} is held for its findings (${kinds.join(", ")})` };
}

function strandedNeed(state: RunState, task: Task): TaskNeed | null {
  const lower = closedBelow(state, task);
  if (!lower?.pr || !task.pr) return null;
  return {
    kind: "stranded",
    task,
    why: `${task.spec.id} is stacked on #${lower.pr.number}, which was closed without being merged`,
    detail: `#${task.pr.number} still contains the work of ${lower.spec.id}. To get both into ${state.header.target}, make that its base on GitHub`,
    look: { command: "diff", args: [fullName(state, task)] },
    decide: rejectAction(state, task),
  };
}

function blockedNeed(state: RunState, task: Task, ending: Ending): TaskNeed {
  return {
    kind: "blocked",
    task,
    why: `${task.spec.id} is blocked on a question`,
    detail: ending.question ?? "",
    look: logsAction(state, task),
    decide: [...sendAction(state, task, "ANSWER"), ...rejectAction(state, task)],
  };
}

function endedNeed(state: RunState, task: Task, ending: Ending): TaskNeed | null {
  // The run's own need covers the tasks that its interruption stopped.
  if (ending.interruption === "run") return null;
  const byUser = isStoppedByUser(task);
  const stopped = byUser ? "was stopped by you" : "was stopped";
  const args = [fullName(state, task)];
  // The user may overrule a reviewer, once they have read the work.
  const accept: Action[] = endedUnapproved(state, task) ? [{ command: "accept", args }] : [];
  const logs = accept.length > 0 ? null : logsAction(state, task);
  return {
    kind: ending.is,
    task,
    why: `${task.spec.id} ${ending.is === "failed" ? "failed" : stopped}`,
    detail: byUser ? null : ending.error,
    ...refusalOf(task, ending),
    look: logs ?? { command: "diff", args },
    decide: [
      ...tryAgainAction(state, task, ending),
      ...doneAction(state, task),
      ...accept,
      ...rejectAction(state, task),
    ],
  };
}

function refusalOf({ spec, rejection }: Task, { reason, error }: Ending): Partial<TaskNeed> {
  if (reason !== "review" || rejection?.kind !== "review" || !rejection.said) return {};
  return {
    why: `${spec.id} failed, since ${error}. In that model's words`,
    detail: rejection.said,
    quotesReviewer: true,
  };
}

function tryAgainAction(state: RunState, task: Task, { reason }: Ending): Action[] {
  const { spec, needs } = task;
  const run = state.header.id;
  const raiseLimit = reason && RAISE_LIMIT[reason];
  if (raiseLimit) return [{ command: "resume", args: [run, ...raiseLimit] }];
  // An existing branch has no agent to try again. `merge --resolve` starts a new run that gives it one.
  const onlyNeedsVerdict = reason === "review" && needs === "merge";
  if (spec.kind === "branch" && !spec.resolve && !onlyNeedsVerdict)
    return [mergeAction(state, ["--resolve", taskBranch(run, spec.id)])];
  const retry: Action = { command: "retry", args: [fullName(state, task)] };
  return ifAccepted(retry, () => decideRetry(state, { tasks: [spec.id] }));
}

/** A conversation that was stopped may have finished work, since only its user says when it is done. */
function doneAction(state: RunState, task: Task): Action[] {
  if (!task.drivenByUser || task.phase.is !== "stopped" || task.files.length === 0) return [];
  const done: Action = { command: "done", args: [fullName(state, task)] };
  return ifAccepted(done, () => decideDone(state, { task: task.spec.id }));
}

function sendAction(state: RunState, task: Task, text: "ANSWER" | "MESSAGE"): Action[] {
  const send: Action = { command: "send", args: [fullName(state, task), text] };
  return ifAccepted(send, () => decideSend(state, { task: task.spec.id, text }));
}

function rejectAction(state: RunState, task: Task): Action[] {
  return ifAccepted({ command: "reject", args: [fullName(state, task)] }, () => decideReject(state, [task]));
}

function logsAction(state: RunState, task: Task): Action | null {
  const hasLog = task.session !== null || task.spec.kind === "command";
  return hasLog ? { command: "logs", args: [fullName(state, task)] } : null;
}

function fullName({ header }: RunState, { spec }: Task): string {
  return `${header.id}/${spec.id}`;
}
