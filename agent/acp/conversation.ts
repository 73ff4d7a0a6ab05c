// One attempt's conversation with an ACP agent. Prompts are sent one after another, until no message is left.

import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import type {
  ClientContext,
  ContentBlock,
  PromptResponse,
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionNotification,
} from "@agentclientprotocol/sdk";
import { type Listener, type Message, type AgentOutcome, type Workplace, yourTurn } from "../contract/agent.ts";
import { Dialogs } from "../contract/dialogs.ts";
import type { Fence } from "../contract/fence.ts";
import { STOP_ERRORS } from "./errors.ts";
import { type Grant, questionOn, rule, toOutcome } from "./permissions.ts";
import type { AcpAgent } from "./presets.ts";
import { Progress, type Turn } from "./progress.ts";
import { recap } from "./recap.ts";
import type { SessionRecord } from "./record.ts";
import { openSession, type Session } from "./session.ts";

export interface AcpTask {
  agent: AcpAgent;
  /** What the task's tools allow. */
  grant: Grant;
  sandboxed: boolean;
  fence: Fence;
  /** The folders outside its worktree that the agent must be able to write. */
  otherFolders: string[];
  model: string | undefined;
  thinking: string | undefined;
  briefing: string;
  /** Called once the agent is up, so that the opening message includes every message that came meanwhile. */
  opening(): Message | null;
  /** The user drives the agent, and says when the task is done. */
  drivenByUser: boolean;
  turned(entry: string, wrote: boolean): Promise<void>;
}

/** The state of the prompt that the agent is answering. */
interface Prompt {
  /** The ids of the prompt's messages, until the agent shows that it has received them. */
  ids: number[];
  /** Why the agent's latest request for permission was refused, if it was. */
  refusal: string | null;
  failed: boolean;
  /** The messages that were sent while the agent worked on this prompt. */
  steering: Promise<void>[];
}

export class Conversation {
  readonly dialogs: Dialogs;
  readonly warnings: string[] = [];
  readonly #task: AcpTask;
  readonly #cwd: string;
  readonly #listener: Listener;
  readonly #record: SessionRecord;
  readonly #progress: Progress;
  /** Null until the session is open. Updates that arrive before then only replay a loaded session. */
  #connection: { peer: ClientContext; session: Session } | null = null;
  /** Set while the agent is answering a prompt. */
  #prompt: Prompt | null = null;
  readonly #queue: Message[] = [];
  /** Resolves once the last turn's files are recorded and the limits checked. Permission requests wait for it. */
  #turnsRecorded: Promise<unknown> = Promise.resolve();
  /** The conversation has been cancelled. */
  #cancelled: boolean = false;
  /** The user, who drives the agent, has said that the task is done. */
  #finishing: boolean = false;
  #wake: () => void = () => {};

  constructor({ cwd, listener }: Workplace, task: AcpTask, record: SessionRecord) {
    this.#task = task;
    this.#cwd = cwd;
    this.#listener = listener;
    this.#record = record;
    this.dialogs = new Dialogs(() => listener.waiting(this.dialogs.question));
    this.#progress = new Progress(cwd, record, listener, (turn) => {
      if (!this.#cancelled) this.#recordTurn(turn, listener.mayCallModel(true));
    });
  }

  /** Runs the conversation to its end, and throws the agent's errors. `onUp` is called once the session is open. */
  async run(peer: ClientContext, onUp: () => void): Promise<AgentOutcome> {
    const { agent, grant, sandboxed, briefing, opening } = this.#task;
    const cwd = this.#cwd;
    const record = this.#record;
    const session = await openSession(peer, {
      ...this.#task,
      cwd,
      earlier: record.session,
      mode: agent.mode?.(grant, sandboxed),
    });
    onUp();
    const history = session.loaded ? null : recap(record.earlier);
    if (history) record.note(`${agent.name} starts a new session here, and is given the conversation so far.`);
    const preface = [session.briefed ? null : `<instructions>\n${briefing}\n</instructions>`, history];
    await pendingUpdates();
    this.#connection = { peer, session };
    const firstMessage = opening();
    if (firstMessage) this.#queue.push(firstMessage);

    let summary: string | null = null;
    while (true) {
      const messages = await this.#next(summary);
      if (messages.length === 0) break;
      if (this.#cancelled || !(await this.#listener.mayCallModel(true))) return { kind: "stopped" };
      // Only the first prompt has the preface, which `splice` empties.
      const outcome = await this.#ask(peer, session, messages, preface.splice(0));
      if (outcome.kind !== "done") return outcome;
      summary = outcome.summary;
    }
    return this.#cancelled && this.#task.drivenByUser
      ? { kind: "stopped" }
      : { kind: "done", summary, byPerson: this.#finishing };
  }

  finish(): boolean {
    this.#finishing = this.#task.drivenByUser && this.#connection !== null && !this.#cancelled;
    this.#wake();
    return this.#finishing;
  }

  /** The messages for the next prompt, or none when the conversation is over. Waits if the user drives the agent. */
  async #next(reply: string | null): Promise<Message[]> {
    const isEnding = this.#finishing || this.#cancelled;
    const waitsForUser = this.#task.drivenByUser && this.#queue.length === 0 && !isEnding;
    if (waitsForUser) {
      this.#listener.waiting(yourTurn(reply), true);
      // Reporting this may end the agent, so the wait has to be set up first.
      queueMicrotask(() => this.#listener.active({ idle: true }));
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      this.#listener.active({ idle: false });
      this.#listener.waiting(null);
    }
    return this.#takeNext();
  }

  send(message: Message): void {
    // A message that comes before the first prompt is made part of that prompt by `opening`.
    if (!this.#connection || this.#cancelled) return;
    const { peer, session } = this.#connection;
    const steerable = session.steers || this.#task.agent.joinsPrompts;
    if (this.#prompt && steerable && !message.followUp) this.#prompt.steering.push(this.#steer(peer, session, message));
    else this.#queue.push(message);
    this.#wake();
  }

  /** Asks the agent to stop its work, so that it stores its session and reports its cost. False if it was idle. */
  cancel(): boolean {
    this.#cancelled = true;
    this.#wake();
    this.dialogs.dismissAll();
    if (!this.#connection || !this.#prompt) return false;
    this.#connection.peer.notify("session/cancel", { sessionId: this.#connection.session.id }).catch(() => {});
    return true;
  }

  onUpdate({ sessionId, update }: SessionNotification): void {
    const session = this.#connection?.session;
    if (!this.#prompt || sessionId !== session?.id) return;
    const showsWorkOnPrompt = /^(agent_|tool_call|usage_)/.test(update.sessionUpdate);
    if (showsWorkOnPrompt) this.#confirm(session);
    if (this.#task.agent.signalsFailure?.(update)) this.#prompt.failed = true;
    this.#progress.take(update);
  }

  /** `withdrawn` fires if the agent no longer wants an answer. */
  async onPermission(
    { toolCall, options }: RequestPermissionRequest,
    withdrawn: AbortSignal,
  ): Promise<RequestPermissionResponse> {
    const call = this.#progress.call(toolCall);
    await this.#turnsRecorded;
    let ruling = rule(call, options, this.#task.grant, this.#task.fence);
    if (ruling.kind === "ask" && !this.#cancelled && !withdrawn.aborted) {
      const id = randomUUID();
      withdrawn.addEventListener("abort", () => this.dialogs.close(id, null));
      const answer = await this.dialogs.ask({ id, kind: "confirm", text: questionOn(call, options, this.#cwd) });
      if (answer !== null) ruling = answer ? { kind: "allow" } : { kind: "refuse", reason: "The user said no." };
    }
    if (this.#cancelled || ruling.kind === "ask") return { outcome: { outcome: "cancelled" } };
    const refusal = ruling.kind === "refuse" ? ruling.reason : null;
    if (refusal) this.#record.note(`Refused. ${refusal}`);
    if (this.#prompt) this.#prompt.refusal = refusal;
    return { outcome: toOutcome(options, refusal === null) };
  }

  async #ask(
    peer: ClientContext,
    session: Session,
    messages: Message[],
    preface: (string | null)[],
  ): Promise<AgentOutcome> {
    const text = [...messages.map((message) => message.text), ...this.warnings.splice(0)].join("\n\n");
    const prompt: Prompt = { ids: messages.flatMap(({ ids }) => ids), refusal: null, failed: false, steering: [] };
    this.#prompt = prompt;
    this.#record.user(text);
    this.#listener.active({ doing: "thinking" });
    const answered = peer.request("session/prompt", { sessionId: session.id, prompt: toBlocks(text, preface) });
    await answered.then(pendingUpdates, pendingUpdates);
    for (const steered of prompt.steering) await steered;
    const { reply, turn } = this.#progress.finish();
    this.#prompt = null;
    this.dialogs.dismissAll();
    if (turn) this.#recordTurn(turn);
    await this.#turnsRecorded;

    const { stopReason } = await answered;
    if (stopReason !== "end_turn")
      return { kind: "failed", error: STOP_ERRORS[stopReason] ?? `it stopped: ${stopReason}` };
    if (prompt.failed) return { kind: "failed", error: reply ?? "the agent failed, and gave no reason" };
    this.#confirm(session, prompt.ids);
    // Some agents stop at a refusal as if they had finished, and the protocol has no place to give its reason.
    if (prompt.refusal !== null && reply === null)
      this.#queue.unshift({ ids: [], text: `That was refused. ${prompt.refusal} Go on without it.`, followUp: false });
    return { kind: "done", summary: reply };
  }

  /** Sends a message while the agent is working. If the agent does not take it, the message waits for the next prompt. */
  async #steer(peer: ClientContext, session: Session, message: Message): Promise<void> {
    const params = { sessionId: session.id, prompt: toBlocks(message.text, []) };
    const _meta = { steering: { idleBehavior: "promptRequired" } };
    const sent = session.steers
      ? peer
          .request<{ outcome: string }>("_session/steering", { ...params, _meta })
          .then(({ outcome }) => outcome === "injected")
      : peer.request<PromptResponse>("session/prompt", params).then(({ stopReason }) => stopReason === "end_turn");
    this.#record.user(message.text);
    if (await sent.catch(() => false)) this.#listener.delivered(message.ids);
    else this.#queue.push(message);
  }

  /** Takes from the queue all messages that are not follow-ups, or else the oldest follow-up. */
  #takeNext(): Message[] {
    const urgent = this.#queue.filter(({ followUp }) => !followUp);
    const next = urgent.length > 0 ? urgent : this.#queue.slice(0, 1);
    for (const message of next) this.#queue.splice(this.#queue.indexOf(message), 1);
    return next;
  }

  /** The agent has received the prompt, so its messages are delivered, and its session is worth loading again. */
  #confirm({ id }: Session, ids: number[] = this.#prompt?.ids ?? []): void {
    this.#record.keep({ id, cwd: this.#cwd });
    if (ids.length > 0) this.#listener.delivered(ids.splice(0));
  }

  #recordTurn({ entry, wrote }: Turn, permit?: Promise<boolean>): void {
    this.#turnsRecorded = Promise.allSettled([this.#turnsRecorded, this.#task.turned(entry, wrote), permit]);
  }
}

/** Waits for pending updates. The SDK may hand over an answer sooner than the updates that came just before it. */
function pendingUpdates(): Promise<void> {
  return setImmediate();
}

/** An agent takes a text that starts with "/", "$" or "!" for a command of its own, such as /logout. */
function toBlocks(text: string, preface: readonly (string | null)[]): ContentBlock[] {
  const parts = [
    ...preface.flatMap((part) => (part ? [`${part}\n\n`] : [])),
    text.replace(/^(?=\s*[/$!])/, "Message: "),
  ];
  return parts.map((part) => ({ type: "text", text: part }));
}
