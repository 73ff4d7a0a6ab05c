// One attempt at a task. It runs the task's agent or command, saves the files, has the change inspected, and runs the task's
// own check. A step that the task has already passed, as before a crash, is skipped. The task's reviewer gets an attempt of its
// own afterwards, since it calls another model. The decisions are in core/tasks/.

import type { Agent, Message } from "../../../agent/contract/agent.ts";
import { tryLock } from "../../../system/files/lock.ts";
import { hideSecrets } from "../../../system/secrets/hide.ts";
import { explain } from "../../../system/text/error.ts";
import { isShortage } from "../../../system/text/shortage.ts";
import { oneLine } from "../../../system/text/text.ts";
import type { AttemptJob } from "../../core/model/jobs.ts";
import type { Ending } from "../../core/model/records.ts";
import { needsApproval } from "../../core/model/reviewer.ts";
import { hasAgent, usesPi } from "../../core/model/spec.ts";
import { isBase } from "../../core/model/state.ts";
import { INTERRUPTED, needsInspection, needsOwnCheck, type Task } from "../../core/model/task.ts";
import { decideAttemptEnd, endStep, isStillAtWork, type StopReason } from "../../core/tasks/attempt-end.ts";
import { decideFinish, declinedFrom } from "../../core/tasks/finish.ts";
import { outOfTime, spentLimit, timeLeft } from "../../core/tasks/limits.ts";
import { hideInFields } from "../../journal/hidden-text.ts";
import { transcriptReader } from "../../reports/transcript.ts";
import type { AttemptOutcome, Runner, SaveResult } from "../../workspace/runner/runner.ts";
import type { Run } from "../../workspace/site.ts";
import { checkOwn } from "../queue/check.ts";
import { unrunnableOnBase } from "../queue/red-base.ts";
import { AgentWatcher } from "./agent-watcher.ts";
import { briefing } from "./briefing.ts";
import type { ConflictWarnings } from "./conflict-warnings.ts";
import { type LastWord, readFinishFacts } from "./finish.ts";
import { inspect } from "./inspection.ts";
import { Meter } from "./meter.ts";
import { openAttempt } from "./opening.ts";
import { review } from "./reviewer.ts";
import { recordSave, takeBackEdits } from "./saving.ts";
import { toWorkResult } from "./work-result.ts";

const OPEN_IN_ATTACH: Ending = {
  is: "stopped",
  reason: null,
  error: "someone has it open with `pleach attach`",
  interruption: "task",
};

export class Attempt {
  /** Settles once the attempt's end is in the journal. */
  readonly done: Promise<void>;
  readonly meter: Meter;
  readonly #run: Run;
  readonly #job: AttemptJob;
  readonly #task: Task;
  readonly #runner: Runner;
  /** The signal's reason is a `StopReason`. */
  readonly #abort: AbortController;
  readonly #watcher: AgentWatcher;

  constructor(run: Run, job: AttemptJob, abort: AbortController, runner: Runner, warnings: ConflictWarnings) {
    this.#run = run;
    this.#job = job;
    this.#task = job.task;
    this.#runner = runner;
    this.#abort = abort;
    this.meter = new Meter(run, job.task);
    this.#watcher = new AgentWatcher(run, job, { abort, meter: this.meter, warnings });
    this.done = this.#withTaskLock().catch((error: unknown) => this.#endOnError(error));
  }

  /** Undefined until the agent is starting. */
  get agent(): Agent | undefined {
    return this.#watcher.agent;
  }

  /** If there are several reasons to stop, the first one counts. */
  stop(ending: Ending): void {
    this.#abort.abort(ending);
  }

  /** A message that `mayAnswer` is taken as the answer to the agent's question, if the agent has one open. */
  send(message: Message, options: { mayAnswer: boolean }): void {
    this.#watcher.send(message, options);
  }

  /** The agent hears a warning with its next call to the model, and gets no extra turn for it. */
  warn(text: string): void {
    this.#watcher.warn(text);
  }

  /** Ends an idle agent for its sync. One that is at work is ended once it has finished its reply, or its step. */
  restartIfSyncIsDue(): void {
    this.#watcher.restartIfSyncIsDue();
  }

  get #isStillAtWork(): boolean {
    return isStillAtWork(this.#run.state, this.#task);
  }

  get #stopReason(): StopReason | null {
    const { signal } = this.#abort;
    return signal.aborted ? (signal.reason as StopReason) : null;
  }

  /** The lock keeps `pleach attach` from opening the task's files and conversation at the same time. */
  async #withTaskLock(): Promise<void> {
    const task = this.#task;
    const lock = tryLock(this.#run.files.taskLock(task.spec.id));
    if (!lock) return this.#end(OPEN_IN_ATTACH);
    try {
      await this.#produceChange();
      if (needsInspection(task) && this.#isStillAtWork) await this.#inspect();
      if (needsOwnCheck(task) && this.#isStillAtWork) await this.#runOwnCheck();
      if (this.#job.reviews && needsApproval(this.#run.state, task) && this.#isStillAtWork) await this.#review();
    } finally {
      this.#watcher.close();
      lock.release();
    }
  }

  /** Saves what an earlier attempt has left in a worktree, and then runs the agent or the command if that is still needed. */
  async #produceChange(): Promise<void> {
    const task = this.#task;
    const { spec, change } = task;
    const saveFailure = change && (await recordSave(this.#run, task, await this.#runner.save(spec), { adopt: true }));
    if (saveFailure) return this.#endIfStillAtWork(saveFailure);
    if (task.needs === "merge" || this.#job.reviews || !this.#isStillAtWork) return;
    if (task.needs !== "save") return this.#work();
    // Running a command again would undo what the user has fixed by hand, and its files would fail to save in the same way.
    return this.#finish({ summary: hasAgent(spec) ? task.summary : null, byPerson: true }, []);
  }

  async #work(): Promise<void> {
    const run = this.#run;
    const task = this.#task;
    this.#noteLastMessage();
    const opening = this.#reachedLimit() ?? (await openAttempt(run, task));
    if ("error" in opening) return this.#endIfStillAtWork(opening);
    const instructions = hasAgent(task.spec) ? await briefing(run, task) : "";
    if (this.#abort.signal.aborted) return this.#endIfStillAtWork(this.#stopReason as Ending);
    if (!this.#isStillAtWork) return;

    const { base, start, conflicts, contested, message, synced, quiet } = opening;
    const { model } = this.#job;
    run.append({
      type: "started",
      task: task.spec.id,
      base,
      start,
      conflicts,
      contested,
      message,
      model,
      synced,
      quiet,
    });
    const { outcome, save } = await this.#runner.run(this.#watcher.order(opening, instructions));
    this.meter.close();
    if (outcome.kind === "setup" && isBase(run.state, start))
      run.fail(await unrunnableOnBase(run, "setup", outcome.failure, outcome.log));
    await this.#conclude(hideInFields(outcome), save);
  }

  /** A crash may have come after a message had entered the conversation, and before that was journalled. */
  #noteLastMessage(): void {
    const { spec, needs, inbox, drivenByUser } = this.#task;
    if (needs !== "continue" || inbox.length === 0 || !usesPi(spec) || drivenByUser) return;
    // An agent that has lost its supervisor ends its conversation with an error.
    const last = transcriptReader(this.#run.files, spec)(false).findLast(({ role }) => !/error|note/.test(role));
    const heard = last?.role === "user" ? inbox.filter(({ text }) => last.text.includes(text)) : [];
    if (heard.length > 0) this.#run.append({ type: "heard", task: spec.id, ids: heard.flatMap(({ ids }) => ids) });
  }

  #reachedLimit(): Ending | null {
    const { state } = this.#run;
    const task = this.#task;
    return spentLimit(state, task, true) ?? (timeLeft(state, task) > 0 ? null : outOfTime(state, task));
  }

  async #conclude(outcome: AttemptOutcome, save: SaveResult): Promise<void> {
    const run = this.#run;
    const task = this.#task;
    const saveFailure = await recordSave(run, task, save, { adopt: false });
    const now = Date.now();
    const result = toWorkResult(run.state, task, outcome, now);
    const facts = { result, saveFailure, stopReason: this.#stopReason, isTakenOver: this.#watcher.isTakenOver };
    const end = decideAttemptEnd(run.state, this.#job, facts, { running: run.running, now });

    if (end.next === "record") {
      if (end.refund) this.meter.refund();
      run.append(...end.steps);
    } else if (outcome.kind === "fault") {
      throw outcome.error;
    } else if (outcome.kind === "done") {
      this.#watcher.noteReply();
      await this.#finish(outcome, save && "conflicts" in save ? save.conflicts : []);
    }
  }

  async #finish(lastWord: LastWord, conflicts: string[]): Promise<void> {
    const run = this.#run;
    const task = this.#task;
    const facts = await readFinishFacts(run, task, lastWord);
    const filesBeforeRepair = declinedFrom(run.state, task, facts);
    if (filesBeforeRepair === null) return run.append(decideFinish(run.state, task, { ...facts, conflicts }));
    await takeBackEdits(run, task, filesBeforeRepair);
    run.append({ type: "declined", task: task.spec.id, said: facts.summary });
  }

  async #inspect(): Promise<void> {
    this.meter.see({ doing: "its findings and commit hooks" });
    const steps = await inspect(this.#run, this.#task, this.#abort.signal);
    if (this.#isStillAtWork) this.#run.append(...steps);
  }

  /** The task keeps its job slot meanwhile, so the own checks of several tasks run side by side. */
  async #runOwnCheck(): Promise<void> {
    const run = this.#run;
    const task = this.#task;
    const { id, check } = task.spec;
    run.append({ type: "own check began", task: id });
    this.meter.see({ doing: `its own check: ${check}` });
    run.append(await checkOwn(run, task, this.#abort.signal));
  }

  async #review(): Promise<void> {
    const steps = await review(this.#run, this.#job, this.meter, this.#abort.signal);
    if (this.#isStillAtWork) this.#run.append(...steps);
  }

  /** An error fails only this task, unless the machine has run out of something that every task needs. */
  #endOnError(error: unknown): void {
    const text = hideSecrets(explain(error));
    if (isShortage(text)) {
      this.#run.fail(error);
      this.stop(INTERRUPTED);
    }
    const reason = this.#stopReason;
    const stop = typeof reason === "string" ? null : reason;
    // The task's ending will not mention this error, so a notice does.
    const wouldGoUnreported = error !== reason && !isShortage(text) && (stop !== null || !this.#isStillAtWork);
    if (wouldGoUnreported) this.#run.notice(`${this.#task.spec.id} met an error as it stopped: ${oneLine(text, 500)}`);
    this.#endIfStillAtWork(stop ?? { is: "failed", reason: "setup", error: text, interruption: "task" });
  }

  #endIfStillAtWork(ending: Ending): void {
    if (this.#isStillAtWork) this.#end(ending);
  }

  #end(ending: Ending): void {
    this.#run.append(endStep(this.#task, ending));
  }
}
