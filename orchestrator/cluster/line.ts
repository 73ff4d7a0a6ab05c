import { Duplex } from "node:stream";

/** `seq` counts each side's frames from 1. One without data is a sign of life, and one with `seq` 0 hangs up. */
export interface Frame {
  seq: number;
  data: Buffer;
}

export const HANG_UP: Frame = { seq: 0, data: Buffer.alloc(0) };

const FRAME_BYTES = 256 * 1024;
export const BEAT_MS = 2500;
/** Counted in our own beats and not by the clock, so that a process which was frozen does not blame the other end. */
const SILENT_BEATS = 8;

/**
 * A connection between two processes, made of stream entries. As with a socket, all arrives once and in order, or else
 * it closes. A client repeats a command whose reply was lost, and a server that restarts may forget some.
 */
export class Line extends Duplex {
  readonly #post: (frame: Frame) => Promise<unknown>;
  #sent: number = 0;
  #received: number = 0;
  #silentBeats: number = 0;

  constructor(post: (frame: Frame) => Promise<unknown>) {
    super();
    this.#post = post;
    this.once("end", () => this.destroy());
  }

  receive({ seq, data }: Frame): void {
    this.#silentBeats = 0;
    if (this.#received < 0 || (seq > 0 && seq <= this.#received)) return;
    if (seq !== ++this.#received) {
      this.#received = -1;
      this.push(null);
    } else if (data.length > 0) {
      this.push(data);
    }
  }

  /** Call every `BEAT_MS`. */
  beat(): void {
    if (++this.#silentBeats > SILENT_BEATS) this.destroy();
    else if (this.writable && this.writableLength === 0) this.#send(Buffer.alloc(0)).catch(() => this.destroy());
  }

  /** Closes once all that was written has reached the server. */
  destroySoon(): void {
    this.end(() => this.destroy());
  }

  override _read(): void {}

  /** One frame is under way at a time, and what is written meanwhile shares the next. */
  override _writev(writes: { chunk: Buffer }[], done: (error?: Error) => void): void {
    this.#send(Buffer.concat(writes.map(({ chunk }) => chunk))).then(() => done(), done);
  }

  override _destroy(_: Error | null, done: (error: null) => void): void {
    if (this.#received >= 0) this.#post(HANG_UP).catch(() => {});
    done(null);
  }

  async #send(data: Buffer): Promise<void> {
    for (let at = 0; !this.destroyed && (at === 0 || at < data.length); at += FRAME_BYTES)
      await this.#post({ seq: ++this.#sent, data: data.subarray(at, at + FRAME_BYTES) });
  }
}
