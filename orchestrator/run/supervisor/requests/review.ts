// A person's or a parent's word on held work.
import { usageError } from "../../../../system/error.ts";
import { changedPaths, treeOf } from "../../../../worktrees/commits.ts";
import { mergeChange } from "../../../../worktrees/merge.ts";
import { openRepository, type Repository } from "../../../../worktrees/repository.ts";
import type { Step } from "../../journal/records.ts";
import { findTask } from "../../lookup.ts";
import type { Decision } from "../../protocol.ts";
import type { RunState, Task } from "../../state/state.ts";
import { latestSnapshot } from "../../workspace/task-files.ts";

/** Accepts or rejects the named tasks, or all that are held. See `consider` for the two stages. */
export async function decide(
  checkout: string,
  state: RunState,
  ids: string[] | undefined,
  merge: boolean,
): Promise<() => Decision> {
  const held = [...state.byState.held].filter(({ holds }) => !holds || state.conclusion);
  const chosen = ids ? [...new Set(ids)].map((id) => findTask(state, id)) : held;
  if (chosen.length === 0)
    throw usageError(
      `run ${state.header.id} has no held task`,
      "Only a run with --review holds its tasks. To see their states: pleach status",
    );
  const repo = await openRepository(checkout);
  const seen = new Map<Task, { change: Task["change"]; edits: Step[] }>();
  for (const task of chosen)
    seen.set(task, { change: task.change, edits: merge ? await adoptEdits(repo, state, task) : [] });
  return () => {
    const steps = [...seen].flatMap(([task, { change, edits }]): Step[] => {
      requireDecidable(state, task, merge);
      if (merge && (task.change !== change || !["held", "discarded"].includes(task.state))) return [];
      return [...edits, { type: "decided", task: task.spec.id, merge }];
    });
    return { tasks: chosen.map(({ spec }) => spec.id), steps };
  };
}

/** What was accepted is what `pleach diff` showed, and that has the commits that a person put on the task's branch. */
async function adoptEdits(repo: Repository, state: RunState, task: Task): Promise<Step[]> {
  const { spec, change } = task;
  const snapshot = await latestSnapshot(repo, state.header.id, task);
  if (!snapshot || snapshot === change?.snapshot) return [];
  const files = await changedPaths(repo, change?.base ?? state.tip, snapshot);
  return [{ type: "saved", task: spec.id, snapshot, files, unmerged: [] }];
}

/** Throws unless the task can take this decision. To make one twice is no error. */
function requireDecidable(state: RunState, task: Task, accept: boolean): void {
  const { id } = task.spec;
  const name = `${state.header.id}/${id}`;
  const is = `${id} is ${task.state}`;
  if (task.holds && !state.conclusion)
    throw usageError(
      `${id} is held by the recipe, which has yet to decide on it`,
      `To wait for that: pleach wait ${state.header.id}`,
    );
  if (accept) {
    if (task.accepted && ["ready", "merged", "done"].includes(task.state)) return;
    if (task.state === "held" || (task.state === "discarded" && task.finished)) return;
    throw usageError(
      `${is}, and only held work can be accepted`,
      `To see what is held: pleach status ${state.header.id}`,
    );
  }
  if (task.state === "running" || task.state === "waiting") throw usageError(is, `Stop it first: pleach stop ${name}`);
  if (task.state === "done")
    throw usageError(`${is}, so nothing of it is left to decide on`, `To read what it said: pleach logs ${name}`);
  if (task.link && isLanding(state))
    throw usageError(`${id} is landing`, `Once that is complete, it can be taken back: pleach undo ${state.header.id}`);
  if (task.landed.length > 0 && task.state === "merged")
    throw usageError(`${id} has landed`, `Take the landing back first: pleach undo ${state.header.id}`);
}

function isLanding({ moving, supervisor, lands, landAsked, conclusion, error, byState }: RunState): boolean {
  const open = (["queued", "running", "waiting", "held", "ready"] as const).some((name) => byState[name].size > 0);
  return moving !== null || (supervisor !== null && lands && !error && (landAsked || (conclusion !== null && !open)));
}

/** Whether the task's change is still the one that was accepted, though it may stand on newer work. */
export async function isAsAccepted(repo: Repository, { accepted, change }: Task): Promise<boolean> {
  if (!accepted || !change?.base) return false;
  const { tree, conflicts } = await mergeChange(repo, change.base, accepted);
  return conflicts.length === 0 && tree === (await treeOf(repo, change.snapshot));
}
