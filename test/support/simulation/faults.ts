// Faults to plant in the core, which show that the simulation can fail. Each fault wraps a function of the core, so that the
// core acts on something untrue. No fault depends on the text of the source.

import * as core from "./core.ts";

/** The core is told of a record of this type as `distort` gives it. */
const misreading = (type, distort) => ({
  apply: (state, record) => core.apply(state, record.type === type ? distort(record, state) : record),
});

const misreadingRuns = (distort) => misreading("checked", (record) => ({ ...record, run: distort(record.run) }));

/** The core decides what comes next on the state with these parts replaced. */
const misjudging = (parts) => ({
  next: (state, running, now) => core.next({ ...state, ...parts(state) }, running, now),
});

/**
 * Calls `before` before each record of this type is applied, or before every record if the type is null. If that returns a
 * function, the function is called after the record has been applied.
 */
const around = (type, before) => ({
  apply(state, record) {
    const after = type === null || record.type === type ? before(state, record) : null;
    const changed = core.apply(state, record);
    after?.();
    return changed;
  },
});

/** `complaint` matches the error with which the simulation must fail. `parts` replace those of the core. */
const fault = (name, complaint, parts) => ({ name, complaint, parts });

export const FAULTS = [
  fault(
    "a failure is a pass",
    /without a green/,
    misreadingRuns((run) => ({ ...run, green: true })),
  ),
  fault(
    "a warm pass is proof",
    /without a green/,
    misreadingRuns((run) => ({ ...run, clean: run.clean || run.green })),
  ),
  fault(
    "a warm failure counts towards blame",
    /innocent/,
    misreadingRuns((run) => ({ ...run, clean: run.clean || !run.green })),
  ),
  fault(
    "a failure beside another run counts",
    /innocent/,
    misreadingRuns((run) => ({ ...run, alone: true })),
  ),
  fault(
    "any test that was left out may fail",
    /fails anew|innocent/,
    misreadingRuns((run) => (run.green && run.tests ? { ...run, tests: { ...run.tests, failed: [] } } : run)),
  ),
  fault(
    "a flaky test gets no more tries",
    /innocent|base that passes/,
    misjudging(({ checks }) => ({ checks: { ...checks, tests: { ...checks.tests, flaky: new Set() } } })),
  ),
  fault(
    "changed tests get no trial",
    /weakened test was delivered/,
    misreading("inspected", (record) => ({ ...record, tests: undefined })),
  ),
  fault(
    "the new tests are tried on the new code",
    /honest change/,
    misreading("mixed", (record, { checks }) => {
      const isOnOldCode = checks.mixes.keys().some((key) => key.startsWith(`["${record.mix.tests}"`));
      return isOnOldCode ? { ...record, commit: record.mix.tests, tree: checks.trees.get(record.mix.tests) } : record;
    }),
  ),
  fault(
    "the formatter's edits are dropped",
    /without the formatter/,
    misreadingRuns((run) => ({ ...run, edits: run.edits && { ...run.edits, rewrite: undefined } })),
  ),
  fault(
    "the check may delete files",
    /deletes a file/,
    misreadingRuns((run) => ({ ...run, edits: run.edits && { ...run.edits, unexpected: [] } })),
  ),
  fault(
    "one failure is enough for blame",
    /innocent/,
    around("checked", (state, record) => {
      core.apply(state, record);
    }),
  ),
  fault(
    "`checkJobs` does not hold",
    /more checks/,
    misjudging(({ settings }) => ({ settings: { ...settings, checkJobs: 99 } })),
  ),
  fault(
    "`jobs` does not hold",
    /more tasks/,
    misjudging(({ settings }) => ({ settings: { ...settings, jobs: 99 } })),
  ),
  fault(
    "no turn is taken",
    /out of turn/,
    misjudging(({ landing }) => ({ landing: { ...landing, lock: "held" } })),
  ),
  fault(
    "a task does not wait for another",
    /too early/,
    misjudging(({ byPhase }) => ({ startable: byPhase.queued })),
  ),
  fault(
    "a retried task's commit stays",
    /hangs|never|is lost/,
    misjudging(({ result }) => ({ result: { ...result, outdated: new Set() } })),
  ),
  fault(
    "a replaced check's run counts",
    /without a green/,
    misreading("checked", (record, { checks }) => ({ ...record, version: checks.version })),
  ),
  fault(
    "a revert needs no check",
    /without a green/,
    misreading("undo planned", (record) => ({ ...record, reverts: false })),
  ),
  fault(
    "an undo brings back others' work",
    /is lost/,
    misreading("combined", (record) => ({ ...record, of: "" })),
  ),
  fault(
    "a new check keeps the old runs",
    /without a green|is red/,
    around("resumed", ({ checks }) => {
      const { runs } = checks;
      return () => Object.assign(checks, { runs });
    }),
  ),
  fault(
    "landed commits stay on the result",
    /never|twice/,
    around("moved", ({ result }) => {
      const commits = [...result.commits];
      return () => Object.assign(result, { commits });
    }),
  ),
  fault(
    "a crash leaves tasks running",
    /never|hangs/,
    around("closed", ({ byPhase }) => {
      const { running } = byPhase;
      byPhase.running = new Set();
      return () => Object.assign(byPhase, { running });
    }),
  ),
  fault(
    "review is skipped",
    /skipped its review/,
    around("inspected", ({ settings }) => {
      const { review } = settings;
      settings.review = false;
      return () => Object.assign(settings, { review });
    }),
  ),
  fault(
    "an approval outlasts a repair",
    /unapproved work/,
    around("saved", ({ tasks }, { task: id }) => () => {
      const { passed, change } = tasks.get(id);
      passed.approval &&= change;
    }),
  ),
  fault("a reviewer may approve its own edits", /unapproved work/, {
    decideOnReview: (state, job, facts, moment) => core.decideOnReview(state, job, { ...facts, edited: [] }, moment),
  }),
  fault("a delegated command counts as the user's own", /skipped its review/, {
    agentHadAHand: (_, { spec }) => spec.kind === "agent",
  }),
  fault("finished work is not inspected", /skipped its review/, {
    decideFinish: (...args) => ({ ...core.decideFinish(...args), inspect: undefined }),
  }),
  fault("findings are forgotten once the hooks have passed", /skipped its review/, {
    decideOnHooks: (state, task, found, verdict) =>
      core.decideOnHooks(state, task, { ...found, concerns: [] }, verdict),
  }),
  fault(
    "a task keeps its builds when its work changes",
    /old version|is lost|never|innocent/,
    around(null, ({ queue }) => () => {
      for (const entry of queue.entries.values()) {
        entry.task.oldBuilds ??= entry.builds;
        entry.builds = entry.task.oldBuilds;
      }
    }),
  ),
];
