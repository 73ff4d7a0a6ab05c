// A lease reserves a slot for one owner. It is the file ROOT.lease, so it outlives a crash, and keeps others away from
// work that is not saved yet. Leases of earlier releases are still read, so the fields keep their names.

import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { claimFile, readIfExists, replaceFile, unlessMissing } from "../../system/files/files.ts";
import type { SandboxView } from "../../system/sandbox/mounts.ts";
import type { Saved } from "../save/save.ts";
import type { HandOver } from "../save/work.ts";
import { kindOf } from "./layout.ts";

export interface Lease {
  /** RUN/TASK for a task, and RUN alone for a check or a hook. */
  owner: string;
  /** The included files, which are never saved, and are removed on release. */
  hidden: string[];
  /** The version of each included file at the hand-over. */
  included?: [string, string][];
  /** True from the hand-over until the task's ignored files have been set aside. */
  isUnsorted?: boolean;
  /** The run's check. The files that it makes count as caches. */
  checkCommand?: string | undefined;
  /** The folders beside the user's checkout that must be linked beside the worktree. */
  siblings?: readonly string[];
  /** The worktree's sandbox, in which git later reads and saves its files too. Stored leases have this key, so it stays. */
  room?: SandboxView | undefined;
  /** The result of `conversionLines` when the worktree was prepared. */
  conversion?: string;
  /** The teardown, until it has run. */
  teardown?: Teardown | undefined;
  /** Set once the worktree is handed over to a task. Until then nothing in it needs saving. */
  work?: HandOver;
  /** Set once the work is on its branch. Later changes, such as the teardown's, are not saved. */
  saved?: Saved | undefined;
}

/** A command to run in the worktree once its owner is done. */
export interface Teardown {
  command: string;
  timeoutMs: number;
  /** Variables to add to the environment. */
  env: Record<string, string | undefined>;
}

/** The owner of a lease that cannot be read, as after a power cut. */
export const UNKNOWN_OWNER = "unknown";

/** The content of ROOT.kept once a person has been given the worktree's path. */
const KEPT = "kept";

/** Null if the slot is leased already. */
export function claimLease(root: string, owner: string): Lease | null {
  if (isLeased(root)) return null;
  const lease: Lease = { owner, hidden: [] };
  mkdirSync(dirname(root), { recursive: true });
  // Removing a check's slot also removes its parent folder, which another process may do just now.
  const won = unlessMissing(() => claimFile(leaseFile(root), JSON.stringify(lease)), null);
  if (won === null) return claimLease(root, owner);
  return won ? lease : null;
}

export function isLeased(root: string): boolean {
  return existsSync(leaseFile(root));
}

export function readLease(root: string): Lease | null {
  const text = readIfExists(leaseFile(root));
  try {
    return JSON.parse(text ?? "null") as Lease | null;
  } catch {
    return { owner: UNKNOWN_OWNER, hidden: [] };
  }
}

/** The owner of the lease on this folder, if it is a leased worktree of a pool. */
export function leaseOwner(root: string): string | undefined {
  return kindOf(root) && readLease(root)?.owner;
}

export function writeLease(root: string, lease: Lease): void {
  // The pool may have been deleted while the worktree was in use.
  mkdirSync(dirname(root), { recursive: true });
  replaceFile(leaseFile(root), JSON.stringify(lease));
}

export function endLease(root: string): void {
  for (const file of [keptFile(root), leaseFile(root)]) rmSync(file, { force: true });
}

export function leaseFile(root: string): string {
  return `${root}.lease`;
}

export function isKept(root: string): boolean {
  return readIfExists(keptFile(root)) === KEPT;
}

/** Keeps the lease from ending after the next save. Returns false if `beginRelease` came first. */
export function keepLease(root: string, owner: string): boolean {
  claimFile(keptFile(root), KEPT);
  if (!isKept(root)) return false;
  if (readLease(root)?.owner === owner) return true;
  // The release had finished already.
  rmSync(keptFile(root), { force: true });
  return false;
}

/** Returns false if `keepLease` came first. The two may race in different processes, and creating one file decides. */
export function beginRelease(root: string): boolean {
  claimFile(keptFile(root), "going");
  return !isKept(root);
}

function keptFile(root: string): string {
  return `${root}.kept`;
}
