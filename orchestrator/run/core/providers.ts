// While a provider is unavailable, its tasks wait. One at a time goes ahead as a probe, after ever longer waits. Once
// that is answered, half as many work at once as before, and one more for each that finishes.
import { duration } from "../../../system/text.ts";
import { toMs } from "../settings/duration.ts";
import type { AttemptJob, Job } from "./jobs.ts";
import type { Outage, Step } from "./records.ts";
import { agentChoices, agentOf, hasAgent, usesPi } from "./spec.ts";
import type { RunState } from "./state.ts";
import type { Task } from "./task.ts";

const FIRST_WAIT_MS = 2000;
const LONGEST_WAIT_MS = 300_000;
/** A task that meets a doubtful error this often in a row is taken for its cause. Probes take turns, so few do in an outage. */
const STRIKES = 3;

/** What an agent's error says about its provider. */
export interface ProviderError {
  why: string;
  /** The request itself may be what the provider chokes on. */
  doubtful: boolean;
  /** When the provider says that it will be back, in milliseconds since 1970. */
  resetsAt: number | null;
}

/** The task's attempt, if its provider has room for one beside the `others`. */
export function admitToProvider(
  state: RunState,
  task: Task,
  others: readonly AttemptJob[],
  now: number,
): AttemptJob | null {
  const provider = providerOf(state, task);
  const { limit = Infinity, outage = null } = state.providers.get(provider ?? "") ?? {};
  const room = outage
    ? now >= outage.until && !others.some(({ probes }) => probes === outage)
    : countOf(provider, others) < limit;
  return room ? { is: "attempt", task, provider, probes: outage } : null;
}

/** What to write when the attempt's model has answered. Only a probe ends an outage: the others began before it. */
export function onReply({ providers, strikes }: RunState, { task, provider, probes }: AttemptJob): Step[] {
  const { limit = 0, outage } = providers.get(provider ?? "") ?? {};
  const steps: Step[] = outage || strikes.has(task) ? [{ type: "replied", task: task.spec.id }] : [];
  return provider && outage && probes === outage ? [...steps, { type: "recovered", provider, limit }] : steps;
}

/** What to write when the attempt has ended on such an error. Nothing, if the error counts as the task's own. */
export function onProviderError(
  state: RunState,
  job: AttemptJob,
  running: readonly Job[],
  error: ProviderError,
  now: number,
): Step[] {
  const { task, provider, probes } = job;
  const { why, doubtful, resetsAt } = error;
  if (!provider || (doubtful && (state.strikes.get(task) ?? 0) + 1 >= STRIKES)) return [];
  const postponed: Step = { type: "postponed", task: task.spec.id, why: `until ${provider} is back`, doubtful };
  const { limit = Infinity, outage } = state.providers.get(provider) ?? {};
  if (outage && probes !== outage && (resetsAt ?? 0) <= outage.until + FIRST_WAIT_MS) return [postponed];

  const since = outage?.since ?? now;
  const deadline = since + toMs(state.settings.outageTimeout);
  const waitMs = outage ? Math.min(outage.waitMs * 2, LONGEST_WAIT_MS) : FIRST_WAIT_MS;
  const until = Math.max(now < deadline ? Math.min(now + waitMs, deadline) : now + waitMs, resetsAt ?? 0);
  const halved = Math.max(1, Math.min(limit, countOf(provider, running)) >> 1);
  return [{ type: "outage", provider, why, since, until, waitMs, limit: outage ? limit : halved }, postponed];
}

export function outagesOf({ providers }: RunState): (Outage & { provider: string })[] {
  return [...providers].flatMap(([provider, { outage }]) => (outage ? { ...outage, provider } : []));
}

/** Those for whose end alone some task waits. */
export function awaitedOutages(state: RunState): ReturnType<typeof outagesOf> {
  return outagesOf(state).filter(({ provider }) =>
    state.startable.values().some((task) => providerOf(state, task) === provider),
  );
}

/** Stops the run, if none of these outages can end within `outageTimeout`. */
export function giveUpOn({ settings }: RunState, outages: ReturnType<typeof outagesOf>): Step[] {
  const limit = toMs(settings.outageTimeout);
  if (outages.length === 0 || outages.some(({ since, until }) => until <= since + limit)) return [];
  const errors = outages.map(
    ({ provider, why }) => `${provider} is unavailable for longer than the outageTimeout of ${duration(limit)}\n${why}`,
  );
  return [{ type: "halted", cause: "stop", error: errors.join("\n") }];
}

export function noteReply(state: RunState, task: Task): void {
  state.strikes.delete(task);
  const outage = state.providers.get(providerOf(state, task) ?? "")?.outage;
  if (outage) outage.since = state.updatedAt;
}

export function widenProvider(state: RunState, task: Task): void {
  const provider = state.providers.get(providerOf(state, task) ?? "");
  if (provider && !provider.outage) provider.limit++;
}

/** An agent other than Pi has a login of its own, and counts as one provider. Null if no model will be called, or a person sees to its errors. */
function providerOf({ settings }: RunState, { spec, needs, withPerson }: Task): string | null {
  if (!hasAgent(spec) || needs === "merge" || needs === "save" || withPerson) return null;
  return (usesPi(spec) && agentChoices(spec, settings).model?.split("/")[0]) || agentOf(spec);
}

function countOf(provider: string | null, jobs: readonly Job[]): number {
  return jobs.filter((job) => job.is === "attempt" && job.provider === provider).length;
}
