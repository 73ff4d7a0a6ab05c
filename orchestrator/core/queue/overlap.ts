// A check may be unable to run beside another run of itself, as when it uses a fixed port or one database. So a failure
// is repeated with no other check running, until two runs have passed side by side.

import type { CheckRun } from "../model/check-run.ts";
import type { Checks } from "../model/state.ts";

/** How programs say that another process has a port, a file or a lock that they need. */
const RESOURCE_IS_TAKEN =
  /EADDRINUSE|EBUSY|already (in use|running|allocated|exists)|is in use|is locked|deadlock|could not (obtain|acquire)|being accessed by other/i;

/** A suspect waits for at most this many passes to show that checks can overlap. */
const MOST_PASSES_TO_LEARN = 4;

/** Whether another run of the check may be the cause of this failure. Such a failure does not count towards blame. */
export function mayHaveCollided(checks: Checks, failure: CheckRun): boolean {
  if (failure.alone) return false;
  return maySayResourceIsTaken(failure) || (Boolean(failure.overlapped) && !trustsOverlap(checks));
}

export function mustRepeatAlone(checks: Checks, failure: CheckRun): boolean {
  return maySayResourceIsTaken(failure) || !trustsOverlap(checks);
}

/** Whether it is worth waiting for two runs to pass side by side. A check that takes a lock may never show that. */
export function mayComeToTrustOverlap({ canOverlap, flaky, passesWithSuspects, saidResourceIsTaken }: Checks): boolean {
  return canOverlap === null && flaky === 0 && !saidResourceIsTaken && passesWithSuspects < MOST_PASSES_TO_LEARN;
}

/** Output in another language than English may say anything. */
export function maySayResourceIsTaken({ output, tests, translated }: CheckRun): boolean {
  if (translated) return true;
  const messages = tests?.failed.flatMap(({ message }) => message ?? []) ?? [];
  return [output, ...messages].some((text) => RESOURCE_IS_TAKEN.test(text));
}

/** A flake may be a collision that happens only now and then. */
function trustsOverlap({ canOverlap, flaky }: Checks): boolean {
  return canOverlap === true && flaky === 0;
}
