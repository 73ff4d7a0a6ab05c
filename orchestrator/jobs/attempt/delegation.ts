// Lets an agent add tasks of its own to the run. A delegated task never gets more tools, rights or time than its parent.

import { TEAM_TOOL } from "../../../agent/pi/protocol.ts";
import { usageError } from "../../../system/text/error.ts";
import { some } from "../../../system/text/text.ts";
import { agentChoices, type TaskSpec, usesPi } from "../../core/model/spec.ts";
import type { RunState } from "../../core/model/state.ts";
import { depthOf, type Task } from "../../core/model/task.ts";
import { toSpecs } from "../../core/tasks/graph.ts";
import { isSeparate } from "../../settings/route.ts";
import { tasksSchema } from "../../settings/schema.ts";
import { parseParams } from "../../settings/validate.ts";
import { admitTasks } from "../../start/admission.ts";
import type { Run } from "../../workspace/site.ts";

/** A task's id is part of file names, which hold 255 bytes with their suffixes. */
const LONGEST_ID = 200;

/** `activeTools` are those that the parent's agent has. Returns the text for that agent. */
export async function delegate(run: Run, parent: Task, call: unknown, activeTools: readonly string[]): Promise<string> {
  const { repo, state } = run;
  const refusal = whyNotDelegate(state, parent);
  if (refusal) throw usageError(`you may not delegate: ${refusal}`, "Do the work yourself.");
  const { tasks } = parseParams(call, { tasks: tasksSchema });
  if (tasks.length === 0) throw usageError('"tasks" is empty');

  // The new tasks may come `after` each other only. One that waited for a task which waits for the parent would never start.
  const { agent, denied } = parent.spec;
  const asked = toSpecs(tasks).map((spec) => ({ ...spec, agent: spec.agent ?? agent, denied }));
  const tools = activeTools.filter((tool) => tool !== TEAM_TOOL);
  const admitted = await admitTasks(repo, state, asked, { ceiling: tools });

  // These are checked after the wait above, during which other agents may have delegated, or the run may have stopped.
  const { maxDelegated } = state.settings;
  const room = maxDelegated - [...state.tasks.values()].filter((task) => task.parent).length;
  if (asked.length > room)
    throw usageError(
      `this run takes ${room} more delegated tasks (maxDelegated is ${maxDelegated})`,
      "Do the rest yourself.",
    );
  if (parent.phase.is !== "running" || state.halt) throw usageError("this task has been stopped");

  const fullId = uniqueIds(parent.spec.id, asked, state.ids);
  const specs = admitted.specs.map((spec) => ({
    ...inherit(state, parent.spec, spec, tools),
    id: fullId(spec.id),
    after: spec.after.map(fullId),
  }));
  run.append(...admitted.steps, { type: "added", tasks: specs });
  const ids = specs.map(({ id }) => id);
  return `Delegated: ${some(ids, 50)}. You will be paused now, and continued with their results and their merged work.`;
}

export function mayDelegate(state: RunState, task: Task): boolean {
  return whyNotDelegate(state, task) === null;
}

function whyNotDelegate({ settings, route }: RunState, task: Task): string | null {
  if (depthOf(task) >= settings.maxDepth) return `this run's maxDepth is ${settings.maxDepth}`;
  if (isSeparate(route)) return "in this run each task stays on a branch of its own";
  return task.passed.recipe ? null : "your work is held for a decision, and theirs would not be";
}

/** The parent's model and tools are defaults. Its limits, reviewer and `allow` are imposed, and its protection can only grow. */
function inherit({ settings }: RunState, parent: TaskSpec, spec: TaskSpec, tools: string[]): TaskSpec {
  const { model, thinking } = agentChoices(parent, settings);
  const stricter = (key: "protect" | "protectExisting"): string[] => [
    ...(parent[key] ?? []),
    ...(spec[key] ?? []).filter((pattern) => !pattern.startsWith("!")),
  ];
  return {
    ...spec,
    ...(usesPi(spec) && {
      model: spec.model ?? model,
      thinking: spec.thinking ?? (spec.model ? undefined : thinking),
    }),
    ...(spec.kind === "agent" && { tools: spec.tools ?? tools }),
    push: spec.push === false ? false : parent.push,
    timeout: parent.timeout,
    maxTurns: parent.maxTurns,
    repairs: parent.repairs,
    reviewer: parent.reviewer,
    allow: parent.allow,
    protect: stricter("protect"),
    protectExisting: stricter("protectExisting"),
    parent: parent.id,
  };
}

/** Returns the function that makes an id into `parent.child`, or `parent.2.child` if those ids have been used before. */
function uniqueIds(
  parent: string,
  specs: readonly TaskSpec[],
  taken: ReadonlyMap<string, string>,
): (id: string) => string {
  for (let round = 1; ; round++) {
    const name = (id: string): string => `${parent}${round > 1 ? `.${round}` : ""}.${id}`;
    const unfit = specs.find(({ id }) => name(id).length > LONGEST_ID || /\.lock$/i.test(name(id)));
    if (unfit) throw usageError(`"${name(unfit.id)}" cannot name a branch`, "Choose another, short id.");
    if (specs.every(({ id }) => !taken.has(name(id).toLowerCase()))) return name;
  }
}
