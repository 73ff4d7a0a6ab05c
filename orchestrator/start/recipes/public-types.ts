// What a recipe is, and what it may call. These types are public: add to them, and rename nothing.

import type { z } from "zod";
import type { TaskReport } from "../../reports/public-types.ts";
import type { Task } from "../../settings/public-types.ts";

export interface Recipe<Options extends z.ZodObject = z.ZodObject> {
  description: string;
  options?: Options;
  /** False for a recipe that starts only commands. A function may name the agents that it needs in place of the run's. */
  agents?: boolean | ((options: z.output<Options>) => boolean | readonly string[]);
  /** How many prompts the recipe takes. The default is any number. */
  prompts?: "one" | "some";
  /** The recipe's job is to make the check pass. docs/reference/recipes.md says what that changes. */
  fixesCheck?: boolean;
  /** Each resume runs this again from the top. An `error` fails the run, and an `answer` ends its summary. */
  run(run: RecipeRun, options: z.output<Options>): Promise<{ answer?: string; error?: string } | void>;
}

/** `hold` keeps the task's work out of the merge queue until `merge`. With `from`, it starts on that other task's files. */
export type RecipeTask = Task & { hold?: boolean; from?: string };

export type TaskResult = Pick<TaskReport, "id" | "state" | "error" | "branch" | "files" | "summary">;

/** One thing that fails in a check. */
export interface Failure {
  /** Stays the same from one check to the next, for as long as this failure does. */
  id: string;
  /**
   * A `test` has failed, or a `suite` of them outside any test, as when its file cannot load. A `diagnostic` is one message of
   * a compiler or a linter. `output` stands for a check that names neither a test nor a file.
   */
  kind: "test" | "suite" | "diagnostic" | "output";
  /** The file that fails, from the project's root. For a runner that names no file, this is the test's package or class. */
  file: string | null;
  message: string;
}

export interface CheckResult {
  /** Whether the work may land. It may even though known failures are left. */
  green: boolean;
  output: string;
  /** All that fails, known failures too. The list is never empty for a check that has failed. */
  failures: Failure[];
}

/**
 * Each call has a key that is unique in the run. A task's id is the key of the call that starts it. A call that was
 * made before a crash is answered from the journal, and one whose arguments have changed since is an error.
 */
export interface RecipeRun {
  readonly prompts: readonly string[];
  /** The folder that the run was started in, and the root of its checkout. */
  readonly cwd: string;
  readonly root: string;
  /** A resume may change these, so read them inside `step`. */
  readonly settings: { jobs: number; escalate: string | undefined };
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
  /** What has become of a task by now. A task may have been sent back after it was merged, or the user may have accepted it. */
  outcome(key: string, task: string): Promise<TaskResult>;
  /**
   * Runs the check on a held task's work, merged with the result. Without a check, only a conflict is red. With no `task`, this
   * waits until no task is at work, and checks the result itself.
   */
  check(key: string, task?: string): Promise<CheckResult>;
  /** Waits until no task is at work, and lands the result if it passes the check. Resolves with whether it has landed. */
  land(key: string): Promise<boolean>;
  /** Says how many failures are left. Call it at the start and after each round, and the dashboard and the reports show it. */
  progress(key: string, failures: number): Promise<void>;
  /** A task's changes as a patch, cut at 60,000 characters. */
  diff(key: string, task: string): Promise<string>;
  /** Lets a held task into the merge queue. */
  merge(key: string, task: string): Promise<TaskResult>;
  /** Gives up on a task that has not landed. Its branch is kept, and the run does not fail by it. */
  discard(key: string, task: string): Promise<void>;
  /** Reads or changes the outside world once. The result must survive JSON. */
  step<T>(key: string, action: () => T | Promise<T>): Promise<T>;
  /** Shows a line now, and in the summary. */
  note(text: string): void;
}
