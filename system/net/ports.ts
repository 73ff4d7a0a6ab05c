// Gives each worktree a block of ports, so that the servers of tasks that run at once do not collide.

import { createHash } from "node:crypto";
import { createServer } from "node:net";
import { join } from "node:path";
import { type Lock, tryLock } from "../files/lock.ts";
import { homeFolder } from "../files/places.ts";
import { failure, hasCode } from "../text/error.ts";

// These ports lie below the ranges from which Linux and macOS hand out ports to outgoing connections.
const FIRST_PORT = 20_000;
const BLOCKS = 1200;
export const BLOCK_SIZE = 10;

export interface Ports extends Lock {
  first: number;
}

/**
 * Leases ten free ports, which no other pleach process of this user then gets. The same key gets the same ports when
 * they are free, so a port that `setup` wrote into a worktree's files stays right.
 */
export async function leasePorts(key: string): Promise<Ports> {
  const preferred = createHash("sha256").update(key).digest().readUInt32BE();
  for (let step = 0; step < BLOCKS; step++) {
    const first = FIRST_PORT + ((preferred + step) % BLOCKS) * BLOCK_SIZE;
    const lock = tryLock(join(homeFolder(), "ports", String(first)));
    if (!lock) continue;
    const free = await Promise.all(Array.from({ length: BLOCK_SIZE }, (_, offset) => isFree(first + offset)));
    if (free.every(Boolean)) return { ...lock, first };
    lock.release();
  }
  throw failure(`found no ${BLOCK_SIZE} free ports from ${FIRST_PORT} up`, "Close some servers, or lower --jobs.");
}

/** On macOS the wildcard address can be bound while a server has the port on a loopback address, so those are tried too. */
async function isFree(port: number): Promise<boolean> {
  if (await bindError(port)) return false;
  // A machine may lack one of these addresses, and then nobody has a port there.
  for (const host of ["127.0.0.1", "::1"]) if (hasCode(await bindError(port, host), "EADDRINUSE")) return false;
  return true;
}

function bindError(port: number, host?: string): Promise<Error | null> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once("error", resolve);
    server.listen({ port, host }, () => server.close(() => resolve(null)));
  });
}
