import type { Agent, Listener, Message } from "../../../../agent/agent.ts";
import { tryLock } from "../../../../system/lock.ts";
import { shortageHints } from "../../../../system/shortage.ts";
import { clip, oneLine, some } from "../../../../system/text.ts";
import type { Ending } from "../../journal/records.ts";
import { isReadOnly } from "../../plan/spec.ts";
import type { TaskActivity } from "../../protocol.ts";
import type { AttemptOutcome, Runner } from "../../runner/runner.ts";
import { INTERRUPTED } from "../../state/fold.ts";
import { outOfTime, spentLimit, timeLeft } from "../../state/limits.ts";
import type { Task } from "../../state/state.ts";
import { needsVetting } from "../../state/tasks.ts";
import { lineageOf } from "../../workspace/sessions.ts";
import { isBase, termsOf, unrunnableOnBase } from "../../workspace/workspace.ts";
import type { Run } from "../context.ts";
import { isAsAccepted } from "../requests/review.ts";
import { checkOwn } from "../result/checker.ts";
import { sendBack } from "../result/merging.ts";
import { briefing, GO_ON } from "./briefing.ts";
import { Checkpoints } from "./checkpoints.ts";
import { Meter } from "./meter.ts";
import { openAttempt } from "./opening.ts";
import type { Providers } from "./providers.ts";
import type { Radar } from "./radar.ts";
import { recordSalvage } from "./salvage.ts";
import { Teammate } from "./teammate.ts";

const SUMMARY_CHARACTERS = 100_000;
const ERROR_CHARACTERS = 8000;
/** An agent that has delegated is ended at its next step, which frees its job slot. A later attempt takes it on. */
const DELEGATED = Symbol("delegated");

/** What all of a run's attempts share. */
interface Crew {
  runner: Runner;
  radar: Radar;
  providers: Providers;
}

/** One go at a task, from its place in the line to its journalled end. It holds the task to its limits. */
export class Attempt {
  readonly done: Promise<void>;
  readonly #run: Run;
  readonly #task: Task;
  readonly #abort: AbortController = new AbortController();
  readonly #providers: Providers;
  readonly #teammate: Teammate;
  readonly #checkpoints: Checkpoints;
  readonly #meter: Meter;
  #agent: Agent | undefined;

  constructor(run: Run, task: Task, { runner, radar, providers }: Crew) {
    this.#providers = providers;
    this.#meter = new Meter(run, task);
    this.#checkpoints = new Checkpoints(run, radar, task);
    this.#run = run;
    this.#task = task;
    this.#teammate = new Teammate(run, task, (question) => this.#wait(question, true));
    this.done = this.#locked(runner).catch((error: unknown) => run.fail(error));
  }

  /** The first reason to stop is the one that counts. */
  stop(ending: Ending): void {
    this.#abort.abort(ending);
  }

  /** A message that is `addressed` to this task alone answers its agent's question, if it has one open. */
  send(message: Message, addressed: boolean): void {
    if (!(addressed && this.#teammate.answer(message))) this.#agent?.send(message);
  }

  warn(text: string): void {
    this.#agent?.warn(text);
  }

  async answer(text: string): Promise<boolean> {
    return this.#agent?.answer(text) ?? false;
  }

  activity(): TaskActivity {
    return this.#meter.activity();
  }

  async #locked(runner: Runner): Promise<void> {
    const lock = tryLock(this.#run.files.taskLock(this.#task.spec.id));
    if (!lock)
      return this.#end({
        state: "stopped",
        reason: null,
        error: "someone has it open with `pleach attach`",
        cut: "task",
      });
    try {
      await this.#carryOut(runner);
      if (needsVetting(this.#task) && (this.#task.state === "running" || this.#run.state.startable.has(this.#task)))
        await this.#vet();
    } finally {
      lock.release();
    }
  }

  async #carryOut(runner: Runner): Promise<void> {
    const [run, task, { signal }] = [this.#run, this.#task, this.#abort];
    const { spec } = task;
    const unsaved = task.change && (await recordSalvage(run, task, await runner.salvage(spec), { adopt: true }));
    // Run again, the command would undo what was mended by hand, and fail to save in the same way.
    if (!unsaved && task.awaitsSave && run.state.startable.has(task))
      return run.append({ type: "finished", task: spec.id, summary: null });
    // Only its own check is left to do.
    if (!unsaved && task.finished) return;
    const refusal =
      unsaved ??
      spentLimit(run.state, task, true) ??
      (timeLeft(run.state, task) > 0 ? null : outOfTime(run.state, task));
    const opening = refusal ?? (await openAttempt(run, task));
    // It may have been stopped, skipped or set waiting again meanwhile.
    if (!run.state.startable.has(task)) return;
    if ("error" in opening) return this.#end(opening);
    if (signal.aborted) return this.#end(signal.reason as Ending);

    const { fresh, ...started } = opening;
    run.append({ type: "started", task: spec.id, ...started });
    const { outcome, salvage } = await runner.run({
      terms: termsOf(run.state),
      spec,
      attempt: task.attempts,
      briefing: briefing(run.state, spec),
      trusted: run.state.trusted,
      context: run.state.context,
      lineage: lineageOf(run.files, run.state, spec),
      turns: task.used.turns,
      start: started.start,
      base: started.base,
      fresh,
      lastFolder: task.lastWorktree,
      rewindTo: task.rewind?.entry ?? null,
      signal,
      listener: this.#listener(),
      onPlaced: async (worktree, session, worker) =>
        run.append({ type: "placed", task: spec.id, worktree, session, ...(worker && { worker }) }),
      onAgent: (agent) => this.#watch(agent),
      onTurn: (entry, peek) => {
        this.#answered();
        return this.#checkpoints.record(entry, peek);
      },
      onEnded: () => this.#checkpoints.idle(),
      team: (call, tools) => this.#teammate.handle(call, tools),
      opening: () => ({
        ids: task.inbox.flatMap(({ ids }) => ids),
        text: task.inbox.map(({ text }) => text).join("\n\n") || GO_ON,
        followUp: false,
      }),
    });
    this.#meter.close();
    if (outcome.kind === "fault") run.fail(outcome.error);
    if (outcome.kind === "setup" && isBase(run.state, started.start))
      run.fail(unrunnableOnBase(run.state, "setup", outcome.failure, outcome.log));
    const failedSave = await recordSalvage(run, task, salvage, { adopt: false });
    const conflicts = salvage && "conflicts" in salvage ? salvage.conflicts : [];
    if (failedSave) this.#end({ ...failedSave, awaitsSave: spec.kind === "command" && outcome.kind === "done" });
    else if (signal.reason === DELEGATED) run.append({ type: "finished", task: spec.id, summary: task.summary });
    else if (outcome.kind === "done" && conflicts.length > 0)
      sendBack(run, task, { kind: "conflict", files: conflicts, elsewhere: true });
    else if (outcome.kind === "done") await this.#finish(outcome.summary);
    else if (signal.aborted || !this.#postpone(outcome)) this.#end(toEnding(outcome, signal));
  }

  async #finish(said: string | null): Promise<void> {
    const [run, task] = [this.#run, this.#task];
    this.#answered();
    if (isReadOnly(task.spec, run.state.settings) && task.files.length > 0)
      return this.#end({
        state: "failed",
        reason: "protected",
        error: `it may only read, and changed ${some(task.files)}`,
      });
    const summary = said && clip(said, SUMMARY_CHARACTERS);
    const asAccepted = task.accepted !== null && (await isAsAccepted(run.repo, task));
    run.append({ type: "finished", task: task.spec.id, summary, ...(asAccepted && { asAccepted }) });
  }

  /** Puts the task back in line, if what cut it short was its provider or its machine. */
  #postpone(outcome: AttemptOutcome): boolean {
    const [run, task] = [this.#run, this.#task];
    const waits = outcome.kind === "failed" ? this.#providers.refused(task, outcome.error) : null;
    const why = outcome.kind === "lost" ? oneLine(outcome.error, 300) : waits;
    if (waits) this.#meter.refund();
    if (why) run.append({ type: "postponed", task: task.spec.id, why });
    return why !== null;
  }

  /** The task's own check. It keeps the job slot, so these run side by side. */
  async #vet(): Promise<void> {
    const [run, task, { signal }] = [this.#run, this.#task, this.#abort];
    const { id, check: command = "" } = task.spec;
    run.append({ type: "vetting", task: id });
    this.#meter.see({ doing: `its own check: ${command}` });
    const trial = { command, commit: task.change?.snapshot ?? run.state.tip, signal, task };
    const verdict = await checkOwn(run, trial).catch((error: unknown) =>
      signal.aborted ? null : Promise.reject(error),
    );
    if (!verdict) this.#end(signal.reason as Ending);
    else if (verdict.green) run.append({ type: "vetted", task: id });
    else sendBack(run, task, { kind: "check", verdict, own: true });
  }

  #answered(): void {
    this.#meter.answered();
    this.#providers.answered(this.#task);
  }

  #watch(agent: Agent): void {
    this.#agent = agent;
    this.#meter.time(agent.ended, () => this.stop(outOfTime(this.#run.state, this.#task)));
  }

  #listener(): Listener {
    const [run, task] = [this.#run, this.#task];
    return {
      mayCallModel: async (turn): Promise<boolean> => {
        this.#teammate.confirmAnswers();
        const limit = spentLimit(run.state, task, turn);
        if (task.delegated.length > 0) this.#abort.abort(DELEGATED);
        else if (limit) this.stop(limit);
        else if (turn) this.#meter.countTurn();
        return !this.#abort.signal.aborted;
      },
      spent: (cost): void => this.#meter.spent(cost),
      delivered: (ids): void => run.append({ type: "delivered", task: task.spec.id, ids }),
      active: (activity): void => this.#meter.see(activity),
      waiting: (question): void => this.#wait(question, false),
    };
  }

  #wait(asked: string | null, byAgent: boolean): void {
    const task = this.#task;
    const question = asked === null ? null : oneLine(asked, 2000);
    if (!["running", "waiting"].includes(task.state) || question === task.question) return;
    this.#meter.pause(question !== null);
    this.#run.append({ type: "asked", task: task.spec.id, question, byAgent: byAgent && question !== null });
  }

  #end(ending: Ending): void {
    this.#run.append({
      type: "ended",
      task: this.#task.spec.id,
      ending: { ...ending, error: [clip(ending.error, ERROR_CHARACTERS), ...shortageHints(ending.error)].join("\n") },
    });
  }
}

function toEnding(outcome: Exclude<AttemptOutcome, { kind: "done" }>, signal: AbortSignal): Ending {
  // Being stopped can look like a failure or a kill from the agent's side.
  if (signal.aborted) return signal.reason as Ending;
  switch (outcome.kind) {
    case "setup":
      return {
        state: "failed",
        reason: "setup",
        error: `setup ${outcome.failure.how}\n${outcome.failure.output}\nIts log: ${outcome.log}`,
      };
    case "fault":
      return INTERRUPTED;
    case "failed":
      return { state: "failed", reason: "agent", error: outcome.error };
    case "lost":
    case "killed":
      return { state: "failed", reason: "agent", error: outcome.error, cut: "task" };
    case "closed":
    case "stopped":
      return { state: "stopped", reason: null, error: "its pane was closed", cut: "task" };
  }
}
