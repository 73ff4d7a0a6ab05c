/**
 * The workers that have declined an attempt. The queue cannot leave a worker out, and one that lacks the remote holds
 * the job for as long as git is tried. So each is turned away once before it may try again. That sends it to the back
 * of the idle workers, since the server hands a job to whichever has waited longest.
 */
export class Decliners {
  readonly #all: Set<string> = new Set();
  #toTurnAway: Set<string> = new Set();

  add(worker: string): void {
    this.#toTurnAway = new Set(this.#all.add(worker));
  }

  /** One that comes twice is let in: no other is idle, and it may have been fixed. */
  admit(worker: string): boolean {
    return !this.#toTurnAway.delete(worker);
  }
}
