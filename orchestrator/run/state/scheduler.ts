// What can happen next, decided from the state alone.
import { type RunState, type Task, taskOf } from "./state.ts";
import { standing } from "./tasks.ts";

/** Each round merges its whole batch again, so a bound keeps many culprits from costing quadratic time. */
const MAX_BATCH = 128;

/** A pause between two tasks' ends that is longer than this is not waited out. */
const LONGEST_LULL_MS = 2000;

/** The tasks to start now. `active` are those whose attempt is under way, journalled or not yet. `claim` has the last word. */
export function nextToStart(
  state: RunState,
  active: ReadonlySet<Task>,
  claim: (task: Task) => boolean = () => true,
): Task[] {
  const chosen: Task[] = [];
  const free = state.halt ? 0 : state.settings.jobs - active.size;
  if (free <= 0) return chosen;
  // Repairs of one file take turns. Side by side only one of them could merge, and the others would be spent.
  // One that cannot merge before another task has must not hold that task up.
  const merging = [...state.byState.ready].filter((task) => task.unmet === 0);
  const contested = new Set(state.settings.separate ? [] : [...active, ...merging].flatMap((task) => task.contested));
  for (const task of state.startable) {
    if (active.has(task) || task.contested.some((path) => contested.has(path)) || !claim(task)) continue;
    for (const path of task.contested) contested.add(path);
    if (chosen.push(task) === free) break;
  }
  return chosen;
}

/** The ready tasks, in order, as far as all that each comes after is merged or ahead of it in the batch. */
export function nextBatch(state: RunState): Task[] {
  const batch = new Set<Task>();
  const settled = (before: Task): boolean => batch.has(before) || standing(before) === "made";
  for (const task of state.byState.ready) {
    if (task.unmet === 0 || task.spec.after.every((id) => settled(taskOf(state, id)))) batch.add(task);
    if (batch.size === MAX_BATCH) break;
  }
  return [...batch];
}

/**
 * Until when a batch waits for the tasks that are still at work. Those that end in quick succession then share one
 * check. It never waits for longer than a check takes, nor while a task waits for it.
 */
export function lingersUntil({ settings, lastCheck }: RunState, batch: readonly Task[]): number {
  if (
    settings.separate ||
    batch.length === MAX_BATCH ||
    batch.some((task) => task.parent || task.dependents.length > 0)
  )
    return 0;
  const ends = batch.map(({ finishedAt }) => finishedAt);
  const waitingSince = Math.max(Math.min(...ends), lastCheck.endedAt);
  return Math.min(Math.max(...ends) + Math.min(lastCheck.ms / 2, LONGEST_LULL_MS), waitingSince + lastCheck.ms);
}

/** The held tasks that wait for a reviewer, and not for their recipe. The run stays up for them. */
export function awaitingReview({ byState }: RunState): Task[] {
  return [...byState.held].filter(({ holds }) => !holds);
}

/** Whether nothing more will happen before a reviewer has decided. */
export function restsOnReview(state: RunState): boolean {
  const { byState, startable, moving, undoWanted, landAsked, links, error } = state;
  const atWork = startable.size + byState.running.size + byState.waiting.size + nextBatch(state).length > 0;
  const onTheMove = !error && (moving !== null || undoWanted || (landAsked && links.length > 0));
  return !atWork && !onTheMove && awaitingReview(state).length > 0;
}

/** Whether an interruption has left tasks that only a resume takes up. */
export function hasPausedTasks({ byState }: RunState): boolean {
  return [...byState.stopped].some((task) => task.ending?.cut === "run");
}
