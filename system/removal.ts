// Programs leave folders that their owner may not change, as Go's module cache is. That stops everyone but root.
import { chmodSync, lstatSync, readdirSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { unlessMissing } from "./files.ts";

const ALL = { recursive: true, force: true } as const;
const OWNER = 0o700;

/** Removes whatever is there, read-only folders included. It follows no link. */
export async function removeAll(path: string): Promise<void> {
  try {
    await rm(path, ALL);
  } catch {
    unlockAll(path);
    await rm(path, ALL);
  }
}

export function removeAllSync(path: string): void {
  unlockAll(path);
  rmSync(path, ALL);
}

/** Gives a folder's owner all rights to it. False if it is no folder, which a link to one is not. */
export function unlockFolder(path: string): boolean {
  const stats = unlessMissing(() => lstatSync(path), null);
  if (!stats?.isDirectory()) return false;
  if ((stats.mode & OWNER) !== OWNER) chmodSync(path, stats.mode | OWNER);
  return true;
}

/** Unlocks each folder in it too. Files keep their modes, since one may be a hard link into a package cache. */
export function unlockAll(path: string): void {
  if (!unlockFolder(path)) return;
  for (const entry of unlessMissing(() => readdirSync(path, { withFileTypes: true }), [])) {
    if (entry.isDirectory()) unlockAll(join(path, entry.name));
  }
}
