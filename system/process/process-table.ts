// Finds the processes that carry a mark.

import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { hasCode } from "../text/error.ts";
import { digitsOf, HAS_PROC, type Mark } from "./marks.ts";
import { pidFilePrefix, writePidFile, readPidFiles } from "./pid-files.ts";

export interface Found {
  /** This process, and processes that have exited, are left out. */
  processes: { pid: number; name: string }[];
  /** False when a process could not be judged yet, so that the caller must look again. */
  complete: boolean;
}

/** ps gives a process's age in whole seconds. */
const AGE_ERROR_MS = 2000;

const PS = process.env["PLEACH_NO_PROC"] || "/bin/ps";
/** Every process, with its environment after its command. */
export const PS_ARGUMENTS: readonly string[] = [
  process.platform === "darwin" ? "-axEww" : "axeww",
  "-o",
  "pid=,ppid=,pgid=,stat=,etime=,command=",
];

/** Settles when the `ps` that was asked for last has ended. */
let lastListing: Promise<unknown> = Promise.resolve();
/** The listing that has been asked for, and whose `ps` has not started yet. */
let nextListing: Promise<Listing> | undefined;

export async function findMarked(mark: Mark): Promise<Found> {
  return HAS_PROC ? fromProc(mark) : { processes: fromPs(mark, await listProcesses()), complete: true };
}

export function fromProc(mark: Mark): Found {
  const found: Found = { processes: [], complete: true };
  const markAsLimit = new RegExp(`^Max file locks +(?=\\d{19} )${digitsOf(mark)}`, "m");
  const seen = new Set([String(process.pid), ...kernelThreads()]);
  // A daemon forks and exits between the listing and the reading, so list until nothing is new.
  let seenBefore: number;
  do {
    seenBefore = seen.size;
    for (const pid of readdirSync("/proc")) {
      if (seen.has(pid) || !/^\d+$/.test(pid)) continue;
      seen.add(pid);
      const environment = readProc(pid, "environ");
      const hasMark = `\0${environment}`.includes(`\0${mark}`);
      // An empty environment may mean that the process has exited, or is in the middle of an exec.
      const stat = hasMark || environment === "" ? readStat(pid) : undefined;
      if (stat === null) continue;
      if (hasMark || markAsLimit.test(readProc(pid, "limits") ?? "")) {
        const live = stat ?? readStat(pid);
        if (live) found.processes.push({ pid: Number(pid), name: live.name });
      } else if (stat?.inExec) found.complete = false;
    }
  } while (seen.size > seenBefore);
  return found;
}

/** Kernel threads are most of /proc on many machines, and skipping them spares reading two files of each. */
function kernelThreads(): string[] {
  return readProc("2", "comm") === "kthreadd\n" ? (readProc("2", "task/2/children")?.split(" ") ?? []) : [];
}

/** Null for a kernel thread, or a process that has exited. The fields are those of proc(5), from the third on. */
function readStat(pid: string): { name: string; inExec: boolean } | null {
  const [, name = "", rest = ""] = /\((.*)\) (.*)/s.exec(readProc(pid, "stat") ?? "") ?? [];
  const fields = rest.split(" ");
  const memory = fields[20] ?? "0";
  const envStart = fields[47];
  const envEnd = fields[48];
  if (memory === "0") return null;
  // During exec the environment reads as empty, although its bounds are unset or say that it is not.
  const inExec = envEnd !== undefined && (envEnd === "0" || envEnd !== envStart);
  return { name, inExec };
}

/** Null if the process has ended, or the file is not ours to read. */
function readProc(pid: string, file: string): string | null {
  try {
    // With any other encoding, Node allocates 64 KB for each read of a file whose size is not known.
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch (error) {
    if (hasCode(error, "EMFILE", "ENFILE")) throw error;
    return null;
  }
}

interface Listing {
  at: number;
  rows: { pid: number; parent: number; group: number; startedAt: number; command: string }[];
}

/** A listing that is taken after this call. One `ps` runs at a time, and those who ask meanwhile share the next. */
export function listProcesses(): Promise<Listing> {
  nextListing ??= lastListing.then(async () => {
    nextListing = undefined;
    const at = Date.now();
    const { stdout } = await promisify(execFile)(PS, PS_ARGUMENTS, { env: {}, maxBuffer: Infinity });
    return readListing(stdout, at);
  });
  lastListing = nextListing.catch(() => {});
  return nextListing;
}

export function readListing(table: string, at: number): Listing {
  const rows = [...table.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(\S+) +(.*)/gm)].map(
    ([, pid, parent, group, age = "", command = ""]) => {
      const [seconds = 0, minutes = 0, hours = 0, days = 0] = age.split(/[-:]/).map(Number).reverse();
      const ageMs = 1000 * (seconds + 60 * (minutes + 60 * (hours + 24 * days)));
      // Linux's ps gives an age of a million years to a process that has started since ps itself did.
      const startedAt = ageMs > at ? at : at - ageMs;
      return { pid: Number(pid), parent: Number(parent), group: Number(group), startedAt, command };
    },
  );
  return { at, rows: rows.filter(({ pid }) => pid !== process.pid) };
}

/** The processes that show the mark or have a pid file, with their descendants and groups. Updates the pid files. */
export function fromPs(mark: Mark, { at, rows }: Listing): Found["processes"] {
  const pidFiles = readPidFiles(digitsOf(mark));
  const seenAt = new Map(pidFiles.map((file) => [file.id, file.seenAt]));
  // Ids are used again, so a pid file counts only for a process that had started by the file's time.
  const hasPidFile = (id: number, startedAt: number): boolean =>
    startedAt <= (seenAt.get(id) ?? -Infinity) + AGE_ERROR_MS;
  const ours = new Set(
    rows.filter(
      ({ pid, group, startedAt, command }) =>
        command.includes(` ${mark}`) || hasPidFile(pid, startedAt) || hasPidFile(group, startedAt),
    ),
  );
  const ids = new Set<number>();
  // The loop also visits the rows that it adds, and so reaches all descendants.
  for (const { pid, group } of ours) {
    ids.add(pid);
    if (seenAt.has(group)) ids.add(group);
    if (!seenAt.has(pid)) writePidFile(pidFilePrefix(digitsOf(mark)), pid);
    for (const row of rows) if (row.parent === pid || ids.has(row.group)) ours.add(row);
  }
  for (const file of pidFiles) {
    if (ids.has(file.id)) file.renew();
    else if (file.seenAt < at) file.remove();
  }
  return [...ours].map(({ pid, command }) => ({ pid, name: command.split(" ")[0] ?? "" }));
}
