// What the core makes of a check that passes with fewer tests.

import { expect, test } from "vitest";
import { workBeforeLeaving } from "../../orchestrator/core/queue/stopped-tests.ts";
import { agents } from "../support/decisions.ts";
import * as core from "../support/simulation/core.ts";

const twice = (counts) => [counts, counts];

/** `runs` has, for the base and for each task's commit, the counts of tests in each of its runs. Each task changes `files`. */
function workFor(runs, { tasks = agents(1), files = ["code.js"] } = {}) {
  const state = core.initialState({ base: "base", settings: core.layerSettings({ check: "c" }) }, 0);
  core.apply(state, { at: 0, type: "added", tasks });
  for (const [tree, all] of Object.entries(runs)) {
    for (const ranByFile of all) {
      const tests = ranByFile && { ran: 1, passes: 1, ranByFile, failed: [], passed: [], skipped: [] };
      const run = { green: true, clean: true, tests };
      core.apply(state, { at: 0, type: "checked", commit: tree, tree, version: 0, run });
    }
  }
  const commits = tasks.map(({ id }, at) => ({ task: id, parent: tasks[at - 1]?.id ?? "base", commit: id, files }));
  return workBeforeLeaving(state, commits).map((work) => (work.is ? `check ${work.commit}` : `hold ${work.task}`));
}

test.each([
  ["no loss takes no further run", [{ a: 2 }], [{ a: 2, b: 1 }], []],
  ["a base that has had no run gets one", [], [{ a: 2 }], ["check base"]],
  ["a loss is confirmed on the base", [{ a: 2 }], [{ a: 1 }], ["check base"]],
  ["and with the work", twice({ a: 2 }), [{ a: 1 }], ["check t0"]],
  ["and then holds the task", twice({ a: 2 }), twice({ a: 1 }), ["hold t0"]],
  ["new tests do not make up for it", twice({ a: 2 }), twice({ a: 1, b: 5 }), ["hold t0"]],
  ["a runner that no longer reports has lost all", twice({ a: 2 }), twice(undefined), ["hold t0"]],
  ["tests that a cache leaves out on the base too are no loss", [{ a: 2 }, {}], twice({}), []],
  ["nor is a test that is skipped only once", twice({ a: 2 }), [{ a: 1 }, { a: 2 }], []],
])("%s", (_, base, t0, work) => {
  expect(workFor({ base, t0 })).toEqual(work);
});

test("tests may move among the changed files, also if they run from compiled copies", () => {
  const runs = { base: twice({ "dist/a.js": 2 }), t0: twice({ "dist/b.js": 2 }) };
  expect(workFor(runs, { files: ["src/a.ts", "src/b.ts"] })).toEqual([]);
});

test("the user's own command may stop tests, and an agent after it may stop no more", () => {
  const tasks = agents(3, (at) => (at === 0 ? { kind: "command" } : {}));
  const runs = { base: twice({ a: 3 }), t0: twice({ a: 2 }), t1: twice({ a: 2 }) };
  expect(workFor({ ...runs, t2: twice({ a: 2 }) }, { tasks })).toEqual([]);
  expect(workFor({ ...runs, t2: twice({ a: 1 }) }, { tasks })).toEqual(["hold t2"]);
});
