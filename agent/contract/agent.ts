// The interface that every kind of agent implements: Pi, an ACP agent, or a shell command.

import type { Confine } from "../../system/process/launch.ts";
import type { Mark } from "../../system/process/marks.ts";

/** Text for the agent. Once the text is in the conversation, `Listener.delivered` is called with its `ids`. */
export interface Message {
  ids: number[];
  text: string;
  /** The message waits until the current work is done. Otherwise the agent hears it at its next step. */
  followUp: boolean;
}

/** What an agent is doing right now. This is only shown, and never stored. */
export interface Activity {
  doing?: string;
  /** How much of the model's context is used, in percent. */
  context?: number;
  /** The model has begun to answer. */
  answering?: boolean;
  /** A file that the agent is writing. */
  file?: string;
  /** The user drives the agent, which has nothing to do until their next message. */
  idle?: boolean;
}

/** How an agent reports to whoever started it. */
export interface Listener {
  /** Asked before each call to the model. `turn` is false for calls beside the conversation, such as compaction. */
  mayCallModel(turn: boolean): Promise<boolean>;
  /** The whole conversation's cost so far in dollars, or null if the model has no prices. */
  spent(cost: number | null): void;
  delivered(ids: number[]): void;
  /** Called whenever the agent shows that it is still working. */
  active(activity: Activity): void;
  /**
   * The agent waits for the user, or with null, no longer does. `takenOver` means that the user is driving the agent, so
   * no time limit applies.
   */
  waiting(question: string | null, takenOver?: boolean): void;
  /** The user has typed /sync in the agent's pane. Returns what to tell them, and throws if the sync is refused. */
  sync?(): Promise<string>;
}

/** The reason for ending an agent that will be started again at once, on newer files. Its pane is held for that. */
export const RESTART = "restart";

/** Where an agent runs, and how it is watched and ended. */
export interface Workplace {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Every process that the agent starts carries this mark, so that all of them can be found and ended. */
  mark: Mark;
  /** Puts the agent's process in the run's sandbox, if there is one. */
  confine: Confine;
  /** Ends the agent. */
  signal: AbortSignal;
  listener: Listener;
}

export interface Failure {
  error: string;
  /** The HTTP status of the provider's last response. */
  status?: number | undefined;
  /** The agent tried the call again by itself, so it took the error for a temporary one. */
  retried?: boolean | undefined;
}

export type AgentOutcome =
  /** The agent stopped by itself. Its `summary` says whether the task is done, unless the user said so (`byPerson`). */
  | { kind: "done"; summary: string | null; byPerson?: boolean }
  | ({ kind: "failed" } & Failure)
  /** The agent was ended by a signal from outside, which says nothing about the task. */
  | { kind: "killed"; error: string }
  /** The user closed the agent's pane, or quit the agent there. */
  | { kind: "closed" }
  /** The agent was ended through `Workplace.signal`. */
  | { kind: "stopped" };

export interface Agent {
  /** Settles once the agent, and all that it started, has ended. */
  ended: Promise<AgentOutcome>;
  /** A message that cannot get through is never reported as delivered. */
  send(message: Message): void;
  /** The agent hears a warning only if it goes on working anyway, so a warning never costs a turn. */
  warn(text: string): void;
  /** Answers the open dialog. Returns false if there is none, and throws if the text does not fit the question. */
  answer(text: string): boolean | Promise<boolean>;
  /** Ends the agent as done, once it is idle. Returns false unless the user is driving the agent. */
  finish?(): boolean | Promise<boolean>;
}

/** The question to show while an agent that the user is driving waits for them: the last paragraph of its reply. */
export function yourTurn(reply: string | null): string {
  const last = reply
    ?.replace(/^\W*Commit:.*$/gim, "")
    .trim()
    .split("\n\n")
    .at(-1);
  return last ? `your turn: ${last}` : "your turn";
}
