import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { openPeer, type Peer } from "../../../system/net/rpc.ts";
import { connect } from "../../../system/net/sockets.ts";
import type { Message, AgentOutcome } from "../../contract/agent.ts";
import type { DialogMethods } from "../../contract/dialogs.ts";
import { textOf } from "../../session/transcript.ts";
import { greetingOf } from "../greeting.ts";
import { type Assignment, type BridgeMethods, type DriverMethods, SOCKET_VARIABLE } from "../protocol.ts";
import { relayDialogs } from "./dialogs.ts";

/** In `taken` the user drives the agent, as after Escape, and says when it is done. In `over` nothing more may start. */
type Phase = "starting" | "working" | "taken" | "over";

const SHARED = Symbol.for("pleach.bridge");

/** This Pi's connection to its supervisor, and the messages that are on their way into the conversation. */
export class Link {
  phase: Phase = "starting";
  assignment: Assignment | null = null;
  driver: Peer<DriverMethods & DialogMethods> | undefined;
  /** The user has said that the task is done, while the agent was still at work. */
  finishing: boolean = false;
  /** ending.ts sets these two handlers, and does so again after each `/reload`. */
  onTaken: (ctx: ExtensionContext) => void = () => {};
  onFinish: (ctx: ExtensionContext) => boolean = () => false;
  readonly warnings: string[] = [];
  #pi!: ExtensionAPI;
  #ctx: ExtensionContext | undefined;
  /** The messages that were given to Pi, and are not in the conversation yet. */
  readonly #sent: Message[] = [];
  #delivered: number[] = [];
  /** How many messages the user has typed that are not in the conversation yet. */
  #typed: number = 0;

  /** `/reload` runs every extension afresh, and the connection must outlive that. */
  static shared(): Link {
    const globals = globalThis as { [SHARED]?: Link };
    globals[SHARED] ??= new Link();
    return globals[SHARED];
  }

  /** `onRestart` is called before the first message, if Pi was ended for a sync. */
  async start(ctx: ExtensionCommandContext, onRestart: () => Promise<void>): Promise<void> {
    if (this.phase !== "starting") return;
    this.phase = "working";
    const greeting = await greetingOf(this.#pi, ctx, ctx.getSystemPromptOptions().contextFiles ?? []);
    this.assignment = (await this.driver?.call("hello", greeting)) ?? null;
    if (!this.assignment) return;
    const { authorized, model } = greeting;
    const { opening, drivenByUser, restarted, setback } = this.assignment;
    // Without credentials Pi would drop the message in silence, and never settle.
    if (!authorized)
      return this.settle({
        kind: "failed",
        error: model ? `Pi has no credentials for ${model}` : "Pi has no model to use",
      });
    if (restarted && drivenByUser) await onRestart();
    if (setback) ctx.ui.setStatus("pleach", `The agent is repairing this, which did not land: ${setback}`);
    if (opening) this.#send(opening);
    if (drivenByUser) this.onTaken(ctx);
  }

  /** Whether a message is on its way into the conversation. */
  get isSending(): boolean {
    return this.#sent.length > 0;
  }

  settle(outcome: AgentOutcome): void {
    this.phase = "over";
    this.driver?.notify("settled", outcome);
  }

  /** The ids of the messages that have entered the conversation since the last call. */
  takeDelivered(): number[] {
    return this.#delivered.splice(0);
  }

  bind(pi: ExtensionAPI): void {
    this.#pi = pi;
    // Connecting cannot wait for the start command: the user's extensions may raise a dialog before that.
    pi.on("session_start", async (_, ctx) => {
      this.#ctx = ctx;
      if (!this.driver) await this.#connect();
      if (this.driver) relayDialogs(ctx, this.driver);
    });
    pi.on("session_shutdown", async ({ reason }, ctx) => {
      if (reason !== "quit") return;
      const greeted = this.phase !== "starting";
      this.phase = "over";
      // An extension may quit Pi when its dialog is dismissed, and the supervisor still needs the greeting then.
      if (!greeted) await this.driver?.call("hello", await greetingOf(this.#pi, ctx, [])).catch(() => null);
    });
    pi.on("input", ({ source }) => {
      if (source === "interactive") this.#typed++;
      // The next attempt will deliver this message, so storing it now would put it in the conversation twice.
      return this.phase === "over" ? { action: "handled" } : undefined;
    });
    pi.on("message_end", ({ message }) => {
      if (message.role === "user") this.#arrived(textOf(message.content));
    });
  }

  async #connect(): Promise<void> {
    const socket = await connect(process.env[SOCKET_VARIABLE] ?? "");
    if (!socket) return this.#orphaned();
    this.driver = openPeer<DriverMethods & DialogMethods, BridgeMethods>(socket, {
      send: (message) => this.#send(message),
      warn: ({ text }): void => {
        this.warnings.push(text);
      },
      finish: () => this.#ctx !== undefined && this.onFinish(this.#ctx),
    });
    void this.driver.closed.then(() => this.#orphaned());
  }

  #send(message: Message): void {
    if (this.phase === "over") return;
    this.#sent.push(message);
    // Templates and skills expand. An extension's command would run without the agent, so that stays text.
    const word = /^\/(\S+)/.exec(message.text)?.[1];
    const expandPromptTemplates = this.#pi
      .getCommands()
      .some(({ name, source }) => name === word && source !== "extension");
    this.#pi.sendUserMessage(message.text, {
      deliverAs: message.followUp ? "followUp" : "steer",
      expandPromptTemplates,
    });
  }

  /** A template or another extension may have rewritten the text. The message is then taken to be the oldest one sent. */
  #arrived(text: string): void {
    const exact = this.#sent.findIndex((message) => message.text === text);
    const wasTyped = exact < 0 && this.#typed > 0;
    if (wasTyped) {
      this.#typed--;
      return;
    }
    const [message] = this.#sent.splice(Math.max(exact, 0), 1);
    this.#delivered.push(...(message?.ids ?? []));
  }

  /** Ends Pi, since without a supervisor nobody keeps the budget or saves the work. */
  #orphaned(): void {
    this.phase = "over";
    this.#ctx?.abort();
    this.#ctx?.shutdown();
  }
}
