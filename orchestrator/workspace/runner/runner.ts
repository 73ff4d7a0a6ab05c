// The interface between the supervisor, which decides what an attempt is, and a runner, which carries it out on this
// machine or on a cluster. Only a runner touches an agent's folder.

import type { Agent, Listener, Message, AgentOutcome } from "../../../agent/contract/agent.ts";
import type { ContextFile } from "../../../agent/pi/protocol.ts";
import type { ShellResult } from "../../../system/process/shell.ts";
import type { StepOf } from "../../core/model/records.ts";
import type { TaskSpec } from "../../core/model/spec.ts";
import type { SavedWork } from "../findings.ts";
import type { Lineage } from "../sessions.ts";
import type { Terms } from "../workspace.ts";

/** All that a runner knows of the run. It is plain data, so it can travel to another machine. */
export interface Brief {
  terms: Terms;
  spec: TaskSpec;
  /** Counts the task's attempts from 1. */
  attempt: number;
  /** The commit that the task's files start from. */
  start: string;
  /** The commit that the task's change is measured from. */
  base: string;
  /** False if `start` holds the task's own earlier work. */
  fresh: boolean;
  /** The files that hold conflict markers. */
  conflicts: string[];
  mayDelegate: boolean;
  /** Whether the user is driving the agent, until `pleach done`. The opening message may then be empty. */
  drivenByUser: boolean;
  /** The worktree of the task's last attempt, which is preferred because the conversation names its paths. */
  lastFolder: string | null;
  /** The session entry that the conversation goes back to, if it does. */
  rewindTo: string | null;
  /** For the agent's system prompt. */
  briefing: string;
  /** Whether the user has told Pi to trust the project. */
  trusted: boolean;
  /** The context files, such as AGENTS.md, that Pi finds from the user's checkout. */
  context: ContextFile[];
  lineage: Lineage;
  /** The number of model calls in the task's earlier attempts. */
  turns: number;
}

/** What an attempt needs if the user may be at its pane. A cluster's worker has none of this. */
export interface ForPane {
  /** The message that tells of a sync. It asks for no reply, so the agent reads it with its next one. */
  note: Message | null;
  /** Why the work did not land after /done. */
  setback: string | null;
  /** The last attempt was ended for a sync. */
  restarted: boolean;
  /** The branch whose copy in the worktree is to follow the user's, while the user has a part in the task. */
  followedBranch(): string | null;
}

export interface AttemptOrder extends Brief {
  pane?: ForPane;
  signal: AbortSignal;
  listener: Listener;
  /** Called once the attempt's folder is ready. If the agent starts during setup, it is also called before that. */
  onPlaced(placed: Omit<StepOf<"placed">, "type" | "task">): Promise<void>;
  /** Called as the agent starts. */
  onAgent(agent: Agent): void;
  /** Called after each turn. `peek` gives the tree of the files, and is null if the turn cannot have changed them. */
  onTurn(entry: string, peek: (() => Promise<string | null>) | null): Promise<void>;
  /** Awaited before the folder is released, so that no `peek` is still reading it. */
  onEnded(): Promise<void>;
  /** Answers the agent's calls to its team tools. `tools` are all the tools that the agent has. */
  team(call: unknown, tools: readonly string[]): Promise<string>;
  /** The agent's first message. It is asked for once, at the last moment, so that it holds all that was sent. */
  opening(): Message;
}

export type AttemptOutcome =
  | AgentOutcome
  | { kind: "setup"; failure: ShellResult; log: string }
  /** The worker that ran the attempt went away. The task is queued again. */
  | { kind: "lost"; error: string }
  /** An error of pleach's or of git's, and not of the agent's. */
  | { kind: "fault"; error: unknown };

/** Null if there was nothing to save. After an error, the folder is kept as it is. */
export type SaveResult = SavedWork | { error: string; folder: string } | null;

export interface Runner {
  /** Always in this order: end the agent, sweep its processes, save its files to its branch, tear down, release its folder. */
  run(order: AttemptOrder): Promise<{ outcome: AttemptOutcome; save: SaveResult }>;
  /** Saves and releases the folder of an attempt that crashed, or that could not be saved before. */
  save(spec: TaskSpec): Promise<SaveResult>;
  /** Removes what the runner has left on other machines. It is called between attempts, and more may follow. */
  tidy?(): Promise<void>;
}
