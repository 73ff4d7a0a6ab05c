// How the result grows, shrinks and lands.
import type { Step } from "../journal/records.ts";
import { withdraw, withdrawResult } from "./offers.ts";
import { type Link, type RunState, type Task, taskOf } from "./state.ts";
import { move, reindex, requeue } from "./tasks.ts";

/** Each of these returns the tasks whose state changed. */
export function extend(state: RunState, { links, empty }: Extract<Step, { type: "merged" }>): Task[] {
  const linked = links.flatMap(({ task: id, ...commits }) => {
    const task = taskOf(state, id);
    task.link = { ...commits, task, change: task.change ?? { base: commits.parent, snapshot: commits.commit } };
    task.contested = [];
    state.links.push(task.link);
    setTip(state, commits.commit);
    return move(state, task, "merged");
  });
  return [...linked, ...empty.flatMap((id) => closeEmpty(state, taskOf(state, id)))];
}

export function closeEmpty(state: RunState, task: Task): Task[] {
  task.contested = [];
  task.files = [];
  return [...withdraw(state, task), ...move(state, task, task.landed.length > 0 ? "merged" : "done")];
}

export function rewind(state: RunState, keep: number, tip: string): Task[] {
  setTip(state, tip);
  // After two undos a task may be there twice. Its latest files hold the work in between, which must go in first.
  const latestFirst = new Set(
    state.links
      .splice(keep)
      .reverse()
      .map(({ task }) => task),
  );
  return [...latestFirst].reverse().flatMap((task) => {
    task.link = null;
    reindex(state, task);
    return task.state === "merged" ? requeue(state, task) : [];
  });
}

export function land(state: RunState, from: string, to: string): void {
  const links = state.links.splice(0);
  state.landings.push({ from, to, links });
  state.onto = state.tip;
  withdrawResult(state);
  for (const link of links) {
    const { task, change } = link;
    task.landed.push(link);
    // Whatever it does next is a new change.
    task.change = { base: change.snapshot, snapshot: change.snapshot };
    [task.link, task.files, task.conflicts] = [null, [], []];
    reindex(state, task);
  }
}

/** The work goes back onto the result, where it stays until someone asks for it to land again. */
export function undo(state: RunState): void {
  const links: Link[] = state.landings.pop()?.links ?? [];
  state.links = [...links, ...state.links];
  state.undone = true;
  [state.lands, state.undoWanted] = [false, false];
  for (const link of links) {
    const { task } = link;
    task.landed.pop();
    const snapshot = task.change?.snapshot ?? link.change.snapshot;
    // After a revert a merged branch is still among the target's ancestors, where git would find nothing left to merge.
    const merged = task.spec.kind === "branch" && !task.spec.squash && snapshot === task.spec.commit;
    task.change = merged ? { base: link.parent, snapshot: link.commit } : { base: link.change.base, snapshot };
    task.link ??= link;
    reindex(state, task);
  }
}

function setTip(state: RunState, tip: string): void {
  withdrawResult(state);
  state.tip = tip;
  state.tips.add(tip);
}
