// A run talks to GitHub one piece of work at a time, and waits out a rate limit or an outage.

import { setTimeout as delay } from "node:timers/promises";
import PQueue from "p-queue";
import { failure } from "../../../system/text/error.ts";
import { duration } from "../../../system/text/text.ts";
import { Unavailable } from "../../github/gh.ts";
import { toMs } from "../../settings/duration.ts";
import type { Run } from "../../workspace/site.ts";

const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 5 * 60_000;
/** A timer cannot exceed 24 days. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A look must not see a branch in the middle of a push. A process has only one run. */
const turns = new PQueue({ concurrency: 1 });
/** The time before which GitHub has asked to be left alone. */
let quietUntil = 0;

/** `work` is begun again after each failure that may pass, so it has to read first what has been done already. */
export async function patiently<T>(run: Run, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  let waited = 0;
  for (let failures = 0; ; failures++) {
    await pause(quietUntil - Date.now(), signal);
    try {
      return await turns.add(work);
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof Unavailable)) throw error;
      const limit = toMs(run.state.settings.outageTimeout);
      if (waited >= limit) throw failure(error.message, `That has outlasted the outageTimeout of ${duration(limit)}.`);
      // A single failure is not worth a word.
      if (failures === 1 || error.until > 0) tellOnce(run, error);
      quietUntil = error.until;
      const wait = Math.max(Math.min(FIRST_WAIT_MS * 2 ** failures, LONGEST_WAIT_MS), error.until - Date.now());
      waited += wait;
      await pause(wait, signal);
    }
  }
}

export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  if (ms > 0) await delay(Math.min(ms, LONGEST_TIMER_MS), null, { signal }).catch(() => {});
  signal.throwIfAborted();
}

/** A run may follow for weeks, and its summary has every notice. */
function tellOnce(run: Run, { message }: Unavailable): void {
  const start = "pleach has had to wait for GitHub, and tries again by itself. ";
  if (!run.state.notices.some((text) => text.startsWith(start))) run.notice(start + message);
}
