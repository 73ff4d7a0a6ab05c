// Keeps track of checked work that does not land: each task's branch under `separate`, or the result under `--no-land`.
// A function that returns tasks returns those whose phase has changed.

import type { StepOf } from "../model/records.ts";
import { findTask, type RunState } from "../model/state.ts";
import { type CheckedBranch, isIn, type Task } from "../model/task.ts";
import { requeue, setPhase } from "../tasks/phases.ts";
import { renewEntry } from "../tasks/queue-entries.ts";
import { isPushed, mergeOf } from "../tasks/rounds.ts";

export function addBranch(state: RunState, step: StepOf<"branched">): Task[] {
  const { branch: name, commit, of, autoMerged } = step;
  const task = of === null ? null : findTask(state, of);
  const { parent, into } = (task && baseOfPullRequest(task)) ?? step;
  // The name has turned out to be taken on the remote.
  if (task?.branch && task.branch.name !== name) dropBranch(state, task.branch.name);
  const before = state.branches.get(name);
  const replaces = before ? [...before.replaces, before.commit] : [];
  const branch: CheckedBranch = { name, task, commit, parent, into, replaces, autoMerged, error: null };
  if (before) state.unpublished.delete(before);
  state.branches.set(name, branch);
  state.unpublished.add(branch);
  if (!task) return [];

  task.branch = branch;
  task.repairing = [];
  state.conflicts = null;
  return [...restack(state, task), ...setPhase(state, task, { is: "done" })];
}

/** A further commit of a pull request holds what the last one did of its base, unless it merges more. */
function baseOfPullRequest(task: Task): Pick<CheckedBranch, "parent" | "into"> | undefined {
  const merge = mergeOf(task);
  return merge ? { parent: merge.commit, into: merge.into } : task.pr?.pushed;
}

/** Puts the task's branch back to what its pull request has got. */
export function withdrawUnpushed(state: RunState, task: Task): Task[] {
  const { branch: unpushed, pr } = task;
  if (!unpushed || !pr || isPushed(task)) return [];
  state.unpublished.delete(unpushed);
  task.branch = { ...unpushed, ...pr.pushed, replaces: [...unpushed.replaces, unpushed.commit], error: null };
  state.branches.set(unpushed.name, task.branch);
  return restack(state, task);
}

export function dropBranchOf(state: RunState, task: Task): Task[] {
  if (!task.branch) return [];
  dropBranch(state, task.branch.name);
  task.branch = null;
  state.conflicts = null;
  return restack(state, task);
}

/** The branches that are stacked on a rejected task hold its work, so their tasks are skipped. A pull request stays open. */
export function skipStacked(state: RunState, rejected: Task): Task[] {
  const doneAfter = ({ dependents }: Task): Task[] => dependents.filter((later) => isIn(later, "done") && !later.pr);
  const stacked = new Set(rejected.branch ? doneAfter(rejected) : []);
  for (const task of stacked) for (const later of doneAfter(task)) stacked.add(later);
  return [...stacked].flatMap((task) => setPhase(state, task, { is: "skipped" }));
}

/** The run forgets the branch. In git, the branch stays where it is. */
export function dropBranch({ branches, unpublished }: RunState, name: string): void {
  const branch = branches.get(name);
  if (branch) unpublished.delete(branch);
  branches.delete(name);
}

export function notePublished({ branches, unpublished }: RunState, step: StepOf<"published">): void {
  const branch = branches.get(step.branch);
  if (!branch || !unpublished.has(branch)) return;
  unpublished.delete(branch);
  branch.error = step.error;
  branch.output = step.output;
}

export function publishAgain(state: RunState, branches: readonly CheckedBranch[]): void {
  for (const branch of branches) {
    branch.error = null;
    state.unpublished.add(branch);
  }
}

/** The tasks' branches, without those whose task has been retried since. */
export function currentBranches({ branches }: RunState): CheckedBranch[] {
  return [...branches.values()].filter(isCurrent);
}

export function isCurrent({ task }: CheckedBranch): boolean {
  return task?.phase.is === "done";
}

/** The branches that could not be published, without those whose task has been given up since. */
export function failedBranches({ branches }: RunState): CheckedBranch[] {
  return [...branches.values()].filter(
    ({ error, task }) => error !== null && !(task && isIn(task, "discarded", "skipped")),
  );
}

/** The branches that a task is stacked on. */
export function branchesBelow(state: RunState, task: Task): CheckedBranch[] {
  const below = nearest(task, ({ spec }) => spec.after.map((id) => findTask(state, id)));
  return below.flatMap(({ branch }) => branch ?? []);
}

/** The task's branch has changed, so the tasks that are stacked on it go through the merge queue again. A pull request merges it later. */
function restack(state: RunState, task: Task): Task[] {
  const above = nearest(task, ({ dependents }) => dependents).filter(({ pr }) => !pr);
  // What the queue has built for a task so far has the earlier commit and name of the branch below.
  for (const stacked of above) renewEntry(state, stacked);
  return above.flatMap((stacked) => (stacked.branch && isIn(stacked, "done") ? requeue(state, stacked) : []));
}

/** The task's neighbours in a stack. One that changed nothing has no branch, so its own neighbours count too. */
function nearest(task: Task, neighboursOf: (task: Task) => Task[]): Task[] {
  const reached = new Set(neighboursOf(task));
  for (const neighbour of reached) {
    const changedNothing = !neighbour.branch && isIn(neighbour, "done");
    if (changedNothing) for (const further of neighboursOf(neighbour)) reached.add(further);
  }
  return [...reached];
}
