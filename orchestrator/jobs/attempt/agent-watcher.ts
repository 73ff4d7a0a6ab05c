// Follows an attempt's agent or command while it runs. It writes what the agent reports to the journal, passes messages and
// answers on to it, and stops it at the task's limits.

import { type Agent, type Listener, type Message, RESTART } from "../../../agent/contract/agent.ts";
import { Countdown } from "../../../system/process/countdown.ts";
import { hideSecrets } from "../../../system/secrets/hide.ts";
import { endOnOneLine } from "../../../system/text/cut.ts";
import { clip, oneLine } from "../../../system/text/text.ts";
import type { AttemptJob } from "../../core/model/jobs.ts";
import { destinationName } from "../../core/model/names.ts";
import { agentChoices, askedOf } from "../../core/model/spec.ts";
import { blocked, isIn, questionOf, type Task } from "../../core/model/task.ts";
import { settingsForTasks } from "../../core/queue/gates.ts";
import { decideSync } from "../../core/requests/sync.ts";
import { whySentBack } from "../../core/tasks/after-done.ts";
import type { StopReason } from "../../core/tasks/attempt-end.ts";
import { outOfTime, spentLimit } from "../../core/tasks/limits.ts";
import { onReply } from "../../core/tasks/providers.ts";
import { isSyncDue } from "../../core/tasks/syncs.ts";
import { commitsBehind } from "../../reports/behind.ts";
import { transcriptReader } from "../../reports/transcript.ts";
import { toMs } from "../../settings/duration.ts";
import type { Settings } from "../../settings/layers.ts";
import type { AttemptOrder, ForPane } from "../../workspace/runner/runner.ts";
import { lineageOf } from "../../workspace/sessions.ts";
import type { Run } from "../../workspace/site.ts";
import { termsOf } from "../../workspace/workspace.ts";
import { GO_ON } from "./briefing.ts";
import { Checkpoints } from "./checkpoints.ts";
import type { ConflictWarnings } from "./conflict-warnings.ts";
import { mayDelegate } from "./delegation.ts";
import { afterFirstFork } from "./first-answer.ts";
import type { Meter } from "./meter.ts";
import type { Opening } from "./opening.ts";
import { Team } from "./team.ts";

const PROMPT_CHARACTERS = 8000;
const QUESTION_CHARACTERS = 2000;
const SETBACK_CHARACTERS = 300;

interface AttemptParts {
  abort: AbortController;
  meter: Meter;
  warnings: ConflictWarnings;
}

export class AgentWatcher {
  agent: Agent | undefined;
  /** The warnings that came before the agent had started. */
  readonly #earlyWarnings: string[] = [];
  readonly #run: Run;
  readonly #job: AttemptJob;
  readonly #task: Task;
  readonly #abort: AbortController;
  readonly #meter: Meter;
  readonly #team: Team;
  readonly #checkpoints: Checkpoints;
  /** Resolved once the model has begun its first answer. */
  readonly #firstAnswer: PromiseWithResolvers<void> = Promise.withResolvers();
  /** Runs while a question is open, and blocks the task at `answerTimeout`. */
  #answerTimer: Countdown | undefined;
  /** While the user is driving the agent, it may wait for them for any time. */
  #isDrivenByUser: boolean;
  /** The agent that the user is driving has nothing to do. */
  #isIdle: boolean = false;

  constructor(run: Run, job: AttemptJob, { abort, meter, warnings }: AttemptParts) {
    this.#run = run;
    this.#job = job;
    this.#task = job.task;
    this.#abort = abort;
    this.#meter = meter;
    this.#isDrivenByUser = job.task.drivenByUser;
    this.#checkpoints = new Checkpoints(run, warnings, job.task);
    this.#team = new Team(run, job.task, (question) => this.#setQuestion(question, { byAgent: true }));
  }

  /** What a runner needs to run the attempt, with the callbacks by which it reports to this watcher. */
  order({ start, base, fresh, conflicts, synced = false }: Opening, instructions: string): AttemptOrder {
    const run = this.#run;
    const task = this.#task;
    const { state } = run;
    const { spec } = task;
    const { model } = this.#job;
    return {
      terms: { ...termsOf(state), settings: settingsForTasks(state) },
      spec: model === agentChoices(spec, state.settings).model ? spec : { ...spec, model },
      attempt: task.attempts,
      briefing: instructions,
      mayDelegate: mayDelegate(state, task),
      conflicts,
      drivenByUser: task.drivenByUser,
      trusted: state.pi.trusted,
      context: state.pi.context,
      lineage: lineageOf(run.files, state, spec),
      turns: task.used.turns,
      start,
      base,
      fresh,
      lastFolder: task.lastWorktree,
      rewindTo: task.rewind?.entry ?? null,
      pane: this.#forPane({ restarted: synced }),
      signal: this.#abort.signal,
      listener: this.#listener(),
      onPlaced: async (placed) => {
        this.#meter.setPaused("setup", placed.inSetup === true);
        run.append({ type: "placed", task: spec.id, ...placed });
      },
      onAgent: (agent) => {
        this.agent = agent;
        for (const text of this.#earlyWarnings.splice(0)) agent.warn(text);
        this.#meter.startClock(agent.ended, () => this.#stop(outOfTime(state, task)));
      },
      onTurn: (entry, peek) => {
        this.noteReply();
        this.#recordTypedPrompt();
        return this.#checkpoints.record(entry, peek);
      },
      onEnded: () => this.#checkpoints.idle(),
      team: (call, tools) => this.#team.handle(call, tools),
      opening: () => this.#firstMessage(),
    };
  }

  warn(text: string): void {
    if (this.agent) this.agent.warn(text);
    else this.#earlyWarnings.push(text);
  }

  send(message: Message, { mayAnswer }: { mayAnswer: boolean }): void {
    // The agent is about to answer, and must not be ended for a sync before it has.
    this.#isIdle = false;
    const wasAnAnswer = mayAnswer && this.#team.answer(message);
    if (!wasAnAnswer) this.agent?.send(message);
  }

  /** Call when the model has answered, which shows that its provider is available. */
  noteReply(): void {
    this.#meter.noteReply();
    this.#run.append(...onReply(this.#run.state, this.#job));
  }

  /** Whether the user has taken over an agent that began by working alone. */
  get isTakenOver(): boolean {
    return this.#isDrivenByUser && !this.#task.drivenByUser;
  }

  restartIfSyncIsDue(): void {
    if (this.#isIdle && isSyncDue(this.#run.state, this.#task)) this.#stop(RESTART);
  }

  close(): void {
    this.#answerTimer?.stop();
  }

  #stop(reason: StopReason): void {
    this.#abort.abort(reason);
  }

  /** All in the task's inbox that asks for a reply. If there is nothing, an agent that works alone is told to go on. */
  #firstMessage(): Message {
    const { inbox, drivenByUser } = this.#task;
    const message = joinMessages(inbox.filter(({ quiet }) => !quiet));
    return message.text || drivenByUser ? message : { ...message, text: GO_ON };
  }

  #forPane({ restarted }: { restarted: boolean }): ForPane {
    const { state } = this.#run;
    const task = this.#task;
    const notes = task.inbox.filter(({ quiet }) => quiet);
    const setback = whySentBack(state, task);
    return {
      note: notes.length > 0 ? joinMessages(notes) : null,
      setback: setback && oneLine(setback, SETBACK_CHARACTERS),
      restarted,
      // With pull requests, the user's own branch may have commits that are not to be published.
      followedBranch: () =>
        (task.spec.interactive || this.#isDrivenByUser) && !state.header.github ? state.header.target : null,
    };
  }

  /** Handles /sync in the task's pane. */
  async #sync(): Promise<string> {
    const { repo, state } = this.#run;
    const target = destinationName(state);
    const behind = await commitsBehind(repo, state, this.#task);
    const { steps } = decideSync(state, { task: this.#task.spec.id, behind });
    this.#run.append(...steps);
    if (steps.length === 0) return `This work is up to date with ${target}.`;
    if (this.#isIdle) return `Catching up with ${target}, after any work that is in the merge queue.`;
    return `This catches up with ${target} when the agent has finished its ${this.#isDrivenByUser ? "reply" : "step"}.`;
  }

  /** An interactive task begins without a prompt. The first thing that the user types to its agent becomes the prompt. */
  #recordTypedPrompt(): void {
    const { spec } = this.#task;
    if (askedOf(spec) !== "") return;
    const typed = transcriptReader(this.#run.files, spec)(false).find(({ role }) => role === "user")?.text;
    if (typed?.trim()) this.#run.append({ type: "prompted", task: spec.id, prompt: clip(typed, PROMPT_CHARACTERS) });
  }

  #listener(): Listener {
    return {
      mayCallModel: (isTurn) => this.#mayCallModel({ isTurn }),
      spent: (cost): void => this.#meter.spent(cost),
      delivered: (ids): void => this.#run.append({ type: "heard", task: this.#task.spec.id, ids }),
      active: (activity): void => {
        if (activity.answering) this.#firstAnswer.resolve();
        this.#meter.see(activity);
        this.#isIdle = activity.idle === true;
        this.restartIfSyncIsDue();
      },
      sync: () => this.#sync(),
      waiting: (question, takenOver = false): void => {
        if (takenOver) this.#isDrivenByUser = true;
        this.#setQuestion(question, { byAgent: false });
      },
    };
  }

  async #mayCallModel({ isTurn }: { isTurn: boolean }): Promise<boolean> {
    const { state } = this.#run;
    const task = this.#task;
    this.#team.confirmAnswers();
    const isFirstCallOfAFork = state.header.parent?.fork && task.used.turns === 0;
    if (isFirstCallOfAFork) await afterFirstFork(this.#job.model ?? "", this.#firstAnswer.promise);

    const limit = spentLimit(state, task, isTurn);
    if (task.delegated.length > 0) this.#stop("delegated");
    else if (limit) this.#stop(limit);
    else if (isTurn && !this.#isDrivenByUser && isSyncDue(state, task)) this.#stop(RESTART);
    else if (isTurn) this.#meter.countTurn();
    return !this.#abort.signal.aborted;
  }

  /** Null closes the open question. `byAgent` marks the agent's own question, as against a dialog that needs a person. */
  #setQuestion(asked: string | null, { byAgent }: { byAgent: boolean }): void {
    const task = this.#task;
    const question = asked === null ? null : endOnOneLine(hideSecrets(asked), QUESTION_CHARACTERS);
    if (!isIn(task, "running", "waiting") || question === questionOf(task)) return;
    this.#meter.setPaused("question", question !== null);
    this.#answerTimer?.stop();
    const limit = (): number => (this.#isDrivenByUser ? Infinity : answerTimeout(this.#run.state.settings));
    if (question !== null) this.#answerTimer = new Countdown(limit, () => this.#stop(blocked(question)));
    this.#run.append({ type: "asked", task: task.spec.id, question, byAgent });
  }
}

function joinMessages(messages: readonly Message[]): Message {
  const text = messages.map((message) => message.text).join("\n\n");
  return { ids: messages.flatMap(({ ids }) => ids), text, followUp: false };
}

/** In CI nobody is there to answer, so by default a question blocks its task at once. */
function answerTimeout(settings: Settings): number {
  const isInCi = !/^(false|0|)$/i.test(process.env["CI"] ?? "");
  return toMs(settings.answerTimeout ?? (isInCi ? "0s" : "30m"));
}
