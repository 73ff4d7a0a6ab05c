// Which models a task may use, and which provider each of them counts as.

import { needsApproval, nextAgentOf } from "../model/reviewer.ts";
import { agentChoices, agentOf, hasAgent, otherModels, usesPi } from "../model/spec.ts";
import type { RunState } from "../model/state.ts";
import type { Task } from "../model/task.ts";

/** The task's models, in the order of preference. Undefined stands for its agent's default model. */
export function modelsOf(state: RunState, task: Task): (string | undefined)[] {
  const { settings } = state;
  const { spec, escalated, drivenByUser } = task;
  // No other model may approve work in the reviewer's place.
  if (needsApproval(state, task)) return [agentChoices(nextAgentOf(state, task), settings).model];
  const { fallback, escalate } = otherModels(spec, settings);
  const escalates = escalated && !drivenByUser && escalate !== undefined;
  return [escalates ? escalate : agentChoices(spec, settings).model, ...fallback];
}

/** The name under which outages are kept. Null if the attempt calls no model, or the user sees to its errors. */
export function providerOf(state: RunState, task: Task, model: string | undefined): string | null {
  const { settings } = state;
  const { needs, drivenByUser } = task;
  const spec = nextAgentOf(state, task);
  const agentIsFinished = needs === "merge" || needs === "save";
  if (!hasAgent(spec) || drivenByUser || (agentIsFinished && !needsApproval(state, task))) return null;
  // Rate limits are often for one model, so with a `fallback` each model counts as a provider.
  if (model && otherModels(spec, settings).fallback.length > 0) return model;
  if (model && usesPi(spec)) return model.split("/")[0] ?? model;
  // Any other agent has a login of its own, and counts as one provider.
  return agentOf(spec);
}

export function providerOfLatestAttempt(state: RunState, task: Task): string | null {
  return providerOf(state, task, task.attempt.model);
}
