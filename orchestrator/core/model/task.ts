// All that a run knows about one of its tasks, and the questions that other code asks about a task.

import type { Message } from "../../../agent/contract/agent.ts";
import type { ContestedFile } from "../../../worktrees/merge/contested.ts";
import type { Change } from "../../../worktrees/merge/merge.ts";
import type { Finding, TaskState } from "./public-types.ts";
import type { PullRequest } from "./pull-request.ts";
import type { Checkpoint, Ending, Exchange, Rejection, Rewind, TaskCommit } from "./records.ts";
import { hasAgent, type TaskSpec, usesPi } from "./spec.ts";
import type { TestChange } from "./test-results.ts";

/** Where a task stands. docs/architecture.md has the diagram. Only `setPhase` changes a task's phase. */
export type Phase =
  /** The task waits for the tasks in its `after` list, for those that it has delegated, or for a job slot. */
  | { is: "queued" }
  | { is: "running" }
  /** The task waits for an answer. If its agent asked, `askedAt` is the number of the record with the question. */
  | { is: "waiting"; question: string; askedAt: number | null }
  /** The task has finished, and is kept out of the merge queue until someone decides on it. */
  | { is: "held"; by: "recipe" | "review" | "findings" }
  /** The task is in the merge queue. */
  | { is: "ready"; since: number }
  /** The task's commit is on the result, or has landed. */
  | { is: "merged" }
  /** The task had nothing to merge, or with `separate` has its own branch. */
  | { is: "done" }
  /** Someone chose to give the task up. That does not make the run fail. */
  | { is: "discarded" }
  /** The task has failed or was stopped. */
  | Ending
  /** A task in its `after` list has not succeeded. */
  | { is: "skipped" };

// oxfmt-ignore
export const PHASES = [
  "queued", "running", "waiting", "held", "ready", "merged", "done", "discarded", "failed", "stopped", "skipped",
] as const satisfies readonly (Phase["is"] & TaskState)[];

export const INTERRUPTED: Ending = {
  is: "stopped",
  reason: null,
  error: "the run was interrupted",
  interruption: "run",
};
export const STOPPED: Ending = { is: "stopped", reason: null, error: "it was told to stop" };

/** What a task's work needs next. Unlike the phase, this outlasts a stop, so a resume knows where to go on. */
export type Need =
  /** An attempt whose files are the task's change on top of the result's tip. */
  | "rebase"
  /** An attempt on the task's files as they are. */
  | "continue"
  /** No more work. The files only have to be saved. */
  | "save"
  /** The work is finished, and goes to the merge queue. */
  | "merge";

export interface Task {
  spec: TaskSpec;
  phase: Phase;
  needs: Need;
  /** The user is driving this task's agent, until `pleach done`. */
  drivenByUser: boolean;
  /** The user has called the work done, and so is told what comes of it. */
  wasCalledDone: boolean;

  /** The task's work that has not landed, the files that it changes, and the new ones among those. */
  change: Change | null;
  files: string[];
  added: string[];
  /** What was found beside the change when it was saved, such as ignored files or side branches. */
  findings: Finding[];
  /** What inspection found in the change itself, such as removed tests or a secret. */
  concerns: Finding[];
  /** Set if an agent has changed tests, which then have to go through their trials. */
  testChange: TestChange | null;
  /** The agent's last message. */
  summary: string | null;
  /** For the commit: the agent's message when it first finished, and the subject that it proposed. */
  report: string | null;
  subject: string | null;
  /** For a conversation's commit: the turns that have changed files, by their session entries, and the exchanges that had them. */
  editingTurns: Set<string>;
  exchanges: Exchange[];
  /** The whole commit message, once the hooks have passed it. */
  message: string | null;
  /** The agent has been reminded to state an outcome, or asked about concerns. Each happens only once. */
  reminded: boolean;
  questioned: boolean;
  /** Every path that has held conflict markers. These are searched for markers before the task merges. */
  conflicts: string[];
  /** The paths of the conflict that the task is repairing now. */
  repairing: string[];
  /** The files that the task has had to repair, with each side's version. These show whether a repair has dropped an edit. */
  contested: ContestedFile[];
  /** The files in which the user's merge driver dropped the task's edit, as the queue merged the task. */
  overruled: string[];
  passed: Gates;
  /** Each look that the task's reviewer has had at its work, the oldest first. */
  reviews: ModelReview[];

  /** The task's commit while it is on the result, its commits that have landed, and its branch under `separate`. */
  onResult: ResultCommit | null;
  landed: ResultCommit[];
  branch: CheckedBranch | null;
  pr: PullRequest | null;
  /** The tasks that were made to revert this one's landed work. */
  reverts: Task[];
  /** For an undo: what replaces the snapshot `of`, so that the task does not bring the other tasks' work back. */
  combined: { of: string; snapshot: string } | null;

  /** Why the work was sent back. The next attempt is told, and the rejection then becomes `lastRejection`. */
  rejection: Rejection | null;
  lastRejection: Rejection | null;
  /** The earlier turn to go back to. This stays set until the agent has heard its next message. */
  rewind: Rewind | null;
  /** Messages that the agent has not heard yet. An `optional` one is no reason for another attempt, and a `quiet` one for no reply. */
  inbox: (Message & { optional?: boolean; quiet?: boolean })[];

  attempts: number;
  /** When the latest attempt began, with which model, and whether it is the reviewer's. */
  attempt: { since: number; model: string | undefined; reviews?: true };
  /** The models that have answered this task. */
  models: string[];
  /** The task has been sent back or retried, so it gets the `escalate` model. */
  escalated: boolean;
  session: string | null;
  /** The task's worktree, for as long as that holds work which is not saved. */
  worktree: string | null;
  lastWorktree: string | null;
  /** The cluster's worker that had the latest attempt. */
  worker: string | null;
  /** The files after each turn, by the session entry of the turn's reply. */
  checkpoints: Map<string, Checkpoint | null>;
  /** The tasks that this one has been warned it conflicts with, and in which files. */
  overlaps: Map<Task, string[]>;
  messagesSent: number;
  cost: number | null;
  /** What the task has used in all, and what it had used at its last retry. Limits apply to the difference. */
  used: Usage;
  usedBefore: Usage;

  /** The tasks that have this one in their `after` list. */
  dependents: Task[];
  /** The task that delegated this one, and the tasks that this one has delegated and not yet heard back from. */
  parent: Task | null;
  delegated: Task[];
  waitsFor: WaitCounts;
}

/** What a task has passed on its way to the merge queue. */
interface Gates {
  inspection: boolean;
  /** The snapshot that passed the task's own check. */
  ownCheck: string | null;
  /** The tests that the task changed have had their trials. */
  trials: boolean;
  /** The change that the task's reviewer approved, or that the user let in over its head. */
  approval: Change | null;
  /** The change that the user accepted, and the findings that it had then. */
  review: Change | null;
  reviewedFindings: Finding[];
  /** False while the recipe holds the task. */
  recipe: boolean;
}

export interface ModelReview {
  /** Undefined for the agent's default model. */
  model: string | undefined;
  session: string;
  cost: number | null;
  /** Null while the reviewer is at work, and if it gave no verdict. */
  approved: boolean | null;
  said: string;
  /** The user has let the work in without this review's approval. */
  overruled: boolean;
}

/** Kept up to date by `setPhase`, so that nothing has to walk a run's 10,000 tasks. */
interface WaitCounts {
  /** How many tasks in the `after` list have not succeeded, and how many of those have failed. */
  after: number;
  failed: number;
  /** How many delegated tasks are pending. */
  delegated: number;
}

export type Usage = Record<"repairs" | "turns" | "ms", number>;

/** A task's commit on the result, with the change that it was built from. */
export interface ResultCommit extends Omit<TaskCommit, "task"> {
  task: Task;
  change: Change;
}

/** Work that does not land, on a branch for the user to take from there. */
export interface CheckedBranch {
  name: string;
  /** Null for the run's result. */
  task: Task | null;
  commit: string;
  /** The commit that the work is built on, and the branch that it is meant for. */
  parent: string;
  into: string | null;
  /** Earlier commits of pleach's own, at which the branch may still be. */
  replaces: string[];
  autoMerged?: string[] | undefined;
  /** The end of what `onReady` printed. */
  output?: string | undefined;
  /** Why the branch could not be made, or `onReady` failed. */
  error: string | null;
}

export type TaskOutcome = "succeeded" | "failed" | "pending";

/** How a task looks to the tasks that wait for it. */
export function outcomeOf({ phase }: Task): TaskOutcome {
  switch (phase.is) {
    case "merged":
    case "done":
      return "succeeded";
    case "discarded":
    case "skipped":
      return "failed";
    // A run waits for a review that the user asked for, but not for someone to look at a finding.
    case "held":
      return phase.by === "findings" ? "failed" : "pending";
    case "failed":
    case "stopped":
      return phase.interruption === "run" ? "pending" : "failed";
    default:
      return "pending";
  }
}

export function endingOf({ phase }: Task): Ending | null {
  return phase.is === "failed" || phase.is === "stopped" ? phase : null;
}

export function questionOf({ phase }: Task): string | null {
  return phase.is === "waiting" || phase.is === "stopped" ? (phase.question ?? null) : null;
}

/** Whether `pleach stop` was given this very task. */
export function isStoppedByUser(task: Task): boolean {
  return endingOf(task)?.error === STOPPED.error;
}

export function isHeldBy({ phase }: Task, by: "recipe" | "review" | "findings"): boolean {
  return phase.is === "held" && phase.by === by;
}

/** Whether the task has ended in a way that only the user's message or decision can change. */
export function awaitsUser(task: Task): boolean {
  return endingOf(task)?.reason === "blocked" || isHeldBy(task, "findings");
}

export function blocked(question: string): Ending {
  return { is: "stopped", reason: "blocked", error: `it is blocked: ${question}`, question };
}

export function isIn({ phase }: Task, ...phases: Phase["is"][]): boolean {
  return phases.includes(phase.is);
}

/** Whether the task's agent will still read a message. The agent of an interrupted run reads it after a resume. */
export function isListening(task: Task): boolean {
  return hasAgent(task.spec) && outcomeOf(task) === "pending" && task.needs !== "merge";
}

export function needsOwnCheck({ spec, needs, passed, change }: Task): boolean {
  return needs === "merge" && spec.check !== undefined && passed.ownCheck !== change?.snapshot;
}

export function needsInspection({ needs, passed }: Task): boolean {
  return needs === "merge" && !passed.inspection;
}

export function idOf({ spec }: Task): string {
  return spec.id;
}

/** A task that no other task has delegated has the depth 1. */
export function depthOf({ parent }: Task): number {
  return parent ? depthOf(parent) + 1 : 1;
}

/** Whether the agent gets another attempt although it has finished: for a late message, or to hear from delegated tasks. */
export function hasMoreToDo({ inbox, delegated }: Task): boolean {
  return inbox.some(({ optional }) => !optional) || delegated.length > 0;
}

/** The task's work has landed or was pushed, so whatever it does next is a new change, with a new commit message. */
export function startNewChange(task: Task, snapshot: string): void {
  task.change = { base: snapshot, snapshot };
  task.onResult = null;
  task.combined = null;
  task.files = [];
  task.conflicts = [];
  task.contested = [];
  task.report = null;
  task.subject = null;
  task.editingTurns.clear();
  task.exchanges = [];
  task.questioned = false;
}

export function newTask(spec: TaskSpec): Task {
  const change = spec.kind === "branch" ? { base: spec.reverts?.base ?? null, snapshot: spec.commit } : null;
  const isAgentsBranch = spec.kind === "branch" && spec.byAgent;
  return {
    spec,
    phase: { is: "queued" },
    needs: spec.kind === "branch" ? "merge" : "rebase",
    drivenByUser: spec.interactive ?? false,
    wasCalledDone: false,
    change,
    files: [],
    added: [],
    findings: [],
    concerns: [],
    testChange: null,
    summary: null,
    report: null,
    subject: null,
    editingTurns: new Set(),
    exchanges: [],
    message: null,
    reminded: false,
    questioned: false,
    conflicts: [],
    repairing: [],
    contested: [],
    overruled: [],
    passed: {
      inspection: !isAgentsBranch,
      ownCheck: null,
      trials: false,
      approval: null,
      review: spec.reverts ? change : null,
      reviewedFindings: [],
      recipe: !spec.hold,
    },
    reviews: [],
    onResult: null,
    landed: [],
    branch: null,
    pr: null,
    reverts: [],
    combined: null,
    rejection: null,
    lastRejection: null,
    rewind: null,
    inbox: [],
    attempts: 0,
    attempt: { since: 0, model: undefined },
    models: [],
    escalated: false,
    session: null,
    worktree: null,
    lastWorktree: null,
    worker: null,
    checkpoints: new Map(),
    overlaps: new Map(),
    messagesSent: 0,
    // An ACP agent may never report its cost, and a command may well be an agent of its own.
    cost: usesPi(spec) ? 0 : null,
    used: { repairs: 0, turns: 0, ms: 0 },
    usedBefore: { repairs: 0, turns: 0, ms: 0 },
    dependents: [],
    parent: null,
    delegated: [],
    waitsFor: { after: 0, failed: 0, delegated: 0 },
  };
}
