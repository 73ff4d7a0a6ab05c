import { appendFileSync, closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { hiddenEnd } from "../secrets/hide.ts";
import { printable } from "../text/text.ts";
import { Tail } from "./tail.ts";

const HEAD_BYTES = 4 * 1024 * 1024;
const TAIL_BYTES = 256 * 1024;
const EXCERPT_CHARACTERS = 6000;

/** Appends a program's output to a file: the first 4 MB as it comes, and the last 256 KB on closing. */
export class BoundedLog {
  readonly #fd: number;
  readonly #tail: Tail = new Tail(TAIL_BYTES);
  #total: number = 0;

  constructor(path: string) {
    mkdirSync(dirname(path), { recursive: true });
    this.#fd = openSync(path, "a");
  }

  write(chunk: Buffer): void {
    if (this.#total < HEAD_BYTES) this.#append(chunk.subarray(0, HEAD_BYTES - this.#total));
    this.#total += chunk.length;
    this.#tail.add(chunk);
  }

  /** Returns the end of the output, short enough for a message, and with its secrets hidden. */
  close(): string {
    const tail = this.#tail.read();
    const unwritten = this.#total - HEAD_BYTES;
    if (unwritten > TAIL_BYTES) this.#append(`\n[${unwritten - TAIL_BYTES} bytes left out]\n`);
    if (unwritten > 0) this.#append(tail.subarray(-unwritten));
    closeSync(this.#fd);
    const text = tail.toString();
    return (text.length > EXCERPT_CHARACTERS ? "…" : "") + printable(hiddenEnd(text, EXCERPT_CHARACTERS)).trim();
  }

  #append(data: Buffer | string): void {
    try {
      appendFileSync(this.#fd, data);
    } catch {
      // On a full disk the log is incomplete, but the program's result still counts.
    }
  }
}
