import { appendFileSync, fdatasyncSync, ftruncateSync, openSync } from "node:fs";
import { failure } from "../../../system/error.ts";
import { LineReader } from "../../../system/line-reader.ts";
import { apply } from "../state/fold.ts";
import { initialState, type RunState, type Task } from "../state/state.ts";
import type { RunFiles } from "./files.ts";
import { FORMAT, type JournalRecord, type Step } from "./records.ts";

/** Hears of each record once it is applied, with the tasks whose state it changed. */
export type RecordListener = (record: JournalRecord, moved: readonly Task[], state: RunState) => void;

/** After these something irreversible follows, or is promised, so they must survive a power cut too. */
const DURABLE: ReadonlySet<Step["type"]> = new Set([
  "created",
  "added",
  "sent",
  "retried",
  "moving",
  "moved",
  "closed",
]);

/** A run's state, as the fold of its journal. Anyone may read. Only the holder of the run's lock may append. */
export class Journal {
  readonly #path: string;
  readonly #reader: LineReader;
  #fd: number | undefined;
  #state: RunState | undefined;
  onRecord: RecordListener = () => {};

  constructor(path: string) {
    this.#path = path;
    this.#reader = new LineReader(path);
  }

  get state(): RunState {
    if (!this.#state)
      throw failure(`${this.#path} holds no run`, "It was cut off as it began, before any work. Start it again.");
    return this.#state;
  }

  /** Applies what has been appended since the last call. */
  catchUp(): this {
    for (const line of this.#reader.read()) this.#apply(this.#parse(line));
    return this;
  }

  /** Call `catchUp` first. The file stays open, so that running out of descriptors can still be written down. */
  append(step: Step): void {
    const line = `${JSON.stringify({ at: Date.now(), ...step })}\n`;
    const fd = (this.#fd ??= openSync(this.#path, "a"));
    // Drops a last line that a crash or a full disk has torn.
    ftruncateSync(fd, this.#reader.offset);
    appendFileSync(fd, line);
    if (DURABLE.has(step.type)) fdatasyncSync(fd);
    this.#reader.offset += Buffer.byteLength(line);
    // Parsed again, so that the writer's state is exactly what a reader's would be.
    this.#apply(this.#parse(line));
  }

  #parse(line: string): JournalRecord {
    try {
      return JSON.parse(line) as JournalRecord;
    } catch {
      const number = (this.#state?.records ?? 0) + 1;
      throw failure(
        `line ${number} of ${this.#path} is damaged`,
        "The tasks' work is on their branches: git branch --list 'pleach/*'",
        "To go on from before the damage, delete that line and all after it.",
      );
    }
  }

  #apply(record: JournalRecord): void {
    if (record.type === "created") {
      if (record.format > FORMAT)
        throw failure(`${this.#path} was written by a newer pleach (format ${record.format})`, "Upgrade pleach.");
      this.#state = initialState(record.header, record.at);
    }
    this.onRecord(record, apply(this.state, record), this.state);
  }
}

/** As far as it is written. Whether its supervisor is still alive, only a `RunView` can tell. */
export function readState({ journal }: RunFiles): RunState {
  return new Journal(journal).catchUp().state;
}
