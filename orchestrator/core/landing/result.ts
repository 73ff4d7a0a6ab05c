// How the result grows, shrinks, lands and is taken back. A function that returns tasks returns those whose phase has changed.

import { landsByItself } from "../../settings/route.ts";
import { keepNewest } from "../model/keep-newest.ts";
import { resultBranch } from "../model/names.ts";
import type { TaskCommit } from "../model/records.ts";
import { findTask, type Landing, type RunState } from "../model/state.ts";
import { isIn, type ResultCommit, startNewChange, type Task } from "../model/task.ts";
import { forgetOldRuns, noteFixes } from "../queue/check-facts.ts";
import { noteMerge } from "../queue/suspects.ts";
import { awaitsTrials } from "../tasks/inspection.ts";
import { reindex, requeue, setPhase } from "../tasks/phases.ts";
import { renewAllEntries } from "../tasks/queue-entries.ts";
import { endRound, hasPullRequest } from "../tasks/rounds.ts";
import { dropBranch, dropBranchOf, withdrawUnpushed } from "./branches.ts";

/** After a landing, this many of the result's earlier tips are remembered. */
const MOST_TIPS = 500;

/** Adds commits from the merge queue to the result. The `empty` tasks have turned out to change nothing. */
export function extendResult(state: RunState, commits: readonly TaskCommit[], empty: readonly Task[]): Task[] {
  const merged = commits.flatMap((made) => {
    const task = findTask(state, made.task);
    task.onResult = { ...made, task, change: task.change ?? { base: made.parent, snapshot: made.commit } };
    task.repairing = [];
    noteOverruled(state, task, made.parent);
    state.result.commits.push(task.onResult);
    setTip(state, made.commit);
    noteMerge(state, task, made.commit);
    return setPhase(state, task, { is: "merged" });
  });
  for (const task of empty) noteOverruled(state, task, state.result.tip);
  return [...merged, ...empty.flatMap((task) => finishEmpty(state, task))];
}

/** The result has passed the check, so the tasks with which it had failed are shown as merged, unless a trial may yet hold them. */
export function clearFailing(state: RunState): Task[] {
  const { failing } = state.result;
  const tasks = [...failing].filter((task) => !task.onResult || !awaitsTrials(state, task));
  for (const task of tasks) failing.delete(task);
  return tasks;
}

/** A task may have been built on several commits. Only the build that is being merged counts. */
function noteOverruled({ queue }: RunState, task: Task, onto: string): void {
  task.overruled = queue.entries.get(task)?.builds.get(onto)?.overruled ?? [];
}

/** Ends a task that changes nothing. If earlier work of the task has landed, it still counts as merged. */
export function finishEmpty(state: RunState, task: Task): Task[] {
  task.repairing = [];
  task.files = [];
  if (hasPullRequest(task)) endRound(state, task);
  const above = task.pr ? withdrawUnpushed(state, task) : dropBranchOf(state, task);
  return [...above, ...setPhase(state, task, { is: task.landed.length > 0 ? "merged" : "done" })];
}

/** Keeps the result's first `keep` commits. The other commits' tasks join the merge queue again, with `last` at the end. */
export function rewindResult(state: RunState, keep: number, tip: string, last?: Task): Task[] {
  setTip(state, tip);
  renewAllEntries(state);
  const removed = state.result.commits.splice(keep).map(({ task }) => task);
  if (last) removed.push(last);
  // A task that is in the list twice takes its later place. After two undos, its later work may build on the work between.
  const inOrder = [...new Set(removed.toReversed())].toReversed();
  return inOrder.flatMap((task) => {
    task.onResult = null;
    state.result.failing.delete(task);
    reindex(state, task);
    return isIn(task, "merged") ? requeue(state, task) : [];
  });
}

/** Takes a commit with the check's own edits off the top of the result. */
export function dropCheckEdits(state: RunState): void {
  const { result, landing } = state;
  const last = result.commits.at(-1)?.commit ?? result.tip;
  if (last !== result.tip && !result.undone && landing.stage.is !== "moving") setTip(state, last);
}

export function setTip(state: RunState, tip: string): void {
  state.result.tip = tip;
  state.result.tips.add(tip);
  state.result.without.clear();
  dropBranch(state, resultBranch(state.header.id));
  forgetDestination(state);
}

/** Has the destination read again before the next landing. A move that has begun is not affected. */
export function forgetDestination({ landing }: RunState): void {
  if (landing.stage.is !== "moving") landing.stage = { is: "idle" };
}

/** The destination has moved, for a landing or for an undo. */
export function completeMove(state: RunState, move: Landing["stage"]): Task[] {
  if (move.is !== "moving") throw new Error("no move had begun");
  state.landing.stage = { is: "idle" };
  state.landing.rebuilds = 0;
  if (move.purpose === "undo") {
    noteUndo(state);
    return [];
  }
  // A reviewer that was named as the move began has come too late, and would have no change left to read.
  const tasks = state.result.commits.map(({ task }) => task);
  const unreviewed = tasks.filter((task) => isIn(task, "queued") && task.needs === "merge");
  noteLanding(state, move.from, move.to);
  return [...unreviewed.flatMap((task) => setPhase(state, task, { is: "merged" })), ...clearFailing(state)];
}

function noteLanding(state: RunState, from: string, to: string): void {
  const { result, landing } = state;
  const last = result.commits.at(-1);
  if (last) noteFixes(state, last.task, result.tip);
  state.baseRepair = null;
  const commits = result.commits.splice(0);
  landing.made.push({ from, to, commits });
  // One `pleach land` is for one landing.
  if (!landsByItself(state.route)) landing.when = "never";
  else if (landing.when === "now") landing.when = "at the end";
  result.base = result.tip;
  keepNewest(result.tips, MOST_TIPS);
  forgetOldRuns(state);
  dropBranch(state, resultBranch(state.header.id));
  for (const landed of commits) {
    landed.task.landed.push(landed);
    startNewChange(landed.task, landed.change.snapshot);
    reindex(state, landed.task);
  }
}

/** The last landing's work goes back onto the result, and stays there until the user asks for it to land again. */
function noteUndo(state: RunState): void {
  const { result, landing } = state;
  const commits = landing.made.pop()?.commits ?? [];
  result.commits = [...commits, ...result.commits];
  result.undone = true;
  landing.undo = false;
  if (landing.when !== "now") landing.when = "never";
  for (const undone of commits) {
    giveChangeBack(undone);
    reindex(state, undone.task);
  }
}

/** Makes the task's change cover the work that was undone, together with anything that it has done since. */
function giveChangeBack(undone: ResultCommit): void {
  const { task, change, parent, commit } = undone;
  const { spec } = task;
  task.landed.pop();
  const latest = task.change?.snapshot ?? change.snapshot;
  const snapshot = task.combined?.of === latest ? task.combined.snapshot : latest;
  // After a revert, a merged branch is still an ancestor of the target, and git would find nothing in it to merge.
  // So the change becomes what the merge commit changed.
  const wasMergeCommit = spec.kind === "branch" && !spec.squash && snapshot === spec.commit;
  task.change = wasMergeCommit ? { base: parent, snapshot: commit } : { base: change.base, snapshot };
  if (task.passed.review?.snapshot === latest) task.passed.review = task.change;
  if (task.passed.approval?.snapshot === latest) task.passed.approval = task.change;
  task.files = [...new Set([...undone.files, ...task.files])];
  task.onResult ??= undone;
}
