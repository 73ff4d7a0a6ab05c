// Builds the object that `--json` prints. Scripts are written against it: add to it, and rename nothing.

import { hideSecrets } from "../../system/secrets/hide.ts";
import { duration, some } from "../../system/text/text.ts";
import { taskBranch } from "../core/model/names.ts";
import type { Finding } from "../core/model/public-types.ts";
import { askedOf, titleOf } from "../core/model/spec.ts";
import { runningTime, type RunState, shownState } from "../core/model/state.ts";
import { awaitsUser, endingOf, isIn, outcomeOf, questionOf, type Task } from "../core/model/task.ts";
import { remedyOf, runError } from "../core/run-needs.ts";
import { runStatus } from "../core/status.ts";
import { overruledEdits } from "../core/tasks/dropped-edits.ts";
import { outagesOf } from "../core/tasks/providers.ts";
import { hasPausedTasks } from "../core/tasks/unfinished.ts";
import type { RunFiles } from "../journal/files.ts";
import { parentOf } from "../journal/parent.ts";
import type { Report, TaskReport } from "./public-types.ts";
import { oneOf, shellCommand } from "./shell-command.ts";
import { toTestsReport } from "./tests.ts";

export type { Report, TaskReport };

/** The working time of each task that has a live attempt, by its id. */
type Clocks = Record<string, { ms: number }>;

/** A clean check gets a notice if it takes twice as long as a warm one, and at least this much longer. */
const SLOWER_MS = 1500;

/** The journal learns how long a task has worked only after each turn. For tasks at work, `clocks` know better. */
export function toReport(state: RunState, files: RunFiles, clocks: Clocks = {}): Report {
  const { header, byPhase, result, landing } = state;
  const status = runStatus(state);
  const allSucceeded = byPhase.merged.size + byPhase.done.size + byPhase.discarded.size === state.tasks.size;
  const isDelivered = result.commits.length === 0 || landing.when === "never";
  const error = errorWithRemedy(state);
  const tasks = [...state.tasks.values()];
  const clockOf = (task: Task): number => (isIn(task, "running", "waiting") && clocks[task.spec.id]?.ms) || 0;
  return {
    version: 1,
    run: header.id,
    state: status === "finished" || status === "interrupted" ? status : "running",
    ok: status === "finished" && allSucceeded && error === null && isDelivered,
    pid: state.supervisor?.pid ?? null,
    socket: state.supervisor?.socket ?? null,
    target: header.target,
    base: header.base,
    result: result.tip,
    landed: landing.made.length > 0 && result.commits.length === 0,
    error,
    checks: state.checks.count,
    cost: runCost(state),
    session: parentOf(files, state).file,
    check: state.settings.check ? hideSecrets(state.settings.check) : null,
    flaky: state.checks.flaky,
    tests: toTestsReport(state),
    failures: state.failureCounts,
    notices: [...state.notices, ...slowCleanChecks(state)],
    outages: outagesOf(state).map(({ provider, why, until }) => ({ provider, why, until })),
    conflicts: state.conflicts ?? [],
    onReady: [...state.branches.values()].flatMap(({ name, output }) => (output ? { branch: name, output } : [])),
    answer: state.conclusion?.answer ?? null,
    ms: runningTime(state, Date.now()),
    tasks: tasks.map((task) => toTaskReport(state, task, Math.max(task.used.ms, clockOf(task)))),
  };
}

export function toTaskReport(state: RunState, task: Task, ms: number = task.used.ms): TaskReport {
  const { spec } = task;
  const branch = isIn(task, "done") ? task.branch : null;
  const ending = endingOf(task);
  return {
    id: spec.id,
    title: titleNow(task),
    state: shownState(state, task),
    reason: ending?.reason ?? null,
    error: ending?.error ?? branch?.error ?? (task.phase.is === "skipped" ? whySkipped(state, task) : null),
    branch: branch?.name ?? (hasSavedWork(task) ? taskBranch(state.header.id, spec.id) : null),
    worktree: task.worktree,
    session: task.session,
    files: filesOf(task),
    summary: task.summary,
    cost: costOf(task),
    repairs: task.used.repairs,
    commit: (branch ?? task.onResult ?? task.landed.at(-1))?.commit ?? null,
    pr: task.pr && { number: task.pr.number, url: task.pr.url, state: task.pr.state },
    question: questionOf(task),
    parent: spec.parent ?? null,
    worker: task.worker,
    models: task.models,
    turns: task.used.turns,
    ms,
    findings: [
      ...task.concerns,
      ...task.findings,
      ...autoMergesOf(task),
      ...overruledEdits(task.overruled),
      ...undoingOf(task),
    ],
    reviews: task.reviews.map(({ model = null, approved, said, overruled, cost, session }) => ({
      model,
      approved,
      said,
      overruled,
      cost: cost === null ? null : round(cost),
      session,
    })),
  };
}

/** What is known of the cost of the task's agent and its reviewer. */
export function costOf({ cost, reviews }: Task): number | null {
  const ofReviews = reviews.reduce((sum, review) => sum + (review.cost ?? 0), 0);
  return cost === null && ofReviews === 0 ? null : round((cost ?? 0) + ofReviews);
}

/** The sum of the known costs. Null if that sum is 0 and some task's cost is unknown. */
export function runCost({ tasks, spent }: RunState): number | null {
  return spent > 0 || [...tasks.values()].every((task) => task.cost !== null) ? round(spent) : null;
}

/** The task's title. A conversation is named after its commit, since its first message may say little about its work. */
export function titleNow({ spec, subject, message }: Task): string {
  const isUntitledConversation = spec.interactive && !spec.title;
  const commitSubject = message?.split("\n", 1)[0] ?? subject;
  if (!isUntitledConversation) return titleOf(spec);
  return commitSubject || (askedOf(spec) ? titleOf(spec) : "A new conversation");
}

/** All the files that the task has changed, landed or not. */
export function filesOf(task: Task): string[] {
  const delivered = [...task.landed.flatMap(({ files }) => files), ...(task.pr?.files ?? [])];
  // Until a merge of its base is pushed, a task's change has the base's files in it too.
  const pending = task.pr?.merging ? [] : (task.onResult?.files ?? task.files);
  return [...new Set([...delivered, ...pending])];
}

export function exitStatus(state: RunState, { ok }: Report): 0 | 1 | 130 {
  if (ok) return 0;
  const wasInterrupted = state.halt ? state.halt !== "error" : hasPausedTasks(state);
  return wasInterrupted && !state.supervisor ? 130 : 1;
}

/** The JSON has no field for the commands that mend an error, so they end its text. */
function errorWithRemedy(state: RunState): string | null {
  const error = runError(state);
  const remedy = remedyOf(state) ?? [];
  return error && remedy.length > 0 ? `${error}\nThen run: ${oneOf(remedy.map(shellCommand))}` : error;
}

/** Whether the task's branch holds anything that is worth naming it for. */
function hasSavedWork({ spec, phase, change, landed, files, findings, pr }: Task): boolean {
  if (spec.kind === "branch" || pr || landed.length > 0 || files.length > 0) return true;
  const hasFindingsInCommits = findings.some(({ kind }) => kind !== "ignored" && kind !== "checkout");
  const hasUnfinishedChange = phase.is !== "done" && change?.snapshot !== change?.base;
  return hasFindingsInCommits || hasUnfinishedChange;
}

function autoMergesOf({ landed, onResult, branch }: Task): Finding[] {
  const commits = [...landed, onResult, branch].filter((made) => made?.autoMerged?.length);
  if (commits.length === 0) return [];
  const files = [...new Set(commits.flatMap((made) => made?.autoMerged ?? []))];
  return [{ kind: "auto-merged", files, text: `pleach resolved its conflicts in ${some(files)}` }];
}

function undoingOf({ reverts }: Task): Finding[] {
  return reverts.flatMap(({ spec, landed: [made] }) =>
    made
      ? { kind: "undone", files: made.files, text: `it was taken back by ${spec.id}, in ${made.commit.slice(0, 7)}` }
      : [],
  );
}

function slowCleanChecks({ checks: { latestPass, distrustsWarm } }: RunState): string[] {
  if (distrustsWarm || !latestPass.clean || !latestPass.warm) return [];
  const { ms: clean = 0 } = latestPass.clean;
  const { ms: warm = Infinity, leftovers = [] } = latestPass.warm;
  if (clean < 2 * warm || clean < warm + SLOWER_MS) return [];
  const example = leftovers.length > 0 ? `, such as ${some(leftovers)}` : "";
  return [
    `a clean check took ${duration(clean)} with its setup, and a warm one ${duration(warm)}. \`checkKeep\` names ignored paths that you trust to survive between checks${example}`,
  ];
}

function whySkipped(state: RunState, { spec }: Task): string {
  const failed = spec.after.map((id) => state.tasks.get(id)).find((before) => before && outcomeOf(before) === "failed");
  return `it comes after ${failed?.spec.id}, which ${describeFate(failed)}`;
}

function describeFate(task: Task | undefined): string {
  if (!task || isIn(task, "failed")) return "failed";
  if (awaitsUser(task)) return `is ${endingOf(task)?.reason ?? "held"}`;
  return `was ${isIn(task, "discarded") && task.passed.recipe ? "rejected" : task.phase.is}`;
}

/** Removes the noise that adding floating-point prices leaves. */
function round(dollars: number): number {
  return Math.round(dollars * 1e8) / 1e8;
}
