import type { Message } from "../../../agent/agent.ts";
import type { ContextFile } from "../../../agent/pi/protocol.ts";
import type { Finding, TaskState } from "../../../api/index.d.ts";
import type { Mark } from "../../../system/marks.ts";
import type { Change } from "../../../worktrees/merge.ts";
import type { Overlap } from "../../../worktrees/overlaps.ts";
import type { Checkpoint, Ending, Rewind, RunHeader, Setback, Verdict } from "../journal/records.ts";
import { layerSettings, type Settings } from "../plan/settings.ts";
import type { TaskSpec } from "../plan/spec.ts";

export const TASK_STATES = [
  /** Waits for its `after` tasks or a job slot. */
  "queued",
  "running",
  /** On a person. */
  "waiting",
  /** Finished, and kept out of the merge queue until someone decides. */
  "held",
  /** In the merge queue. */
  "ready",
  /** On the result branch, or landed. */
  "merged",
  /** Finished with nothing to merge, which with `separate` goes for all. */
  "done",
  /** Given up by choice, which is no failure. */
  "discarded",
  "failed",
  "stopped",
  /** A task that it waited for did not make it. */
  "skipped",
] as const satisfies readonly TaskState[];
export type { TaskState };

export interface Usage {
  repairs: number;
  turns: number;
  ms: number;
}

export interface Task {
  spec: TaskSpec;
  state: TaskState;
  /** While it is failed or stopped. */
  ending: Ending | null;
  /** While it is waiting. */
  question: string | null;
  /** The number of the record in which its agent asked that, if it was the agent. */
  askedAt: number | null;

  /** Its work that has not landed. */
  change: Change | null;
  /** Whether that is finished work, which needs no further attempt. */
  finished: boolean;
  finishedAt: number;
  /** Its work is finished as soon as its files are saved. */
  awaitsSave: boolean;
  files: string[];
  findings: Finding[];
  /** Paths that have held conflict markers. */
  conflicts: string[];
  /** The paths of the conflict that it is repairing. */
  contested: string[];
  /** Its commit on the result, while that has not landed. */
  link: Link | null;
  /** Its commits that have landed. */
  landed: Link[];

  /** Its own branch, with `separate`. */
  offer: Offer | null;

  /** Whether its recipe keeps its finished work out of the merge queue. */
  holds: boolean;
  /** The snapshot that has passed its own check, and the change that has passed review. */
  vetted: string | null;
  accepted: Change | null;
  /** By the session entry of the turn. */
  checkpoints: Map<string, Checkpoint | null>;
  /** Where its next attempt goes back to. It stays set until the agent has taken that up. */
  rewind: Rewind | null;
  /** The tasks that it has been warned of, with the files. */
  overlaps: Map<Task, string[]>;

  attempts: number;
  /** What the next attempt is to hear, and whether it moves to the result's tip or goes on where it was. */
  setback: Setback | null;
  next: "continue" | "rebase";
  /** A sibling's remark is `optional`: it is not worth another attempt. */
  inbox: (Message & { optional?: boolean })[];
  /** How many messages it has sent to siblings. */
  told: number;
  summary: string | null;
  session: string | null;
  /** While that holds work which is not saved. */
  worktree: string | null;
  lastWorktree: string | null;
  /** The cluster's worker that had its latest attempt. */
  worker: string | null;

  cost: number | null;
  used: Usage;
  /** What it had used at its last retry. Limits count from there. */
  usedBefore: Usage;

  dependents: Task[];
  /** How many of its `after` tasks have not made it yet, and how many of those never will. */
  unmet: number;
  lost: number;

  parent: Task | null;
  /** The tasks that it has delegated and not heard back from, and how many of them have yet to end. */
  delegated: Task[];
  awaiting: number;
}

/** A task's commit on the result branch. */
export interface Link {
  task: Task;
  parent: string;
  commit: string;
  files: string[];
  change: Change;
}

/** Checked work on a branch, for the user to take from there. */
export interface Offer {
  /** Null for the run's result. */
  task: Task | null;
  branch: string;
  commit: string;
  /** The commit that it stands on, and the branch that it is meant for. */
  parent: string;
  into: string | null;
  /** Earlier commits of ours, at which the branch may still be. */
  replaces: string[];
  /** Why its branch could not be made, or `onReady` failed. */
  error: string | null;
}

export interface Landing {
  from: string;
  to: string;
  links: Link[];
}

export interface RunState {
  header: RunHeader;
  settings: Settings;
  trusted: boolean;
  /** Context files that Pi finds from the checkout, and might not from a worktree. */
  context: ContextFile[];
  /** Those that Pi is known to be able to use. */
  models: Set<string>;
  /** The recipe's calls by key, and what it returned, once it has. A plan has returned from the start. */
  calls: Map<string, { hash: string; answered: boolean; value?: unknown }>;
  conclusion: { answer: string | null; error: string | null } | null;
  /** Landing has been asked of this supervisor by name, so it does not wait for the recipe. */
  landAsked: boolean;
  /** The tasks that each request affected, by its id. */
  receipts: Map<string, string[]>;
  /** How many records have been applied. */
  records: number;
  createdAt: number;
  updatedAt: number;
  /** How long supervisors had been at it by then. */
  ms: number;
  supervisor: { pid: number; socket: string } | null;
  /** Of supervisors that have not closed, whose processes may still be about. */
  marks: Mark[];
  /** Set once the last supervisor is winding down before the end. */
  halt: "stop" | "crash" | "error" | null;
  error: string | null;
  notices: string[];
  tmux: { socket: string; detached: boolean } | null;

  /** In the order in which they were added. */
  tasks: Map<string, Task>;
  /** Their ids, by their lower case. */
  ids: Map<string, string>;
  /** Each in the order of arrival. */
  byState: Record<TaskState, Set<Task>>;
  /** Queued, and waiting for nothing but a job slot. */
  startable: Set<Task>;
  /** Taken up again while their commit is still on the result. */
  recalled: Set<Task>;
  /** Whether any task may change files. */
  writes: boolean;
  spent: number;

  /** The result is `links` on top of `onto`, and ends in `tip`. */
  onto: string;
  links: Link[];
  tip: string;
  /** Every commit that the result branch has been at. */
  tips: Set<string>;
  /** After an undo the result must be rebuilt, wherever the target is. */
  undone: boolean;
  landings: Landing[];
  /** Whether the result is to land, and whether the last landing is to be taken back first. */
  lands: boolean;
  undoWanted: boolean;
  moving: { purpose: "land" | "undo"; from: string; to: string } | null;

  /** By branch. The `due` ones have yet to be served. */
  offers: Map<string, Offer>;
  due: Set<Offer>;
  /** Among the tasks' own branches. Null while they have to be compared again. */
  conflicts: Overlap[] | null;
  /** By provider. */
  outages: Map<string, { why: string; until: number }>;

  checks: number;
  /** When each check that is under way began, by its commit. */
  checking: Map<string, number>;
  lastCheck: { ms: number; endedAt: number };
  /** By tree id. */
  verdicts: Map<string, Verdict>;
  baseChecked: boolean;
  flaky: number;
}

export function initialState(header: RunHeader, at: number): RunState {
  return {
    header,
    // A setting that is newer than the journal gets its default.
    settings: layerSettings(header.settings),
    trusted: false,
    context: [],
    models: new Set(),
    calls: new Map(),
    conclusion: header.recipe ? null : { answer: null, error: null },
    landAsked: false,
    receipts: new Map(),
    records: 0,
    createdAt: at,
    updatedAt: at,
    ms: 0,
    supervisor: null,
    marks: [],
    halt: "crash",
    error: null,
    notices: [],
    tmux: null,
    tasks: new Map(),
    ids: new Map(),
    byState: Object.fromEntries(TASK_STATES.map((state) => [state, new Set()])) as RunState["byState"],
    startable: new Set(),
    recalled: new Set(),
    writes: false,
    spent: 0,
    onto: header.base,
    links: [],
    tip: header.base,
    tips: new Set([header.base]),
    undone: false,
    landings: [],
    lands: header.settings.land,
    undoWanted: false,
    moving: null,
    offers: new Map(),
    due: new Set(),
    conflicts: [],
    outages: new Map(),
    checks: 0,
    checking: new Map(),
    lastCheck: { ms: 0, endedAt: 0 },
    verdicts: new Map(),
    baseChecked: false,
    flaky: 0,
  };
}

export function taskOf(state: RunState, id: string): Task {
  const task = state.tasks.get(id);
  if (!task) throw new Error(`the journal names an unknown task, "${id}"`);
  return task;
}

/** The time in which the run lay ended or interrupted does not count. */
export function runningTime({ ms, supervisor, updatedAt }: RunState, now: number): number {
  return supervisor ? ms + Math.max(now - updatedAt, 0) : ms;
}
