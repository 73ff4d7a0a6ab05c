import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { HAS_PROC } from "../../system/process/marks.ts";
import { fromProc, fromPs, PS_ARGUMENTS, readListing } from "../../system/process/process-table.ts";

/** With these variables, pleach on Linux sees as little of other processes as it does on macOS. */
export const AS_ON_A_MAC = HAS_PROC ? { PLEACH_NO_PROC: join(import.meta.dirname, "mac-ps.sh") } : {};

/** As pleach's own `findMarked`, but with the answer at once. */
export function findMarked(mark) {
  if (HAS_PROC) return fromProc(mark);
  const at = Date.now();
  const table = execFileSync("/bin/ps", PS_ARGUMENTS, { encoding: "utf8", maxBuffer: Infinity });
  return { processes: fromPs(mark, readListing(table, at)) };
}
