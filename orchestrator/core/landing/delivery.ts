// Decides when checked work leaves the run: by a landing, by an undo, or on a branch. Each of these is a delivery, and
// needs a proof that its commit has passed the check.

import type { Problem } from "../../../system/text/error.ts";
import { landsByItself } from "../../settings/route.ts";
import type { Action } from "../model/action.ts";
import type { CheckRun } from "../model/check-run.ts";
import type { Delivery, Proof, Wanted } from "../model/jobs.ts";
import { destinationName, resultBranch, undoBranch } from "../model/names.ts";
import type { Step } from "../model/records.ts";
import { fixesCheck, type RunState, tasksIn } from "../model/state.ts";
import { type CheckedBranch, endingOf, isIn, type Task } from "../model/task.ts";
import { hintFor } from "../queue/judge.ts";
import { prove, withProof } from "../queue/proof.ts";
import { workBeforeLeaving } from "../queue/stopped-tests.ts";
import { describeFailure } from "../tasks/failing-tests.ts";
import { sendBack } from "../tasks/rejections.ts";
import { awaitingReview } from "../tasks/unfinished.ts";
import { currentBranches, isCurrent } from "./branches.ts";
import { redResult, reportParkedTasks } from "./red-result.ts";

/** The work that is left once the tasks have ended, or when a landing is due. */
export function finalWork(state: RunState): Wanted {
  // After `resume --check`, this also finds the published branches that have yet to pass the new check.
  // What a pull request has got cannot be taken back.
  const needsWork = (branch: CheckedBranch): boolean =>
    state.unpublished.has(branch) || (!branch.task?.pr && !prove(state, branch.commit));
  const branch = currentBranches(state).find(needsWork);
  if (branch) return publishTaskBranch(state, branch);
  if (state.conflicts === null) return [{ is: "compare" }];
  if (state.result.commits.length === 0) return reportParkedTasks(state);
  return isToLand(state) ? landResult(state) : publishResult(state);
}

/** On a route that lands only on request, a request lapses once none of the work that it was made for is left. */
export function isToLand({ route, landing }: RunState): boolean {
  return landing.when !== "never" && (landsByItself(route) || landing.asked.some(({ onResult }) => onResult));
}

/** Completes a move of the destination that has begun, or else works on the undo that was asked for. */
export function moveWork(state: RunState): Wanted {
  const { stage, made } = state.landing;
  if (state.error) return [];
  if (stage.is !== "moving" && stage.is !== "undo planned") {
    const landing = made.at(-1);
    return landing ? [{ is: "plan undo", landing }] : [];
  }
  const unfinished = stage.is === "moving";
  const purpose = unfinished ? stage.purpose : "undo";
  const move = (proof: Proof): Wanted => deliver({ to: "destination", proof, purpose, from: stage.from, unfinished });
  return withProof(state, stage.to, move, (failure) => [refuseUndo(state, failure)]);
}

/** The tasks' branches are published as they come, one at a time. */
export function publishWork(state: RunState): Wanted {
  const branch = state.unpublished.values().find(isCurrent);
  return branch ? publishTaskBranch(state, branch) : [];
}

/** Whether the result is to land now, although tasks may still be at work. */
export function isLandingDue({ route, result, landing, error }: RunState): boolean {
  if (error || result.commits.length === 0 || landing.when === "never") return false;
  if (route.lands === "after each task") return true;
  const askedWorkIsMerged = landing.asked.some(({ onResult }) => onResult) && !landing.asked.some(mayYetMerge);
  return landing.when === "now" && askedWorkIsMerged;
}

/**
 * When the budget stops a run that fixes the check in the middle of a round, the work that has passed so far still lands. After
 * any other interruption that work waits, since the recipe may yet take it back.
 */
export function isProgressDue(state: RunState): boolean {
  const { result, landing, error } = state;
  const mayLand = fixesCheck(state) && !error && landing.when !== "never" && result.commits.length > 0;
  if (!mayLand || !tasksIn(state, "stopped").some((task) => endingOf(task)?.reason === "budget")) return false;
  return awaitingReview(state).length === 0 && hintFor(state, result.tip) === "pass";
}

/** Whether a `pleach land` has yet to be carried out. */
export function isLandingAsked({ landing, error }: RunState): boolean {
  return !error && landing.asked.some((task) => task.onResult || mayYetMerge(task));
}

/** The record for something that keeps the destination from moving, and that only the user can fix. Its usual remedy is to try again. */
export function undelivered(
  state: RunState,
  purpose: "land" | "undo",
  { message, hints }: Omit<Problem, "kind">,
  otherRemedy?: Action[],
): Step {
  const { header, settings, route, result } = state;
  const inFiles = route.to === "working files";
  const hasDestination = inFiles || header.target !== null;
  const what = hasDestination ? `${destinationName(state)} did not ${inFiles ? "change" : "move"}` : "nothing landed";

  const lines = [`${what}: ${message}`];
  if (purpose === "land") {
    const isChecked = settings.check && prove(state, result.tip);
    lines.push(`The ${isChecked ? "checked result" : "result"} is on ${resultBranch(header.id)}.`);
  }
  lines.push(...hints);
  const remedy = hasDestination ? { remedy: otherRemedy ?? [{ command: purpose, args: [header.id] }] } : {};
  return { type: "undelivered", error: lines.join("\n"), ...remedy, obstructed: true };
}

/** A landing takes the landing lock, makes sure that the destination has not changed, and proves the result. */
function landResult(state: RunState): Wanted {
  const { route, result, landing } = state;
  if (landing.lock !== "held") return [{ is: "hold landing lock" }];
  // The user may never stop editing their working files. So after one rebuild on them they are not read again, and only
  // the paths that the landing writes have to be unchanged.
  const isRebuiltOnFiles = route.to === "working files" && landing.rebuilds > 0;
  if (landing.stage.is !== "up to date" && !isRebuiltOnFiles) return [{ is: "read destination" }];
  const land = (proof: Proof): Wanted =>
    deliver({ to: "destination", proof, purpose: "land", from: result.base, unfinished: false });
  return withProvedResult(state, land);
}

/** A result that is not to land is proved all the same, and is then published on its own branch. */
function publishResult(state: RunState): Wanted {
  const { header, result } = state;
  if (result.undone) return [];
  const name = resultBranch(header.id);
  const publish = (proof: Proof): Wanted => {
    const branch = state.branches.get(name);
    if (branch) return state.unpublished.has(branch) ? deliver({ to: "branch", proof, branch }) : [];
    return [{ type: "branched", of: null, branch: name, commit: result.tip, parent: result.base, into: header.target }];
  };
  return withProvedResult(state, publish);
}

function withProvedResult(state: RunState, proved: (proof: Proof) => Wanted): Wanted {
  const afterTrials = (proof: Proof): Wanted => {
    const first = workBeforeLeaving(state, state.result.commits);
    return first.length > 0 ? first : proved(proof);
  };
  return withProof(state, state.result.tip, afterTrials, (failure) => redResult(state, failure));
}

function publishTaskBranch(state: RunState, branch: CheckedBranch): Wanted {
  const { task, name, commit, parent, into, autoMerged } = branch;
  const publish = (proof: Proof): Wanted => {
    if (proof.commit === commit) return deliver({ to: "branch", proof, branch });
    // The proof is for a later commit, which has the check's own edits. The branch goes there first.
    const of = task?.spec.id ?? null;
    return [{ type: "branched", of, branch: name, commit: proof.commit, parent, into, autoMerged }];
  };
  const reject = (verdict: CheckRun): Wanted => (task ? [sendBack(state, task, { kind: "check", verdict })] : []);
  return withProof(state, commit, publish, reject);
}

function refuseUndo(state: RunState, failure: CheckRun): Step {
  const advice = `The revert is on ${undoBranch(state.header.id)}. Merge it yourself, or fix what relies on the run's work.`;
  return undelivered(state, "undo", {
    message: `with the run reverted, ${describeFailure(failure)}`,
    hints: [`The log: ${failure.log}`, advice],
  });
}

function mayYetMerge(task: Task): boolean {
  return isIn(task, "queued", "running", "waiting", "ready");
}

function deliver(delivery: Delivery): Wanted {
  return [{ is: "deliver", delivery }];
}
