// What a run as a whole needs from the user. needs.ts adds what its single tasks need.

import { some } from "../../system/text/text.ts";
import { onReadyOf } from "../settings/route.ts";
import { currentBranches, failedBranches } from "./landing/branches.ts";
import { isToLand } from "./landing/delivery.ts";
import { testsLeftToFix } from "./landing/red-result.ts";
import type { Action } from "./model/action.ts";
import { resultBranch } from "./model/names.ts";
import type { Advice, RunNeed } from "./model/need.ts";
import { mergeAction, resumeAction } from "./model/run-error.ts";
import { type RunState, tasksIn } from "./model/state.ts";
import { idOf, isHeldBy, isIn, outcomeOf, type Task } from "./model/task.ts";
import { openTasks } from "./open.ts";
import { isResultChecked } from "./queue/proof.ts";
import { ifAccepted } from "./requests/decision.ts";
import { decideLand } from "./requests/landing.ts";
import { decideReject } from "./requests/review.ts";
import { runStatus } from "./status.ts";
import { modelsOf, providerOf } from "./tasks/models.ts";
import { outagesOf } from "./tasks/providers.ts";

/** How many tasks or branches one command names. */
const MOST_NAMED = 10;

export function runNeeds(state: RunState): RunNeed[] {
  const published = currentBranches(state).flatMap((branch) =>
    branch.task && !branch.error && !state.unpublished.has(branch) ? branch.task : [],
  );
  const branches = published.filter(({ pr }) => !pr);
  const isFollowing = state.settings.follow && state.supervisor !== null;
  const unfollowed = isFollowing ? [] : published.filter(({ pr }) => pr?.state === "open");
  const needs = [
    whyHeldUp(state),
    ...outageNeeds(state),
    branches.length > 0 && branchesNeed(state, branches),
    unfollowed.length > 0 && unfollowedNeed(state, unfollowed),
  ];
  return needs.flatMap((need) => (need ? narrowRunNeed(state, need, need.tasks) : []));
}

/** The need as it is for only these of its tasks, which the user may also give up. */
export function narrowRunNeed(state: RunState, need: RunNeed, tasks: Task[]): RunNeed {
  const advice = need.kind === "branches" ? branchesNeed(state, tasks) : need;
  const others = advice.decide.filter(({ command }) => command !== "reject");
  return { ...advice, tasks, decide: [...others, ...rejectAction(state, tasks)] };
}

/** What went wrong with the run as a whole, and not with one of its tasks. */
export function runError(state: RunState): string | null {
  const recorded = [state.conclusion?.error ?? testsLeftToFix(state), state.error].filter(Boolean).join("\n");
  return recorded || (state.halt === "crash" ? "the supervisor ended unexpectedly" : publishingError(state));
}

/** Why the run's work goes no further by itself. An error comes with the commands for all else that holds it up. */
function whyHeldUp(state: RunState): RunNeed | null {
  const { header, supervisor, result, landing } = state;
  const error = runError(state);
  const isInterrupted = runStatus(state) === "interrupted";
  const onResult = result.commits.map(({ task }) => task).filter((task) => isIn(task, "merged"));
  const withRecipe = state.conclusion ? [] : tasksIn(state, "held").filter((task) => isHeldBy(task, "recipe"));
  const paused = supervisor ? [] : [...tasksIn(state, "queued", "ready", "stopped").filter(isPending), ...withRecipe];
  const unpublished = currentBranches(state).flatMap((branch) =>
    branch.task && (branch.error || (!supervisor && state.unpublished.has(branch))) ? branch.task : [],
  );
  const tasks = [...new Set([...onResult, ...paused, ...unpublished])];
  const resume = resumeAction(header.id);
  const look: Action | null = onResult.length > 0 ? { command: "diff", args: [header.id] } : null;
  const land = onResult.length > 0 ? landAction(state) : [];
  const need = (kind: RunNeed["kind"], advice: Pick<Advice, "why" | "decide"> & Partial<Advice>): RunNeed => ({
    kind,
    task: null,
    tasks,
    detail: null,
    look,
    ...advice,
  });

  if (error) {
    const usual = isInterrupted ? [resume] : land;
    const decide = remedyOf(state) ?? usual;
    const lacksResume = isInterrupted && !decide.some(({ command }) => command === "resume");
    return need("error", {
      why: "The run has an error",
      detail: error,
      decide: lacksResume ? [...decide, resume] : decide,
    });
  }
  // Once all of its tasks are rejected, an interrupted run has nothing to go on with, unless its recipe has.
  if (isInterrupted && (tasks.length > 0 || !state.conclusion || landing.undo || landing.stage.is === "moving"))
    return need("interrupted", { why: "The run was interrupted, and nothing is lost", decide: [resume] });
  const waitsForUser = !supervisor || !isToLand(state);
  if (!waitsForUser || onResult.length === 0) return null;
  return need("unlanded", { why: describeResult(state), decide: land });
}

/** The commands that mend the run's error, where that says which they are. */
export function remedyOf(state: RunState): Action[] | null {
  if (state.error !== null) return state.remedy;
  const isOfPublishing = !state.conclusion?.error && state.halt !== "crash" && failedBranches(state).length > 0;
  const run = state.header.id;
  const otherCommand = onReadyOf(state.route) === undefined ? [] : [resumeAction(run, "--on-ready", "COMMAND")];
  return isOfPublishing ? [resumeAction(run), ...otherCommand] : null;
}

function describeResult(state: RunState): string {
  const branch = resultBranch(state.header.id);
  if (state.result.undone) return `The result was taken back, and is on ${branch}`;
  return `The result is ${isResultChecked(state) ? "checked and " : ""}waiting to land, on ${branch}`;
}

function outageNeeds(state: RunState): RunNeed[] {
  return outagesOf(state).map(({ provider, why }) => {
    const usesIt = (task: Task): boolean =>
      modelsOf(state, task).some((model) => providerOf(state, task, model) === provider);
    return {
      kind: "outage",
      task: null,
      tasks: [...state.startable].filter(usesIt),
      why: `${provider} is unavailable, so its tasks wait`,
      detail: why,
      look: null,
      decide: [resumeAction(state.header.id, "--fallback", "MODEL")],
    };
  });
}

function branchesNeed(state: RunState, tasks: Task[]): RunNeed {
  const { id, target } = state.header;
  const branches = tasks.flatMap(({ branch }) => branch ?? []);
  const names = branches.map(({ name }) => name);
  const listed = branches.map(
    ({ name, commit, into }) => `${commit.slice(0, 7)}  ${name}${into === target ? "" : `, stacked on ${into}`}`,
  );
  const ids = some(tasks.map(idOf));
  return {
    kind: "branches",
    task: null,
    tasks,
    why: tasks.length > 1 ? `${tasks.length} tasks wait on their own branches` : `${ids} waits on its own branch`,
    detail: [...listed, ...describeConflicts(state, new Set(names))].join("\n"),
    look: { command: "diff", args: [tasks.length > 1 ? id : `${id}/${ids}`] },
    decide: [mergeAction(state, names.slice(0, MOST_NAMED))],
  };
}

function unfollowedNeed({ header }: RunState, tasks: Task[]): RunNeed {
  return {
    kind: "unfollowed",
    task: null,
    tasks,
    why: "The run does not follow its open pull requests, so their CI and reviews are yours",
    detail: null,
    look: null,
    decide: [resumeAction(header.id, "--follow")],
  };
}

export function describeConflicts({ conflicts }: RunState, branches: ReadonlySet<string>): string[] {
  if (conflicts?.length === 0 && branches.size > 1) return ["None of these branches conflicts with another."];
  const own = (conflicts ?? []).filter(({ between }) => between.some((name) => branches.has(name)));
  return [...Map.groupBy(own, ({ between }) => between[0])].map(([branch, pairs]) => {
    const others = pairs.map(({ between }) => between[1]);
    const files = new Set(pairs.flatMap((pair) => pair.files));
    return `${branch} conflicts with ${some(others)} in ${some([...files])}`;
  });
}

/** A run that began on a detached HEAD has no branch to land on, so its result is merged instead. */
function landAction(state: RunState): Action[] {
  const { header, route } = state;
  if (header.target === null && route.to !== "working files") return [mergeAction(state, [resultBranch(header.id)])];
  return ifAccepted({ command: "land", args: [header.id] }, () => decideLand(state));
}

/** A run's id stands for all of its open tasks. */
function rejectAction(state: RunState, tasks: readonly Task[]): Action[] {
  if (tasks.length === 0) return [];
  const run = state.header.id;
  const areAll = tasks.length > 1 && tasks.length === openTasks(state).length;
  const args = areAll ? [run] : tasks.slice(0, MOST_NAMED).map((task) => `${run}/${idOf(task)}`);
  return ifAccepted({ command: "reject", args }, () => decideReject(state, tasks));
}

function publishingError(state: RunState): string | null {
  const [first, ...more] = failedBranches(state);
  if (!first) return null;
  const others = more.length > 0 ? [`Publishing also failed for ${some(more.map(({ name }) => name))}.`] : [];
  return [first.error, ...others, "The work is safe."].join("\n");
}

function isPending(task: Task): boolean {
  return outcomeOf(task) === "pending";
}
