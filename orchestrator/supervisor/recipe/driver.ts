// A recipe decides which tasks a run has. Each supervisor runs it from the top until one has seen it return, and the
// journal answers the calls that were made before, so a recipe needs no state of its own.

import { hideSecrets } from "../../../system/secrets/hide.ts";
import { explain, failure } from "../../../system/text/error.ts";
import { clip } from "../../../system/text/text.ts";
import { RunError } from "../../core/model/run-error.ts";
import { loadRecipe, parseCall, recipePath } from "../../start/recipes/load.ts";
import type { Run } from "../../workspace/site.ts";
import { recipeCalls } from "./calls.ts";
import { Replay } from "./replay.ts";

const ANSWER_CHARACTERS = 100_000;

export class RecipeDriver {
  readonly #run: Run;
  readonly replay: Replay;
  #running: boolean = false;

  constructor(run: Run, onChange: () => void) {
    this.#run = run;
    this.replay = new Replay(run, onChange);
  }

  /** Whether the recipe may yet make a call by itself. A recipe that only waits for tasks will not. */
  get busy(): boolean {
    return this.#running && !this.#run.state.halt && !this.replay.onlyWaits;
  }

  /** Adds a plan's tasks to the run, or runs the recipe until it returns. */
  async start(): Promise<void> {
    const run = this.#run;
    const { tasks, recipe: call } = run.state.header;
    if (tasks[0] && !run.state.tasks.has(tasks[0].id)) run.append({ type: "added", tasks });
    if (!call || run.state.conclusion) return;
    const file = recipePath(call.file);
    this.#running = true;
    try {
      const recipe = await loadRecipe(file);
      const { answer, error } = (await recipe.run(recipeCalls(run, this.replay, call), parseCall(recipe, call))) ?? {};
      await this.replay.flushed();
      const text = (value: string | undefined): string | null =>
        typeof value === "string" ? clip(hideSecrets(value), ANSWER_CHARACTERS) : null;
      if (run.state.supervisor) run.append({ type: "concluded", answer: text(answer), error: text(error) });
    } catch (error) {
      // A check that cannot run at all is no fault of the recipe's, and its error has its own remedy.
      if (error instanceof RunError) throw error;
      throw failure(
        `the recipe "${call.name}" failed: ${explain(error)}`,
        `It is in ${file}. Once that is fixed, a resume does not repeat what is finished.`,
      );
    } finally {
      this.#running = false;
    }
  }
}
