// Runs git's fetch, push and ls-remote against the cluster's remote, for supervisors and workers alike.

import { setTimeout as delay } from "node:timers/promises";
import { failure } from "../../system/text/error.ts";
import type { Place } from "../../worktrees/git/git.ts";
import { type Transfer, type TransferCommand, tryTransfer } from "../../worktrees/git/transfer.ts";
import { withoutCredentials } from "../settings/credentials.ts";

const RETRY_DELAYS_MS: readonly number[] = [500, 2000, 4000, 8000];

export interface RetriedTransfer extends Transfer {
  /** A failure is retried for about 15 seconds, or until this signal fires. */
  retryUntil: AbortSignal;
}

/** A value for `retryUntil`. */
export const NO_RETRY: AbortSignal = AbortSignal.abort();

/** Returns git's output. */
export async function transfer(
  place: Place,
  command: TransferCommand,
  { retryUntil, ...what }: RetriedTransfer,
): Promise<string> {
  let result = await tryTransfer(place, command, what);
  for (const ms of RETRY_DELAYS_MS) {
    if (result.code === 0) break;
    await delay(ms, null, { signal: retryUntil }).catch(() => {});
    if (retryUntil.aborted) break;
    result = await tryTransfer(place, command, what);
  }
  if (result.code === 0) return result.stdout;
  throw failure(withoutCredentials(`git ${command} failed on ${what.remote}: ${result.stderr.slice(-2000)}`));
}
