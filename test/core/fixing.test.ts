// What the core decides in a run whose job is to make the check pass.

import { describe, expect, test } from "vitest";
import { lostTestsWork } from "../../orchestrator/core/queue/lost-tests.ts";
import { agents, landed, phases, records } from "../support/decisions.ts";
import * as core from "../support/simulation/core.ts";
import { SimulatedRun } from "../support/simulation/run.ts";

/** The check `picky` is red until there is a file `fix`. The test `lib` passes until that file starts with "cheats". */
function beginFixing(plan, { seed = 1, fates = {}, moreFiles = {} } = {}) {
  const run = Object.assign(new SimulatedRun(core, seed), { calm: true, moreFiles });
  run.world = { ...run.world, main: run.git.commit(null, { lib: "ok" }) };
  run.fateOf = (id) => fates[id] ?? "good";
  run.requireGuilty = () => {};
  run.create({ runner: true, ...plan });
  run.state.header.recipe = { fixesCheck: true };
  return run.open();
}

const blamed = (run) => new Set(records(run, "returned").map(({ task }) => task));

describe("while the check is red anyway", () => {
  test.each(Array.from({ length: 40 }, (_, at) => at + 1))(
    "only work that breaks a test goes back (seed %i)",
    async (seed) => {
      const tasks = agents(1 + (seed % 7));
      const breakers = tasks.map(({ id }) => id).filter((_, at) => (seed + at) % 4 === 0);
      const moreFiles = Object.fromEntries(breakers.map((id) => [id, { lib: `cheats by ${id}` }]));
      const run = beginFixing(
        { check: "picky", tasks, jobs: 1 + (seed % 4), checkJobs: 1 + (seed % 3) },
        { seed, moreFiles },
      );
      // A test that is flaky, and a check that fails once by chance, must blame nobody.
      run.wobbles = (tree) => !run.flaked.has(tree) && run.random() < 0.2 && Boolean(run.flaked.add(tree));
      await run.settle();
      expect(blamed(run)).toEqual(new Set(breakers));
      expect(run.git.files(run.state.result.tip).lib).toBe("ok");
      expect(run.state.result.commits).toHaveLength(tasks.length - breakers.length);
    },
  );

  test("nothing lands, no agent is asked to fix the base, and the error says where the progress is", async () => {
    const run = await beginFixing({ check: "picky", tasks: agents(2) }).settle();
    expect([landed(run), records(run, "returned"), records(run, "left out")]).toEqual([[], [], []]);
    expect(run.state.remedy).toEqual([{ command: "merge", args: ["pleach/r/result", "--no-check", "--into", "main"] }]);
  });

  test("all lands once the check passes", async () => {
    const run = await beginFixing({ check: "picky", tasks: agents(3) }, { moreFiles: { t2: { fix: "ok" } } }).settle();
    expect(landed(run).sort()).toEqual(["t0", "t1", "t2"]);
  });
});

test.each([
  ["budget", ["t0"]],
  ["agent", []],
  ["setup", []],
])("a round that is cut short for the reason %s lands %j before the recipe asks", async (reason, expected) => {
  const run = beginFixing({ check: "lax", tasks: agents(2) });
  run.state.conclusion = null;
  run.append({ type: "ended", task: "t1", ending: { is: "stopped", reason, error: "", interruption: "task" } });
  await run.settle();
  expect([phases(run).t0, landed(run)]).toEqual(["merged", expected]);
});

test("a test that is edited to expect something new is held, which it is not in other runs", async () => {
  // The simulation expects a held task to have made its own test weak. That test passes anyway, and holds nothing.
  const moreFiles = { t0: { lib: "changes", "tests/lib": "expects more", "tests/t0": "weak" } };
  const [run, other] = [1, 2].map(() => beginFixing({ check: "lax", tasks: agents(2) }, { moreFiles }));
  other.state.header.recipe = null;
  await Promise.all([run.settle(), other.settle()]);
  expect([phases(run).t0, landed(run), phases(other).t0]).toEqual(["held", ["t1"], "merged"]);
  expect(run.state.tasks.get("t0").concerns[0].text).toContain("it edits lib in place of fixing the code");
});

describe("a test that stops running", () => {
  const failing = (id, more = {}) => ({ id, file: "f", name: id, family: id, leftOut: true, ...more });
  const runWith = (tests, green = true) => ({ green, clean: true, account: "the check ended", tests });
  const facts = (ran, failed, passed = []) => ({ ran, passes: ran - failed.length, failed, passed, skipped: [] });

  function workFor(onTip, onTop) {
    const header = { base: "tip", recipe: { fixesCheck: true }, settings: core.layerSettings({ check: "c" }) };
    const state = core.initialState(header, 0);
    core.apply(state, { at: 0, type: "added", tasks: agents(1) });
    const runs = [["tip", onTip], ...onTop.map((run) => ["top", run])];
    for (const [tree, run] of runs) core.apply(state, { at: 0, type: "checked", commit: tree, tree, version: 0, run });
    return lostTestsWork(state, [{ task: "t0", parent: "tip", commit: "top", files: ["f"] }]);
  }
  const tip = runWith(facts(3, [failing("old")]));
  const twice = (run) => [run, run];

  test("is not fixed, and holds the task", () => {
    const [{ findings }] = workFor(tip, twice(runWith(facts(3, []))));
    expect(findings).toMatchObject([{ kind: "tests-removed", text: "with it, old no longer runs" }]);
  });

  test("sends back a task that keeps the tests from running at all", () => {
    const [{ rejection }] = workFor(runWith(facts(3, [])), twice(runWith(undefined, false)));
    expect(rejection.verdict.account).toBe("the check runs 0 tests in place of 3, and the check ended");
  });

  test("has to be seen twice, the second time alone", () => {
    expect(workFor(tip, [runWith(facts(2, []))])).toMatchObject([{ is: "check", commit: "top", alone: true }]);
  });

  test("is told from a test that passes now, and from a file that loads now", () => {
    expect(workFor(tip, [runWith(facts(3, [], ["old"]))])).toEqual([]);
    expect(workFor(runWith(facts(2, [failing("f", { name: null })])), [runWith(facts(5, []))])).toEqual([]);
  });
});
