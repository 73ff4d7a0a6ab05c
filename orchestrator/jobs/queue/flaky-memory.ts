// Remembers a repository's flaky tests from one run to the next, and forgets those that have long been steady.

import { join } from "node:path";
import * as z from "zod";
import { readIfExists, replaceFile } from "../../../system/files/files.ts";
import { withLock } from "../../../system/files/lock.ts";
import type { Repository } from "../../../worktrees/git/repository.ts";

/** A test that fails one run in seven seldom passes this many in a row. One that fails more rarely seldom fails twice. */
const STEADY_AFTER = 20;

/** For each flaky test's id, the number of runs of the check since it last failed. */
const memory = z.record(z.string(), z.number());

export function rememberedFlakyTests(repo: Repository): Set<string> {
  return new Set(readMemory(repo).keys());
}

/** Call after each run that has results of single tests, with the tests that failed in it and those that it showed to be flaky. */
export async function rememberRun(
  repo: Repository,
  { failed, flaky }: { failed: ReadonlySet<string>; flaky: ReadonlySet<string> },
): Promise<void> {
  if (flaky.size === 0 && readMemory(repo).size === 0) return;
  await withLock(`${fileOf(repo)}.lock`, () => {
    const tests = readMemory(repo);
    for (const [id, steadyRuns] of tests) tests.set(id, failed.has(id) ? 0 : steadyRuns + 1);
    for (const id of flaky) tests.set(id, 0);
    const kept = [...tests].filter(([, steadyRuns]) => steadyRuns < STEADY_AFTER);
    replaceFile(fileOf(repo), `${JSON.stringify(Object.fromEntries(kept), null, 2)}\n`);
    return Promise.resolve();
  });
}

/** A file that cannot be read counts as empty. That costs at most some repeats, and never a wrong pass. */
function readMemory(repo: Repository): Map<string, number> {
  try {
    return new Map(Object.entries(memory.parse(JSON.parse(readIfExists(fileOf(repo)) ?? "{}"))));
  } catch {
    return new Map();
  }
}

function fileOf({ commonDir }: Repository): string {
  return join(commonDir, "pleach", "flaky-tests.json");
}
