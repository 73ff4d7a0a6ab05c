/** Keeps the end of a stream of bytes. Nothing is copied until it is read, so a flood of output makes little garbage. */
export class Tail {
  readonly #mostBytes: number;
  /** The older chunks are dropped once the newer ones are enough. */
  #older: Buffer[] = [];
  #newer: Buffer[] = [];
  #newerBytes: number = 0;

  constructor(mostBytes: number) {
    this.#mostBytes = mostBytes;
  }

  add(chunk: Buffer): void {
    this.#newer.push(chunk);
    this.#newerBytes += chunk.length;
    if (this.#newerBytes < this.#mostBytes) return;
    this.#older = this.#newer;
    this.#newer = [];
    this.#newerBytes = 0;
  }

  read(): Buffer {
    return Buffer.concat([...this.#older, ...this.#newer]).subarray(-this.#mostBytes);
  }
}
