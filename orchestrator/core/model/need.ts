// The shape of advice, which every page draws in this order: the reason, a command to look, and the commands that decide.

import type { Action } from "./action.ts";
import type { Task } from "./task.ts";

export interface Advice {
  /** One sentence, without a full stop. */
  why: string;
  /** The whole question, error or findings behind `why`. This is an agent's or a program's text, of any length. */
  detail: string | null;
  /** The detail is the opinion of the task's reviewer, and is to be quoted. */
  quotesReviewer?: true;
  /** A command that shows more, and changes nothing. */
  look: Action | null;
  /** The commands that move the work on, with the most usual first. */
  decide: Action[];
}

export interface TaskNeed extends Advice {
  kind: Exclude<NeedKind, RunNeed["kind"]>;
  task: Task;
}

export interface RunNeed extends Advice {
  kind: "error" | "interrupted" | "unlanded" | "branches" | "unfollowed" | "outage";
  task: null;
  /** The open tasks that wait for this, and have no need of their own. */
  tasks: Task[];
}

export type Need = RunNeed | TaskNeed;

type NeedKind = (typeof BY_URGENCY)[number];

export const BY_URGENCY = [
  /** A live agent waits for the answer to a question or a dialog. */
  "question",
  /** The user is driving this agent, and it waits for their next message. */
  "conversation",
  /** Finished work is held by `--review`, by a finding, or by a recipe that ended without deciding on it. */
  "review",
  "findings",
  "undecided",
  /** The agent has ended with a question. */
  "blocked",
  /** The run cannot go on, or cannot deliver its work. */
  "error",
  "failed",
  /** The task's pull request is stacked on one that was closed without being merged. */
  "stranded",
  "interrupted",
  /** The result waits for `pleach land`, or the tasks' own branches wait to be merged. */
  "unlanded",
  "branches",
  /** Pull requests are open, and the run does not follow them. */
  "unfollowed",
  /** Tasks wait for a provider, and could go on with another model. */
  "outage",
  "stopped",
] as const;
