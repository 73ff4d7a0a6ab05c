// The core has no effects. It asks for jobs, which the supervisor carries out, and which report back in records.

import type { CheckRun, Mix, Rewrite, Trial } from "./check-run.ts";
import type { GitHubRepository } from "./pull-request.ts";
import type { Outage, Step, TaskCommit } from "./records.ts";
import type { Landing, QueueEntry } from "./state.ts";
import type { CheckedBranch, Task } from "./task.ts";

export type Job =
  | AttemptJob
  /** The recipe's own code is running. The supervisor starts that by itself, and `next` only has to know of it. */
  | { is: "recipe" }
  /** Makes a commit for each of these tasks, each on top of the one before. */
  | { is: "build"; onto: string; entries: QueueEntry[] }
  | CheckJob
  /** Tells the user that the check fails on the base. If the check was guessed, that stops the run. */
  | { is: "report red base"; failure: CheckRun }
  /** Makes a commit with the check's own edits, on top of this commit. */
  | { is: "amend"; commit: string; rewrite: Rewrite }
  /** Makes a commit with the code of one commit and the tests of another, for a trial. */
  | { is: "mix"; mix: Mix }
  /** Builds the result without this task. */
  | { is: "leave out"; task: Task }
  /** Moves the result's branch to this commit. */
  | { is: "point"; commit: string }
  /** Finds a free name for a task's own branch. */
  | { is: "name"; entry: QueueEntry; made: TaskCommit; into: string | null }
  /** Looks for conflicts among the tasks' own branches. */
  | { is: "compare" }
  /** Waits for the lock that lets one run at a time land on the target, and holds it until the job is cancelled. */
  | { is: "hold landing lock" }
  /** Finds out whether the destination still holds the result's base. */
  | { is: "read destination" }
  /** Puts the result on what the destination holds now, for a task that is to build on that. */
  | { is: "catch up" }
  /** Finds or makes the commit that takes this landing back. */
  | { is: "plan undo"; landing: Landing["made"][number] }
  | { is: "deliver"; delivery: Delivery }
  /** Looks at the pull requests again and again, until the job is cancelled. */
  | { is: "follow"; github: GitHubRepository };

export type JobOf<Kind extends Job["is"]> = Extract<Job, { is: Kind }>;

export interface AttemptJob {
  is: "attempt";
  task: Task;
  model?: string | undefined;
  /** Null if the attempt calls no model. */
  provider: string | null;
  /** Set if the attempt goes ahead during this outage, to find out whether the outage has ended. */
  probes: Outage | null;
  /** The attempt is the reviewer's, so `model` and `provider` are too. */
  reviews?: boolean;
}

export interface CheckJob {
  is: "check";
  commit: string;
  /** If set, this is checked in place of the commit's own tree: that tree with the edits that the check made to it. */
  rewrittenTree?: string | undefined;
  /** The version of the `check` and `setup` commands that the job is for. */
  version: number;
  /** A clean check starts as a fresh clone would. Any other is warm: it may find what earlier checks left behind. */
  clean: boolean;
  /** No other check may run at the same time. */
  alone: boolean;
  /** The end of the run waits for this check, so it may take the lane of another. */
  urgent?: boolean;
  /** The earliest time at which the check may start. */
  notBefore?: number;
  /** Set if the commit is a mix, which is checked only to see whether tests were weakened. */
  trial?: Trial;
}

/** Every way in which work leaves a run. */
export type Delivery =
  /** Moves the target, or the working files. If it is `unfinished`, an earlier try was cut short. */
  | { to: "destination"; proof: Proof; purpose: "land" | "undo"; from: string; unfinished: boolean }
  /** Makes the branch, pushes it to its pull request if it is to have one, and runs `onReady` for it. */
  | { to: "branch"; proof: Proof; branch: CheckedBranch };

/** What the state calls for: jobs, or decisions that only have to be written down. */
export type Wanted = (Job | Step)[];

export function isCheck(item: Job | Step): item is CheckJob {
  return "is" in item && item.is === "check";
}

/** Whether a job that is wanted is already covered by one that is running. Attempts are not compared this way. */
export function isSameJob(one: Job, other: Job): boolean {
  if (one.is === "check" && other.is === "check") return one.commit === other.commit && one.version === other.version;
  if (one.is === "build" && other.is === "build") return one.onto === other.onto && one.entries[0] === other.entries[0];
  return one.is === other.is;
}

/** These jobs are cancelled once the state no longer calls for them. The others run to their end. */
export function isCancellable({ is }: Job): boolean {
  return is === "build" || is === "check" || is === "hold landing lock";
}

/** These jobs need the result and the branches to stay as they are, so only attempts may start while one runs. */
export function isExclusive({ is }: Job): boolean {
  return ["amend", "leave out", "name", "compare", "read destination", "catch up", "plan undo", "deliver"].includes(is);
}

declare const proved: unique symbol;

/** A commit that may leave the run. Only `prove` makes one, and a delivery takes its commit from nowhere else. */
export interface Proof {
  readonly commit: string;
  readonly [proved]: true;
}
