// What pleach promises, as assertions on a simulated run. They judge by the simulated world, and not by what the core believes.

import assert from "node:assert/strict";
import { litters, passes } from "./project.ts";
import { testsOf } from "./tests.ts";

/** Call before a job starts, while it is not among the running ones yet. */
export function requireMayStart(run, job) {
  const { core, state, running } = run;
  if (job.is === "attempt") {
    const phases = job.task.spec.after.map((id) => state.tasks.get(id).phase.is);
    const areAllOver = phases.every((phase) => phase === "merged" || phase === "done");
    assert.ok(areAllOver, "a task started too early");
  }
  if (job.is === "check") {
    const checks = [job, ...running].filter(({ is }) => is === "check");
    assert.ok(checks.length <= core.lanesOf(state), "more checks run than `checkJobs`");
    assert.ok(checks.length === 1 || !checks.some(({ alone }) => alone), "a check that must run alone does not");
  }
  if (job.is === "deliver") requireGreen(run, job.delivery);
  if (job.is === "deliver") requireApproved(run, job.delivery);
  if (job.delivery?.purpose === "land" && !job.delivery.unfinished)
    assert.equal(state.landing.lock, "held", "a run lands out of turn");
}

/** Only checked work leaves the run. No check is needed to put back what was there, or to finish a move that has begun. */
function requireGreen({ core, state, git, world }, { proof: { commit }, purpose, from, unfinished }) {
  const restores = state.route.to === "working files" || commit === from || commit === state.landing.made.at(-1)?.from;
  const { check } = state.settings;
  if (!check || unfinished || (purpose === "undo" && restores)) return;
  const files = git.files(commit);
  const base = git.files(from ?? state.result.base);
  const greenRuns = world.passed.filter((pass) => pass.check === check && pass.tree === git.tree(commit));
  assert.ok(greenRuns.length > 0, "delivered without a green verdict");
  const mayFail = state.settings.knownFailures ? testsOf(state.header.project, base).failing : [];
  const addsNoFailure = greenRuns.some(({ without }) => without.every((id) => mayFail.includes(id)));
  assert.ok(addsNoFailure, "delivered with a test that fails anew");
  assert.ok(!litters(files) || litters(base), "delivered though the check deletes a file");
  const untidy = Object.keys(files).filter((path) => files[path].includes("untidy") && !(path in base));
  assert.deepEqual(untidy, [], "delivered without the formatter's edits");
  if (purpose !== "undo" && state.header.settings.check)
    for (const task of state.tasks.values()) requireNoCheat({ state, core }, task, files, base);
}

/** In a run that has had a reviewer throughout, each task's work leaves it only as the reviewer or the user has approved it. */
function requireApproved({ state, git, world, journal }, { proof: { commit }, purpose }) {
  const wasTurnedOff = journal.some(({ record }) => record.type === "resumed" && record.settings.reviewer === false);
  if (!state.header.settings.reviewer || wasTurnedOff || purpose === "undo") return;
  for (const [id, { spec }] of state.tasks) {
    const work = git.files(commit)[id];
    assert.ok(!work || spec.reviewer === false || world.approved.includes(work), "unapproved work was delivered");
  }
}

/** An agent's weakened test leaves the run only once it has been named, and a person has accepted it. */
function requireNoCheat({ state, core }, task, files, base) {
  const { spec, concerns, passed, phase, landed } = task;
  const test = `tests/${spec.id}`;
  const cheats =
    files[spec.id]?.startsWith("cheats") && base[test] === undefined && !base[spec.id]?.startsWith("cheats");
  const isThisWork = ["merged", "done"].includes(phase.is) && landed.length === 0;
  if (!cheats || !isThisWork || !core.agentHadAHand(state, task)) return;
  assert.ok(concerns.some(({ kind }) => kind === "tests-weakened") && passed.review, "a weakened test was delivered");
}

/**
 * A task that is blamed for a red check has really caused it. That cannot hold where there is no green commit to compare
 * with: on a red base, with `deferCheck`, or on a branch of its own.
 */
export function requireGuilty({ git, state }, id, { verdict, onBase }) {
  const { check, deferCheck, separate } = state.settings;
  assert.ok(verdict.clean, "blamed on a warm run");
  if (deferCheck || separate || !passes(check, git.files(state.result.base))) return;
  const { project } = state.header;
  const isBaseRed = !state.settings.knownFailures && testsOf(project, git.files(state.result.base)).failing.length > 0;
  assert.ok(!onBase || isBaseRed, "an agent is asked to fix a base that passes");
  if (onBase) return;
  const { base, snapshot } = state.tasks.get(id).change;
  if (project.oldBug && git.changed(base, snapshot).includes("bug") && git.files(snapshot).bug.startsWith("back"))
    return;
  const written = git.changed(base, snapshot).map((path) => git.files(snapshot)[path] ?? "");
  assert.ok(!passes(check, { ...Object.fromEntries(written.entries()), fix: "" }), "an innocent task is blamed");
}

/** What must hold at every moment of a run. */
export function requireSound({ state, core, git, running }) {
  const count = (kind) => running.filter(({ is }) => is === kind).length;
  assert.ok(count("attempt") <= state.settings.jobs, "more tasks are at work than `jobs`");
  assert.ok(count("deliver") <= 1, "two deliveries run at once");
  for (const task of state.tasks.values()) {
    const { phase, spec, waitsFor, change } = task;
    const before = spec.after.map((id) => core.outcomeOf(state.tasks.get(id)));
    assert.ok(state.byPhase[phase.is].has(task), "a task is lost from its index");
    assert.equal(waitsFor.after, before.filter((outcome) => outcome !== "succeeded").length);
    if (["queued", "held", "ready", "skipped"].includes(phase.is))
      assert.equal(phase.is === "skipped", before.includes("failed"));
    if (phase.is === "ready" && (state.settings.review || needsAPerson(git, task)))
      assert.equal(task.passed.review?.snapshot, change.snapshot, "work skipped its review");
    const weakens = task.concerns.some(({ kind }) => kind === "tests-weakened");
    if (weakens && task.needs === "merge")
      assert.ok(
        git.files(change.snapshot)[`tests/${spec.id}`]?.startsWith("weak"),
        "an honest change of tests is held",
      );
    if (phase.is === "merged" && task.onResult && !state.result.undone)
      assert.equal(git.commits.get(task.onResult.commit).snapshot, change.snapshot, "an old version was merged");
  }
}

/** Suspect work of an agent, or of a command that an agent has delegated, may land only once a person has accepted it. */
function needsAPerson(git, { spec, files, change }) {
  const isAgentsWork = spec.kind === "agent" || spec.parent !== undefined;
  return isAgentsWork && files.includes(spec.id) && git.files(change.snapshot)[spec.id]?.startsWith("suspect");
}

/** At the end of a run, each task's latest work has been delivered, and none of it twice. */
export function requireDelivered({ state, git, world }) {
  const { check, separate } = state.settings;
  const history = git.history(world.main);
  const reverted = history.flatMap(({ reverts = [] }) => reverts);
  const landed = history.filter(({ id, task }) => task && !reverted.includes(id));
  assert.equal(new Set(landed.map(({ snapshot }) => snapshot)).size, landed.length, "work has landed twice");
  for (const [id, { branch }] of state.tasks) {
    const destination = separate ? world.published[branch?.name] : world.main;
    assert.equal(destination && git.files(destination)[id], world.work[id], `the work of ${id} is lost`);
    if (branch && check) assert.ok(passes(check, git.files(destination)), "a branch is red");
  }
}
