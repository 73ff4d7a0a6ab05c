// What a run does while a model's provider is unavailable. The provider's tasks wait, or go on with a fallback. One task
// at a time goes ahead as a probe, after ever longer waits. Once a probe is answered, half as many tasks work at once as
// before, and one more for each that finishes.

import { duration } from "../../../system/text/text.ts";
import { toMs } from "../../settings/duration.ts";
import type { AttemptJob, Job } from "../model/jobs.ts";
import type { Outage, Step } from "../model/records.ts";
import { needsApproval } from "../model/reviewer.ts";
import type { RunState } from "../model/state.ts";
import type { Task } from "../model/task.ts";
import { isOwnFault } from "./error-streaks.ts";
import { modelsOf, providerOf, providerOfLatestAttempt } from "./models.ts";

const FIRST_WAIT_MS = 2000;
const LONGEST_WAIT_MS = 300_000;

/** What an agent's error says about its provider. */
export interface ProviderError {
  kind: "transient" | "account" | "login";
  why: string;
  /** What the user can do about the error. */
  remedy?: string | undefined;
  mayBeCausedByRequest: boolean;
  /** When the provider says that it will be back, in milliseconds since 1970. */
  resetsAt: number | null;
}

export type ProviderOutage = Outage & { provider: string };

/**
 * The task's next attempt, with the first of its models whose provider is up or is due for a probe. Null if the task has
 * to wait, also because the `others` already use up that provider's limit.
 */
export function admitToProvider(
  state: RunState,
  task: Task,
  others: readonly AttemptJob[],
  now: number,
): AttemptJob | null {
  for (const model of modelsOf(state, task)) {
    const provider = providerOf(state, task, model);
    const { limit = Infinity, outage = null } = state.providers.get(provider ?? "") ?? {};
    const job: AttemptJob = {
      is: "attempt",
      task,
      model,
      provider,
      probes: outage,
      reviews: needsApproval(state, task),
    };
    if (!outage) return countAttempts(provider, others) < limit ? job : null;
    const isBeingProbed = others.some(({ probes }) => probes === outage);
    if (now >= outage.until && !isBeingProbed) return job;
  }
  return null;
}

/** The records to write when an attempt's model has answered. Most answers change nothing, and get no record. */
export function onReply(state: RunState, { task, provider, probes, model, reviews }: AttemptJob): Step[] {
  if (!provider && !task.drivenByUser) return [];
  const { limit = 0, outage } = state.providers.get(provider ?? "") ?? {};
  const isFirstOfProvider = provider !== null && !state.answers.has(provider);
  const isFirstOfModel = !reviews && model !== undefined && !task.models.includes(model);
  const errorsAreBeingCounted = Boolean(outage) || state.errorStreaks.size > 0;

  const steps: Step[] = [];
  if (isFirstOfProvider || isFirstOfModel || errorsAreBeingCounted) steps.push({ type: "replied", task: task.spec.id });
  // Only the probe ends an outage. Other attempts began before the outage did, so their answers prove less.
  if (provider && outage && probes === outage) steps.push({ type: "recovered", provider, limit });
  return steps;
}

/** The records to write when an attempt has ended on a provider's error. There are none if it is the task's own fault. */
export function onProviderError(
  state: RunState,
  { task, provider, probes }: AttemptJob,
  running: readonly Job[],
  error: ProviderError,
  now: number,
): Step[] {
  const transient = error.kind === "transient";
  if (!provider || (transient && isOwnFault(state, task, error, now))) return [];
  const postponed: Step = { type: "postponed", task: task.spec.id, why: `until ${provider} is back`, transient };

  // On a cluster each worker has its own login, so one that is refused says nothing about the others.
  const loginNeverWorked = error.kind === "login" && !state.answers.has(provider) && !state.settings.cluster;
  if (loginNeverWorked) {
    const text = [`${provider}: ${error.why}`, error.remedy].join("\n").trim();
    return [postponed, { type: "halted", cause: "error", error: text }];
  }

  const { limit = Infinity, outage = null } = state.providers.get(provider) ?? {};
  const isOldNews = outage !== null && probes !== outage && (error.resetsAt ?? 0) <= outage.until + FIRST_WAIT_MS;
  if (isOldNews) return [postponed];

  const workingAtOnce = Math.min(limit, countAttempts(provider, running));
  const newLimit = outage ? limit : Math.max(1, Math.floor(workingAtOnce / 2));
  return [{ type: "outage", provider, limit: newLimit, ...withLongerWait(state, outage, error, now) }, postponed];
}

export function outagesOf({ providers }: RunState): ProviderOutage[] {
  return [...providers].flatMap(([provider, { outage }]) => (outage ? { ...outage, provider } : []));
}

/** The outages that keep a task from starting. */
export function awaitedOutages(state: RunState): ProviderOutage[] {
  const mayUse = (task: Task, provider: string): boolean =>
    modelsOf(state, task).some((model) => providerOf(state, task, model) === provider);
  return outagesOf(state).filter(({ provider }) => state.startable.values().some((task) => mayUse(task, provider)));
}

/** The record that stops the run, if none of these outages can end within `outageTimeout`. */
export function giveUpOn({ settings }: RunState, outages: readonly ProviderOutage[]): Step[] {
  const limit = toMs(settings.outageTimeout);
  if (outages.length === 0 || outages.some(({ since, until }) => until <= since + limit)) return [];
  const errors = outages.map(
    ({ provider, why }) => `${provider} is unavailable for longer than the outageTimeout of ${duration(limit)}\n${why}`,
  );
  return [{ type: "halted", cause: "stop", error: errors.join("\n") }];
}

/** Applies a `replied` record. */
export function noteReply(state: RunState, task: Task): void {
  const { model, reviews } = task.attempt;
  state.errorStreaks.delete(task);
  if (!reviews && model !== undefined && !task.models.includes(model)) task.models.push(model);
  const provider = providerOfLatestAttempt(state, task);
  if (!provider) return;
  state.answers.set(provider, { task, at: state.updatedAt });
  // `outageTimeout` counts only the time in which the provider has answered nobody.
  const outage = state.providers.get(provider)?.outage;
  if (outage) outage.since = state.updatedAt;
}

/** A task has finished, so its provider may have one more task at once. */
export function raiseProviderLimit(state: RunState, task: Task): void {
  const provider = state.providers.get(providerOfLatestAttempt(state, task) ?? "");
  if (provider && !provider.outage) provider.limit++;
}

/** The outage after this error. The wait for the next probe doubles, and lasts at least until a reset that was stated. */
function withLongerWait({ settings }: RunState, outage: Outage | null, error: ProviderError, now: number): Outage {
  const since = outage?.since ?? now;
  const waitMs = outage ? Math.min(outage.waitMs * 2, LONGEST_WAIT_MS) : FIRST_WAIT_MS;
  // One last probe is made just as `outageTimeout` runs out.
  const deadline = since + toMs(settings.outageTimeout);
  const nextProbe = now < deadline ? Math.min(now + waitMs, deadline) : now + waitMs;
  const why = error.remedy ? `${error.why} ${error.remedy}` : error.why;
  return { why, since, until: Math.max(nextProbe, error.resetsAt ?? 0), waitMs };
}

function countAttempts(provider: string | null, jobs: readonly Job[]): number {
  return jobs.filter((job) => job.is === "attempt" && job.provider === provider).length;
}
