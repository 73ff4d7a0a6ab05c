// The journal's format: every kind of record, and what it means. Each record is one whole step, so a crash between any
// two leaves a state that makes sense. fold.ts and fold-task.ts say what each record does to the state.

import type { ContextFile } from "../../../agent/pi/protocol.ts";
import type { Mark } from "../../../system/process/marks.ts";
import type { ContestedFile } from "../../../worktrees/merge/contested.ts";
import type { Overlap } from "../../../worktrees/merge/overlaps.ts";
import type { Settings } from "../../settings/layers.ts";
import type { SettingsInput } from "../../settings/schema.ts";
import type { Action } from "./action.ts";
import type { CheckRun, CommandResult, Mix, Trial } from "./check-run.ts";
import type { GuessedGate, TriedGates } from "./guess.ts";
import type { Finding, Reason } from "./public-types.ts";
import type { GitHubRepository, PullRequestFacts } from "./pull-request.ts";
import type { TaskSpec } from "./spec.ts";
import type { TestChange } from "./test-results.ts";

export const FORMAT = 3;

/** A record before it is written, which is when it gets its time. */
export type Step = RunStep | RequestStep | AttemptStep | QueueStep | DeliveryStep | PullRequestStep;

export type StepOf<Type extends Step["type"]> = Extract<Step, { type: Type }>;

/** `at` is in milliseconds since 1970. A request's last step has its `receipt`, so that a repeat gets the same answer. */
export type JournalRecord = Step & { at: number; receipt?: { id: string; tasks: string[] } };

export type RunStep =
  /** The first record has the header. A later `created`, without one, marks where a newer format begins. */
  | { type: "created"; format: number; header?: RunHeader }
  /** A supervisor has opened the run. `mark` is the tag in the environment by which all that it starts can be found. */
  | { type: "opened"; pid: number; socket: string; mark: Mark; cores?: number }
  /** The supervisor is `halted` if it must stop before the end, and has `closed` the run when it leaves. */
  | { type: "halted"; cause: "stop" | "crash" | "error"; error: string | null; remedy?: Action[] | undefined }
  | { type: "closed" }
  | { type: "notice"; text: string }
  /** What Pi would do in the user's checkout: `model` is its default, and it can use all of `models`. */
  | { type: "probed"; trusted: boolean; model: string | null; models: string[]; context: ContextFile[] }
  /** No check was set, so the project's files have given one. `check` is the tests, and `excludes` what the commands make. */
  | { type: "guessed"; check: string | null; setup: string | null; gates?: GuessedGate[]; excludes: string[] }
  /** The guessed gates are tried on the base. `check` and `setup` are then the run's commands, with the gates that held. */
  | { type: "trying gate"; name: string }
  | ({ type: "gates tried"; version: number; check: string | null; setup: string | null } & TriedGates)
  /** The run's panes are on this tmux server. */
  | { type: "hosted"; socket: string; detached: boolean }
  /** One of a recipe's calls has returned this value. The recipe has `counted` what is left to fix, or has `concluded`. */
  | { type: "answered"; call: CallKey; value: unknown }
  | { type: "counted"; failures: number; call: CallKey }
  | { type: "concluded"; answer: string | null; error: string | null }
  /** Two tasks that are at work have changed these files in ways that will conflict. */
  | { type: "warned"; tasks: [string, string]; files: string[] }
  /** A provider is unavailable, or answers again. `limit` of its tasks may then work at once. */
  | ({ type: "outage"; provider: string; limit: number } & Outage)
  | { type: "recovered"; provider: string; limit: number };

/** `call` is set when a recipe made the request. */
export type RequestStep =
  | { type: "added"; tasks: TaskSpec[]; call?: CallKey }
  | { type: "resumed"; settings: SettingsInput }
  /** The tasks work again. Their files move to the result's tip, unless they stay `inPlace` or go back with a `rewind`. */
  | { type: "retried"; tasks: string[]; message: string | null; inPlace?: boolean; rewind?: Rewind; call?: CallKey }
  /** The user says that an ended task's files are done as they stand. */
  | { type: "submitted"; task: string }
  /** The user wants the target's newest commits under the task's work. */
  | { type: "sync asked"; task: string }
  /**
   * Lets held work into the merge queue, or discards a task. A recipe's decision does not count as approval.
   * With `overrules`, the user approves the work in its reviewer's place.
   */
  | { type: "decided"; task: string; merge: boolean; overrules?: true; call?: CallKey }
  /** A message for agents. Only one that `named` its task answers a question. `from` is set when another task sent it. */
  | { type: "sent"; tasks: string[]; text: string; followUp: boolean; named?: boolean; from?: string }
  /** The user has asked for a landing, or for the last landing to be taken back. */
  | { type: "wanted"; action: "land" | "undo" }
  /** These branches could not be made, or their `onReady` failed, and they are to be tried again. */
  | { type: "republish"; branches: string[] };

export type AttemptStep = { task: string } &
  /** An attempt begins. `start` is the commit that it has in its worktree, and `base` what its change is measured from. */
  (
    | {
        type: "started";
        base: string;
        start: string;
        conflicts: string[];
        contested?: ContestedFile[] | undefined;
        message: string | null;
        model?: string | undefined;
        /** The attempt carries out a sync. A `quiet` message only tells of that, and asks for no reply. */
        synced?: boolean | undefined;
        quiet?: boolean | undefined;
      }
    /** The attempt has its worktree and its session file. With `inSetup` its agent starts early, and another of these follows. */
    | { type: "placed"; worktree: string; session: string | null; worker?: string; inSetup?: boolean }
    /** These messages are now in the agent's conversation. A message's id is the number of the record that brought it. */
    | { type: "heard"; ids: number[] }
    /** What the task has used in all its attempts so far. */
    | { type: "used"; cost: number | null; turns: number; ms: number }
    /** The first thing that the user has typed to an agent that began with no prompt. */
    | { type: "prompted"; prompt: string }
    /** The agent cannot finish a repair by itself, so the user drives it again. */
    | { type: "handed over" }
    /** The model has answered. This is written the first time, and while a provider's errors are being counted. */
    | { type: "replied" }
    /** The task waits for an answer, or with null has one. A parent may answer a question `byAgent`, but never a dialog. */
    | { type: "asked"; question: string | null; byAgent: boolean }
    /** The files after a turn, or null if they could not be recorded. `entry` is the turn's reply in the session. */
    | { type: "checkpointed"; entry: string; checkpoint: Checkpoint | null }
    /** The task's files are on its branch. `added` are the new ones among `files`, and `findings` replace earlier ones. */
    | {
        type: "saved";
        /** Set if the change is measured from another commit now, as after a `git rebase` on the target. */
        base?: string | undefined;
        snapshot: string;
        files: string[];
        added?: string[];
        unmerged: string[];
        /** The task ended on another commit, and carrying its work over from there has left these files contested. */
        contested?: ContestedFile[] | undefined;
        findings?: Finding[];
        /** The worktree was lost, and `snapshot` is what is left. The message tells the agent so. */
        lost?: { message: string | null };
      }
    /** The agent gave no outcome with what it `said`, and is asked for one. */
    | { type: "reminded"; said: string | null; subject?: string; message: string }
    /** The work is finished. With `asAccepted` it is the change that passed review before. With `inspect` it is read next. */
    | {
        type: "finished";
        summary: string | null;
        subject?: string;
        asAccepted?: boolean;
        inspect?: boolean;
        /** The user has called it done, and not the agent. */
        byPerson?: boolean;
        exchanges?: Exchange[];
      }
    /** The agent is asked to undo or explain these findings. */
    | { type: "questioned"; concerns: Finding[]; message: string }
    /** The change has been read, and has passed the hooks with this commit message. It has `tests` if an agent changed any. */
    | { type: "inspected"; concerns: Finding[]; message: string; tests?: TestChange | undefined }
    /** The tests that the task changed have had their trials. With a `question`, the agent is asked to undo or explain. */
    | { type: "tried"; findings: Finding[]; question?: string | undefined }
    /** The agent was asked to fix what fails on the base, and has not. Its earlier work stands. */
    | { type: "declined"; said: string | null }
    | { type: "own check began" }
    /** The `flaky` tests failed in one run of that check, and passed in another. */
    | { type: "own check passed"; flaky?: string[] | undefined }
    /** The task's reviewer starts a new conversation, and reports what that has cost so far. */
    | { type: "review began"; model: string | undefined; session: string }
    | { type: "review cost"; cost: number | null }
    /** The task's files are approved. If nothing was `said`, the reviewer was not asked, since nothing in them is new to it. */
    | { type: "approved"; said: string | null }
    /** A provider or a worker failed, so the task is queued again. A `transient` error may be caused by the task itself. */
    | { type: "postponed"; why: string; transient?: boolean }
    /** The task has failed or was stopped. With `unsaved`, its command succeeded and only saving the files failed. */
    | { type: "ended"; ending: Ending; unsaved?: boolean }
    /** The work was rejected, and goes back for a repair. With an `ending` there is no repair, and the task fails. */
    | { type: "returned"; rejection: Rejection; ending: Ending | null }
  );

export type QueueStep =
  | { type: "built"; builds: Build[] }
  /** A run of the check has begun. `tasks` are the tasks in the queue whose work the commit holds. */
  | { type: "checking"; commit: string; log: string; tasks?: string[]; trial?: Trial | undefined }
  /** One run of the check. `version` is that of the commands that it ran. */
  | {
      type: "checked";
      commit: string;
      tree: string;
      version: number;
      run: CheckRun;
      /** `tree` is not the commit's own, but has the edits that the check made to it. */
      rewritten?: boolean;
      trial?: Trial | undefined;
      /** In formats 1 and 2, a failure before this run had no record of its own. */
      afterRetry?: boolean;
    }
  /** The run of the check on this commit was ended before it had a result. */
  | { type: "cancelled"; commit: string; trial?: Trial | undefined }
  /** This commit has a tree on which the check has run before. */
  | { type: "found tree"; commit: string; tree: string }
  /** The user has been told, by the notice with this text, that the check fails on the base. */
  | { type: "red base reported"; text?: string }
  /** The base passes the check without these tests, which are now the known failures. The user and the agents are told. */
  | { type: "known failures"; tests: string[]; sameAsBefore?: boolean }
  /** This commit has been made for a trial. */
  | { type: "mixed"; mix: Mix; commit: string; tree: string }
  /** With `separate`: the task fails only the tests that its base fails, so it waits for the user. */
  | { type: "parked"; task: string }
  /** `commit` adds the check's own edits to the commit `of`. */
  | { type: "amended"; of: string; commit: string }
  /** The result at `tip` without this task's commit. Null if the others do not go together then. */
  | { type: "left out"; task: string; tip: string; commit: string | null }
  /** These tasks step out of the chain, to get a check of their own. With `named`, the only evidence is the check's output. */
  | { type: "suspected"; tasks: string[]; named: boolean }
  /** A suspect was not at fault, and goes back into the chain. */
  | { type: "cleared"; task: string }
  /**
   * These commits join the result. The `empty` tasks have turned out to change nothing. `failing` commits
   * fail the check, and join only because the base fails it too.
   */
  | { type: "merged"; commits: TaskCommit[]; empty: string[]; failing?: true }
  /** The result keeps its first `keep` commits. The other commits' tasks join the queue again, with `last` at the end. */
  | { type: "rewound"; keep: number; last?: string }
  /** The result starts over on what the destination holds now. That is either `toLand`, or so that retried tasks see it. */
  | { type: "rebuilt"; onto: string; toLand?: boolean }
  /** The result has been put on what the destination holds now, unless it was there already. */
  | { type: "caught up" }
  /** The result's branch is at this commit. */
  | { type: "pointed"; commit: string };

export type DeliveryStep =
  /** The work `of` one task, or with null the result, is to have this branch. The branch does not exist in git yet. */
  | {
      type: "branched";
      of: string | null;
      branch: string;
      commit: string;
      parent: string;
      into: string | null;
      autoMerged?: string[];
    }
  /** The branch is in git and `onReady` has run for it, unless there is an `error`. */
  | { type: "published"; branch: string; error: string | null; output?: string | undefined }
  /** The tasks' branches have been searched for conflicts with each other and with the target. */
  | { type: "compared"; conflicts: Overlap[] }
  /** Whether the run has the landing lock, by which runs that land on one branch take turns. */
  | { type: "turn"; turn: "awaited" | "held" | "none" }
  /** The destination holds the result's base, or holds the result because someone has merged it by hand. */
  | { type: "found unchanged" }
  | { type: "found landed" }
  /** An undo will move the destination. With `reverts`, `to` is a new commit. Otherwise it is what was there before. */
  | { type: "undo planned"; from: string; to: string; reverts: boolean }
  /** For an undo: `snapshot` has the task's landed work and its later work `of`, without the other tasks' work between. */
  | { type: "combined"; task: string; of: string; snapshot: string }
  /** `moving` is written before pleach changes any file or ref of the user's. Then the move is `moved` or `abandoned`. */
  | { type: "moving"; purpose: "land" | "undo"; from: string; to: string }
  | { type: "moved" }
  | { type: "abandoned" }
  /** A landing or an undo cannot go on until the user has fixed something. If it is `obstructed`, the result is fine. */
  | { type: "undelivered"; error: string; remedy?: Action[]; obstructed?: true };

export type PullRequestStep = { task: string } &
  /** The task's pull request stands so now. With `pushed`, it has got the commit of the task's branch. */
  (
    | { type: "pull request"; facts: PullRequestFacts; pushed?: true }
    /** The agent gets these comments and failures of CI. With an `ending`, the task fails instead. */
    | {
        type: "followed up";
        message: string | null;
        comments: { id: string; thread: string | null }[];
        failures: { id: string; name: string }[];
        ending: Ending | null;
      }
    /** The task's branch has to merge this commit of the branch `into`. The message serves unless there is a conflict. */
    | { type: "behind"; commit: string; into: string; message: string }
    /** This failure of a job left no log, so the job runs again. */
    | { type: "ci rerun"; id: string; name: string }
    | { type: "ci passed" }
    /** These comments are not for the agent. */
    | { type: "passed over"; comments: string[] }
    /** The reply is now this comment. Null if GitHub has refused it. */
    | { type: "answer posted"; key: string; comment: string | null }
    /** The pull request has ended, so the task does no more work. */
    | { type: "let go" }
  );

/** What a run is started with. None of it changes afterwards. */
export interface RunHeader {
  id: string;
  /** The checkout that the run was started in. */
  checkout: string;
  /** That checkout's git folder, relative to the repository's common one. Release 0.1 did not record it. */
  worktree?: string;
  /** The folder of the checkout that the run was started in, unless that is the root. */
  folder?: string | undefined;
  /** The branch that the result is for. Null on a detached HEAD. */
  target: string | null;
  /** Set if each task gets a pull request there. */
  github?: GitHubRepository | undefined;
  /** The commit that the run starts from. */
  base: string;
  settings: Settings;
  /** Untracked files of the checkout that each worktree gets a copy of. */
  included: string[];
  /** Each check starts clean, even where a warm one would do. */
  cleanChecksOnly?: true;
  /** The run has no tasks, and is there only to try its check on the base. */
  onlyChecksBase?: true;
  /** Without a parent, the run makes a session of its own. */
  parent: ParentSession | null;
  /** The tools and the trust of the agent that started the run, where they are known. No task gets more. */
  ceiling: readonly string[] | null;
  trust: boolean | null;
  /** A plan's tasks, or the recipe that decides on them. */
  tasks: TaskSpec[];
  recipe: RecipeCall | null;
}

/** The Pi session that a run was started from, or for. */
export interface ParentSession {
  /** Null for a session that is not stored. */
  file: string | null;
  /** The name of the session's inbox. */
  address: string;
  /** The user says that no Pi has the session open, so pleach may write to it unless its extension is attached. */
  closed: boolean;
  /** Whether the agents start from a copy of the session's conversation. */
  fork: boolean;
}

export interface RecipeCall {
  /** The recipe's name as it was given. */
  name: string;
  /** The file that the name stands for. A built-in recipe's is relative to pleach's own folder, which may move. */
  file: string;
  prompts: string[];
  options: Record<string, unknown>;
  cwd: string;
  /** The recipe says that its job is to make the check pass. */
  fixesCheck?: true | undefined;
}

/** One of a recipe's calls, and a hash of its arguments. */
export interface CallKey {
  key: string;
  hash: string;
}

/** A task's files after a turn, and what its change was measured from then. */
export interface Checkpoint {
  base: string;
  commit: string;
}

/** A message of the user's in a conversation, for which the agent changed files, and what the agent said then. */
export interface Exchange {
  prompt: string;
  said: string;
}

/** An earlier turn to go back to. `entry` is the session entry that the conversation goes on from. */
export type Rewind = Checkpoint & { entry: string };

/** How a task has ended without success. */
export interface Ending {
  is: "failed" | "stopped";
  reason: Reason | null;
  error: string;
  /** What a blocked task said. */
  question?: string;
  /**
   * Set when the task is not at fault, so that `resume` takes it up again. With `run`, the whole run was interrupted, and
   * the tasks after this one wait. With `task`, a limit, a kill or an error of pleach's ended it, and they are skipped.
   */
  interruption?: "run" | "task" | undefined;
}

/** Why a change was not merged. The next attempt is told. */
export type Rejection =
  /**
   * With `elsewhere`, the task moved to another commit than it started on, and conflicts with its own start. With `tried`,
   * pleach resolved the conflict by itself, and the check failed on that.
   */
  | { kind: "conflict" | "markers" | "protected" | "links"; files: string[]; elsewhere?: boolean; tried?: boolean }
  /** With `onBase`, the check fails without any task's work too, and the agent is asked to fix that. */
  | { kind: "check"; verdict: CommandResult; own?: boolean; onBase?: CommandResult }
  /** With `ofMessage`, the hook refused the commit message and not the files. */
  | { kind: "hook"; verdict: CommandResult; ofMessage: boolean }
  /** The task's reviewer has refused the change, in these words. */
  | { kind: "review"; said: string };

/** The commit that puts a task's change on top of `parent`. */
export interface TaskCommit {
  task: string;
  parent: string;
  commit: string;
  files: string[];
  /** The files in which pleach has resolved a conflict. */
  autoMerged?: string[] | undefined;
}

/**
 * What git made of a task's change on top of the commit `onto`. `into` is the branch that the commit is meant for. In the
 * `overruled` files, the user's merge driver has dropped the task's edit.
 */
export type Build = { task: string; onto: string; overruled?: string[] | undefined } & (
  | { kind: "committed"; made: TaskCommit; tree: string; into: string | null }
  | { kind: "empty" }
  | { kind: "rejected"; rejection: Rejection }
);

export interface Outage {
  why: string;
  /** Since when the provider has answered nobody, when the next probe is due, and how long the wait for that is. */
  since: number;
  until: number;
  waitMs: number;
}
