// V8's settings for the supervisor and for each Pi. Those programs mostly wait, and many of them run at once.

import { spawnSync } from "node:child_process";

/** A small young generation saves each process about 10 MB. A process that has touched less memory also forks faster. */
const SMALL_HEAP: readonly string[] = ["--max-semi-space-size=2"];

/**
 * By default V8 optimises much code that runs only while a program starts, which takes a seventh of a short Pi's CPU time.
 * With these higher thresholds it still optimises the code that stays busy.
 */
const LATE_OPTIMISING: readonly string[] = [
  "--invocation-count-for-maglev=20000",
  "--invocation-count-for-turbofan=50000",
  "--wasm-tiering-budget=1000000000",
];

let flags: readonly string[] | undefined;

/** The flags for `process.execPath`. Node does not promise to keep V8's own flags, and exits on one that it does not know. */
export function leanNodeFlags(): readonly string[] {
  flags ??= accepts(LATE_OPTIMISING) ? [...SMALL_HEAP, ...LATE_OPTIMISING] : SMALL_HEAP;
  return flags;
}

function accepts(tried: readonly string[]): boolean {
  return spawnSync(process.execPath, [...tried, "--version"], { stdio: "ignore" }).status === 0;
}
