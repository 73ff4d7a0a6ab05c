// What programs are told about a run. These types are public: add to them, and rename nothing.

import type { Finding, Reason, TaskState } from "../core/model/public-types.ts";

/** Something that happened in a run. `text` describes it in words. Later versions may add types and states. */
export type RunEvent = { at: number; text: string } & (
  | { type: "task"; task: string; state: TaskState; reason: Reason | null }
  | { type: "check"; state: "running" | "green" | "red" | "cancelled" | "none" }
  | { type: "run"; state: "running" | "stopping" | "rebuilding" | "landed" | "undone" }
  | { type: "overlap"; tasks: [string, string]; files: string[] }
  | { type: "provider"; provider: string; state: "out" | "back" }
  /** `onReady` has run for a branch, or the branch could not be published. */
  | { type: "branch"; branch: string; state: "ready" | "failed" }
  /** A pull request has been opened, has a new commit, or has ended. */
  | { type: "pr"; task: string; number: number; url: string; state: "open" | "merged" | "closed" }
  | { type: "notice" }
);

/** The object that `--json` prints. See docs/reference/commands.md. */
export interface Report {
  version: 1;
  run: string;
  state: "running" | "finished" | "interrupted";
  ok: boolean;
  /** The live supervisor's process, and where it serves the control protocol. */
  pid: number | null;
  socket: string | null;
  target: string | null;
  base: string;
  result: string;
  landed: boolean;
  error: string | null;
  checks: number;
  cost: number | null;
  session: string | null;
  /** The command that the result must pass. Null means that the result is unchecked. */
  check: string | null;
  /** How many trees failed the check and then passed it. */
  flaky: number;
  /** What is known of single tests. For a check whose test runner pleach cannot read, `ran` is 0 and the lists are empty. */
  tests: {
    /** How many tests the latest check of the result ran. */
    ran: number;
    /** The tests that fail on the base and still fail, and that `knownFailures` lets through. */
    known: string[];
    /** The tests that have both failed and passed on one tree in this run. */
    flaky: string[];
    /** The tests that fail on the base, and pass with the run's work. */
    fixed: string[];
  };
  /** How many failures a recipe such as `fix` has counted, at its start and after each round. */
  failures: number[];
  notices: string[];
  /** The unavailable providers, whose tasks wait. `until` is the time of the next try, in milliseconds since 1970. */
  outages: { provider: string; why: string; until: number }[];
  /** With `separate`: the branches that conflict with each other or with the target. */
  conflicts: { between: [string, string]; files: string[] }[];
  /** The end of what `onReady` printed for each branch, such as the address of a pull request. */
  onReady: { branch: string; output: string }[];
  /** What the recipe returned. */
  answer: string | null;
  /** How long the run has been running. Time during which it was ended or interrupted does not count. */
  ms: number;
  tasks: TaskReport[];
}

export interface TaskReport {
  id: string;
  /** One line: the task's `title`, or the start of its prompt or command. */
  title: string;
  state: TaskState;
  reason: Reason | null;
  error: string | null;
  branch: string | null;
  worktree: string | null;
  session: string | null;
  files: string[];
  summary: string | null;
  cost: number | null;
  repairs: number;
  /** The task's latest commit on the result, or with `separate` on its own branch. */
  commit: string | null;
  /** The task's pull request, as pleach last saw it. */
  pr: { number: number; url: string; state: "open" | "merged" | "closed" } | null;
  /** The question that the task is waiting on, or is blocked by. */
  question: string | null;
  /** The task that delegated this one. */
  parent: string | null;
  /** The cluster worker that ran the task's latest attempt. */
  worker: string | null;
  /** The models that have answered the task's agent, in order. */
  models: string[];
  turns: number;
  ms: number;
  findings: Finding[];
  /** Each look that the task's `reviewer` has had, the oldest first. The task's `cost` includes theirs. */
  reviews: ReviewReport[];
}

/** A model's opinion of a task's change. Nothing in it was measured, except its cost. */
export interface ReviewReport {
  /** Null for the agent's default model. */
  model: string | null;
  /** Null while the reviewer is at work, and if it gave no verdict. */
  approved: boolean | null;
  /** In the reviewer's own words: what must change, or with an approval, what could be better. */
  said: string;
  /** The user has let the work in without this review's approval. */
  overruled: boolean;
  cost: number | null;
  session: string;
}
