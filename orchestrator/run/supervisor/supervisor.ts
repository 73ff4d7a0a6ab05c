import { rmSync } from "node:fs";
import { join } from "node:path";
import { Panes } from "../../../agent/tmux/panes.ts";
import { explain, toProblem } from "../../../system/error.ts";
import { type Mark, markEnv, newMark } from "../../../system/marks.ts";
import { builtFile } from "../../../system/places.ts";
import { startReaper } from "../../../system/reaper.ts";
import { keepListening, makeSocketFolder } from "../../../system/sockets.ts";
import { Pool } from "../../../worktrees/pool.ts";
import type { Repository } from "../../../worktrees/repository.ts";
import type { RunFiles } from "../journal/files.ts";
import type { Journal } from "../journal/journal.ts";
import type { Step } from "../journal/records.ts";
import { postTicket } from "../mail/inbox.ts";
import { createOwnSession, tellParent } from "../mail/parent-session.ts";
import { toReport } from "../reports/report.ts";
import { headline } from "../reports/summary.ts";
import { LocalRunner } from "../runner/local-runner.ts";
import type { Runner } from "../runner/runner.ts";
import type { RunState } from "../state/state.ts";
import { gitMarkOf } from "../supervisor-marks.ts";
import { workEnvironment } from "../workspace/environment.ts";
import type { Run } from "./context.ts";
import { Engine } from "./engine.ts";
import { Notifier } from "./notify.ts";
import { recover } from "./recovery.ts";
import { Control } from "./requests/control.ts";
import { publishForeignWork, publishResult, shelveLanded } from "./result/branches.ts";
import { catchUpWithDestination } from "./result/landing.ts";

/** Picks what carries out the run's attempts. `local` does so on this machine. */
export type RunnerChoice = (run: Run, local: Runner) => Runner;

/** One supervisor's life: open, work, close. A first start and a resume are the same. The caller holds the run's lock. */
export class Supervisor implements Run {
  readonly repo: Repository;
  readonly files: RunFiles;
  readonly pool: Pool;
  readonly env: NodeJS.ProcessEnv;
  readonly sockets: string = makeSocketFolder();
  readonly mark: Mark = newMark();
  readonly #halt: AbortController = new AbortController();
  readonly halted: AbortSignal = this.#halt.signal;
  readonly #dismissReaper: () => Promise<void> = startReaper(this.mark, this.sockets);
  readonly #journal: Journal;
  readonly #panes: Panes;
  readonly #runner: Runner;
  readonly #engine: Engine;
  readonly #control: Control;
  readonly #notifier: Notifier;
  #catchesUp: boolean = false;

  constructor(repo: Repository, files: RunFiles, journal: Journal, chooseRunner: RunnerChoice) {
    [this.repo, this.files, this.#journal] = [repo, files, journal];
    this.pool = new Pool(repo);
    this.env = workEnvironment(process.env, repo.root);
    // A tmux server that we start is the user's from then on, so it gets the environment without our mark.
    this.#panes = new Panes({ ...process.env }, files.id, [
      process.execPath,
      builtFile("cli.js"),
      "watch",
      "-C",
      repo.root,
      files.id,
    ]);
    Object.assign(process.env, markEnv(gitMarkOf(this.mark)));
    this.#runner = chooseRunner(this, new LocalRunner(this, this.#panes));
    this.#engine = new Engine(this, this.#runner);
    this.#control = new Control(this, this.#engine, () => this.stop());
    this.#notifier = new Notifier(this);
    journal.onRecord = (step, moved) => {
      this.#notifier.heed(step, moved);
      this.#engine.heed(step, moved);
      this.#control.announce();
    };
  }

  get state(): RunState {
    return this.#journal.state;
  }

  append(step: Step): void {
    try {
      this.#journal.append(step);
    } catch (error) {
      this.die(new Error(`cannot write the journal: ${explain(error)}`));
    }
  }

  notice(text: string): void {
    if (!this.state.notices.includes(text)) this.append({ type: "notice", text });
  }

  stop(): void {
    this.#windDown("stop", null);
  }

  fail(error: unknown): void {
    if (!this.state.halt) console.error(error);
    this.#windDown("error", explain(error));
  }

  /** What cannot be journalled cannot be done. The reaper ends the agents, and their leases keep their files. */
  die(error: unknown): never {
    this.#control.lastWords(toProblem(error));
    console.error(error);
    process.exit(1);
  }

  /** Returns once the run can be reached, with `steps` journalled. */
  async open(steps: readonly Step[]): Promise<void> {
    const socket = join(this.sockets, "control");
    await keepListening(socket, (connection) => this.#control.accept(connection));
    this.append({ type: "opened", pid: process.pid, socket, mark: this.mark });
    for (const step of steps) this.append(step);
    // A resume keeps a result that has been checked. A retry is after a change of some kind.
    this.#catchesUp = steps.some(
      ({ type }) => type === "retried" || (type === "resumed" && this.state.links.length === 0),
    );
    createOwnSession(this.files, this.state);
    if (this.state.header.parent) postTicket(this.repo, this.files, this.state);
    this.#engine.startRecipe();
  }

  /** Returns once the run is closed. */
  async work(): Promise<void> {
    const guarded = (work: Promise<unknown>): Promise<unknown> => work.catch((error: unknown) => this.fail(error));
    await guarded(this.#prepare());
    // A request that comes while we tidy up is still ours to carry out.
    for (let seen = -1; seen !== this.state.records;) {
      await this.#engine.drive();
      seen = this.state.records;
      await guarded(this.#tidy());
    }
    this.append({ type: "closed" });

    const report = toReport(this.state, this.files);
    tellParent(this.repo, this.files, this.state);
    this.#notifier.tell(report.state === "finished" ? "finished" : "interrupted", headline(this.state, report));
    await this.#notifier.idle();
    rmSync(this.sockets, { recursive: true, force: true });
    await this.#dismissReaper();
  }

  async #prepare(): Promise<void> {
    await recover(
      this,
      this.#runner,
      this.state.marks.filter((mark) => mark !== this.mark),
    );
    await publishForeignWork(this);
    if (this.#catchesUp && this.state.startable.size > 0) await catchUpWithDestination(this);
    if (this.state.settings.tmux && (this.state.byState.queued.size > 0 || !this.state.conclusion))
      this.append({ type: "hosted", ...(await this.#panes.prepare()) });
  }

  async #tidy(): Promise<void> {
    if (this.state.links.length > 0) await publishResult(this);
    await shelveLanded(this);
    await this.pool.trim(this.files.id);
    await this.#runner.tidy?.();
  }

  #windDown(cause: "stop" | "error", error: string | null): void {
    if (this.state.halt || !this.state.supervisor) return;
    this.append({ type: "halted", cause, error });
    this.#halt.abort();
  }
}
