// Background jobs and setsid daemons leave their process group, but they keep their environment. So whatever we
// start carries a mark there, and is found by it. A pid is only ever signalled straight after its mark was seen.
import { randomBytes } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { findByEnvironment } from "./process-table.ts";

/** `NAME=a/b/`: an environment entry. The name is unique, so the marks of nested runs add up. */
export type Mark = string;

const GRACE_MS = 3000;
const GIVE_UP_MS = 15_000;

export function newMark(): Mark {
  return `PLEACH_MARK_${randomBytes(8).toString("hex")}=`;
}

/** A mark within `mark`: sweeping the outer one ends the inner one's processes too. */
export function subMark(mark: Mark, name: string): Mark {
  return `${mark}${name}/`;
}

export function markEnv(mark: Mark): Record<string, string> {
  const [name = "", value = ""] = mark.split("=");
  return { [name]: value };
}

/**
 * Ends every other process that carries the mark: SIGTERM first, SIGKILL after a grace period. `exited` is the end of
 * the foremost of them, before which there is no need to look again.
 */
export async function sweep(mark: Mark, exited?: Promise<unknown>): Promise<void> {
  const started = performance.now();
  const asked = new Set<number>();
  // There is no event for the exit of a process that is not our child.
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    const { pids, complete } = findByEnvironment(mark);
    const waited = performance.now() - started;
    if ((pids.length === 0 && complete) || waited > GIVE_UP_MS) return;
    for (const pid of pids) {
      if (waited > GRACE_MS) signal(pid, "SIGKILL");
      else if (!asked.has(pid)) signal(pid, "SIGTERM");
      asked.add(pid);
    }
    await (exited ? Promise.race([exited, delay(GRACE_MS, null, { ref: false })]) : delay(pause));
    exited = undefined;
  }
}

/** Signals a process, or with a negative id a group, that may have just ended. */
export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It is gone.
  }
}
