// Setting ended tasks to work again, perhaps with a message or from an earlier turn.

import { usageError } from "../../../system/text/error.ts";
import { failedBranches } from "../landing/branches.ts";
import type { Rewind, Step } from "../model/records.ts";
import { hasAgent } from "../model/spec.ts";
import { findTask, type RunState } from "../model/state.ts";
import { endingOf, idOf, isIn, outcomeOf, type Task } from "../model/task.ts";
import type { Decision } from "./decision.ts";

export interface Retry {
  /** If no task is named, all tasks that failed or were stopped are retried. */
  tasks?: string[] | undefined;
  message?: string | undefined;
  fromTurn?: Turn | undefined;
}

/** The turn of a task's conversation that has this `number`, and the `count` of all its turns. */
export interface Turn {
  number: number;
  count: number;
  /** The turn's last session entry, and the path from its reply back to the first entry. Null if there is no such turn. */
  entries: { last: string; path: string[] } | null;
}

export function decideRetry(state: RunState, { tasks: ids, message, fromTurn }: Retry): Decision {
  const asked = ids
    ? [...new Set(ids)].map((id) => findTask(state, id))
    : [...state.tasks.values()].filter((task) => endingOf(task) && canWork(task));
  // Where only `onReady` failed, only that is tried again, unless the agent is given more to do.
  const hasMoreToDo = message !== undefined || fromTurn !== undefined;
  const onlyNeedsPublishing = (task: Task | null): boolean =>
    task !== null && !hasMoreToDo && isIn(task, "done") && asked.includes(task);
  const branches = failedBranches(state).filter(({ task }) => !ids || onlyNeedsPublishing(task));
  const chosen = asked.filter((task) => endingOf(task) || !branches.some((branch) => branch.task === task));
  if (chosen.length + branches.length === 0)
    throw usageError(
      `run ${state.header.id} has no failed or stopped task to retry`,
      "To give a finished one more to do: pleach retry TASK MESSAGE",
    );
  if (ids) for (const task of chosen) requireRetriable(state, task, chosen, message);

  const retried = (tasks: Task[], text?: string, rewind?: Rewind): Step[] =>
    tasks.length > 0 ? [{ type: "retried", tasks: tasks.map(idOf), message: text ?? null, rewind }] : [];
  if (fromTurn) {
    const [task, second] = chosen;
    if (!ids || !task || second) throw usageError("--from-turn goes with one task", "pleach retry TASK --from-turn N");
    return { tasks: [task.spec.id], steps: retried(chosen, message, findRewind(state, task, fromTurn)) };
  }
  const { agents = [], commands = [] } = Object.groupBy(chosen, ({ spec }) => (hasAgent(spec) ? "agents" : "commands"));
  const republish: Step[] =
    branches.length > 0 ? [{ type: "republish", branches: branches.map(({ name }) => name) }] : [];
  return {
    tasks: [...new Set([...asked, ...branches.flatMap(({ task }) => task ?? [])])].map(idOf),
    steps: [...republish, ...retried(agents, message), ...retried(commands)],
  };
}

/** A branch without an agent can only be shown again to a reviewer that gave no verdict. */
function canWork(task: Task): boolean {
  const { spec, needs } = task;
  return spec.kind !== "branch" || spec.resolve || (needs === "merge" && endingOf(task)?.reason === "review");
}

function requireRetriable(state: RunState, task: Task, chosen: readonly Task[], message: string | undefined): void {
  const { id, after } = task.spec;
  const failedEarlier = after
    .map((name) => findTask(state, name))
    .find((before) => (endingOf(before) || outcomeOf(before) === "failed") && !chosen.includes(before));
  if (!canWork(task))
    throw usageError(
      `${id} is a branch, with no agent to try again`,
      "Fix it and run `pleach merge` again, or have an agent do that: pleach merge --resolve",
    );
  if (task.pr && task.pr.state !== "open")
    throw usageError(
      `${id} can do no more, since its pull request #${task.pr.number} is ${task.pr.state}`,
      'Give the work to a new task: pleach add "PROMPT"',
    );
  if (failedEarlier && !task.pr)
    throw usageError(
      `${id} comes after ${failedEarlier.spec.id}, which has not succeeded`,
      `Retry that one, and ${id} will follow: pleach retry ${state.header.id}/${failedEarlier.spec.id}`,
    );
  if (isIn(task, "queued", "running", "waiting", "ready"))
    throw usageError(`${id} has not ended: it is ${task.phase.is}`, `To steer it: pleach send ${id} MESSAGE`);
  if (message !== undefined && !hasAgent(task.spec))
    throw usageError(`${id} is a command, so it cannot read a message`, "Retry it without one.");
}

function findRewind(
  { header }: RunState,
  { spec, checkpoints, landed, pr }: Task,
  { number, count, entries }: Turn,
): Rewind {
  if (landed.length > 0)
    throw usageError(
      `${spec.id} has landed, so its files cannot go back`,
      `Take the landing back first: pleach undo ${header.id}`,
    );
  if (pr)
    throw usageError(
      `${spec.id} has a pull request, so its files cannot go back`,
      `Tell it what to undo: pleach retry ${header.id}/${spec.id} MESSAGE`,
    );
  if (!entries)
    throw usageError(
      `${spec.id} has no turn ${number}: it has had ${count}`,
      `To see them: pleach logs ${header.id}/${spec.id}`,
    );
  // A turn that changed no file has the checkpoint of the nearest earlier turn that did.
  const checkpoint = checkpoints.get(entries.path.find((entry) => checkpoints.has(entry)) ?? "");
  if (!checkpoint)
    throw usageError(`the files of turn ${number} of ${spec.id} were not recorded`, "Choose another turn.");
  return { ...checkpoint, entry: entries.last };
}
