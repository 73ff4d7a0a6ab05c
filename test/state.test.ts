// The fold and the scheduler by themselves, driven through random histories.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { layerSettings } from "../orchestrator/run/plan/settings.ts";
import { apply } from "../orchestrator/run/state/fold.ts";
import { nextBatch, nextToStart } from "../orchestrator/run/state/scheduler.ts";
import { initialState, runningTime } from "../orchestrator/run/state/state.ts";
import { standing } from "../orchestrator/run/state/tasks.ts";

function begin(afters, jobs) {
  const state = initialState({ id: "r", base: "base", settings: layerSettings({ jobs }) }, 0);
  const record = (step) => apply(state, { at: 0, ...step });
  record({ type: "opened", pid: 1, socket: "", mark: "" });
  record({
    type: "added",
    tasks: afters.map((after, n) => ({ id: `t${n}`, kind: "agent", prompt: "", after: after.map((m) => `t${m}`) })),
  });
  return { state, record };
}

/** Does what a supervisor would, once. `luck` picks what goes wrong, with 0 for nothing. False when there is nothing to do. */
function advance({ state, record }, luck) {
  const id = (task) => task.spec.id;
  const running = [...state.byState.running];
  const [next] = nextToStart(state, new Set(running));
  const batch = nextBatch(state);
  const failed = { state: "failed", reason: "agent", error: "" };
  const [ended] = [...state.byState.failed, ...(luck === 5 ? state.byState.merged : [])];
  if (luck === 1 && running[0]) record({ type: "ended", task: id(running[0]), ending: failed });
  else if (luck === 2 && batch[0])
    record({ type: "returned", task: id(batch[0]), setback: { kind: "conflict", files: ["f"] }, ending: null });
  else if (luck === 3) record({ type: "rebuilt", onto: `moved${state.records}` });
  else if (luck === 4)
    for (const step of [
      { type: "halted", cause: "crash" },
      { type: "closed" },
      { type: "opened" },
      { type: "resumed", settings: {} },
    ])
      record(step);
  else if (luck >= 5 && ended) record({ type: "retried", tasks: [id(ended)], message: null });
  else if (state.recalled.size > 0)
    record({ type: "rewound", keep: state.links.findIndex(({ task }) => state.recalled.has(task)) });
  else if (next) {
    expect(next.spec.after.map((before) => state.tasks.get(before).state)).toEqual(next.spec.after.map(() => "merged"));
    record({ type: "started", task: id(next), base: state.tip, start: state.tip, conflicts: [], message: null });
  } else if (batch.length > 0) {
    const commit = (at) => (at < 0 ? state.tip : `c${state.records}.${at}`);
    record({
      type: "merged",
      empty: [],
      links: batch.map((task, at) => ({ task: id(task), parent: commit(at - 1), commit: commit(at), files: ["f"] })),
    });
  } else if (running[0]) {
    record({ type: "saved", task: id(running[0]), snapshot: `s${state.records}`, files: ["f"], unmerged: [] });
    record({ type: "finished", task: id(running[0]), summary: null });
  } else if (ended) record({ type: "retried", tasks: [id(ended)], message: null });
  else return false;
  return true;
}

function expectConsistent(state) {
  expect(state.byState.running.size).toBeLessThanOrEqual(state.settings.jobs);
  expect(Object.values(state.byState).reduce((sum, tasks) => sum + tasks.size, 0)).toBe(state.tasks.size);
  for (const task of state.tasks.values()) {
    const before = task.spec.after.map((id) => standing(state.tasks.get(id)));
    const derived = [before.filter((it) => it !== "made").length, before.filter((it) => it === "lost").length, true];
    expect([task.unmet, task.lost, state.byState[task.state].has(task)]).toEqual(derived);
    if (["queued", "ready", "skipped"].includes(task.state))
      expect(task.state === "skipped").toBe(before.includes("lost"));
  }
}

test("whatever fails, crashes or moves, retrying brings every task onto the result once, after those it waits for", async () => {
  const graph = fc
    .array(fc.uniqueArray(fc.nat(9), { maxLength: 3 }), { minLength: 1, maxLength: 10 })
    .map((all) => all.map((after, n) => after.filter((m) => m < n)));
  const fate = fc.array(fc.oneof(fc.constant(0), fc.nat(6)), { minLength: 20, maxLength: 60 });
  await fc.assert(
    fc.property(graph, fc.integer({ min: 1, max: 4 }), fate, (afters, jobs, lucks) => {
      const run = begin(afters, jobs);
      while (advance(run, lucks.shift() ?? 0) || lucks.length > 0) expectConsistent(run.state);

      const order = run.state.links.map(({ task }) => task.spec.id);
      expect(order.toSorted()).toEqual([...run.state.tasks.keys()].sort());
      expect([...run.state.links.map(({ parent }) => parent), run.state.tip]).toEqual([
        run.state.onto,
        ...run.state.links.map(({ commit }) => commit),
      ]);
      for (const [n, after] of afters.entries())
        for (const m of after) expect(order.indexOf(`t${m}`)).toBeLessThan(order.indexOf(`t${n}`));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a failure skips a chain of 10,000 tasks, and a retry releases it", () => {
  const { state, record } = begin(
    Array.from({ length: 10_000 }, (_, n) => (n === 0 ? [] : [n - 1])),
    4,
  );
  record({ type: "ended", task: "t0", ending: { state: "failed", reason: "agent", error: "" } });
  expect(state.byState.skipped.size).toBe(9999);
  record({ type: "retried", tasks: ["t0"], message: null });
  expect([state.byState.queued.size, state.startable.size]).toEqual([10_000, 1]);
});

test("a repaired task that waits for another does not keep that one from repairing the same file", () => {
  const { state, record } = begin([[], [0]], 4);
  for (const task of ["t0", "t1"])
    record({ type: "returned", task, setback: { kind: "conflict", files: ["f"] }, ending: null });
  record({ type: "saved", task: "t1", snapshot: "s", files: ["f"], unmerged: [] });
  record({ type: "finished", task: "t1", summary: null });
  expect([nextBatch(state), nextToStart(state, new Set()).map(({ spec }) => spec.id)]).toEqual([[], ["t0"]]);
});

test("a run's time leaves out the time between its supervisors, also after a crash", () => {
  const { state, record } = begin([[]], 1);
  record({ at: 10, type: "closed" });
  expect(runningTime(state, 500)).toBe(10);
  record({ at: 1000, type: "opened" });
  record({ at: 1020, type: "notice", text: "its last word" });
  record({ at: 5000, type: "halted", cause: "crash" });
  record({ at: 5000, type: "closed" });
  record({ at: 5100, type: "opened" });
  expect(runningTime(state, 5103)).toBe(33);
});
