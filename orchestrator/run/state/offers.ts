// Checked work that does not land: a task's own branch under `separate`, or the result under `--no-land`.
import { resultBranch } from "../journal/files.ts";
import type { Step } from "../journal/records.ts";
import { type Offer, type RunState, type Task, taskOf } from "./state.ts";
import { move, requeue } from "./tasks.ts";

/** Returns the tasks whose state changed. */
export function offer(state: RunState, record: Extract<Step, { type: "offered" }>): Task[] {
  const { branch, commit, parent, into, of } = record;
  const task = of === null ? null : taskOf(state, of);
  const before = state.offers.get(branch);
  const replaces = before ? [...before.replaces, before.commit] : [];
  const made: Offer = { task, branch, commit, parent, into, replaces, error: null };
  if (before) state.due.delete(before);
  state.offers.set(branch, made);
  state.due.add(made);
  if (!task) return [];
  [task.offer, task.contested, state.conflicts] = [made, [], null];
  return [...restack(state, task), ...move(state, task, "done")];
}

/** For a task that has turned out to change nothing. A branch that it had stays where it is. */
export function withdraw(state: RunState, task: Task): Task[] {
  if (!task.offer) return [];
  drop(state, task.offer);
  [task.offer, state.conflicts] = [null, null];
  return restack(state, task);
}

/** Call when the result is no longer what was checked and offered, or has landed. */
export function withdrawResult(state: RunState): void {
  const stale = state.offers.get(resultBranch(state.header.id));
  if (stale) drop(state, stale);
}

function drop(state: RunState, gone: Offer): void {
  state.offers.delete(gone.branch);
  state.due.delete(gone);
}

/** Without those whose task has been taken up again, or no longer fits on the branch below it. */
export function currentBranches({ offers }: RunState): Offer[] {
  return [...offers.values()].filter(({ task }) => task?.state === "done");
}

/** Puts the branches that stand on this task's back in the queue, since their floor has changed. */
function restack(state: RunState, task: Task): Task[] {
  const above = nearestBranched(task, ({ dependents }) => dependents);
  return above.flatMap((stacked) => (stacked.state === "done" ? requeue(state, stacked) : []));
}

/** The branches that a task is stacked on. */
export function offersBelow(state: RunState, task: Task): Offer[] {
  const below = nearestBranched(task, ({ spec }) => spec.after.map((id) => taskOf(state, id)));
  return below.flatMap((before) => before.offer ?? []);
}

export function serve(state: RunState, { branch, error }: Extract<Step, { type: "served" }>): void {
  const served = state.offers.get(branch);
  if (served && state.due.delete(served)) served.error = error;
}

export function failedOffers({ offers }: RunState): Offer[] {
  return [...offers.values()].filter(({ error }) => error !== null);
}

export function offerAgain(state: RunState, offers: readonly Offer[]): void {
  for (const again of offers) {
    again.error = null;
    state.due.add(again);
  }
}

/** Looks past the tasks that changed nothing, and so have no branch. */
function nearestBranched(task: Task, neighbours: (task: Task) => Task[]): Task[] {
  const reached = new Set(neighbours(task));
  for (const next of reached) if (!next.offer && next.state === "done") neighbours(next).forEach((t) => reached.add(t));
  return [...reached].filter((next) => next.offer);
}
