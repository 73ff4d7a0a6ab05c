// The merge queue. Ready tasks form a batch, which is built, checked, and then merged as far as it is green.
// With `separate`, each task is a batch of its own, and gets a branch where it would have been merged.
import { search } from "../../../worktrees/queue.ts";
import { checkJob, type Job, type Wanted } from "./jobs.ts";
import type { Verdict } from "./records.ts";
import { sendBack } from "./rejections.ts";
import { type Batch, findTask, type RunState } from "./state.ts";
import { idOf, outcomeOf, type Task } from "./task.ts";
import { type Proof, UNCHECKED, verdictOf, withProof } from "./verdicts.ts";

/** Each batch is built anew, so a bound keeps many culprits from costing quadratic time. */
const MAX_BATCH = 128;

/** A pause between two tasks' ends that is longer than this is not waited out. */
const LONGEST_LULL_MS = 2000;

export function queueWork(
  state: RunState,
  running: readonly Job[],
  { idle, mayBatch }: Record<"idle" | "mayBatch", boolean>,
): Wanted {
  const { settings, checks, batches, byPhase, result } = state;
  const toCome = !idle || byPhase.ready.size > 0 || running.some(({ is }) => is === "check");
  if (settings.check && (!settings.deferCheck || checks.guessed) && state.writes && !checks.tried && toCome)
    return [checkJob(state, result.base, true)];

  const work = [...batches.values()].flatMap((batch) => batchWork(state, batch, idle));
  if (!mayBatch || batches.size >= (settings.separate ? settings.jobs : 1)) return work;
  const tasks = nextBatch(state);
  return tasks.length > 0 ? [...work, { type: "batched", tasks: tasks.map(idOf) }] : work;
}

/** The ready tasks that are in no batch, in order, as far as all that each comes after is merged or ahead of it. */
export function nextBatch(state: RunState): Task[] {
  const batch = new Set<Task>();
  const isAhead = (before: Task): boolean => batch.has(before) || outcomeOf(before) === "succeeded";
  for (const task of state.byPhase.ready) {
    if (state.batches.values().some(({ tasks }) => tasks.has(task))) continue;
    if (task.waitsFor.after === 0 || task.spec.after.every((id) => isAhead(findTask(state, id)))) batch.add(task);
    if (batch.size === (state.settings.separate ? 1 : MAX_BATCH)) break;
  }
  return [...batch];
}

/**
 * Until when the next batch waits for the tasks that are still at work. Those that end in quick succession then share
 * one check. It never waits for longer than a check takes, nor while a task waits for it.
 */
export function batchWaitsUntil(state: RunState): number {
  const batch = state.settings.separate || state.batches.size > 0 ? [] : nextBatch(state);
  if (batch.length % MAX_BATCH === 0 || batch.some((task) => task.parent || task.dependents.length > 0)) return 0;
  const { ms, endedAt } = state.checks.last;
  const times = batch.map(({ phase }) => (phase.is === "ready" ? phase.since : 0));
  return Math.min(Math.max(...times) + Math.min(ms / 2, LONGEST_LULL_MS), Math.max(Math.min(...times), endedAt) + ms);
}

function batchWork(state: RunState, batch: Batch, idle: boolean): Wanted {
  if (!batch.build) return [{ is: "build", batch }];
  const { commits, empty, rejected, into } = batch.build;
  const { settings, result, byPhase } = state;
  const [first, last] = [commits[0], commits.at(-1)];
  const blame = (task: string | Task, verdict: Verdict): Wanted => [
    sendBack(state, typeof task === "string" ? findTask(state, task) : task, { kind: "check", verdict }),
  ];
  if (settings.separate && first) {
    const name = ({ commit }: Proof): Wanted => [{ is: "name", batch: batch.id, made: { ...first, commit }, into }];
    return withProof(state, first.commit, name, (verdict) => blame(first.task, verdict));
  }

  // The culprit may be on the result already, if a warm check has let it in.
  const below = last && !result.undone && verdictOf(state, last.commit)?.green === false ? result.commits : [];
  const found = search([...below, ...commits], (commit) =>
    settings.deferCheck ? UNCHECKED : verdictOf(state, commit),
  );
  if ("check" in found) {
    // If that passes, nothing is left but to deliver it, so a warm check would be wasted.
    const toCome = byPhase.queued.size + byPhase.held.size + byPhase.ready.size - commits.length - empty.length;
    return [checkJob(state, found.check, found.clean || (idle && toCome === 0 && found.check === last?.commit))];
  }
  const { accepted, culprit } = found;
  if (culprit && accepted < below.length) return blame(culprit.task, culprit.verdict);
  const merged = commits.slice(0, Math.max(0, accepted - below.length));
  return [
    ...(merged.length + empty.length > 0 ? [{ type: "merged" as const, commits: merged, empty }] : []),
    ...rejected.map(({ task, rejection }) => sendBack(state, findTask(state, task), rejection)),
    ...(culprit ? blame(culprit.task, culprit.verdict) : []),
  ];
}
