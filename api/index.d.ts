// All that `import ... from "pleach"` gives. It is written by hand, and the code is checked against it, so that
// nothing becomes public by accident. See docs/reference/library.md and docs/reference/recipes.md.
import type { z } from "zod";
import type { RunSettings, TaskSettings } from "./settings.d.ts";

export type { TaskSettings };

/** Starts a run, and resolves once its supervisor is up. The run goes on if this process ends. */
export function startRun(options: StartOptions): Promise<Run>;

/** Without `id`, the repository's live run, or else its latest. */
export function openRun(options?: { cwd?: string; id?: string }): Promise<Run>;

/** A recipe file's default export. */
export function defineRecipe<Options extends z.ZodObject = z.ZodObject<Record<never, never>>>(
  recipe: Recipe<Options>,
): Recipe<Options>;

/** What these functions reject with. `usage`: the input is wrong, and nothing was started. */
export class PleachError extends Error {
  private constructor();
  readonly kind: "usage" | "failed";
  /** What is safe, and what to do next. */
  readonly hints: string[];
}

/** A task's `check` is its own, which it must pass before it joins the merge queue. */
export type Task = TaskSettings & { title?: string; check?: string; after?: readonly string[] } & (
    | { prompt: string }
    | { command: string }
  );

/** A plan, or a recipe with its `prompts` and `options`. */
export interface StartOptions extends RunSettings {
  cwd?: string;
  tasks?: readonly (string | (Task & { id?: string }))[];
  recipe?: string;
  prompts?: readonly string[];
  options?: Record<string, unknown>;
}

export interface Run {
  readonly id: string;
  /** From the run's start to its end. */
  events(): AsyncIterable<RunEvent>;
  /** As it is now. */
  report(): Promise<Report>;
  /** Resolves at the end, also when some work failed: look at `ok`. */
  wait(): Promise<Report>;
  /** Steers or answers an agent. Resolves once the message is durably queued. */
  send(task: string, message: string, options?: { followUp?: boolean }): Promise<void>;
  /** Lets held work into the merge queue, or discards it. Each resolves once the decision is durable. */
  accept(task: string): Promise<void>;
  reject(task: string): Promise<void>;
  /** Stops a task, or the whole run. Resolves once the work is saved. */
  stop(task?: string): Promise<void>;
  /** Goes on after a stop or a crash. Resolves once a supervisor is up. */
  resume(): Promise<void>;
}

export type TaskState =
  | "queued"
  | "running"
  | "waiting"
  | "held"
  | "ready"
  | "merged"
  | "done"
  | "discarded"
  | "failed"
  | "stopped"
  | "skipped";

export type Reason =
  | "agent"
  | "setup"
  | "conflict"
  | "check"
  | "protected"
  | "timeout"
  | "budget"
  | "turns"
  | "save"
  | "blocked"
  | "hook";

/** Each says what it is in `text` too. Later versions may add types and states. */
export type RunEvent = { at: number; text: string } & (
  | { type: "task"; task: string; state: TaskState; reason: Reason | null }
  | { type: "check"; state: "running" | "green" | "red" | "cancelled" }
  | { type: "run"; state: "running" | "stopping" | "rebuilding" | "landed" | "undone" }
  | { type: "overlap"; tasks: [string, string]; files: string[] }
  | { type: "provider"; provider: string; state: "out" | "back" }
  /** What became of a branch that `onReady` is for. */
  | { type: "branch"; branch: string; state: "ready" | "failed" }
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
  /** The command that the result is held to. Null means unchecked. */
  check: string | null;
  /** How many trees failed the check and then passed it. */
  flaky: number;
  notices: string[];
  /** The providers whose tasks are held back. `until` is the time of the next try, in milliseconds since 1970. */
  outages: { provider: string; why: string; until: number }[];
  /** With `separate`: the branches that conflict with each other or with the target. */
  conflicts: { between: [string, string]; files: string[] }[];
  /** The end of what `onReady` printed for each branch, such as the address of a pull request. */
  onReady: { branch: string; output: string }[];
  /** What the recipe returned. */
  answer: string | null;
  /** How long it has run, without the time in which it lay ended or interrupted. */
  ms: number;
  tasks: TaskReport[];
}

export interface TaskReport {
  id: string;
  /** One line: its `title`, or the start of what it was asked. */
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
  /** Its latest commit on the result, or with `separate` on its branch. */
  commit: string | null;
  /** What it waits for an answer to, or is blocked by. */
  question: string | null;
  /** The task that delegated it. */
  parent: string | null;
  /** The cluster's worker that had its latest attempt. */
  worker: string | null;
  /** Those that have answered it, in order. */
  models: string[];
  turns: number;
  ms: number;
  findings: Finding[];
}

/** Something that pleach saw in a task's change, or beside it. Later versions may add kinds. */
export interface Finding {
  kind:
    | "ignored"
    | "checkout"
    | "worktree"
    | "refs"
    | "tests-removed"
    | "check-changed"
    | "secret"
    | "large"
    | "tests-changed"
    | "auto-merged"
    | "undone";
  files: string[];
  text: string;
}

export interface Recipe<Options extends z.ZodObject = z.ZodObject> {
  description: string;
  options?: Options;
  /** False for a recipe that starts only commands. A function may name the agents that it needs in place of the run's. */
  agents?: boolean | ((options: z.output<Options>) => boolean | readonly string[]);
  /** How many prompts it takes. The default is any number. */
  prompts?: "one" | "some";
  /** Run again from the top by each resume. An `error` fails the run, and an `answer` ends its summary. */
  run(run: RecipeRun, options: z.output<Options>): Promise<{ answer?: string; error?: string } | void>;
}

/** `hold` keeps its work out of the merge queue until `merge`. With `from` it starts on that task's files. */
export type RecipeTask = Task & { hold?: boolean; from?: string };

export type TaskResult = Pick<TaskReport, "id" | "state" | "error" | "branch" | "files" | "summary">;

/**
 * Each call has a key that is unique in the run. A task's id is the key of the call that starts it. A call that was
 * made before a crash is answered from the journal, and one whose arguments have changed since is an error.
 */
export interface RecipeRun {
  readonly prompts: readonly string[];
  /** The folder that the run was started in, and the root of its checkout. */
  readonly cwd: string;
  readonly root: string;
  /** Resolves when the task is merged, held or done, or has failed. */
  start(id: string, task: RecipeTask): Promise<TaskResult>;
  /** Starts a task that must answer with JSON that fits the schema. Null if it fails, or still does not fit after its corrections. */
  ask<Schema extends z.ZodType>(
    id: string,
    task: RecipeTask & { prompt: string },
    schema: Schema,
    options?: { corrections?: number },
  ): Promise<z.output<Schema> | null>;
  /** Goes on with a task's conversation and files. */
  continue(key: string, task: string, message: string): Promise<TaskResult>;
  /** Runs the check on a held task's work, merged with the result. Without a check, only a conflict is red. */
  check(key: string, task: string): Promise<{ green: boolean; output: string }>;
  /** A task's changes as a patch, cut at 60,000 characters. */
  diff(key: string, task: string): Promise<string>;
  /** Lets a held task into the merge queue. */
  merge(key: string, task: string): Promise<TaskResult>;
  /** Gives up on a task that is not merged. Its branch is kept, and the run does not fail by it. */
  discard(key: string, task: string): Promise<void>;
  /** Reads or changes the outside world once. The result must survive JSON. */
  step<T>(key: string, action: () => T | Promise<T>): Promise<T>;
  /** Shows a line now, and in the summary. */
  note(text: string): void;
}
