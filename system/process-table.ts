import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

export interface Found {
  pids: number[];
  /** False when a process could not be judged yet, so that the caller must look again. */
  complete: boolean;
}

/** The other processes that have an environment entry starting with `prefix`. */
export function findByEnvironment(prefix: string): Found {
  const { pids, complete } = process.platform === "linux" ? fromProc(prefix) : fromPs(prefix);
  return { pids: pids.filter((pid) => pid !== process.pid), complete };
}

function fromProc(prefix: string): Found {
  const found: Found = { pids: [], complete: true };
  const seen = new Set<string>();
  // A daemon forks and exits between the listing and the reading, so list until nothing is new.
  for (let before = -1; before < seen.size;) {
    before = seen.size;
    for (const name of readdirSync("/proc")) {
      if (seen.has(name) || !/^\d+$/.test(name)) continue;
      seen.add(name);
      try {
        const environment = readFileSync(`/proc/${name}/environ`, "latin1");
        if (`\0${environment}`.includes(`\0${prefix}`)) found.pids.push(Number(name));
        else if (environment === "" && isInExec(name)) found.complete = false;
      } catch {
        // It has ended, or is another user's.
      }
    }
  }
  return found;
}

/** The environment reads as empty for a moment during exec. The fields are those of proc(5), from the third on. */
function isInExec(pid: string): boolean {
  const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [memory, envStart, envEnd] = [fields[20], fields[47], fields[48]];
  return memory !== "0" && envEnd !== undefined && (envEnd === "0" || envEnd !== envStart);
}

function fromPs(prefix: string): Found {
  const table = execFileSync("/bin/ps", ["-axEww", "-o", "pid=,command="], {
    encoding: "utf8",
    env: {},
    maxBuffer: Infinity,
  });
  const rows = table.split("\n").filter((row) => row.includes(` ${prefix}`));
  return { pids: rows.map((row) => Number.parseInt(row)), complete: true };
}
