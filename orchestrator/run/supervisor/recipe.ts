// A recipe decides which tasks a run has. Each supervisor runs it from the top, and the journal answers the calls
// that were made before, so a recipe needs no state of its own.
import type { RunHeader } from "../journal/records.ts";
import type { TaskSpec } from "../plan/spec.ts";
import type { Run } from "./context.ts";

interface RecipeCalls {
  /** A task's id is the key of the call: one that the run has already is not started again. */
  start(tasks: readonly TaskSpec[]): void;
}

type Recipe = (calls: RecipeCalls, options: RunHeader["recipe"]["options"]) => Promise<void>;

const RECIPES: Readonly<Record<RunHeader["recipe"]["name"], Recipe>> = {
  plan: async (calls, { tasks }) => calls.start(tasks),
};

export function runRecipe(run: Run): Promise<void> {
  const { name, options } = run.state.header.recipe;
  const start = (specs: readonly TaskSpec[]): void => {
    const tasks = specs.filter(({ id }) => !run.state.tasks.has(id));
    if (tasks.length > 0) run.append({ type: "added", tasks });
  };
  return RECIPES[name]({ start }, options);
}
