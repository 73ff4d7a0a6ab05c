// Makes each of a recipe's calls happen once, however often the recipe is run from the top.

import { digest } from "../../../system/text/digest.ts";
import { failure } from "../../../system/text/error.ts";
import type { CallKey } from "../../core/model/records.ts";
import { endingOf, outcomeOf, type Task } from "../../core/model/task.ts";
import type { Run } from "../../workspace/site.ts";

const MAX_RESULT = 10 * 1024 * 1024;

interface Waiter {
  holds(): boolean;
  resolve(): void;
}

export class Replay {
  readonly #run: Run;
  readonly #wake: () => void;
  readonly #used: Set<string> = new Set();
  readonly #waiters: Map<Task | "run", Set<Waiter>> = new Map();
  readonly #effects: Promise<void>[] = [];
  /** Calls under way, and how many of them are waiting for a task or for the run. */
  #open: number = 0;
  #waiting: number = 0;

  constructor(run: Run, wake: () => void) {
    this.#run = run;
    this.#wake = wake;
  }

  get onlyWaits(): boolean {
    return this.#open > 0 && this.#open === this.#waiting;
  }

  /**
   * `effect` journals one step that carries the key, so it has either happened or not. `result` may run again after a
   * crash, until its value is journalled too.
   */
  async call<T>(
    key: string,
    args: unknown,
    result: () => Promise<T> | T,
    effect?: (call: CallKey) => Promise<void> | void,
  ): Promise<T> {
    const run = this.#run;
    if (typeof key !== "string" || key === "") throw failure("a call's first argument is its key, which must be text");
    if (this.#used.has(key))
      throw failure(
        `the key "${key}" is used for two calls`,
        "Give each call its own. In a loop, put the round's number in it.",
      );
    this.#used.add(key);
    const call = { key, hash: digest(JSON.stringify(args, sortKeys), 16) };
    const known = run.state.calls.get(key);
    if (known?.hash && known.hash !== call.hash) {
      throw failure(
        `the key "${key}" came back with other arguments than before`,
        "A recipe must make the same calls each time that it runs. Read files, clocks and random numbers inside `step`.",
      );
    }
    if (known?.answered) return structuredClone(known.value) as T;

    this.#open++;
    try {
      const effecting = (async () => {
        await this.#whileLive();
        if (!known) await effect?.(call);
      })();
      this.#effects.push(effecting);
      await effecting;
      const value: unknown = await result();
      await this.#whileLive();
      if ((JSON.stringify(value) ?? "").length > MAX_RESULT)
        throw failure(`the result of "${key}" is larger than 10 MB`, "Keep it in a file, and return the path.");
      run.append({ type: "answered", call, value });
      // The recipe gets the value as the journal has it, just as it would after a resume.
      return structuredClone(run.state.calls.get(key)?.value) as T;
    } catch (error) {
      if (error === run.halted.reason) await this.#whileLive();
      throw error;
    } finally {
      // The call counts as open until the recipe has had the time to make its next one.
      setImmediate(() => {
        this.#open--;
        this.#wake();
      });
    }
  }

  /** Resolves once every call so far has taken effect, also those that the recipe has not awaited. */
  async flushed(): Promise<void> {
    await Promise.allSettled(this.#effects);
  }

  /**
   * Resolves once `holds` is true. If that depends only on one task's phase, give the task as `about`. It is then not asked
   * after every record, which matters when thousands of calls are waiting.
   */
  async until(holds: () => boolean, about: Task | "run" = "run"): Promise<void> {
    if (holds()) return;
    this.#waiting++;
    this.#wake();
    const waiters = this.#waiters.get(about) ?? new Set();
    await new Promise<void>((resolve) => this.#waiters.set(about, waiters.add({ holds, resolve })));
  }

  /** Call after each record, with the tasks whose phase it has changed. */
  onChange(changed: readonly Task[]): void {
    for (const about of ["run" as const, ...changed]) {
      const waiters = this.#waiters.get(about);
      for (const waiter of waiters ?? []) {
        if (!waiter.holds()) continue;
        waiters?.delete(waiter);
        this.#waiting--;
        waiter.resolve();
      }
    }
  }

  /** Never resolves once the run is stopping, which leaves the recipe where it is. The next supervisor runs it again. */
  #whileLive(): Promise<void> | undefined {
    const { halt, supervisor } = this.#run.state;
    return halt || !supervisor ? new Promise(() => {}) : undefined;
  }
}

/** Whether the recipe may go on from this task. It waits for a review, and for the resume of a task that the budget or a crash stopped. */
export function isAtRest(task: Task): boolean {
  const { phase } = task;
  const ending = endingOf(task);
  if (ending) return !ending.interruption || ending.reason === "timeout" || ending.reason === "turns";
  return phase.is === "held" ? phase.by !== "review" : outcomeOf(task) !== "pending";
}

function sortKeys(_: string, value: unknown): unknown {
  const isObject = typeof value === "object" && value !== null && !Array.isArray(value);
  return isObject ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}
