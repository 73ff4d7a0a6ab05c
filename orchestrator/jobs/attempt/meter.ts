import type { Activity } from "../../../agent/contract/agent.ts";
import { Countdown } from "../../../system/process/countdown.ts";
import { hideSecrets, LONGEST_SECRET } from "../../../system/secrets/hide.ts";
import { oneLine } from "../../../system/text/text.ts";
import type { TaskActivity } from "../../client/protocol.ts";
import type { Task } from "../../core/model/task.ts";
import { timeLeft } from "../../core/tasks/limits.ts";
import type { Run } from "../../workspace/site.ts";

/** Time is not counted while setup runs, while the agent waits for an answer, or once it has ended. */
type Pause = "setup" | "question" | "end";

/** Measures one attempt. Its time, turns and cost are written to the journal. What the agent is doing is only shown. */
export class Meter {
  readonly #run: Run;
  readonly #task: Task;
  readonly #filesWritten: Set<string> = new Set();
  /** The task's working time when the clock started. */
  readonly #msBefore: number;
  #clock: Countdown | undefined;
  readonly #pausedFor: Set<Pause> = new Set();
  /** The turns and the time that the task had used when the model last answered. */
  #usedAtLastReply: { turns: number; ms: number };
  #doing: string = "starting";
  /** How much of the model's context is used, in percent. */
  #context: number | null = null;
  /** The clock's reading when the agent last showed that it is working. */
  #lastActiveMs: number = 0;

  constructor(run: Run, task: Task) {
    this.#run = run;
    this.#task = task;
    this.#msBefore = task.used.ms;
    this.#usedAtLastReply = task.used;
  }

  /** Counts working time until `ended` settles. */
  startClock(ended: Promise<unknown>, onTimeout: () => void): void {
    // `timeLeft` already lacks the part of this attempt that has been journalled, and the clock counts that part too.
    const limit = (): number => timeLeft(this.#run.state, this.#task) + this.#task.used.ms - this.#msBefore;
    const clock = new Countdown(limit, onTimeout);
    this.#clock = clock;
    this.setPaused("end", false);
    const stop = (): void => {
      this.setPaused("end", true);
      clock.stop();
    };
    ended.then(stop, stop);
  }

  setPaused(why: Pause, paused: boolean): void {
    if (paused) this.#pausedFor.add(why);
    else this.#pausedFor.delete(why);
    this.#clock?.pause(this.#pausedFor.size > 0);
  }

  /** Journals the time up to the end, if any was counted. */
  close(): void {
    this.#clock?.stop();
    if (this.#clock) this.#record({});
  }

  countTurn(): void {
    this.#record({ turns: this.#task.used.turns + 1 });
  }

  spent(cost: number | null): void {
    if (cost !== this.#task.cost) this.#record({ cost });
  }

  noteReply(): void {
    this.#usedAtLastReply = { turns: this.#task.used.turns, ms: this.activity().ms };
  }

  /** Gives back the turns and the time that have gone by since the model last answered. */
  refund(): void {
    this.#record(this.#usedAtLastReply);
  }

  /** Takes note of what the agent is doing now. */
  see({ doing, context, file }: Activity): void {
    this.#lastActiveMs = this.#clock?.elapsed() ?? 0;
    if (doing) this.#doing = oneLine(hideSecrets(doing.slice(0, LONGEST_SECRET)), 200);
    if (context !== undefined) this.#context = context;
    if (file) this.#filesWritten.add(file);
  }

  activity(): TaskActivity {
    const elapsed = this.#clock?.elapsed() ?? 0;
    return {
      doing: this.#doing,
      context: this.#context,
      files: this.#filesWritten.size,
      ms: this.#msBefore + elapsed,
      silentMs: elapsed - this.#lastActiveMs,
    };
  }

  #record(update: { cost?: number | null; turns?: number; ms?: number }): void {
    const { cost = this.#task.cost, turns = this.#task.used.turns, ms = this.activity().ms } = update;
    this.#run.append({ type: "used", task: this.#task.spec.id, cost, turns, ms });
  }
}
