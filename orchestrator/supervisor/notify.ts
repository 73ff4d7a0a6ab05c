// Runs the user's `notify` command when a task needs them, a provider becomes unavailable, or the run ends.

import PQueue from "p-queue";
import { subMark } from "../../system/process/marks.ts";
import { runShell } from "../../system/process/shell.ts";
import { oneLine, printable } from "../../system/text/text.ts";
import { closedBelow } from "../core/landing/push.ts";
import type { Step } from "../core/model/records.ts";
import { findTask, type RunState } from "../core/model/state.ts";
import type { Task } from "../core/model/task.ts";
import { isNews, taskNeeds } from "../core/needs.ts";
import { sentenceOf } from "../reports/advice.ts";
import type { Run } from "../workspace/site.ts";

const TIMEOUT_MS = 10_000;

export class Notifier {
  readonly #run: Run;
  readonly #queue: PQueue = new PQueue({ concurrency: 1 });
  /** The providers whose outage has been reported, so that each failed retry is not reported again. */
  readonly #unavailable: Set<string> = new Set();

  constructor(run: Run) {
    this.#run = run;
  }

  /** Call this with each step once it is journalled, and with the tasks whose phase the step changed. */
  onRecord(step: Step, changed: readonly Task[]): void {
    const { state } = this.#run;
    if (state.settings.notify === undefined) return;
    for (const need of taskNeeds(state, affectedBy(state, step, changed)).filter((one) => isNews(state, one)))
      this.tell(need.task.phase.is === "held" ? "held" : "waiting", sentenceOf(need, 1000), need.task.spec.id);
    if (step.type === "published" && step.error !== null && state.settings.follow)
      this.tell("waiting", oneLine(step.error, 1000), state.branches.get(step.branch)?.task?.spec.id);

    if (step.type === "recovered") this.#unavailable.delete(step.provider);
    if (step.type === "outage" && !this.#unavailable.has(step.provider)) {
      this.#unavailable.add(step.provider);
      this.tell("outage", `${step.provider} is unavailable: ${step.why}`);
    }
  }

  tell(event: "waiting" | "held" | "outage" | "finished" | "interrupted", message: string, task?: string): void {
    const { state, repo, files, env, mark } = this.#run;
    const command = state.settings.notify;
    if (command === undefined) return;
    // The message is passed in the environment, so that no text becomes shell code.
    const news = { PLEACH_RUN: files.id, PLEACH_EVENT: event, PLEACH_MESSAGE: printable(message), PLEACH_TASK: task };
    const neverAborted = AbortSignal.any([]);
    const notify = (): Promise<unknown> =>
      runShell({
        command,
        cwd: repo.root,
        env: { ...env, ...news },
        mark: subMark(mark, "notify"),
        log: files.log("notify", "all"),
        signal: neverAborted,
        timeoutMs: TIMEOUT_MS,
      });
    // A failed notification shows in its log, and is no reason to fail the run.
    this.#queue.add(notify).catch(() => {});
  }

  /** Resolves once every notification so far has been sent. */
  idle(): Promise<void> {
    return this.#queue.onIdle();
  }
}

/** A task gets a new need without a change of its phase when it asks a second question, or the pull request below it closes. */
function affectedBy(state: RunState, step: Step, changed: readonly Task[]): readonly Task[] {
  if (step.type === "asked") return [findTask(state, step.task)];
  if (step.type !== "pull request") return changed;
  return [...changed, ...[...state.pullRequests].filter((task) => closedBelow(state, task)?.spec.id === step.task)];
}
