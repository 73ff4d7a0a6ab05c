// The kinds of run that the crash tests cut short, and what must hold of every one once it has been resumed.
import { expect } from "vitest";
import { journalOf } from "./journal.ts";
import { LAND_EACH, LANES, PLAIN, SEPARATE, WITH_CHANGES } from "./ordeals/five-tasks.ts";
import { PULL_REQUESTS } from "./ordeals/pull-requests.ts";
import { FIX, KNOWN_FAILURES } from "./ordeals/red-tests.ts";

export { journalOf };

/** Each kind can `create` its project, and says with `expectDelivered` where its work must be. Its `unfinished` tasks fail. */
export const KINDS = {
  plain: PLAIN,
  lanes: LANES,
  "with-changes": WITH_CHANGES,
  "land-each": LAND_EACH,
  separate: SEPARATE,
  "pull requests": PULL_REQUESTS,
  fix: FIX,
  "known failures": KNOWN_FAILURES,
};

/** The records that give a finished task more to do. */
const REASONS_TO_WORK = ["returned", "questioned", "followed up", "behind"];

/** Returns the `project`, and in `run` the arguments that start the run. */
export function createOrdeal({ kind = "plain", ...options } = {}) {
  return KINDS[kind].create(options);
}

/** Every task's work has arrived exactly once, on a tree that passed the check, and nothing is left behind. */
export async function expectWhole(project, report, { kind = "plain", inParts = false } = {}) {
  const { unfinished = [], expectDelivered } = KINDS[kind];
  expect(
    report.tasks.filter(({ id, error }) => error && !unfinished.includes(id)).map(({ error }) => error),
    report.stderr,
  ).toEqual([]);
  expect(report, report.stderr).toMatchObject({
    exitCode: unfinished.length > 0 ? 1 : 0,
    state: "finished",
    error: null,
  });
  expectDelivered(project, report, { inParts });
  expectTrueCost(project, report);
  expect(needlessStarts(journalOf(project)), "finished work was done again").toEqual([]);
  expect(project.sh("find $HOME .git -name '*.lease' -o -name index.lock")).toBe("");
  // A dead supervisor's reaper is no child of ours, so its exit gives no event.
  await expect.poll(() => project.processes()).toEqual([]);
}

/** A reply costs one cent. Each that an agent has kept is counted, and one that a kill has cut off may not be. */
function expectTrueCost(project, { cost }) {
  const entries = project.sh("find .git/pleach/runs -name '*.jsonl' ! -name journal.jsonl -exec cat {} +").split("\n");
  const kept = entries.filter((entry) => /"role":"assistant".*"usage":\{"input":1500/.test(entry));
  expect(kept.length).toBeGreaterThan(0);
  expect(Math.round(cost * 100)).toBeGreaterThanOrEqual(kept.length);
  expect(Math.round(cost * 100)).toBeLessThanOrEqual(project.requests.length);
}

/** The attempts that began on a task that had finished, with nothing new to do. */
function needlessStarts(journal) {
  const finished = new Set();
  return journal.filter(({ type, task }) => {
    if (type === "finished") finished.add(task);
    if (REASONS_TO_WORK.includes(type)) finished.delete(task);
    return type === "started" && finished.has(task);
  });
}
