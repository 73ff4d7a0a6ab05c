// The messages between the bridge, which is pleach's extension inside Pi, and the driver, which runs in the supervisor.
// Each attempt has a socket of its own for them.

import type { Activity, Message, AgentOutcome } from "../contract/agent.ts";
import type { Fence } from "../contract/fence.ts";

export const SOCKET_VARIABLE = "PLEACH_SOCKET";
/** Names the provider whose login this Pi was started to refresh. */
export const RENEW_VARIABLE = "PLEACH_RENEW";
/** Set for an agent that may delegate. Other agents are not told that delegating exists. */
export const DELEGATES_VARIABLE = "PLEACH_DELEGATES";
/** Set in a Pi that has started before `setup` is over, until it is. */
export const IN_SETUP_VARIABLE = "PLEACH_IN_SETUP";
/** Given to Pi as its first prompt. Pi runs the command only once every extension has started. */
export const START_COMMAND = "pleach-start";

/** The one tool that the bridge gives an agent. */
export const TEAM_TOOL = "pleach";

/** An AGENTS.md or the like. */
export interface ContextFile {
  /** Relative to the project's root, for a file that is inside the project. */
  path: string;
  content: string;
}

/** What a Pi says about itself once it has started. */
export interface Greeting {
  /** `provider/id`, or null when Pi has no model. */
  model: string | null;
  /** The model is in Pi's list. Pi also takes any other id of a provider that it knows, and so a misspelt one. */
  listed: boolean;
  /** Pi has credentials for the model. */
  authorized: boolean;
  /** Pi knows the model's prices. */
  priced: boolean;
  /** Pi trusts the project, and so loads its extensions and settings. */
  trusted: boolean;
  /** All tools that Pi knows. */
  tools: string[];
  /** The tools that the agent may use. */
  activeTools: string[];
  /** The tools that start agents of their own. */
  spawners: string[];
  context: ContextFile[];
}

/** The driver's answer to a greeting: what the agent is to do, and within which limits. */
export interface Assignment {
  /** Added to the system prompt. */
  briefing: string;
  /** The first message, or null if the agent is to wait for the user. */
  opening: Message | null;
  /** The user drives the agent from the start, and says when the task is done. */
  drivenByUser: boolean;
  /** For the pane's status line: why the work did not land after /done. */
  setback: string | null;
  /** Pi was ended for a sync, and is to go on as the user left it. */
  restarted: boolean;
  /** Notices that follow the opening as a message of their own. */
  aside: string | null;
  /** Added to the agent's own context files, where it lacks them. */
  context: ContextFile[];
  /** Keep the worktree's path out of the system prompt, so that forked siblings' requests start alike. */
  placeless: boolean;
  /** The tools that the task names. A tool that starts agents is withheld unless it is among them. */
  named: readonly string[];
  /** The tools, MCP servers and patterns that the task's role takes away. */
  denied: readonly string[];
  fence: Fence;
}

/** A side that is missing means that the variable is not set. */
export interface VariableChange {
  name: string;
  from?: string | undefined;
  to?: string | undefined;
}

/** What a Pi that has started during `setup` learns at its end. */
export interface SetupEnd {
  variables: VariableChange[];
  /** For the agent, if setup has failed. */
  warning: string | null;
}

export interface DriverMethods {
  /** Answers once `setup` is over, and the agent may change the worktree. */
  afterSetup(params: object): Promise<SetupEnd>;
  /** Null means that there is nothing to do. */
  hello(greeting: Greeting): Assignment | null;
  /** Asks whether Pi may call the model. `delivered` is reported here, since by now Pi has stored those messages. */
  permit(params: {
    turn: boolean;
    cost: number | null;
    delivered: number[];
    provider?: string | undefined;
  }): Promise<boolean>;
  spent(params: { cost: number | null }): void;
  active(activity: Activity): void;
  waiting(params: { question: string | null; takenOver: boolean }): void;
  /** The user has typed /sync. Returns what to tell them. */
  sync(params: object): Promise<string>;
  /** A call of the team tool, or of `pleach run` in the agent's shell. Returns the text for the agent. */
  team(call: object): Promise<string>;
  /** A turn has ended, and `entry` is the id of its reply. Resolves once the worktree's files are recorded. */
  turned(params: { entry: string; wrote: boolean }): Promise<void>;
  settled(outcome: AgentOutcome): void;
}

export interface BridgeMethods {
  send(message: Message): void;
  warn(params: { text: string }): void;
  finish(params: object): boolean;
}
