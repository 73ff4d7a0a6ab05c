// Prints a run's progress on stderr, with one plain line for each event.

import type { RunView } from "../client/view.ts";
import { findTask, type RunState } from "../core/model/state.ts";
import type { RecordListener } from "../journal/journal.ts";
import { eventsOf } from "../reports/events.ts";
import type { RunEvent } from "../reports/public-types.ts";
import { STANDINGS, standingOf } from "../reports/words.ts";
import { describeActivity, isSilent } from "./activity.ts";
import { say } from "./print.ts";

const LONGEST_ALIGNED_ID = 24;

export class Narrator {
  readonly #since: number;
  /** The tasks whose silence has been reported. */
  readonly #silent: Set<string> = new Set();
  /** The width of the column that names each line's subject. */
  #width: number = "check".length;

  /** The first `since` records of the journal are not narrated. */
  constructor(since: number) {
    this.#since = since;
  }

  readonly onRecord: RecordListener = (record, changed, state) => {
    if (record.type === "created") this.#widenFor(state.header.tasks);
    if (record.type === "added") this.#widenFor(record.tasks);
    if (state.records <= this.#since) return;
    for (const event of eventsOf(record, changed, state)) {
      // A new task that waits for nothing gets its line in a moment, when it starts.
      if (record.type === "added" && event.text === "") continue;
      this.#line(event.at, subjectOf(event), wordOf(state, event), event.text);
    }
  };

  /** Reports each task that has fallen silent, once for each silence. */
  onActivity({ activities }: RunView): void {
    for (const [task, activity] of Object.entries(activities)) {
      if (!isSilent(activity)) {
        this.#silent.delete(task);
      } else if (!this.#silent.has(task)) {
        this.#silent.add(task);
        this.#line(Date.now(), task, "running", describeActivity(activity));
      }
    }
  }

  #widenFor(tasks: readonly { id: string }[]): void {
    for (const { id } of tasks) this.#width = Math.max(this.#width, Math.min(id.length, LONGEST_ALIGNED_ID));
  }

  #line(at: number, subject: string, state: string, text: string): void {
    const time = new Date(at).toTimeString().slice(0, 8);
    say([time, subject.padEnd(this.#width), ...(state ? [state.padEnd(8)] : []), text].join("  ").trimEnd());
  }
}

function wordOf(state: RunState, event: RunEvent): string {
  if (event.type === "task") return STANDINGS[standingOf(state, findTask(state, event.task))];
  return "state" in event ? event.state : "";
}

function subjectOf(event: RunEvent): string {
  switch (event.type) {
    case "task":
      return event.task;
    case "notice":
      return "note";
    case "provider":
      return "model";
    default:
      return event.type;
  }
}
