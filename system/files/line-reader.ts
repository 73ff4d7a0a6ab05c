import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { unlessMissing } from "./files.ts";

/** Reads a file that another process appends lines to. A last line is not returned until it has its newline. */
export class LineReader {
  readonly #path: string;
  /** The bytes read so far, always a whole number of lines. */
  offset: number = 0;

  constructor(path: string) {
    this.#path = path;
  }

  /** The lines added since the last call. With `complete`, the writer has finished, so a last line needs no newline. */
  read(complete: boolean = false): string[] {
    const fd = unlessMissing(() => openSync(this.#path, "r"), null);
    if (fd === null) return [];
    try {
      const buffer = Buffer.allocUnsafe(Math.max(0, fstatSync(fd).size - this.offset));
      const fresh = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, this.offset));
      const end = complete ? fresh.length : fresh.lastIndexOf("\n") + 1;
      this.offset += end;
      const lines = fresh.toString("utf8", 0, end).split("\n");
      if (lines.at(-1) === "") lines.pop();
      return lines;
    } finally {
      closeSync(fd);
    }
  }
}
