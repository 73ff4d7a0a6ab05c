import { appendFileSync, fdatasyncSync, ftruncateSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { LineReader } from "../../system/files/line-reader.ts";
import { explain, failure, toProblem } from "../../system/text/error.ts";
import { apply } from "../core/fold.ts";
import { FORMAT, type JournalRecord, type Step } from "../core/model/records.ts";
import { initialState, type RunState } from "../core/model/state.ts";
import type { Task } from "../core/model/task.ts";
import { RunFiles } from "./files.ts";
import { fromFormat1 } from "./format-1.ts";
import { fromFormat2 } from "./format-2.ts";
import { hideInRecord } from "./hidden-text.ts";
import { recallNewSecrets, recallSecrets } from "./run-secrets.ts";

/** Called for each record after it has been applied, with the tasks whose phase it changed. */
export type RecordListener = (record: JournalRecord, changed: readonly Task[], state: RunState) => void;

interface Applied {
  record: JournalRecord;
  changed: Task[];
}

/** These records precede an irreversible step or a promise to the user, so they are flushed to survive a power cut. */
const DURABLE: readonly Step["type"][] = ["created", "added", "sent", "retried", "moving", "moved", "closed"];

/**
 * A run's journal, a file with one JSON record on each line, and the state that applying those records gives. Any
 * process may read the journal. Only the holder of the run's lock may append to it.
 */
export class Journal {
  readonly #path: string;
  readonly #reader: LineReader;
  #fd: number | undefined;
  #format: number = FORMAT;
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

  /** How much of the file the state is made from. */
  get bytes(): number {
    return this.#reader.offset;
  }

  /** Applies what has been appended since the last call. */
  catchUp(): this {
    const lines = this.#reader.read();
    // A reader that stays open, such as the dashboard, goes on to show patches of the work that these records name.
    if (this.#state && lines.length > 0) recallNewSecrets(dirname(this.#path));
    let number = this.#state?.records ?? 0;
    const damaged = (): Error =>
      failure(
        `line ${number} of ${this.#path} is damaged`,
        "The tasks' work is on their branches: git branch --list 'pleach/*'",
        "To go on from before the damage, delete that line and all after it.",
      );
    for (const line of lines) {
      number++;
      const { record, changed } = this.#apply(line, damaged);
      this.onRecord(record, changed, this.state);
    }
    return this;
  }

  /** Call `catchUp` first. If this throws, the state can no longer be trusted, but the file can. */
  append(step: Step): void {
    // An older pleach would skip the records that it does not know. This record makes it refuse the journal instead.
    if (this.#format < FORMAT && step.type !== "created") this.append({ type: "created", format: FORMAT });
    if (step.type === "created" && step.header) recallSecrets(dirname(this.#path), step.header);
    const line = `${JSON.stringify({ at: Date.now(), ...hideInRecord(step) })}\n`;
    // The record is applied before it is written. One that cannot be applied would stop every later reader too.
    const { record, changed } = this.#apply(line, (cause) =>
      failure(`pleach has a bug: its "${step.type}" record cannot be applied (${cause})`, "It was not written."),
    );
    try {
      // The file stays open, so that a failure for lack of file descriptors can still be journalled.
      this.#fd ??= openSync(this.#path, "a");
      const fd = this.#fd;
      // Drops a last line that a crash or a full disk has torn.
      ftruncateSync(fd, this.#reader.offset);
      appendFileSync(fd, line);
      if (DURABLE.includes(step.type)) fdatasyncSync(fd);
    } catch (error) {
      throw failure(`cannot write the journal: ${explain(error)}`);
    }
    this.#reader.offset += Buffer.byteLength(line);
    this.onRecord(record, changed, this.state);
  }

  /** The writer also parses the line that it writes, so that its state is exactly what a reader's would be. */
  #apply(line: string, fault: (cause: string) => Error): Applied {
    try {
      let record = JSON.parse(line) as JournalRecord;
      if (record.type !== "created" && this.#format === 1) record = fromFormat1(record as never, this.state);
      if (record.type === "created") this.#format = record.format;
      if (this.#format <= 2) record = fromFormat2(record, this.#state?.header);
      if (this.#format <= FORMAT) return this.#fold(record);
    } catch (error) {
      throw fault(toProblem(error).message);
    }
    throw failure(`${this.#path} was written by a newer pleach (format ${this.#format})`, "Upgrade pleach.");
  }

  #fold(written: JournalRecord): Applied {
    if (written.type === "created" && written.header) recallSecrets(dirname(this.#path), written.header);
    // Since format 3, a record's secrets are hidden as it is written.
    const record = this.#format <= 2 ? hideInRecord(written) : written;
    if (record.type === "created" && record.header) this.#state = initialState(record.header, record.at);
    return { record, changed: apply(this.state, record) };
  }
}

/** The state as far as the journal is written. To know whether the run's supervisor is still alive, use a `RunView`. */
export function readState({ journal }: RunFiles): RunState {
  return new Journal(journal).catchUp().state;
}

/** How many records the journal has so far. This costs far less than its state. */
export function countRecords({ journal }: RunFiles): number {
  return new LineReader(journal).read().length;
}

/** For going through all runs, where one journal that cannot be read must not hide the others. */
export function tryReadState(files: RunFiles, onError: (error: unknown) => void = () => {}): RunState | null {
  try {
    return readState(files);
  } catch (error) {
    onError(error);
    return null;
  }
}
