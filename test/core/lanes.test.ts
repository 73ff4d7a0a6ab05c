// Several checks at once, on the core alone and by a simulated clock.
import { expect, test } from "vitest";
import { floorOf } from "../../bench/cases/lanes.ts";
import { seededWorkload } from "../../bench/cases/workloads.ts";
import { namedTasks } from "../../orchestrator/core/queue/hints.ts";
import * as core from "../support/simulation/core.ts";
import { SimulatedRun } from "../support/simulation/run.ts";

const CHECK_MS = 10_000;

/** Commands that take these many seconds. A red check `says` something of the files in its tree. */
function begin(seconds, { culprits = [], says = () => "", seed = 1, ...settings }) {
  const run = Object.assign(new SimulatedRun(core, seed), { calm: true, outputOf: says });
  run.fateOf = (id) => (culprits.includes(Number(id.slice(1))) ? "bad" : "good");
  run.timeOf = ({ task }) => (task ? seconds[Number(task.spec.id.slice(1))] * 1000 : CHECK_MS);
  const tasks = seconds.map((_, at) => ({ id: `t${at}`, kind: "command", command: "", after: [] }));
  return run.create({ tasks, check: "lax", jobs: 8, checkJobs: 4, ...settings }).open();
}

const truth = (files) =>
  Object.keys(files)
    .filter((path) => files[path].startsWith("bad"))
    .join("\n");
const failed = ({ state }) =>
  [...state.byPhase.failed].map(({ spec }) => Number(spec.id.slice(1))).sort((a, b) => a - b);
const records = (run, type) => run.journal.map(({ record }) => record).filter((record) => record.type === type);

const WORKLOAD = Array.from({ length: 24 }, (_, at) => 3 + ((at * 7) % 13));
const FLOOR_MS = floorOf(WORKLOAD) * 1000;

test.each([
  ["all green", {}, 1.02],
  ["three culprits that the output names", { culprits: [5, 11, 19], says: truth }, 1.3],
  ["three culprits and a silent check", { culprits: [5, 11, 19] }, 2.2],
])("24 tasks with %s", async (_, plan, most) => {
  for (let seed = 1; seed <= 10; seed++) {
    const run = await begin(WORKLOAD, { ...plan, seed }).settle();
    expect([failed(run), run.state.landing.made.length]).toEqual([plan.culprits ?? [], 1]);
    expect(run.now / FLOOR_MS).toBeLessThanOrEqual(most);
  }
});

test.each([
  ["three named culprits, in the benchmark's workloads", { count: 3, workloads: 10, says: truth }, 1.45],
  ["three named culprits", { count: 3, workloads: 100, says: truth }, 1.4],
  ["one named culprit", { count: 1, workloads: 100, says: truth }, 1.12],
  ["no culprit, and a check that cannot run beside itself", { count: 0, workloads: 10, port: true }, 1.2],
])("the mean time with %s stays near the floor", async (_, { count, workloads, ...plan }, most) => {
  let [taken, floor] = [0, 0];
  for (let seed = 1; seed <= workloads; seed++) {
    const { taskSeconds, culprits } = seededWorkload(seed, count);
    const run = await begin(taskSeconds, { ...plan, culprits }).settle();
    expect(failed(run)).toEqual(culprits.toSorted((a, b) => a - b));
    taken += run.now;
    floor += floorOf(taskSeconds) * 1000;
  }
  expect(taken / floor).toBeLessThanOrEqual(most);
});

/** The first task is the culprit, and one more task ends every three seconds. */
const beginStream = () => {
  const seconds = Array.from({ length: 100 }, (_, at) => 3 * (at + 1));
  return begin(seconds, { culprits: [0], says: truth, jobs: 100, checkJobs: 2 });
};

test("a culprit does not wait for ever for checks that take turns at a lock to pass side by side", async () => {
  const run = beginStream();
  const { timeOf } = run;
  let lockIsFreeAt = 0;
  run.timeOf = (job) => {
    if (job.task) return timeOf(job);
    const isLocked = run.running.some((other) => other !== job && other.is === "check" && other.until > run.now);
    lockIsFreeAt = (isLocked ? lockIsFreeAt : run.now) + CHECK_MS;
    return lockIsFreeAt - run.now;
  };
  await run.settle();
  expect([failed(run), run.state.checks.canOverlap]).toEqual([[0], null]);
  expect(records(run, "returned")[0].at).toBeLessThan(15 * CHECK_MS);
});

test.each([
  ["expected 1 to be 2", false],
  ["listen EADDRINUSE", true],
])("after a named failure that says %j, the next check runs alone: %s", async (output, alone) => {
  const run = beginStream();
  const append = run.append.bind(run);
  run.append = (...steps) =>
    append(...steps.map((step) => (step.run?.green === false ? { ...step, run: { ...step.run, output } } : step)));
  await run.settle();
  const [suspicion] = records(run, "suspected");
  expect(records(run, "checked").find(({ at }) => at > suspicion.at + CHECK_MS).run.alone).toBe(alone);
});

test.each([false, true])("a named culprit among 32 costs 4 checks on one lane (outputs: %s)", async (outputs) => {
  for (let at = 0; at < 32; at++) {
    const plan = { culprits: [at], says: truth, checkJobs: 1, jobs: 32, outputs };
    const run = await begin(Array(32).fill(1), plan).settle();
    expect([failed(run), run.state.checks.count]).toEqual([[at], 4]);
  }
});

test.each([
  ["one innocent file", () => "t3:1: error", 12],
  ["whichever file comes first", (files) => `${Object.keys(files)[0]}:1: error`, 16],
  ["every file", (files) => Object.keys(files).join("\n"), 9],
])("an output that names %s costs a few more checks, and blames nobody else", async (_, says, most) => {
  for (const at of [0, 4, 17, 31]) {
    const run = await begin(Array(32).fill(1), { culprits: [at], says, checkJobs: 1, jobs: 32 }).settle();
    expect(failed(run)).toEqual([at]);
    expect(run.state.checks.count).toBeLessThanOrEqual(most);
  }
});

test("on a small machine the last check does not wait for the base's, which runs after all if that is red", async () => {
  const checksLong = async (plan) => Math.round(((await begin([2, 3], plan).settle()).now - 3000) / 1000) / 10;
  expect([await checksLong({ checkJobs: undefined }), await checksLong({ checkJobs: 1 })]).toEqual([1, 1.7]);

  const red = await begin([2, 3], { checkJobs: undefined, culprits: [1] }).settle();
  expect([records(red, "checked")[1].commit, failed(red)]).toEqual([red.state.header.base, [1]]);
});

test("a green prefix cancels shorter ones, and a red one longer ones", async () => {
  const inGreen = begin([1, 2, 3], {});
  inGreen.timeOf = ({ task, commit }) =>
    task ? Number(task.spec.id[1]) * 1000 + 1000 : "t2" in inGreen.git.files(commit) ? 100 : CHECK_MS;
  await inGreen.settle();
  expect([records(inGreen, "cancelled").length, records(inGreen, "merged")[0].commits.length]).toEqual([3, 3]);

  const inRed = await begin([1, 2, 3], { culprits: [0] }).settle();
  const holds = (commit) => Object.keys(inRed.git.files(commit));
  expect(
    records(inRed, "cancelled")
      .slice(0, 2)
      .map(({ commit }) => holds(commit)),
  ).toEqual([
    ["t0", "t1"],
    ["t0", "t1", "t2"],
  ]);
});

test("a check that cannot run beside itself blames only the culprit, and ends on one lane", async () => {
  const run = await begin(WORKLOAD, {
    port: true,
    culprits: [7],
    says: (files) => Object.keys(files).at(-1) ?? "",
  }).settle();
  expect([failed(run), core.lanesOf(run.state), run.state.checks.flaky]).toEqual([[7], 1, 0]);
});

test.each([
  ["tsc", "src/date.ts(3,7): error TS2322: Type 'string' is not assignable", ["date"]],
  ["a stack", "    at parse (file:///pool/check-1/src/date.ts:3:7)", ["date"]],
  ["vitest", " ✓ src/date.ts (3 tests)\n FAIL  test/export.test.ts > exports", ["export"]],
  ["pytest", "tests/test_cli.py ....   [ 50%]\nFAILED pkg/web/mux_test.go::x - assert", ["mux"]],
  ["Python", '  File "/pool/check-1/tests/test_cli.py", line 7, in test_x', ["cli"]],
  ["go test, by the name alone", "    mux_test.go:41: got 404", ["mux"]],
  ["a name with a space", "docs/read me.md:3: trailing space", ["cli"]],
  ["another folder's file", "lib/date.ts:3: error", []],
  ["a file that two have changed", "error in package.json", []],
  ["a list of all files", "src/date.ts\ntest/export.test.ts\ntests/test_cli.py", []],
])("the tasks that are named by %s", (_, output, expected) => {
  const tasks = [
    { task: "date", files: ["src/date.ts", "package.json"] },
    { task: "export", files: ["test/export.test.ts", "package.json"] },
    { task: "cli", files: ["tests/test_cli.py", "docs/read me.md"] },
    { task: "mux", files: ["pkg/web/mux_test.go"] },
  ];
  expect(namedTasks(output, tasks)).toEqual(expected);
});
