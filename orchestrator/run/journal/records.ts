// The journal's format. Each record is one whole step, so a crash between any two leaves a state that makes sense.
import type { ContextFile } from "../../../agent/pi/protocol.ts";
import type { Finding, Reason } from "../../../api/index.d.ts";
import type { Mark } from "../../../system/marks.ts";
import type { Overlap } from "../../../worktrees/overlaps.ts";
import type { SettingsInput } from "../plan/schema.ts";
import type { Settings } from "../plan/settings.ts";
import type { TaskSpec } from "../plan/spec.ts";

export const FORMAT = 1;

/** The Pi session that a run was started from, or for. */
export interface ParentSession {
  /** Null for a session that is not stored. */
  file: string | null;
  /** Names its inbox. */
  address: string;
  /** The user says that no Pi has it open, so we may write to it unless our extension is attached. */
  closed: boolean;
  /** Whether the agents start from a copy of its conversation. */
  fork: boolean;
}

export interface RunHeader {
  id: string;
  /** The checkout that the run was started in. */
  checkout: string;
  /** That checkout's git folder, from the common one. Release 0.1 did not record it. */
  worktree?: string;
  /** The branch that the result is for. Null on a detached HEAD. */
  target: string | null;
  /** What landing moves: the target, or with `--with-changes` the working files. */
  destination: "branch" | "files";
  base: string;
  settings: Settings;
  /** Untracked files of the checkout that each worktree gets a copy of. */
  included: string[];
  /** Without one, the run makes a session of its own. */
  parent: ParentSession | null;
  /** The tools and the trust of the agent that started it, where they are known. No task gets more. */
  ceiling: readonly string[] | null;
  trust: boolean | null;
  /** A plan's tasks, or the recipe that decides on them. */
  tasks: TaskSpec[];
  recipe: RecipeCall | null;
}

export interface RecipeCall {
  /** As it was given, and the file that it stands for. */
  name: string;
  file: string;
  prompts: string[];
  options: Record<string, unknown>;
  cwd: string;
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

/** `entry` is where the conversation goes on from. */
export type Rewind = Checkpoint & { entry: string };

/** How a task stops short of the merge queue, or is put out of it. */
export interface Ending {
  state: "failed" | "stopped";
  reason: Reason | null;
  error: string;
  /**
   * Set when the task itself is not at fault, so `resume` takes it up again. `run`: the whole run was interrupted,
   * and its dependents just wait. `task`: a limit, a kill or a closed pane, and they are skipped meanwhile.
   */
  cut?: "run" | "task";
  /** A command succeeded, and only saving its files failed. */
  awaitsSave?: boolean;
}

/** Why the queue turned a change down. The next attempt is told. */
export type Setback =
  /** `elsewhere`: it worked on another commit than its start, and the conflict is with that. */
  | { kind: "conflict" | "markers" | "protected"; files: string[]; elsewhere?: boolean }
  | { kind: "check"; verdict: Verdict; own?: boolean };

export interface Verdict {
  green: boolean;
  /** "`npm test` exited with status 1". */
  account: string;
  /** The end of the output, when red. */
  output: string;
  log: string;
}

export type Step =
  | { type: "created"; format: number; header: RunHeader }
  /** A supervisor takes the run on, and lets go of it. In between, it may be told to wind down. */
  | { type: "opened"; pid: number; socket: string; mark: Mark }
  | { type: "halted"; cause: "stop" | "crash" | "error"; error: string | null }
  | { type: "closed" }
  | { type: "notice"; text: string }
  /** What Pi would do in the user's checkout: `model` is its default, and it can use all of `models`. */
  | { type: "probed"; trusted: boolean; model: string | null; models: string[]; context: ContextFile[] }
  | { type: "hosted"; socket: string; detached: boolean }
  // Requests
  | { type: "added"; tasks: TaskSpec[]; call?: CallKey }
  | { type: "resumed"; settings: SettingsInput }
  /** The files move to the result's tip, unless they stay `inPlace` or go back with a `rewind`. */
  | { type: "retried"; tasks: string[]; message: string | null; inPlace?: boolean; rewind?: Rewind; call?: CallKey }
  /** Lets held work into the merge queue, or discards a task. A recipe's word, with its `call`, is no review. */
  | { type: "decided"; task: string; merge: boolean; call?: CallKey }
  /** Only a message to a `named` task answers its question. `from` names the task that tells its siblings something. */
  | { type: "sent"; tasks: string[]; text: string; followUp: boolean; named?: boolean; from?: string }
  | { type: "wanted"; action: "land" | "undo" }
  | { type: "reoffered"; branches: string[] }
  // A recipe
  | { type: "answered"; call: CallKey; value: unknown }
  | { type: "concluded"; answer: string | null; error: string | null }
  // An attempt. `start` is the commit of its files, and `base` what its change is measured from.
  | { type: "started"; task: string; base: string; start: string; conflicts: string[]; message: string | null }
  | { type: "placed"; task: string; worktree: string; session: string | null; worker?: string }
  | { type: "delivered"; task: string; ids: number[] }
  | { type: "used"; task: string; cost: number | null; turns: number; ms: number }
  /** `byAgent`: its own question, which a parent may answer. A dialog or a pane needs a person. */
  | { type: "asked"; task: string; question: string | null; byAgent: boolean }
  /** `entry` is the turn's reply in the session. Null: its files could not be recorded. */
  | { type: "checkpointed"; task: string; entry: string; checkpoint: Checkpoint | null }
  | { type: "warned"; tasks: [string, string]; files: string[] }
  /** `findings` replace the task's earlier ones. */
  | { type: "saved"; task: string; snapshot: string; files: string[]; unmerged: string[]; findings?: Finding[] }
  /** `asAccepted`: its change is the one that passed review before. */
  | { type: "finished"; task: string; summary: string | null; asAccepted?: boolean }
  /** The task's own check has begun, or has passed. */
  | { type: "vetting" | "vetted"; task: string }
  /** It was cut short through no fault of the task, which goes back in line. */
  | { type: "postponed"; task: string; why: string }
  | { type: "ended"; task: string; ending: Ending }
  // A provider's tasks are held back until the next probe, or go on with `limit` at once.
  | { type: "outage"; provider: string; why: string; until: number }
  | { type: "recovered"; provider: string; limit: number }
  // The merge queue
  | { type: "checking"; commit: string; log: string }
  | { type: "checked"; commit: string; tree: string; verdict: Verdict; flaky: boolean }
  | { type: "merged"; links: { task: string; parent: string; commit: string; files: string[] }[]; empty: string[] }
  /** With an ending, the task has no repair left. */
  | { type: "returned"; task: string; setback: Setback; ending: Ending | null }
  /** The result keeps its first `keep` commits that have not landed. The tasks of the others queue up again. */
  | { type: "rewound"; keep: number }
  | { type: "rebuilt"; onto: string }
  // Work that is not to land: that `of` one task, or the result. `offered` is written before its branch moves.
  | { type: "offered"; of: string | null; branch: string; commit: string; parent: string; into: string | null }
  | { type: "served"; branch: string; error: string | null }
  | { type: "compared"; conflicts: Overlap[] }
  // Landing. `moving` is written before the first file or ref of the user's changes.
  | { type: "moving"; purpose: "land" | "undo"; from: string; to: string }
  | { type: "moved" }
  | { type: "abandoned" }
  | { type: "blocked"; error: string };

/** `at` is in milliseconds since 1970. */
export type JournalRecord = Step & { at: number; receipt?: Receipt };

/** On the last step of a request. A client that got no answer asks again, and must get the same one. */
export interface Receipt {
  id: string;
  tasks: string[];
}
