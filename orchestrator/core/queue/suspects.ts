// A suspect is a task that may have made the check fail. It steps out of the chain, so that it holds up nobody, and gets
// a check of its own on top of a commit that passes. That check blames it, or clears it and sends it back into the chain.

import type { Wanted } from "../model/jobs.ts";
import type { Step, StepOf, TaskCommit } from "../model/records.ts";
import { findTask, type RunState } from "../model/state.ts";
import type { Task } from "../model/task.ts";
import { blame } from "../tasks/rejections.ts";
import { type Suspect, topOf } from "./chain.ts";
import { checksFor, hintFor, judge } from "./judge.ts";
import { search } from "./search.ts";

/** This many tasks may step out for being named, until the next culprit is found. That bounds the cost of wrong names. */
const MOST_NAMED = 3;

/** How far the check of a suspect has come. */
type Stage =
  /** Every commit that the suspect could be checked on fails without it. */
  | { is: "nothing to stand on" }
  | { is: "needs a build"; onto: string }
  | { is: "needs checks"; made: TaskCommit }
  /** The hints say that it fails on top of a commit that passes. Blame still takes conclusive verdicts. */
  | { is: "seems guilty"; made: TaskCommit }
  | { is: "cleared" };

/** The work for a suspect. Work that is `decisive` may end in blame, and so goes before the chain's checks. */
export interface SuspectWork {
  work: Wanted;
  decisive: boolean;
}

/** The record that makes suspects of some tasks in this chain, whose top fails. Null if nothing points at any of them. */
export function findSuspects(state: RunState, chain: readonly TaskCommit[]): Step | null {
  const { queue, result } = state;
  const ids = chain.map(({ task }) => task);
  const below = hintFor(state, result.tip);
  if (below === "fail") return null;

  const top = judge(state, topOf(state, chain), "hint");
  const names = top.is === "fail" ? (top.run.names ?? []) : [];
  const wasCleared = (id: string): boolean => queue.entries.get(findTask(state, id))?.cleared ?? false;
  const named = names.filter((id) => ids.includes(id) && !wasCleared(id)).slice(0, MOST_NAMED - queue.namedSuspects);
  if (named.length > 0) return { type: "suspected", tasks: named, named: true };
  return below === "pass" && ids.length === 1 ? { type: "suspected", tasks: ids, named: false } : null;
}

export function suspectWork(state: RunState, suspect: Suspect, chain: readonly TaskCommit[]): SuspectWork {
  const { entry, isFirst } = suspect;
  const stage = stageOf(state, suspect, chain);
  switch (stage.is) {
    case "nothing to stand on":
      return { work: [], decisive: false };
    case "needs a build":
      return { work: [{ is: "build", onto: stage.onto, entries: [entry] }], decisive: false };
    case "needs checks": {
      const open = [stage.made.parent, stage.made.commit].filter((commit) => hintFor(state, commit) !== "pass");
      return { work: open.flatMap((commit) => checksFor(state, commit, "conclusive")), decisive: false };
    }
    case "seems guilty": {
      const found = search(state, [stage.made]);
      if (found.is === "check") return { work: [found.check], decisive: isFirst };
      // Only the first task in the queue is blamed. A task ahead of the suspect may yet be merged, and be what it lacks.
      const isBlamed = found.is === "culprit" && isFirst;
      return { work: isBlamed ? [blame(state, stage.made, found.failure)] : [], decisive: false };
    }
    case "cleared":
      return { work: [{ type: "cleared", task: entry.task.spec.id }], decisive: false };
  }
}

/**
 * A suspect must be judged together with all the work that arrived before it, since it may rely on that work. Say that the
 * chain is A, B and C on the result R, and that the suspect arrived after A. It may then be built on A, B or C, but not on R.
 * Any one of those will do, so this goes by what has already been built and checked, and asks for as little as it can.
 */
function stageOf(state: RunState, suspect: Suspect, chain: readonly TaskCommit[]): Stage {
  const { entry, position } = suspect;
  const passes = (commit: string): boolean => hintFor(state, commit) === "pass";
  const fails = (commit: string): boolean => hintFor(state, commit) === "fail";
  const isRunning = (commit: string): boolean => state.checks.running.has(commit);
  const isChecked = (commit: string): boolean => passes(commit) || isRunning(commit);

  // The suspect may be checked on any commit of the chain from its own position on, up to the first that fails.
  const commits = [state.result.tip, ...chain.map(({ commit }) => commit)];
  const firstFailure = commits.findIndex(fails);
  const parents = commits.slice(position, firstFailure < 0 ? undefined : firstFailure);
  // With nothing ahead of it, a check on an earlier tip of the result still counts.
  const earlierTips = position === 0 ? [...(state.queue.suspects.get(entry) ?? [])].filter(isChecked) : [];
  const built = [...parents, ...earlierTips].flatMap((parent) => {
    const build = entry.builds.get(parent);
    return build?.kind === "committed" ? [build.made] : [];
  });

  const failsOnAPass = built.find(({ parent, commit }) => passes(parent) && fails(commit));
  if (failsOnAPass) return { is: "seems guilty", made: failsOnAPass };
  if (built.some(({ commit }) => passes(commit))) return { is: "cleared" };

  const top = parents.at(-1);
  // If the result itself fails, the suspect may be part of the fix.
  if (!top) return position === 0 ? { is: "cleared" } : { is: "nothing to stand on" };
  const begun = built.find(({ commit }) => fails(commit) || isRunning(commit));
  if (begun) return { is: "needs checks", made: begun };

  // Nothing has begun. The best parent is the nearest one that gets checked anyway, since that costs no extra run. The
  // suspect is also built on the chain's top. There it often makes the same tree that has failed, and that run is reused.
  const nearest = parents.find(isChecked) ?? top;
  const onto = [nearest, top].find((commit) => !entry.builds.has(commit));
  if (onto) return { is: "needs a build", onto };
  const made = built.find(({ parent }) => parent === nearest);
  // Without a commit it conflicts there, or changes nothing. The chain deals with both.
  return made ? { is: "needs checks", made } : { is: "cleared" };
}

/** Applies a `suspected` record. */
export function noteSuspects(state: RunState, { tasks, named }: StepOf<"suspected">): void {
  const { queue, result } = state;
  for (const id of tasks) {
    const entry = queue.entries.get(findTask(state, id));
    if (entry) queue.suspects.set(entry, new Set([result.tip]));
  }
  if (named) queue.namedSuspects += tasks.length;
  else queue.hadUnnamedSuspect = true;
}

/**
 * Call for each commit as it joins the result, while its task still has its entry in the queue. The new tip is one more
 * commit on which a suspect may be checked. The earlier tips stay valid too, so that a check under way is not wasted.
 */
export function noteMerge({ queue }: RunState, task: Task, commit: string): void {
  const mergedNumber = queue.entries.get(task)?.number ?? 0;
  for (const [suspect, tips] of queue.suspects) {
    // If the merged task arrived before the suspect, the earlier tips lack work that the suspect may rely on.
    if (suspect.number > mergedNumber) tips.clear();
    tips.add(commit);
  }
}

export function isSuspect({ queue }: RunState, task: Task): boolean {
  return queue.suspects.keys().some((entry) => entry.task === task);
}

/** Call as a task is sent back. If it was a suspect, a culprit has been found, so more tasks may step out for being named. */
export function noteSentBack(state: RunState, task: Task): void {
  if (isSuspect(state, task)) state.queue.namedSuspects = 0;
}

export function clearSuspect({ queue }: RunState, task: Task): void {
  const entry = queue.entries.get(task);
  if (entry && queue.suspects.delete(entry)) entry.cleared = true;
}
