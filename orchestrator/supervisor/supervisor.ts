// A supervisor is the one process that works on a run, and the only one that writes its journal. It opens the run, does
// what the core asks for until nothing is left, and closes the run. A first start and a resume are the same.

import { availableParallelism } from "node:os";
import { join } from "node:path";
import { Panes } from "../../agent/tmux/panes.ts";
import { builtFile } from "../../system/files/places.ts";
import { removeAll } from "../../system/files/removal.ts";
import { keepListening, makeSocketFolder } from "../../system/net/sockets.ts";
import { type Mark, markEnv, newMark } from "../../system/process/marks.ts";
import { startReaper } from "../../system/process/reaper.ts";
import { learnSecrets } from "../../system/secrets/known.ts";
import { explain, toProblem } from "../../system/text/error.ts";
import { wasStopped, watchAllGits } from "../../worktrees/git/long-gits.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { Pool } from "../../worktrees/pool/pool.ts";
import type { Job } from "../core/model/jobs.ts";
import type { Step } from "../core/model/records.ts";
import { RunError } from "../core/model/run-error.ts";
import type { RunState } from "../core/model/state.ts";
import { INTERRUPTED } from "../core/model/task.ts";
import { catchUpWithDestination, isMergedByHand, peekAtDestination } from "../jobs/delivery/rebuild.ts";
import { branchForeignWork, pointResultBranch, shelveLanded } from "../jobs/queue/run-branches.ts";
import type { RunFiles } from "../journal/files.ts";
import type { Journal } from "../journal/journal.ts";
import { rememberRepository } from "../journal/repositories.ts";
import { currentSecrets, keepSecrets } from "../journal/run-secrets.ts";
import { noteIfSettled } from "../journal/settled.ts";
import { workEnvironment } from "../project/environment.ts";
import { headline } from "../reports/headline.ts";
import { postTicket } from "../reports/mail/inbox.ts";
import { createOwnSession, tellParent } from "../reports/mail/parent-session.ts";
import { toReport } from "../reports/report.ts";
import { LocalRunner } from "../workspace/runner/local-runner.ts";
import type { Runner } from "../workspace/runner/runner.ts";
import type { Run } from "../workspace/site.ts";
import { gitMarkOf } from "../workspace/supervisor-marks.ts";
import { Control } from "./control.ts";
import { Jobs } from "./jobs.ts";
import { Notifier } from "./notify.ts";
import { PaneNews } from "./pane-news.ts";
import { recover } from "./recovery.ts";

/** Once the run's error is this long, further errors go only to the log. */
const ERROR_CHARACTERS = 4000;

/** Picks what carries out the run's attempts. `local` does so on this machine. */
export type RunnerChoice = (run: Run, local: Runner) => Runner;

/** The caller must hold the run's lock. */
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
  readonly #jobs: Jobs;
  readonly #control: Control;
  readonly #notifier: Notifier;
  /** Whether the result is first put on the destination as it is now, so that the tasks see the user's latest commits. */
  #catchesUp: boolean = false;

  constructor(repo: Repository, files: RunFiles, journal: Journal, chooseRunner: RunnerChoice) {
    this.repo = repo;
    this.files = files;
    this.#journal = journal;
    this.#keepSecrets();
    this.pool = new Pool(repo);
    this.env = workEnvironment(process.env, repo.root);
    // A tmux server that pleach starts is the user's from then on, so it gets the environment without the run's mark.
    this.#panes = new Panes({ ...process.env }, files.id, [
      process.execPath,
      builtFile("cli.js"),
      "watch",
      "--until-end",
      "-C",
      repo.root,
      files.id,
    ]);
    Object.assign(process.env, markEnv(gitMarkOf(this.mark)));
    watchAllGits({
      onLong: (text) => this.notice(`${text} If it does not end, \`pleach stop\` ends it and keeps the work`),
      isStopped: () => this.halted.aborted,
    });
    this.#runner = chooseRunner(this, new LocalRunner(this, this.#panes));
    this.#jobs = new Jobs(this, this.#runner);
    this.#control = new Control(this, this.#jobs.attempts, () => this.stop());
    this.#notifier = new Notifier(this);
    const paneNews = new PaneNews(this.state, this.#panes);
    journal.onRecord = (step, changed) => {
      if (step.type === "halted") this.#halt.abort(INTERRUPTED);
      // A login may have been renewed while the task was at work.
      if (step.type === "saved") this.#keepSecrets();
      this.#control.announce();
      this.#jobs.onRecord(step, changed);
      this.#notifier.onRecord(step, changed);
      paneNews.onRecord(step, changed);
    };
  }

  get state(): RunState {
    return this.#journal.state;
  }

  get running(): Job[] {
    return this.#jobs.running;
  }

  append(...steps: Step[]): void {
    try {
      for (const step of steps) this.#journal.append(step);
    } catch (error) {
      this.die(error);
    }
  }

  notice(text: string): void {
    if (!this.state.notices.includes(text)) this.append({ type: "notice", text });
  }

  stop(): void {
    if (!this.state.halt && this.state.supervisor) this.append({ type: "halted", cause: "stop", error: null });
  }

  /** Stops the run with this error. If the run is already stopping, a new error is added to the one that it has. */
  fail(error: unknown): void {
    console.error(error);
    // The next supervisor does again what the stop has cut short.
    if (wasStopped(error) && this.halted.aborted) return;
    const text = explain(error);
    const remedy = error instanceof RunError ? error.remedy : undefined;
    const known = this.state.halt ? (this.state.error ?? "") : "";
    if (!this.state.supervisor) this.notice(`after the run had ended: ${text}`);
    else if (!known.includes(text) && known.length < ERROR_CHARACTERS)
      this.append({ type: "halted", cause: "error", error: text, remedy });
  }

  /** Exits at once, as when the journal cannot be written. The reaper then ends the agents, and their leases keep their files. */
  die(error: unknown): never {
    this.#control.announceCrash(toProblem(error));
    console.error(error);
    process.exit(1);
  }

  /** Returns once the run can be reached, with `steps` journalled. */
  async open(steps: readonly Step[]): Promise<void> {
    const socket = join(this.sockets, "control");
    await keepListening(socket, (connection) => this.#control.accept(connection));
    this.append({ type: "opened", pid: process.pid, socket, mark: this.mark, cores: availableParallelism() }, ...steps);
    // The run catches up after a retry, which usually follows a fix by the user, and after a resume with nothing merged.
    // A resume leaves merged work where it is, since that has been checked there.
    this.#catchesUp = steps.some(
      ({ type }) => type === "retried" || (type === "resumed" && this.state.result.commits.length === 0),
    );
    rememberRepository(this.repo);
    createOwnSession(this.files, this.state);
    if (this.state.header.parent) postTicket(this.repo, this.files, this.state);
    this.#jobs.startRecipe();
  }

  /** Returns once the run is closed. */
  async work(): Promise<void> {
    const guarded = (work: Promise<unknown>): Promise<unknown> => work.catch((error: unknown) => this.fail(error));
    await guarded(this.#prepare());
    // A request may come in during the tidying. That adds records, and the loop then runs again.
    let recordsBefore: number;
    do {
      await this.#jobs.drive();
      recordsBefore = this.state.records;
      await guarded(this.#tidy());
    } while (this.state.records !== recordsBefore);
    this.append({ type: "closed" });
    noteIfSettled(this.files, this.state, this.#journal.bytes);
    await this.#panes.idle();

    const report = toReport(this.state, this.files);
    await guarded((async () => tellParent(this.repo, this.files, this.state))());
    this.#notifier.tell(report.state === "finished" ? "finished" : "interrupted", headline(this.state, report));
    await this.#notifier.idle();
    await removeAll(this.sockets);
    await this.#dismissReaper();
  }

  #keepSecrets(): void {
    const { header, settings } = this.state;
    keepSecrets(this.files.folder, learnSecrets(currentSecrets(this.repo.root, { ...header, settings })));
  }

  async #prepare(): Promise<void> {
    const { state } = this;
    const crashed = state.marks.filter((mark) => mark !== this.mark);
    await recover(this, this.#runner, crashed);
    await branchForeignWork(this);
    // A guessed check that failed on the base may pass on what the user has committed since.
    const mustCatchUp = this.#catchesUp && (state.startable.size > 0 || state.checks.guessed);
    // Once a retried task's commit is taken off the result, nothing shows any more that the user has merged it.
    const isLastChance = state.result.outdated.size > 0 && (await isMergedByHand(this, await peekAtDestination(this)));
    if (mustCatchUp || isLastChance) await catchUpWithDestination(this);
    const mayStartTasks = state.byPhase.queued.size > 0 || !state.conclusion;
    if (state.settings.tmux && mayStartTasks) this.append({ type: "hosted", ...(await this.#panes.prepare()) });
  }

  async #tidy(): Promise<void> {
    const { commits, tip, onBranch } = this.state.result;
    if (commits.length > 0 && onBranch !== tip) await pointResultBranch(this, tip);
    await shelveLanded(this);
    await this.pool.trim(this.files.id, (text) => this.notice(text));
    await this.#runner.tidy?.();
  }
}
