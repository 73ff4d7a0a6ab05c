import { usageError } from "../../../../system/error.ts";
import type { Step } from "../../journal/records.ts";
import { findTask } from "../../lookup.ts";
import { hasAgent } from "../../plan/spec.ts";
import type { Decision } from "../../protocol.ts";
import { failedOffers } from "../../state/offers.ts";
import type { RunState, Task } from "../../state/state.ts";
import { standing } from "../../state/tasks.ts";
import { findRewind } from "./rewind.ts";

/** Gives the named tasks another go, or all that did not make it. */
export function retry(
  state: RunState,
  {
    tasks: ids,
    message: text,
    fromTurn,
  }: { tasks?: string[] | undefined; message?: string | undefined; fromTurn?: number | undefined },
): Decision {
  const canWork = ({ spec }: Task): boolean => spec.kind !== "branch" || spec.resolve;
  const asked = ids
    ? [...new Set(ids)].map((id) => findTask(state, id))
    : [...state.tasks.values()].filter((task) => task.ending && canWork(task));
  // Where only `onReady` failed, only that is tried again, unless the agent is given more to do.
  const plain = text === undefined && fromTurn === undefined;
  const offers = failedOffers(state).filter(
    ({ task }) => !ids || (plain && task?.state === "done" && asked.includes(task)),
  );
  const chosen = asked.filter((task) => task.ending || !offers.some((offer) => offer.task === task));
  if (chosen.length + offers.length === 0)
    throw usageError(
      `run ${state.header.id} has no failed or stopped task to retry`,
      "To give a finished one more to do: pleach retry TASK MESSAGE",
    );
  for (const task of chosen) {
    const { id, after } = task.spec;
    const missing = after
      .map((name) => findTask(state, name))
      .find((before) => (before.ending || standing(before) === "lost") && !chosen.includes(before));
    if (!canWork(task))
      throw usageError(
        `${id} is a branch, with no agent to try again`,
        "Mend it and run `pleach merge` again, or have an agent do that: pleach merge --resolve",
      );
    if (ids && missing)
      throw usageError(
        `${id} comes after ${missing.spec.id}, which has not made it`,
        `Retry that one, and ${id} will follow: pleach retry ${state.header.id}/${missing.spec.id}`,
      );
    if (!task.ending && task.state !== "held" && standing(task) === "open")
      throw usageError(`${id} has not ended: it is ${task.state}`, `To steer it: pleach send ${id} MESSAGE`);
    if (ids && text !== undefined && !hasAgent(task.spec))
      throw usageError(`${id} is a command, so it cannot read a message`, "Retry it without one.");
  }
  if (fromTurn !== undefined) {
    const [task, second] = chosen;
    if (!ids || !task || second) throw usageError("--from-turn goes with one task", "pleach retry TASK --from-turn N");
    const tasks = [task.spec.id];
    return {
      tasks,
      steps: [{ type: "retried", tasks, message: text ?? null, rewind: findRewind(state, task, fromTurn) }],
    };
  }
  const step = (tasks: Task[], said: string | null): Step[] =>
    tasks.length > 0 ? [{ type: "retried", tasks: tasks.map(({ spec }) => spec.id), message: said }] : [];
  return {
    tasks: [...new Set([...asked, ...offers.flatMap(({ task }) => task ?? [])])].map(({ spec }) => spec.id),
    steps: [
      ...(offers.length > 0 ? [{ type: "reoffered" as const, branches: offers.map(({ branch }) => branch) }] : []),
      ...step(
        chosen.filter(({ spec }) => hasAgent(spec)),
        text ?? null,
      ),
      ...step(
        chosen.filter(({ spec }) => !hasAgent(spec)),
        null,
      ),
    ],
  };
}
