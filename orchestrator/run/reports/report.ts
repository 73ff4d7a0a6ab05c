// The object that `--json` prints. Scripts are written against it: add to it, and rename nothing.
import type { Report, TaskReport } from "../../../api/index.d.ts";
import { some } from "../../../system/text.ts";
import { type RunFiles, taskBranch } from "../journal/files.ts";
import { parentOf } from "../mail/inbox.ts";
import { failedOffers } from "../state/offers.ts";
import { hasPausedTasks } from "../state/scheduler.ts";
import { runningTime, type RunState, type Task } from "../state/state.ts";
import { standing } from "../state/tasks.ts";

export type { Report, TaskReport };

export function toReport(state: RunState, files: RunFiles): Report {
  const { header, byState } = state;
  const phase = phaseOf(state);
  const allMade = byState.merged.size + byState.done.size + byState.discarded.size === state.tasks.size;
  const error =
    state.error ??
    state.conclusion?.error ??
    (state.halt === "crash" ? "the supervisor ended unexpectedly" : offerError(state));
  const tasks = [...state.tasks.values()];
  return {
    version: 1,
    run: header.id,
    state: phase,
    ok: phase === "finished" && allMade && error === null && (state.links.length === 0 || !state.lands),
    pid: state.supervisor?.pid ?? null,
    socket: state.supervisor?.socket ?? null,
    target: header.target,
    base: header.base,
    result: state.tip,
    landed: state.landings.length > 0 && state.links.length === 0,
    error,
    checks: state.checks,
    cost: runCost(state),
    session: parentOf(files, state).file,
    check: state.settings.check ?? null,
    flaky: state.flaky,
    notices: state.notices,
    outages: [...state.outages].map(([provider, outage]) => ({ provider, ...outage })),
    conflicts: state.conflicts ?? [],
    answer: state.conclusion?.answer ?? null,
    ms: runningTime(state, Date.now()),
    tasks: tasks.map((task) => toTaskReport(state, task)),
  };
}

export function toTaskReport(state: RunState, task: Task): TaskReport {
  const { spec, change } = task;
  const offer = task.state === "done" ? task.offer : null;
  const hasWork =
    task.landed.length > 0 ||
    task.files.length > 0 ||
    task.findings.some(({ kind }) => kind !== "ignored" && kind !== "checkout") ||
    spec.kind === "branch" ||
    (task.state !== "done" && change?.snapshot !== change?.base);
  return {
    id: spec.id,
    state: task.state,
    reason: task.ending?.reason ?? null,
    error: task.ending?.error ?? offer?.error ?? (task.state === "skipped" ? whySkipped(state, task) : null),
    branch: offer?.branch ?? (hasWork ? taskBranch(state.header.id, spec.id) : null),
    worktree: task.worktree,
    session: task.session,
    files: filesOf(task),
    summary: task.summary,
    cost: task.cost === null ? null : round(task.cost),
    repairs: task.used.repairs,
    commit: (offer ?? task.link ?? task.landed.at(-1))?.commit ?? null,
    question: task.question,
    parent: spec.parent ?? null,
    worker: task.worker,
    turns: task.used.turns,
    ms: task.used.ms,
    findings: task.findings,
  };
}

function phaseOf(state: RunState): Report["state"] {
  if (state.supervisor) return "running";
  return state.halt || !state.conclusion || hasPausedTasks(state) ? "interrupted" : "finished";
}

/** The sum of the costs that are known. Null if there is none to add up, or it is 0 beside an unknown one. */
export function runCost({ tasks, spent }: RunState): number | null {
  return spent > 0 || [...tasks.values()].every((task) => task.cost !== null) ? round(spent) : null;
}

export function filesOf(task: Task): string[] {
  return [...new Set([...task.landed.flatMap((link) => link.files), ...(task.link?.files ?? task.files)])];
}

export function exitStatus(state: RunState, { ok }: Report): 0 | 1 | 130 {
  if (ok) return 0;
  return !state.supervisor && state.halt !== "error" && (state.halt || hasPausedTasks(state)) ? 130 : 1;
}

function offerError(state: RunState): string | null {
  const [first, ...more] = failedOffers(state);
  if (!first) return null;
  return [
    first.error,
    ...(more.length > 0 ? [`Nor has it succeeded for ${some(more.map(({ branch }) => branch))}.`] : []),
    `The work is safe. To try that step again: pleach resume ${state.header.id} [--on-ready COMMAND]`,
  ].join("\n");
}

function whySkipped(state: RunState, { spec }: Task): string {
  const lost = spec.after.map((id) => state.tasks.get(id)).find((before) => before && standing(before) === "lost");
  return `it comes after ${lost?.spec.id}, which ${lost?.state === "failed" ? "failed" : `was ${lost?.state}`}`;
}

function round(dollars: number): number {
  return Math.round(dollars * 1e8) / 1e8;
}
