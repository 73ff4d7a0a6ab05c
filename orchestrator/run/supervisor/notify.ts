import PQueue from "p-queue";
import { runShell } from "../../../system/shell.ts";
import { subMark } from "../../../system/sweep.ts";
import { printable } from "../../../system/text.ts";
import type { Run } from "./context.ts";

const TIMEOUT_MS = 10_000;

/** Runs the user's `notify` command. The news travels in its environment, so no text becomes shell code. */
export class Notifier {
  readonly #run: Run;
  readonly #queue: PQueue = new PQueue({ concurrency: 1 });

  constructor(run: Run) {
    this.#run = run;
  }

  tell(event: "waiting" | "finished" | "interrupted", message: string, task?: string): void {
    const { state, repo, files, env, mark } = this.#run;
    const command = state.settings.notify;
    if (command === undefined) return;
    const news = { PLEACH_RUN: files.id, PLEACH_EVENT: event, PLEACH_MESSAGE: printable(message), PLEACH_TASK: task };
    const signal = AbortSignal.any([]);
    const log = files.log("notify", "all");
    // A notification that fails is in its log, and is no reason to fail the run.
    this.#queue
      .add(() =>
        runShell({
          command,
          cwd: repo.root,
          env: { ...env, ...news },
          mark: subMark(mark, "notify"),
          log,
          signal,
          timeoutMs: TIMEOUT_MS,
        }),
      )
      .catch(() => {});
  }

  idle(): Promise<void> {
    return this.#queue.onIdle();
  }
}
