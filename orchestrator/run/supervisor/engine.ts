import type { Ending, Step } from "../journal/records.ts";
import type { Runner } from "../runner/runner.ts";
import { INTERRUPTED } from "../state/fold.ts";
import { awaitingReview, hasPausedTasks, lingersUntil, nextBatch, nextToStart } from "../state/scheduler.ts";
import { type Task, taskOf } from "../state/state.ts";
import { Attempt } from "./attempts/attempt.ts";
import { overlapWarning } from "./attempts/briefing.ts";
import { Providers } from "./attempts/providers.ts";
import { Radar } from "./attempts/radar.ts";
import type { Run } from "./context.ts";
import { RecipeDriver } from "./recipe/driver.ts";
import { publishResult } from "./result/branches.ts";
import { finishMove, Lander } from "./result/landing.ts";
import { checkBase, mergeBatch } from "./result/merging.ts";
import { serveOffer } from "./result/on-ready.ts";
import { branchBatch, compareBranches } from "./result/separate.ts";
import { undoLanding } from "./result/undo.ts";

/**
 * Does whatever the state calls for, until it calls for nothing. Attempts run side by side. All that changes the
 * result or the destination happens in one lane, a step at a time.
 */
export class Engine {
  readonly attempts: Map<Task, Attempt> = new Map();
  readonly #run: Run;
  readonly #runner: Runner;
  readonly #lander: Lander;
  readonly #radar: Radar;
  readonly #providers: Providers;
  readonly #recipe: RecipeDriver;
  #laneBusy: boolean = false;
  #linger: NodeJS.Timeout | undefined;
  #published: string | null = null;
  #wake: () => void = () => {};

  constructor(run: Run, runner: Runner) {
    this.#run = run;
    this.#runner = runner;
    this.#lander = new Lander(run);
    this.#radar = new Radar(run);
    this.#providers = new Providers(run, () => this.#wake());
    this.#recipe = new RecipeDriver(run, () => this.#wake());
    run.halted.addEventListener("abort", () => this.#stopAll(INTERRUPTED));
  }

  /** Call with each step once it is journalled, and the tasks whose state it changed. */
  heed(step: Step, moved: readonly Task[]): void {
    const { state } = this.#run;
    this.#recipe.heed(moved);
    if (step.type === "merged") void this.#radar.sweep();
    if (step.type === "warned") {
      const [one, other] = [taskOf(state, step.tasks[0]), taskOf(state, step.tasks[1])];
      this.attempts.get(one)?.warn(overlapWarning(other, step.files));
      this.attempts.get(other)?.warn(overlapWarning(one, step.files));
    }
    if (step.type === "sent") {
      const message = { ids: [state.records], text: step.text, followUp: step.followUp };
      const addressed = Boolean(step.named) && !step.followUp;
      for (const id of step.tasks) this.attempts.get(taskOf(state, id))?.send(message, addressed);
    }
    this.#wake();
  }

  startRecipe(): void {
    this.#whenDone(this.#recipe.start(), () => {});
  }

  async drive(): Promise<void> {
    const run = this.#run;
    for (;;) {
      const woken = new Promise<void>((resolve) => (this.#wake = resolve));
      const [runner, radar, providers] = [this.#runner, this.#radar, this.#providers];
      for (const task of nextToStart(run.state, new Set(this.attempts.keys()), (next) => providers.claim(next))) {
        const attempt = new Attempt(run, task, { runner, radar, providers });
        this.attempts.set(task, attempt);
        this.#whenDone(attempt.done, () => {
          this.attempts.delete(task);
          providers.release(task);
        });
      }
      const step = this.#laneBusy || run.state.halt ? null : this.#nextStep();
      if (step) {
        this.#laneBusy = true;
        this.#whenDone(step(), () => (this.#laneBusy = false));
      }
      if (!this.#laneBusy && !this.#recipe.busy && this.attempts.size === 0) {
        const error = run.state.halt ? null : providers.lostHope;
        if (error) run.append({ type: "halted", cause: "stop", error });
        if (run.state.halt || !this.#expectsMore()) return;
      }
      await woken;
    }
  }

  /** Whether tasks wait on the world outside: on a provider, or on a reviewer. */
  #expectsMore(): boolean {
    return this.#providers.holdsBack || awaitingReview(this.#run.state).length > 0;
  }

  #nextStep(): (() => Promise<void>) | null {
    const run = this.#run;
    const { state } = run;
    const { moving, tip } = state;
    const landing = state.landings.at(-1);
    // Until a half-made move is completed or given up, the result must stay what that move was about.
    if (moving) return state.error ? null : () => finishMove(run, moving);
    if (state.undoWanted && landing) return () => undoLanding(run, landing);
    if (state.recalled.size > 0)
      return async () =>
        run.append({ type: "rewound", keep: state.links.findIndex(({ task }) => state.recalled.has(task)) });
    if (this.#published !== tip) return () => publishResult(run).then(() => void (this.#published = tip));
    const [due] = state.due;
    if (due) return () => serveOffer(run, due);
    const { check, deferCheck, separate } = state.settings;
    const busy = this.#recipe.busy || this.attempts.size > 0;
    if (check && !deferCheck && state.writes && !state.baseChecked && (busy || state.byState.ready.size > 0))
      return () => checkBase(run);
    const batch = nextBatch(state);
    if (batch.length > 0 && this.#lingers(batch)) return null;
    if (batch.length > 0) return () => (separate ? branchBatch : mergeBatch)(run, batch);
    // Unless it is asked for, nothing lands before the recipe has returned and every task has ended.
    const ended = (): boolean => state.conclusion !== null && !this.#expectsMore() && !hasPausedTasks(state);
    const complete = !busy && (state.landAsked || ended());
    if (complete && state.conflicts === null) return () => compareBranches(run);
    return complete && !state.error && this.#lander.hasWork ? () => this.#lander.step() : null;
  }

  #lingers(batch: readonly Task[]): boolean {
    const left = this.attempts.size > 0 ? lingersUntil(this.#run.state, batch) - Date.now() : 0;
    clearTimeout(this.#linger);
    if (left > 0) this.#linger = setTimeout(() => this.#wake(), left);
    return left > 0;
  }

  #whenDone(work: Promise<void>, then: () => void): void {
    void work
      .catch((error: unknown) => this.#run.fail(error))
      .finally(() => {
        then();
        this.#wake();
      });
  }

  #stopAll(ending: Ending): void {
    for (const attempt of this.attempts.values()) attempt.stop(ending);
  }
}
