// Ends the processes that carry a mark. A pid is only ever signalled straight after its mark was seen.

import { setTimeout as delay } from "node:timers/promises";
import { hasCode } from "../text/error.ts";
import type { Launch } from "./launch.ts";
import { HAS_PROC, type Mark, marked } from "./marks.ts";
import { findMarked, type Found, fromPs, listProcesses } from "./process-table.ts";

const GRACE_MS = 3000;
const GIVE_UP_MS = 15_000;
const FOLLOW_MS = 500;

/** Without /proc, the marks whose processes are listed at intervals. */
const followed = new Set<Mark>();
/** What the last sweep of each mark could not end. */
const survivors = new Map<Mark, Found["processes"]>();
let follower: NodeJS.Timeout | undefined;

/** Marks the launch, so that `sweep` finds the process and all its descendants. Start the result without changing it. */
export function tracked(launch: Launch, mark: Mark): Launch {
  if (!HAS_PROC) {
    followed.add(mark);
    follower ??= setInterval(() => void follow(), FOLLOW_MS).unref();
  }
  return marked(launch, mark);
}

/** Without /proc, a descendant can be found only while its parent lives, so the processes are listed at intervals. */
async function follow(): Promise<void> {
  try {
    const listing = followed.size > 0 ? await listProcesses() : null;
    if (listing) for (const mark of followed) fromPs(mark, listing);
  } catch {
    // The sweep looks again, and says what is wrong.
  }
}

/**
 * Ends every other process that carries the mark: SIGTERM first, SIGKILL after a grace period. `exited` resolves when
 * the main process has ended, so there is no need to look again before. Returns the processes that cannot be ended.
 */
export async function sweep(mark: Mark, exited?: Promise<unknown>): Promise<Found["processes"]> {
  const started = performance.now();
  const signalled = new Set<number>();
  const notPermitted = new Set<number>();
  let pause = 5;
  // There is no event for the exit of a process that is not our child, so we poll.
  while (true) {
    const waited = performance.now() - started;
    const { processes, complete } = await look(mark, { mayRetry: waited < GIVE_UP_MS });
    const nothingLeftToEnd = complete && processes.every(({ pid }) => notPermitted.has(pid));
    if (nothingLeftToEnd || waited > GIVE_UP_MS) {
      followed.delete(mark);
      if (processes.length > 0) survivors.set(mark, processes);
      else survivors.delete(mark);
      return processes;
    }
    for (const { pid } of processes) {
      if (waited <= GRACE_MS && signalled.has(pid)) continue;
      if (!signal(pid, waited > GRACE_MS ? "SIGKILL" : "SIGTERM")) notPermitted.add(pid);
      signalled.add(pid);
    }
    await (exited ? Promise.race([exited, delay(GRACE_MS, null, { ref: false })]) : delay(pause));
    exited = undefined;
    pause = Math.min(pause * 2, 100);
  }
}

export function survivorsOf(mark: Mark): Found["processes"] {
  return survivors.get(mark) ?? [];
}

/** If file descriptors or processes have run out, a caller that `mayRetry` is told to look again. */
async function look(mark: Mark, { mayRetry }: { mayRetry: boolean }): Promise<Found> {
  try {
    return await findMarked(mark);
  } catch (error) {
    if (mayRetry && hasCode(error, "EMFILE", "ENFILE", "EAGAIN")) return { processes: [], complete: false };
    throw error;
  }
}

/** Signals a process, or with a negative id a group, that may have just ended. False if it is another user's. */
export function signal(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch (error) {
    return !hasCode(error, "EPERM");
  }
}
