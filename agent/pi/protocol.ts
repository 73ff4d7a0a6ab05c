// What the bridge, inside Pi, and the driver, inside the supervisor, say to each other on an attempt's socket.
import type { Activity, Message, Outcome } from "../agent.ts";
import type { Fence } from "../fence.ts";

export const SOCKET_VARIABLE = "PLEACH_SOCKET";
/** Given to Pi as its first prompt. Pi takes that up only once every extension has started. */
export const START_COMMAND = "pleach-start";

export interface Greeting {
  /** `provider/id`, or null when Pi has no model. */
  model: string | null;
  authorized: boolean;
  priced: boolean;
  trusted: boolean;
  tools: string[];
}

export interface Assignment {
  /** Added to the system prompt. */
  briefing: string;
  opening: Message;
  fence: Fence;
}

export interface DriverMethods {
  /** Null means that there is nothing to do. */
  hello(greeting: Greeting): Assignment | null;
  /** `delivered` travels here because Pi has stored a message by the time it calls the model. */
  permit(params: { turn: boolean; cost: number | null; delivered: number[] }): boolean;
  spent(params: { cost: number | null }): void;
  active(activity: Activity): void;
  waiting(params: { question: string | null }): void;
  settled(outcome: Outcome): void;
}

export interface BridgeMethods {
  send(message: Message): void;
}
