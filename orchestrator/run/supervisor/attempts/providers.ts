import { duration, oneLine } from "../../../../system/text.ts";
import { toMs } from "../../plan/duration.ts";
import { agentChoices, agentOf, hasAgent, usesPi } from "../../plan/spec.ts";
import type { RunState, Task } from "../../state/state.ts";
import type { Run } from "../context.ts";
import { readOutage } from "./outage.ts";

const FIRST_WAIT_MS = 2000;
const LONGEST_WAIT_MS = 300_000;
/** A task that meets a doubtful error this often in a row is taken for its cause. Probes take turns, so few do in an outage. */
const STRIKES = 3;

interface Provider {
  name: string;
  /** How many of its tasks may be at work, and how many are. */
  limit: number;
  active: number;
  hold: Hold | null;
}

interface Hold {
  /** Since when it has answered nobody, and when the next probe is due. */
  since: number;
  until: number;
  waitMs: number;
  /** Only this task's fate says whether it is back. The others began before the hold. */
  probe: Task | null;
  /** Waiting is past `outageTimeout`, or will be. */
  hopeless: boolean;
}

/**
 * Holds back the tasks of a provider that is out. One at a time goes ahead as a probe, after ever longer waits. Once
 * that is answered, half as many work at once as before, and one more for each that finishes. A new supervisor starts
 * afresh, so the journal hears of all this only to show it.
 */
export class Providers {
  readonly #run: Run;
  readonly #onChange: () => void;
  readonly #byName: Map<string, Provider> = new Map();
  readonly #atWork: Map<Task, Provider> = new Map();
  readonly #strikes: Map<Task, number> = new Map();

  constructor(run: Run, onChange: () => void) {
    this.#run = run;
    this.#onChange = onChange;
  }

  /** Takes a place for the task, if its provider has one. */
  claim(task: Task): boolean {
    const provider = this.#of(task);
    if (!provider) return true;
    const { hold } = provider;
    if (hold ? hold.probe || Date.now() < hold.until : provider.active >= provider.limit) return false;
    if (hold) hold.probe = task;
    provider.active++;
    this.#atWork.set(task, provider);
    return true;
  }

  release(task: Task): void {
    const provider = this.#atWork.get(task);
    if (!provider) return;
    this.#atWork.delete(task);
    provider.active--;
    if (provider.hold?.probe === task) provider.hold.probe = null;
    if (!provider.hold && task.finished) provider.limit++;
  }

  answered(task: Task): void {
    const provider = this.#atWork.get(task);
    if (!provider) return;
    this.#strikes.delete(task);
    if (!provider.hold) return;
    [provider.hold.since, provider.hold.hopeless] = [Date.now(), false];
    if (provider.hold.probe !== task) return;
    provider.hold = null;
    this.#run.append({ type: "recovered", provider: provider.name, limit: provider.limit });
  }

  /** Why the task is to wait, or null if the error is its own. */
  refused(task: Task, error: string): string | null {
    const [provider, now] = [this.#atWork.get(task), Date.now()];
    const outage = readOutage(error, now);
    if (!provider || !outage) return null;
    if (outage.doubtful) {
      this.#strikes.set(task, (this.#strikes.get(task) ?? 0) + 1);
      if (this.#strikes.get(task) === STRIKES && this.#strikes.delete(task)) return null;
    }

    const before = provider.hold;
    if (!before) provider.limit = Math.max(1, Math.min(provider.limit, provider.active) >> 1);
    if (!before || before.probe === task || (outage.resetsAt ?? 0) > before.until + FIRST_WAIT_MS) {
      const since = before?.since ?? now;
      const deadline = since + toMs(this.#run.state.settings.outageTimeout);
      const waitMs = before ? Math.min(before.waitMs * 2, LONGEST_WAIT_MS) : FIRST_WAIT_MS;
      const next = now < deadline ? Math.min(now + waitMs, deadline) : now + waitMs;
      const until = Math.max(next, outage.resetsAt ?? 0);
      provider.hold = { since, until, waitMs, probe: null, hopeless: until > deadline };
      this.#wakeAt(until);
      this.#run.append({
        type: "outage",
        provider: provider.name,
        why: oneLine(`${outage.cause}: ${error}`, 300),
        until,
      });
    }
    return `until ${provider.name} is back`;
  }

  /** Whether some task waits for nothing but its provider. */
  get holdsBack(): boolean {
    return this.#awaited().length > 0;
  }

  /** Why to wait no longer, once no provider that tasks wait for is worth it. */
  get lostHope(): string | null {
    const { outages, settings } = this.#run.state;
    const awaited = this.#awaited();
    if (awaited.length === 0 || !awaited.every(({ hold }) => hold?.hopeless)) return null;
    const limit = duration(toMs(settings.outageTimeout));
    return awaited
      .map(({ name }) => `${name} is out for longer than the outageTimeout of ${limit}\n${outages.get(name)?.why}`)
      .join("\n");
  }

  #awaited(): Provider[] {
    return [...this.#byName.values()].filter(
      (provider) => provider.hold && [...this.#run.state.startable].some((task) => this.#of(task) === provider),
    );
  }

  /** A timer may fire early, takes no more than 24 days, and stands still while the machine sleeps. */
  #wakeAt(until: number): void {
    const left = until - Date.now();
    if (left > 0) setTimeout(() => this.#wakeAt(until), Math.min(left, LONGEST_WAIT_MS));
    else this.#onChange();
  }

  #of(task: Task): Provider | null {
    const name = providerOf(this.#run.state, task);
    if (name === null) return null;
    const provider = this.#byName.get(name) ?? { name, limit: Infinity, active: 0, hold: null };
    this.#byName.set(name, provider);
    return provider;
  }
}

/** An agent other than Pi has a login of its own, and counts as one provider. Null if no model will be called. */
function providerOf({ settings }: RunState, { spec, finished }: Task): string | null {
  if (!hasAgent(spec) || finished) return null;
  return (usesPi(spec) && agentChoices(spec, settings).model?.split("/")[0]) || agentOf(spec);
}
