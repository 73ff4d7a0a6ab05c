// The core has no effects. It asks for jobs, which the supervisor carries out, and which report back in records.
import type { Rewrite } from "../../../worktrees/rewrites.ts";
import type { Outage, Step, TaskCommit } from "./records.ts";
import type { Batch, CheckedBranch, Landing, RunState } from "./state.ts";
import type { Task } from "./task.ts";
import type { Proof } from "./verdicts.ts";

export type Job =
  | AttemptJob
  /** The recipe's own code is running. The supervisor starts it, and `next` only has to know. */
  | { is: "recipe" }
  /** Makes a batch's commits. */
  | { is: "build"; batch: Batch }
  /** Unless it must be `clean`, it may find what earlier checks have left. */
  | { is: "check"; commit: string; version: number; clean: boolean }
  /** Commits what the check changes in a commit. */
  | { is: "amend"; commit: string; rewrite: Rewrite }
  /** Builds the result without this task. */
  | { is: "leave out"; task: Task }
  /** Puts the result's branch at the tip. */
  | { is: "point"; commit: string }
  /** Finds a free name for the branch of a batch's one task. */
  | { is: "name"; batch: number; made: TaskCommit; into: string | null }
  | { is: "compare" }
  /** Finds what the destination holds now, for a landing or for an undo. */
  | { is: "read destination" }
  | { is: "plan undo"; landing: Landing["made"][number] }
  | { is: "deliver"; delivery: Delivery };

export interface AttemptJob {
  is: "attempt";
  task: Task;
  /** Null if it calls no model. */
  provider: string | null;
  /** The outage whose end it is to find out. */
  probes: Outage | null;
}

/** Every way out of a run. */
export type Delivery =
  /** Moves the target, or the working files. `unfinished`: an earlier try was cut short. */
  | { to: "destination"; proof: Proof; purpose: "land" | "undo"; from: string; unfinished: boolean }
  /** Makes the branch, and runs `onReady` for it. */
  | { to: "branch"; proof: Proof; branch: CheckedBranch };

/** What the state calls for: jobs, or decisions that only have to be written down. */
export type Wanted = (Job | Step)[];

export function checkJob({ checks }: RunState, commit: string, clean: boolean): Job {
  return { is: "check", commit, version: checks.version, clean: clean || checks.distrustsWarm };
}

export function isSameJob(one: Job, other: Job): boolean {
  if (one.is === "check" && other.is === "check") return one.commit === other.commit && one.version === other.version;
  if (one.is === "build" && other.is === "build") return one.batch.id === other.batch.id;
  return one.is === other.is;
}

/** It is cancelled once the state no longer calls for it. */
export function isCancellable({ is }: Job): boolean {
  return is === "build" || is === "check";
}

/** It relies on the result and the branches standing still, so nothing but attempts starts beside it. */
export function isExclusive({ is }: Job): boolean {
  return ["amend", "leave out", "name", "compare", "read destination", "plan undo", "deliver"].includes(is);
}
