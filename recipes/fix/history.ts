// What the rounds so far have tried, and whether they are getting anywhere.

import type { Failure, TaskResult } from "pleach";

/** One agent's go at some failures. */
export interface Try {
  task: TaskResult;
  failures: Failure[];
  /** How many groups of failures were bundled for it. */
  groups: number;
  /** Its work was merged, and was then taken out again because it had no effect. */
  wasTakenBack?: boolean;
}

export class History {
  /** The tries whose tasks may still need the user. */
  readonly unsettled: Set<Try> = new Set();
  /** How many rounds in a row have made no progress. */
  idleRounds: number = 0;
  readonly #byFailure: Map<string, Try[]> = new Map();
  /** Each list of failures that the check has given, and the ids in the latest one. */
  readonly #lists: Set<string> = new Set();
  #latest: Set<string> | null = null;

  add(tries: readonly Try[]): void {
    for (const one of tries) {
      this.unsettled.add(one);
      for (const failure of one.failures) this.#byFailure.set(failure.id, [...this.triesAt(failure), one]);
    }
  }

  triesAt({ id }: Failure): Try[] {
    return this.#byFailure.get(id) ?? [];
  }

  lastTry(failure: Failure): Try | undefined {
    return this.triesAt(failure).at(-1);
  }

  /** A round makes progress if an earlier failure goes away, unless that only leads back to where an earlier round was. */
  noteRound(left: readonly Failure[]): void {
    const ids = new Set(left.map(({ id }) => id));
    const list = [...ids].sort().join("\n");
    const isProgress = !this.#latest?.isSubsetOf(ids) && !this.#lists.has(list);
    this.idleRounds = isProgress ? 0 : this.idleRounds + 1;
    this.#lists.add(list);
    this.#latest = ids;
  }
}

/** Work that was taken back may be half of a fix, so the next agent starts on it. That is only if one agent follows one. */
export function workToGoOnFrom([only, other]: readonly Try[]): Try | undefined {
  return only?.wasTakenBack && only.groups === 1 && !other ? only : undefined;
}
