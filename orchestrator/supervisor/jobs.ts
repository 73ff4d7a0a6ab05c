// The supervisor's loop: asks the core what is next, starts and cancels jobs as it says, and asks again.

import { watchGitsOf } from "../../worktrees/git/long-gits.ts";
import type { Job } from "../core/model/jobs.ts";
import type { Step } from "../core/model/records.ts";
import { fixesCheck, findTask } from "../core/model/state.ts";
import { INTERRUPTED, STOPPED, type Task } from "../core/model/task.ts";
import { next } from "../core/next.ts";
import { Attempt } from "../jobs/attempt/attempt.ts";
import { knownFailuresWarning, overlapWarning } from "../jobs/attempt/briefing.ts";
import { ConflictWarnings } from "../jobs/attempt/conflict-warnings.ts";
import { deliver } from "../jobs/delivery/deliver.ts";
import { follow } from "../jobs/delivery/follow.ts";
import { holdLandingLock } from "../jobs/delivery/landing-lock.ts";
import { catchUp, readDestination } from "../jobs/delivery/rebuild.ts";
import { planUndo } from "../jobs/delivery/undo.ts";
import { amend, build, leaveOut, mix } from "../jobs/queue/build.ts";
import { check } from "../jobs/queue/check.ts";
import { reportRedBase } from "../jobs/queue/red-base.ts";
import { pointResultBranch } from "../jobs/queue/run-branches.ts";
import { compareBranches, nameBranch } from "../jobs/queue/separate.ts";
import type { Runner } from "../workspace/runner/runner.ts";
import type { Run } from "../workspace/site.ts";
import { RecipeDriver } from "./recipe/driver.ts";

/** The loop wakes at least this often, since a timer cannot exceed 24 days and stands still while the machine sleeps. */
const LONGEST_SLEEP_MS = 60_000;

export class Jobs {
  readonly attempts: Map<Task, Attempt> = new Map();
  readonly #run: Run;
  readonly #runner: Runner;
  readonly #warnings: ConflictWarnings;
  readonly #recipe: RecipeDriver;
  readonly #running: Map<Job, AbortController> = new Map();
  #wake: () => void = () => {};

  constructor(run: Run, runner: Runner) {
    this.#run = run;
    this.#runner = runner;
    this.#warnings = new ConflictWarnings(run);
    this.#recipe = new RecipeDriver(run, () => this.#wake());
  }

  get running(): Job[] {
    return [...this.#running.keys(), ...(this.#recipe.busy ? [{ is: "recipe" } as const] : [])];
  }

  startRecipe(): void {
    void this.#recipe
      .start()
      .catch((error: unknown) => this.#run.fail(error))
      .finally(() => this.#wake());
  }

  /** Returns when the core says that nothing is left to do. Each record and the end of each job wake the loop. */
  async drive(): Promise<void> {
    for (;;) {
      const woken = new Promise<void>((resolve) => (this.#wake = resolve));
      const { steps, start, cancel, wakeAt, over } = next(this.#run.state, this.running, Date.now());
      if (over) return;
      for (const job of cancel) this.#running.get(job)?.abort(INTERRUPTED);
      for (const job of start) void this.#start(job);
      this.#run.append(...steps);
      const timer = setTimeout(this.#wake, Math.min(wakeAt - Date.now(), LONGEST_SLEEP_MS));
      await woken;
      clearTimeout(timer);
    }
  }

  /** Call with each step once it is journalled, and the tasks whose phase it changed. */
  onRecord(step: Step, changed: readonly Task[]): void {
    const { state } = this.#run;
    this.#wake();
    this.#recipe.replay.onChange(changed);
    for (const task of state.syncs.keys()) this.attempts.get(task)?.restartIfSyncIsDue();
    if (step.type === "merged") void this.#warnings.compareWithResult();
    if (step.type === "warned") {
      const one = findTask(state, step.tasks[0]);
      const other = findTask(state, step.tasks[1]);
      this.attempts.get(one)?.warn(overlapWarning(other, step.files));
      this.attempts.get(other)?.warn(overlapWarning(one, step.files));
    }
    if (step.type === "known failures" && step.tests.length > 0 && !step.sameAsBefore && !fixesCheck(state))
      for (const attempt of this.attempts.values()) attempt.warn(knownFailuresWarning(step.tests));
    if (step.type === "sent") {
      const message = { ids: [state.records], text: step.text, followUp: step.followUp };
      for (const id of step.tasks)
        this.attempts.get(findTask(state, id))?.send(message, { mayAnswer: Boolean(step.named) && !step.followUp });
    }
  }

  async #start(job: Job): Promise<void> {
    const abort = new AbortController();
    this.#running.set(job, abort);
    try {
      await watchGitsOf({ isStopped: () => abort.signal.reason === STOPPED }, () => this.#perform(job, abort));
    } catch (error) {
      if (error !== abort.signal.reason) this.#run.fail(error);
    }
    this.#running.delete(job);
    if (job.is === "attempt") this.attempts.delete(job.task);
    this.#wake();
  }

  #perform(job: Job, abort: AbortController): Promise<void> | void {
    const run = this.#run;
    const { signal } = abort;
    switch (job.is) {
      case "attempt": {
        const attempt = new Attempt(run, job, abort, this.#runner, this.#warnings);
        this.attempts.set(job.task, attempt);
        return attempt.done;
      }
      case "build":
        return build(run, job, signal);
      case "check":
        return check(run, job, signal);
      case "report red base":
        return reportRedBase(run, job.failure);
      case "amend":
        return amend(run, job);
      case "mix":
        return mix(run, job);
      case "leave out":
        return leaveOut(run, job.task, signal);
      case "point":
        return pointResultBranch(run, job.commit);
      case "name":
        return nameBranch(run, job);
      case "compare":
        return compareBranches(run, signal);
      case "hold landing lock":
        return holdLandingLock(run, signal);
      case "read destination":
        return readDestination(run);
      case "catch up":
        return catchUp(run);
      case "plan undo":
        return planUndo(run, job.landing);
      case "deliver":
        return deliver(run, job.delivery, signal);
      case "follow":
        return follow(run, job.github, signal);
      case "recipe":
        // `startRecipe` runs the recipe. The core never asks for it.
        return;
    }
  }
}
