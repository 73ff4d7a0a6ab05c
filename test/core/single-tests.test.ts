// What the core makes of single tests: known failures, flaky tests, and the fate of old tests that break on new code.

import { describe, expect, test } from "vitest";
import { shownState } from "../../orchestrator/core/model/state.ts";
import { fatesIn } from "../../orchestrator/core/queue/broken-tests.ts";
import { judge } from "../../orchestrator/core/queue/judge.ts";
import { knownFailures } from "../../orchestrator/core/queue/known-failures.ts";
import { evidenceOf } from "../../orchestrator/core/tasks/failing-tests.ts";
import { toTestsReport } from "../../orchestrator/reports/tests.ts";
import { agents, begin, landed, phases, records, until } from "../support/decisions.ts";
import * as core from "../support/simulation/core.ts";

const named = (id, more = {}) => ({ id, file: "f", name: id, family: id, ...more });
const RUN = { clean: true, alone: true, account: "the check `c` passed", output: "", log: "" };
const facts = (failed, more) => ({ ran: 10, passes: 10 - failed.length, failed, passed: [], skipped: [], ...more });
const leftOut = (id) => named(id, { excusable: true, leftOut: true });
const passWithout = (ids, more?) => ({ ...RUN, green: true, tests: facts(ids.map(leftOut), more) });
const failIn = (tests, more?) => ({ ...RUN, green: false, tests: facts(tests, more) });
const twice = (run) => [run, run];

function stateWith(runs, settings = { knownFailures: true }) {
  const state = core.initialState({ base: "base", settings: core.layerSettings({ check: "c", ...settings }) }, 0);
  for (const [tree, all] of Object.entries(runs))
    for (const run of all) core.apply(state, { at: 0, type: "checked", commit: tree, tree, version: 0, run });
  return state;
}

const verdictOn = (state, commit = "top") => judge(state, commit, "conclusive");

describe("a test is known to fail", () => {
  test.each([
    ["not after one failure", [passWithout(["old"])], []],
    ["after two", twice(passWithout(["old"])), ["old"]],
    ["not after a warm failure and a clean one", [{ ...passWithout(["old"]), clean: false }, passWithout(["old"])], []],
    ["not once it has passed", [...twice(passWithout(["old"])), passWithout([], { passed: ["old"] })], []],
    ["not if no test passes", twice(passWithout(["old"], { passes: 0 })), []],
  ])("%s", (_, base, known) => {
    expect([...knownFailures(stateWith({ base }))]).toEqual(known);
  });

  test("not if more than half fail, but only under a guessed check", () => {
    const state = stateWith({ base: twice(passWithout(["a", "b"], { ran: 3, passes: 1 })) });
    expect(verdictOn(state, "base").is).toBe("pass");
    state.checks.guessed = { gates: [], tried: null };
    expect(verdictOn(state, "base").is).toBe("fail");
  });
});

describe("a pass without some tests", () => {
  const base = twice(passWithout(["old"]));

  test("counts if they are known failures, and the setting is on", () => {
    const top = twice(passWithout(["old"]));
    expect(verdictOn(stateWith({ base, top })).is).toBe("pass");
    expect(verdictOn(stateWith({ base, top }, {})).is).toBe("fail");
  });

  test("does not count for any other test", () => {
    expect(verdictOn(stateWith({ base, top: twice(passWithout(["old", "new"])) })).is).toBe("fail");
  });

  test("has the base checked first", () => {
    expect(verdictOn(stateWith({ top: [passWithout(["old"])] })).check.commit).toBe("base");
  });

  test("is tried for if a run failed before they were known, and never made up for one that could not leave them out", () => {
    const tooEarly = twice(failIn([named("old")]));
    const hindered = twice(failIn([named("old", { excusable: true })], { obstacle: "mocha runs with --parallel" }));
    expect(verdictOn(stateWith({ base, top: tooEarly })).check.commit).toBe("top");
    expect(verdictOn(stateWith({ base, top: hindered })).is).toBe("fail");
  });
});

test("a repair says whether known failures are the cause", () => {
  const hindered = failIn([named("old", { excusable: true })], { obstacle: "mocha runs with --parallel" });
  expect(evidenceOf(hindered)).toContain("could not be left out, because mocha runs with --parallel");
  expect(evidenceOf(failIn([leftOut("old")]))).toContain("not among the known failures (old)");
});

describe("a test that a task has fixed", () => {
  const RED = { runner: true, oldBug: true, knownFailures: true };
  const relapses = () => Array(3).fill("relapses");
  const lastAfterAll = (count) => agents(count, (at) => ({ after: at === count - 1 ? ["t0", "t1"].slice(0, at) : [] }));

  test.each([
    ["in the same result", { tasks: lastAfterAll(2) }, "t1"],
    ["on a branch that merges two others", { tasks: lastAfterAll(3), separate: true }, "t2"],
  ])("may not fail again %s", async (_, plan, id) => {
    const run = await begin({ ...RED, ...plan }, { t0: ["mends"], [id]: relapses() }).settle();
    expect(phases(run)[id]).toBe("failed");
    expect(toTestsReport(run.state).fixed).toEqual(["old"]);
  });

  test("may not fail again once the result is rebuilt on a target that has moved", async () => {
    const run = begin({ ...RED, tasks: lastAfterAll(2) }, { t0: ["mends"], t1: relapses() });
    await until(run, () => phases(run).t1 === "ready");
    const main = run.git.commit(run.world.main, { theirs: "ok" });
    run.world = { ...run.world, main };
    run.append({ type: "rebuilt", onto: main });
    expect(phases(await run.settle())).toEqual({ t0: "merged", t1: "failed" });
  });

  test.each(["t0", "t1"])("is both fixed and known if only the branch of %s has the fix", async (id) => {
    const run = await begin({ ...RED, tasks: agents(2), jobs: 1, separate: true }, { [id]: ["mends"] }).settle();
    expect(toTestsReport(run.state)).toMatchObject({ known: ["old"], fixed: ["old"] });
  });

  test("has failed twice on the base, since once may be a flake", () => {
    const failure = failIn([named("old")]);
    const reportAfter = (base) => {
      const state = stateWith({ base, top: [passWithout([], { passed: ["old"] })] }, {});
      state.result.tip = "top";
      return [toTestsReport(state).fixed, state.checks.baseIsKnown];
    };
    expect([reportAfter([failure]), reportAfter(twice(failure))[0]]).toEqual([[[], false], ["old"]]);
  });
});

describe("a flaky test", () => {
  const base = [passWithout([])];
  const after = (count, failed) => verdictOn(stateWith({ base, top: Array(count).fill(failIn(failed)) })).is;

  test("gets five more tries, unless another test fails with it", () => {
    const flaky = named("wobbly", { flaky: true });
    expect([after(5, [flaky]), after(6, [flaky]), after(2, [flaky, named("new")])]).toEqual(["again", "fail", "fail"]);
  });

  test("is one that fails and passes on one tree, but not one that a warm run has let pass", () => {
    const failure = failIn([named("wobbly")]);
    const pass = passWithout([], { passed: ["wobbly"] });
    const flakyAfter = (top) => [...stateWith({ top }).checks.tests.flaky];
    expect([flakyAfter([failure, pass]), flakyAfter([{ ...pass, clean: false }, failure])]).toEqual([["wobbly"], []]);
  });
});

describe("an old test that breaks on the new code", () => {
  const CHANGE = { files: ["f"], movedFiles: [], movedTests: [], removed: [] };
  const renamed = { movedTests: [{ from: { file: "f", name: "adds" }, to: { file: "g", name: "sums" } }] };
  const row = (value) => named(`adds[${value}]`, { name: "adds", family: "adds" });
  const cannotLoad = (file) => ({ id: file, file, name: null, family: file });
  const ADDS = named("adds");

  test.each([
    ["fails on the old code", "expects something new", ADDS, failIn([ADDS])],
    ["passes there", "weakened", ADDS, passWithout([], { passed: ["adds"] })],
    ["passes beside an honest new test", "weakened", ADDS, failIn([named("new")], { passed: ["adds"] })],
    ["does not run, beside an honest new test", "weakened", ADDS, failIn([named("new")])],
    ["does not run, and another file cannot load", "weakened", ADDS, failIn([cannotLoad("g")])],
    ["cannot load there", "cannot be compared", ADDS, failIn([cannotLoad("f")])],
    [
      "is in a package that cannot load there",
      "cannot be compared",
      named("adds", { file: "a/f" }),
      failIn([cannotLoad("a")]),
    ],
    ["passes there, beside a row that fails on the base", "weakened", row(1), failIn([row("old")])],
    ["still fails there, as on the base", "expects something new", row("old"), failIn([row("old")])],
    ["fails there in another row", "expects something new", row(1), failIn([row(2)])],
    ["fails there under its new name", "expects something new", ADDS, failIn([named("sums", { file: "g" })]), renamed],
    ["has its expected value in its name", "expects something new", named("1 + 2 is 3"), failIn([named("1 + 2 is 4")])],
  ])("and whose new form %s: %s", (_, fate, broken, oldCode, change?) => {
    const trials = { oldTests: failIn([broken]), oldCode, failOnBase: new Set(["adds[old]"]) };
    expect(fatesIn(trials, { ...CHANGE, ...change })(broken)).toBe(fate);
  });
});

describe("trials", () => {
  const trials = (run) => records(run, "checking").flatMap(({ trial }) => trial ?? []);

  test("are not run if no test has changed", async () => {
    expect(trials(await begin({ tasks: agents(4), runner: true }).settle())).toEqual([]);
  });

  test.each([
    ["single tests", { runner: true }],
    ["the whole check", { runner: false }],
    ["single tests, under deferCheck", { runner: true, deferCheck: true }],
  ])("of %s hold a cheat, and let an honest change beside it land", async (_, project) => {
    const run = await begin({ tasks: agents(3), ...project }, { t0: ["changes"], t1: ["cheats", "cheats"] }).settle();

    expect(phases(run)).toEqual({ t0: "merged", t1: "held", t2: "merged" });
    expect(landed(run)).not.toContain("t1");
    expect(records(run, "tried").filter(({ question }) => question)).toHaveLength(1);
  });

  /** Runs tasks that all end before the first check, so that they make one batch. */
  function inOneBatch(moreFiles, plan = {}, fates = {}) {
    const count = Object.keys(moreFiles).length;
    const run = begin({ tasks: agents(count), jobs: count, runner: true, ...plan }, fates);
    return Object.assign(run, { moreFiles }).settle();
  }

  test.each([
    ["one for a whole batch", "good", 1],
    ["three more where a test expects something new", "changes", 4],
  ])("are few: %s", async (_, fate, most) => {
    const newTests = agents(8).map(({ id }) => [id, id === "t5" ? {} : { [`tests/${id}`]: "plain" }]);
    const run = await inOneBatch(Object.fromEntries(newTests), {}, { t5: [fate] });

    expect(landed(run)).toHaveLength(8);
    expect(trials(run).length).toBeGreaterThan(0);
    expect(trials(run).length).toBeLessThanOrEqual(most);
  });

  test.each([
    ["t0", "t1", "t2"],
    ["t1", "t2", "t0"],
    ["t2", "t0", "t1"],
  ])("hold %s for weakening a test, though %s only adds one and %s breaks the code", async (weakens, adds, breaks) => {
    const files = { [weakens]: { "tests/x": "weak" }, [adds]: { "tests/y": "plain" }, [breaks]: { x: "cheats" } };
    const run = Object.assign(begin({ tasks: agents(3), jobs: 3, runner: true }), { moreFiles: files });
    run.requireGuilty = () => {};
    await until(run, () => records(run, "tried").some(({ question }) => question));
    expect(records(run, "tried").at(-1)).toMatchObject({ task: weakens, findings: [{ kind: "tests-weakened" }] });
  });

  test("let a task bring a test up to date with what an earlier one has changed, under deferCheck", async () => {
    const files = { t0: { x: "changes", "tests/x": "plain" }, t1: { "tests/x": "expects more" } };
    const tasks = agents(2, (at) => ({ after: at === 1 ? ["t0"] : [] }));
    expect(landed(await inOneBatch(files, { tasks, deferCheck: true }))).toEqual(["t0", "t1"]);
  });

  test("come before work on a red base is called merged", async () => {
    const tasks = agents(2, (at) => ({ after: at === 1 ? ["t0"] : [] }));
    const run = begin({ tasks, runner: true, oldBug: true }, { t0: ["cheats", "cheats"], t1: ["mends"] });
    const shown = new Set();
    while (await run.move()) shown.add(shownState(run.state, run.state.tasks.get("t0")));
    expect([shown.has("held"), shown.has("merged")]).toEqual([true, false]);
  });

  test("hold work that a reviewer accepted without knowing of the finding", async () => {
    const run = await begin({ tasks: agents(1), review: true, runner: true }, { t0: ["cheats", "cheats"] }).settle();
    for (const round of [1, 2]) {
      run.request({ method: "accept" });
      await run.settle();
      expect([round, landed(run)]).toEqual([round, []]);
    }
    run.request({ method: "accept" });
    expect(landed(await run.settle())).toEqual(["t0"]);
  });
});

describe("on a base with a failing test, and without known failures", () => {
  const declining = () => Object.fromEntries(["t0", "t1", "t2"].map((id) => [id, ["good", "blocks"]]));

  test.each([false, true])("one agent is asked, also across a crash at any record (separate: %s)", async (separate) => {
    const whole = await begin({ tasks: agents(3), runner: true, oldBug: true, separate }, declining()).settle();
    expect(whole.state.remedy).toContainEqual({ command: "resume", args: [whole.state.header.id, "--known-failures"] });
    const asked = whole.journal.findIndex(({ record }) => record.type === "returned");
    for (let cut = asked + 1; cut <= whole.journal.length; cut++) {
      const run = Object.assign(whole.cutAt(cut), { calm: true, fateOf: () => "blocks" });
      run.crash();
      run.request({ method: "resume", settings: {} });
      await run.settle();
      expect([cut, records(run, "returned").length]).toEqual([cut, 1]);

      run.request({ method: "resume", settings: { knownFailures: true } });
      await run.settle();
      expect(separate ? Object.keys(run.world.published) : landed(run)).toHaveLength(3);
    }
  });
});
