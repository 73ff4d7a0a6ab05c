// All that is known of a run. Only `apply` in fold.ts changes the state. It does so in place, and keeps the indexes that
// a run of 10,000 tasks needs.

import type { ContextFile } from "../../../agent/pi/protocol.ts";
import type { Mark } from "../../../system/process/marks.ts";
import { usageError } from "../../../system/text/error.ts";
import { didYouMean, some } from "../../../system/text/text.ts";
import type { Overlap } from "../../../worktrees/merge/overlaps.ts";
import { layerSettings, type Settings } from "../../settings/layers.ts";
import { landsByItself, type Route, routeOf } from "../../settings/route.ts";
import type { Action } from "./action.ts";
import type { CheckRun, Trial } from "./check-run.ts";
import type { Guess } from "./guess.ts";
import type { Build, Outage, RunHeader } from "./records.ts";
import { type CheckedBranch, type Phase, PHASES, type ResultCommit, type Task } from "./task.ts";

export interface RunState {
  header: RunHeader;
  settings: Settings;
  /** Where the checked work goes, which follows from the settings. */
  route: Route;
  /** How many records have been applied, and the times of the first and the last. */
  records: number;
  createdAt: number;
  updatedAt: number;
  /** For how long the run has had a supervisor, up to the last record. */
  ms: number;
  supervisor: { pid: number; socket: string } | null;
  /** Why the latest supervisor is stopping, or has stopped, before the end. */
  halt: "stop" | "crash" | "error" | null;
  error: string | null;
  /** The commands that mend `error`, if its record names them. */
  remedy: Action[] | null;
  notices: string[];
  /** A mark is a tag in the environment of all that a supervisor starts. These are of supervisors that did not close. */
  marks: Mark[];
  tmux: { socket: string; detached: boolean } | null;
  /** What Pi says from the checkout: whether it trusts the project, its context files, and the models that it can use. */
  pi: { trusted: boolean; context: ContextFile[]; models: Set<string> };
  /** For each recent request's id, the tasks that it affected. A client that repeats the request gets the same answer. */
  receipts: Map<string, string[]>;
  /** The recipe's calls, by their keys. */
  calls: Map<string, { hash: string; answered: boolean; value?: unknown }>;
  /** How many failures the recipe has counted, at its start and after each round. */
  failureCounts: number[];
  /** What the recipe returned, or null while it has not. A run without a recipe has its conclusion from the start. */
  conclusion: { answer: string | null; error: string | null } | null;

  /** The tasks by id, in the order in which they were added. */
  tasks: Map<string, Task>;
  /** The tasks' ids, by their lower case. */
  ids: Map<string, string>;
  /** The tasks in each phase, in the order in which they reached it. */
  byPhase: Record<Phase["is"], Set<Task>>;
  /** The queued tasks that wait for nothing but a job slot. */
  startable: Set<Task>;
  /** Those of them whose reviewer is next. */
  reviewable: Set<Task>;
  /** The tasks that `pleach new` has opened. */
  interactive: Set<Task>;
  /** The tasks whose `pleach sync` is under way. tasks/syncs.ts has the stages. */
  syncs: Map<Task, { is: "asked" } | { is: "waiting"; ahead: Task[] } | { is: "begun" }>;
  /** Patterns that git ignores in the run's worktrees, and not in the user's checkout. */
  excludes: string[];
  /** Whether any task may change files. */
  writes: boolean;
  /** What the tasks have cost, in dollars. */
  spent: number;

  /** The providers that have had an outage, each with the number of its tasks that may work at once. */
  providers: Map<string, { limit: number; outage: Outage | null }>;
  errorStreaks: Map<Task, ErrorStreak>;
  /** For each provider, the latest answer that the journal knows of. */
  answers: Map<string, { task: Task; at: number }>;

  queue: Queue;
  checks: Checks;
  result: Result;
  landing: Landing;
  /** The one agent that has been asked to fix what fails on the base. */
  baseRepair: BaseRepair | null;
  /** The checked branches by name, and the ones among them that are yet to be made in git and given to `onReady`. */
  branches: Map<string, CheckedBranch>;
  unpublished: Set<CheckedBranch>;
  /** The tasks that have a pull request. */
  pullRequests: Set<Task>;
  /** The conflicts among the tasks' own branches. Null while the branches have to be compared again. */
  conflicts: Overlap[] | null;
}

export interface BaseRepair {
  task: Task;
  /** The agent is at work on it, has made a change, or has left it alone. */
  stage: "asked" | "tried" | "declined";
  /** The commit with the task's files as this repair found them. */
  start: string | null;
  /** The user had accepted the task's work before this repair. */
  wasAccepted: boolean;
}

export interface Queue {
  /** An entry for each ready task, in the order of their arrival. */
  entries: Map<Task, QueueEntry>;
  /** How many entries there have been. */
  arrivals: number;
  /** The entries that are kept out of the chain. Each has the tips of the result on top of which it may be checked. */
  suspects: Map<QueueEntry, Set<string>>;
  /** How many tasks have become suspects for being named in the check's output, since the last culprit was found. */
  namedSuspects: number;
  /** A task has become a suspect by being the last one left of a failing chain, and not by being named in the output. */
  hadUnnamedSuspect: boolean;
}

/** A task's place in the merge queue. It is replaced when the task's work changes. */
export interface QueueEntry {
  task: Task;
  /** A later arrival has a higher number. */
  number: number;
  /** What git has made of the task's change, by the commit that it was put on top of. */
  builds: Map<string, Build>;
  /** The task has been a suspect and was cleared, so its name in the check's output no longer counts. */
  cleared: boolean;
  /** With `separate`: the task fails only the tests that its base fails, and the queue passes it over. */
  parked: boolean;
}

/** The facts about the run's check. queue/check-facts.ts keeps them, and queue/judge.ts judges by them. */
export interface Checks {
  /** Goes up whenever `check` or `setup` is replaced. Runs of an earlier version count for nothing. */
  version: number;
  /** Set if no check was given, so that pleach has guessed one. */
  guessed: Guess | null;
  /** The tree of each commit, and the runs of the check on each tree. */
  trees: Map<string, string>;
  runs: Map<string, CheckRun[]>;
  /** The runs that are under way, by commit. `overlapped`: another has run at the same time. */
  running: Map<string, { since: number; tasks: string[]; trial?: Trial | undefined; overlapped: boolean }>;
  /** For a commit that the check edits, the commit on top of it that has those edits. */
  amended: Map<string, string>;
  /** The commits that were made for trials, by `keyOfMix`. */
  mixes: Map<string, string>;
  tests: {
    /** The ids of the tests that have failed in any run, each with the number of the record of its first failure. */
    failed: Map<string, number>;
    /** Those among them that have also passed on the same tree. */
    flaky: Set<string>;
    /** The known failures of which the user and the agents were told last. */
    announced: string[];
    /** The base's failing tests that were seen to pass on a commit, by the task whose commit that was. */
    fixes: Map<Task, Set<string>>;
  };

  /** The check has passed somewhere, or has been reported to fail on the base. Either way, it is known to run. */
  baseIsKnown: boolean;
  /** The notice by which the user was told that it fails there. */
  redBaseNotice: string | null;
  /** A clean run has contradicted a warm one, so all runs start clean. */
  distrustsWarm: boolean;
  /** True once two runs have passed side by side. False once a run has failed beside another and then passed alone. */
  canOverlap: boolean | null;
  /** A failed run may have said that another process had its port, file or lock. */
  saidResourceIsTaken: boolean;
  /** How many runs have passed while some task was a suspect. */
  passesWithSuspects: number;
  /** On how many trees the check has failed and then passed. */
  flaky: number;

  /** How many runs have started in all, and how many of the present check. */
  started: number;
  count: number;
  firstBeganAt: number | null;
  latestPass: { clean?: CheckRun; warm?: CheckRun };
  timesOfLatestPass: { since: number; until: number } | null;
  /** How often the result has been built without one of its tasks, to find a culprit on a base that fails. */
  leaveOutTries: number;
  /** How many cores the supervisor's machine has. */
  cores: number;
}

/** The merged work that has not landed: `commits` on top of `base`, ending in `tip`. */
export interface Result {
  base: string;
  commits: ResultCommit[];
  tip: string;
  /** The latest `base` that came from outside the run, and not from one of its own landings. Its failing tests are the old ones. */
  origin: string;
  /** The tasks that have joined the result although the check fails with them. Until it passes, they are shown as ready. */
  failing: Set<Task>;
  /** The tasks that were retried or rejected after they had merged. Their commits must be removed. */
  outdated: Set<Task>;
  /** For a base that fails the check: the result as it is without each of these tasks, or null if that cannot be built. */
  without: Map<Task, string | null>;
  /** The commits have landed and were taken back, so they must be built again before they can land. */
  undone: boolean;
  /** The result is to be put on what the destination holds now, before anything else is done with it. */
  isStale: boolean;
  /** The commit at which this supervisor has put the result's branch. */
  onBranch: string | null;
  /** The result's recent tips. If its branch is at any other commit, the user has put it there. */
  tips: Set<string>;
}

/** When the result is to land, how far a landing or an undo has come, and the landings that were made. */
export interface Landing {
  /** `now` waits for neither reviews nor the recipe, and lasts until one landing is made or the supervisor ends. */
  when: "at the end" | "now" | "never";
  /** The tasks that were merged or ready when `now` was asked for. The landing waits for these, and for no others. */
  asked: Task[];
  /** The last landing is to be taken back. */
  undo: boolean;
  stage:
    | { is: "idle" }
    /** The destination was found to hold the result's base. */
    | { is: "up to date" }
    | { is: "undo planned"; from: string; to: string; reverts: boolean }
    /** The destination may be partly moved. The move must be completed or abandoned before anything else happens. */
    | { is: "moving"; purpose: "land" | "undo"; from: string; to: string };
  /** How often the destination has changed during this landing, so that the result had to be built again. */
  rebuilds: number;
  /** Whether the run has the landing lock, which lets one run at a time land on the target. */
  lock: "awaited" | "held" | "none";
  /** The landings that have not been taken back, the oldest first. */
  made: { from: string; to: string; commits: ResultCommit[] }[];
}

export function initialState(header: RunHeader, at: number): RunState {
  const { base } = header;
  // A setting that is newer than the journal gets its default.
  const settings = layerSettings(header.settings);
  const route = routeOf(settings);
  return {
    header,
    settings,
    route,
    records: 0,
    createdAt: at,
    updatedAt: at,
    ms: 0,
    supervisor: null,
    halt: "crash",
    error: null,
    remedy: null,
    notices: [],
    marks: [],
    tmux: null,
    pi: { trusted: false, context: [], models: new Set() },
    receipts: new Map(),
    calls: new Map(),
    failureCounts: [],
    conclusion: header.recipe ? null : { answer: null, error: null },
    tasks: new Map(),
    ids: new Map(),
    byPhase: Object.fromEntries(PHASES.map((phase) => [phase, new Set()])) as RunState["byPhase"],
    startable: new Set(),
    reviewable: new Set(),
    interactive: new Set(),
    syncs: new Map(),
    excludes: [],
    writes: false,
    spent: 0,
    providers: new Map(),
    errorStreaks: new Map(),
    answers: new Map(),
    queue: { entries: new Map(), arrivals: 0, suspects: new Map(), namedSuspects: 0, hadUnnamedSuspect: false },
    checks: newChecks(),
    result: {
      base,
      commits: [],
      tip: base,
      origin: base,
      failing: new Set(),
      outdated: new Set(),
      without: new Map(),
      undone: false,
      isStale: false,
      onBranch: null,
      tips: new Set([base]),
    },
    landing: {
      when: landsByItself(route) ? "at the end" : "never",
      asked: [],
      undo: false,
      stage: { is: "idle" },
      rebuilds: 0,
      lock: "none",
      made: [],
    },
    baseRepair: null,
    branches: new Map(),
    unpublished: new Set(),
    pullRequests: new Set(),
    conflicts: [],
  };
}

export function newChecks(): Checks {
  return {
    version: 0,
    guessed: null,
    trees: new Map(),
    runs: new Map(),
    running: new Map(),
    amended: new Map(),
    mixes: new Map(),
    tests: { failed: new Map(), flaky: new Set(), announced: [], fixes: new Map() },
    baseIsKnown: false,
    redBaseNotice: null,
    distrustsWarm: false,
    canOverlap: null,
    saidResourceIsTaken: false,
    passesWithSuspects: 0,
    flaky: 0,
    started: 0,
    count: 0,
    firstBeganAt: null,
    latestPass: {},
    timesOfLatestPass: null,
    leaveOutTries: 0,
    cores: 1,
  };
}

export function findTask({ tasks, header }: RunState, id: string): Task {
  const task = tasks.get(id);
  if (task) return task;
  const ids = [...tasks.keys()];
  throw usageError(
    `run ${header.id} has no task "${id}"`,
    ...didYouMean(id, ids),
    `Its tasks are: ${some(ids, 20)}. Name another run's task as RUN/id.`,
  );
}

/**
 * Whether the run's job is to make the check pass. A red base is then expected, tests may only get better, and silencing the
 * check holds a task.
 */
export function fixesCheck({ header }: Pick<RunState, "header">): boolean {
  return header.recipe?.fixesCheck === true;
}

/** Whether this commit is without the run's unlanded work, so that no task can be at fault if it fails. */
export function isBase({ header, result }: RunState, commit: string): boolean {
  return commit === header.base || commit === result.base;
}

/** The task's state as people and programs are told it. Work is not called merged while the check fails with it. */
export function shownState({ result }: RunState, task: Task): Phase["is"] {
  return task.phase.is === "merged" && result.failing.has(task) ? "ready" : task.phase.is;
}

export function tasksIn({ byPhase }: RunState, ...phases: Phase["is"][]): Task[] {
  return phases.flatMap((phase) => [...byPhase[phase]]);
}

/** For how long the run has had a supervisor. The time between a stop and a resume does not count. */
export function runningTime({ ms, supervisor, updatedAt }: RunState, now: number): number {
  return supervisor ? ms + Math.max(now - updatedAt, 0) : ms;
}

/** The transient errors that a task has met since its model last answered it. */
export interface ErrorStreak {
  /** The times of the first error and of the last. */
  since: number;
  last: number;
  /** How many of the errors came after the provider had answered another task. */
  errorsWhileOthersSucceeded: number;
}
