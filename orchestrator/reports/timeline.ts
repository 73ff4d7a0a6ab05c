// Records when each task and each check ran, and what went wrong. The state keeps no such history, so it is gathered
// from the journal.

import type { CheckRun, Trial } from "../core/model/check-run.ts";
import { runningTime } from "../core/model/state.ts";
import { endingOf, type Phase, type Task } from "../core/model/task.ts";
import { shownRun } from "../core/queue/left-out-tests.ts";
import { describeRejection } from "../core/tasks/rejections.ts";
import type { RecordListener } from "../journal/journal.ts";

/** A period, in milliseconds of the run's running time. `until` is null if the period has not ended. */
export interface Span {
  since: number;
  until: number | null;
}

export interface CheckSpan extends Span {
  /** Checks that overlap in time are in different lanes. */
  lane: number;
  tasks: string[];
  trial: Trial | undefined;
  /** Null if the check was cancelled or is still running. */
  verdict: CheckRun | null;
}

export interface TaskSpan extends Span {
  phase: (typeof DRAWN_PHASES)[number];
}

/** A moment at which a task's work went no further. */
export interface Setback {
  at: number;
  kind: "failed" | "stopped" | "blocked" | "sent back";
  why: string;
}

const DRAWN_PHASES = ["running", "waiting", "held", "ready"] as const satisfies Phase["is"][];

export class Timeline {
  readonly tasks: Map<Task, { spans: TaskSpan[]; setbacks: Setback[] }> = new Map();
  readonly checks: CheckSpan[] = [];
  /** The running checks, by commit. */
  readonly #open: Map<string, CheckSpan> = new Map();

  readonly onRecord: RecordListener = (record, changed, state) => {
    const now = runningTime(state, state.updatedAt);
    for (const task of changed) this.#enterPhase(task, now);
    if (record.type === "closed") for (const commit of this.#open.keys()) this.#close(commit, now, null);
    if (record.type === "checked") this.#close(record.commit, now, shownRun(state, record));
    if (record.type === "cancelled" || record.type === "checking") this.#close(record.commit, now, null);
    if (record.type === "checking") this.#begin(record.commit, now, record.tasks ?? [], record.trial);
  };

  #enterPhase(task: Task, now: number): void {
    const { spans, setbacks } = this.tasks.get(task) ?? { spans: [], setbacks: [] };
    this.tasks.set(task, { spans, setbacks });
    const last = spans.at(-1);
    const wasUnderWay = last?.until === null;
    if (wasUnderWay) last.until = now;

    const phase = DRAWN_PHASES.find((name) => name === task.phase.is);
    const ending = endingOf(task);
    if (phase) spans.push({ since: now, until: null, phase });
    else if (ending)
      setbacks.push({ at: now, kind: ending.reason === "blocked" ? "blocked" : ending.is, why: ending.error });
    else if (wasUnderWay && task.phase.is === "queued" && task.rejection)
      setbacks.push({ at: now, kind: "sent back", why: describeRejection(task.rejection) });
  }

  #begin(commit: string, since: number, tasks: string[], trial: Trial | undefined): void {
    let lane = 0;
    while (this.#open.values().some((other) => other.lane === lane)) lane++;
    const check = { since, until: null, lane, tasks, trial, verdict: null };
    this.checks.push(check);
    this.#open.set(commit, check);
  }

  #close(commit: string, until: number, verdict: CheckRun | null): void {
    const check = this.#open.get(commit);
    if (!check) return;
    check.until = until;
    check.verdict = verdict;
    this.#open.delete(commit);
  }
}
