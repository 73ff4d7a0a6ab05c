// The entry point `pleach`. All that this file exports is public. See docs/reference/library.md and recipes.md.

import { EventEmitter, on } from "node:events";
import { resolve } from "node:path";
import * as z from "zod";
import { usageError } from "../../system/text/error.ts";
import { openRepository, type Repository } from "../../worktrees/git/repository.ts";
import { submit } from "../client/client.ts";
import { refuseFromTask } from "../client/nested-runs.ts";
import { stopRun } from "../client/stop.ts";
import { RunView } from "../client/view.ts";
import { toSpecs } from "../core/tasks/graph.ts";
import type { RunFiles } from "../journal/files.ts";
import { findRun } from "../journal/lookup.ts";
import { eventsOf } from "../reports/events.ts";
import type { Report, RunEvent } from "../reports/public-types.ts";
import { toReport } from "../reports/report.ts";
import type { RunSettings, Task } from "../settings/public-types.ts";
import { planSchema } from "../settings/schema.ts";
import { describePath, validate } from "../settings/validate.ts";
import type { Recipe } from "../start/recipes/public-types.ts";
import { draftPlan, startRun as launch } from "../start/start.ts";

export { PleachError } from "../../system/text/error.ts";
export type { Finding, Reason, TaskState } from "../core/model/public-types.ts";
export type { Report, RunEvent, TaskReport } from "../reports/public-types.ts";
export type { Task, TaskSettings } from "../settings/public-types.ts";
export type { CheckResult, Failure, Recipe, RecipeRun, RecipeTask, TaskResult } from "../start/recipes/public-types.ts";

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
  /** Yields all of the run's events, from its start to its end. */
  events(): AsyncIterable<RunEvent>;
  /** The run's report as it stands now. */
  report(): Promise<Report>;
  /** Resolves when the run ends, even if some work failed. The report's `ok` says whether all went well. */
  wait(): Promise<Report>;
  /** Steers or answers an agent. Resolves once the message is durably queued. */
  send(task: string, message: string, options?: { followUp?: boolean }): Promise<void>;
  /** Lets held work into the merge queue, or discards it. Each resolves once the decision is durable. */
  accept(task: string): Promise<void>;
  reject(task: string): Promise<void>;
  /** Stops a task, or the whole run. Resolves once the work is saved. */
  stop(task?: string): Promise<void>;
  /** Continues the run after a stop or a crash. Resolves once a supervisor is up. */
  resume(): Promise<void>;
}

/** Gives a recipe its types. A recipe file exports the result as its default. */
export function defineRecipe<Options extends z.ZodObject = z.ZodObject<Record<never, never>>>(
  recipe: Recipe<Options>,
): Recipe<Options> {
  return recipe;
}

const recipeCall = z.object({
  recipe: z.string().optional(),
  prompts: z.array(z.string()).default([]),
  options: z.record(z.string(), z.json().optional()).default({}),
});

/** Starts a run, and resolves once its supervisor is up. The run goes on if this process ends. */
export async function startRun(options: StartOptions): Promise<Run> {
  const { cwd = ".", recipe: name, prompts, options: recipeOptions, ...plan } = options;
  const { tasks = [], ...settings } = validate(planSchema, plan, describePath);
  const { recipe, ...call } = validate(recipeCall, { recipe: name, prompts, options: recipeOptions }, describePath);
  const hasRecipe = recipe !== undefined;
  const hasTasks = tasks.length > 0;
  if (hasRecipe === hasTasks) throw usageError("give either `tasks` or a `recipe`");
  const repo = await openRepository(cwd);
  await refuseFromTask(repo, "startRun");
  const work = {
    tasks: toSpecs(tasks),
    recipe: hasRecipe ? { name: recipe, ...call, cwd: resolve(cwd) } : null,
    notices: [],
  };
  return toRun(repo, await launch(repo, await draftPlan(repo, [settings], work, null)));
}

/** Without `id`, this opens the repository's live run, or else its latest. */
export async function openRun(options: { cwd?: string; id?: string } = {}): Promise<Run> {
  const repo = await openRepository(options.cwd ?? ".");
  return toRun(repo, findRun(repo, options.id));
}

function toRun(repo: Repository, files: RunFiles): Run {
  return {
    id: files.id,
    async *events() {
      const emitter = new EventEmitter();
      const events = on(emitter, "event", { close: ["end"] });
      const view = await RunView.open(files, (...news) =>
        eventsOf(...news).forEach((event) => emitter.emit("event", event)),
      );
      view.ended.then(
        () => emitter.emit("end"),
        (error: unknown) => {
          // Once the caller has stopped iterating, nothing listens, and the emitter would throw the error.
          if (emitter.listenerCount("error") > 0) emitter.emit("error", error);
        },
      );
      try {
        for await (const [event] of events) yield event as RunEvent;
      } finally {
        view.close();
      }
    },
    report: async () => toReport((await RunView.glance(files)).state, files),
    async wait() {
      const view = await RunView.open(files);
      await view.ended;
      return toReport(view.state, files);
    },
    async send(task, text, { followUp } = {}) {
      await submit(repo, files, { method: "send", params: { task, text, followUp } });
    },
    async accept(task) {
      await submit(repo, files, { method: "accept", params: { tasks: [task] } });
    },
    async reject(task) {
      await submit(repo, files, { method: "reject", params: { tasks: [task] } });
    },
    async stop(task) {
      await stopRun(repo, files, task);
    },
    async resume() {
      await submit(repo, files, { method: "resume", params: {} });
    },
  };
}
