// The seam between deciding what an attempt is and carrying it out. Only a runner touches an agent's folder.
import type { Agent, Listener, Message, Outcome } from "../../../agent/agent.ts";
import type { Saved } from "../../../worktrees/worktree.ts";
import type { TaskSpec } from "../plan/spec.ts";

export interface AttemptOrder {
  spec: TaskSpec;
  /** The commit that its files start from. */
  start: string;
  /** False when those files hold the task's own earlier work. */
  fresh: boolean;
  lastFolder: string | null;
  /** The session entry that the conversation goes back to, if it does. */
  rewindTo: string | null;
  signal: AbortSignal;
  listener: Listener;
  /** Called once it has its folder, and again with the agent once that is starting. */
  onPlaced(folder: string, session: string | null): void;
  onAgent(agent: Agent): void;
  /** After each turn. `peek` gives the tree of its files, unless the turn cannot have changed them. */
  onTurn(entry: string, peek: (() => Promise<string | null>) | null): Promise<void>;
  /** Awaited before its folder is released, so that no `peek` is still reading it. */
  onEnded(): Promise<void>;
  /** The agent's calls on its team. `tools` are those that it has. */
  team(call: unknown, tools: readonly string[]): Promise<string>;
  /** What the agent is to hear first. Asked at the last moment. */
  opening(): Message;
}

export type AttemptOutcome = Outcome | { kind: "setup"; error: string };

/** Null: there was nothing to save. With an error, the folder is kept as it is. */
export type Salvage = Saved | { error: string; folder: string } | null;

export interface Runner {
  /** Always in this order: end the agent, sweep its processes, save its files to its branch, release its folder. */
  run(order: AttemptOrder): Promise<{ outcome: AttemptOutcome; salvage: Salvage }>;
  /** Saves and releases the folder of an attempt that crashed, or that could not be saved before. */
  salvage(spec: TaskSpec): Promise<Salvage>;
}
