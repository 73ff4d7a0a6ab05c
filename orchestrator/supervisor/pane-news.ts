// Keeps tmux up to date: a window's name shows whether its task needs the user, and a message says what came of /done.

import type { Panes } from "../../agent/tmux/panes.ts";
import { oneLine } from "../../system/text/text.ts";
import type { Step } from "../core/model/records.ts";
import type { RunState } from "../core/model/state.ts";
import { isIn, type Task } from "../core/model/task.ts";
import { newsAfterDone } from "../core/tasks/after-done.ts";

const MESSAGE_CHARACTERS = 300;

export class PaneNews {
  readonly #state: RunState;
  readonly #panes: Panes;
  /** The tasks that the user has called done, each with what they were last told of it. */
  readonly #told: Map<Task, string | null> = new Map();

  constructor(state: RunState, panes: Panes) {
    this.#state = state;
    this.#panes = panes;
    for (const task of state.tasks.values()) if (task.wasCalledDone) this.#told.set(task, newsAfterDone(state, task));
  }

  /** Call this with each step once it is journalled, and with the tasks whose phase the step changed. */
  onRecord(step: Step, changed: readonly Task[]): void {
    const state = this.#state;
    if (!state.tmux) return;
    for (const task of changed) this.#panes.mark(task.spec.id, { needsUser: isIn(task, "waiting", "failed") });

    const finished = step.type === "finished" && step.byPerson && state.tasks.get(step.task);
    if (finished) this.#told.set(finished, null);
    for (const [task, told] of this.#told) {
      const news = newsAfterDone(state, task);
      if (news === null || news === told) continue;
      this.#told.set(task, news);
      this.#panes.announce(`pleach: ${oneLine(news, MESSAGE_CHARACTERS)}`);
    }
  }
}
