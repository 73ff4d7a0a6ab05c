// Stand-ins for the supervisor's jobs. At each `yield` anything else may happen, a crash too. One with a number
// lasts for that many milliseconds, or until the job is cancelled.
import assert from "node:assert/strict";

const RED = { green: false, account: "the check failed", output: "", log: "" };

/** The check `lax` fails on bad work, `strict` on poor work too, and `picky` unless there is a fix. */
export const passes = (check, files) =>
  !Object.values(files).some((word) => word.startsWith("bad") || (check === "strict" && word.startsWith("poor"))) &&
  (check !== "picky" || "fix" in files);

function baseOf({ core, git, state }, task) {
  const below = state.settings.separate ? core.branchesBelow(state, task) : [];
  if (below.length === 0) return state.result.tip;
  return below.length === 1
    ? below[0].commit
    : git.commit(below[0].commit, Object.assign({}, ...below.map(({ commit }) => git.files(commit))));
}

async function* work(run, job) {
  const { core, git, state } = run;
  const { task } = job;
  const { id, kind } = task.spec;
  const base = task.needs === "continue" && task.change ? task.change.base : baseOf(run, task);
  const start = git.commit(base, {
    ...git.files(base),
    ...(task.change && { [id]: git.files(task.change.snapshot)[id] ?? "ok" }),
  });
  run.append({
    type: "started",
    task: id,
    base,
    start,
    conflicts: [],
    message: kind === "agent" ? "Go" : null,
    model: job.model,
  });
  run.append({ type: "heard", task: id, ids: task.inbox.flatMap(({ ids }) => ids) });
  const heard = task.inbox.length;
  yield run.timeOf(job);
  const fate = run.fateOf(id);
  if ((fate === "refused" || fate === "chokes") && kind === "agent") {
    const error = {
      kind: "transient",
      why: "rate limit",
      doubtful: fate === "chokes",
      resetsAt: run.chance(0.1) ? run.now + 1e8 : null,
    };
    const steps = core.onProviderError(state, job, run.running, error, run.now);
    if (steps.length > 0) return run.append(...steps);
  }
  run.append(...core.onReply(state, job));
  if (fate === "asks" && kind === "agent") {
    run.append({ type: "asked", task: id, question: "Which?", byAgent: true });
    yield;
    run.append({ type: "asked", task: id, question: null, byAgent: false });
  }
  if (fate === "delegates" && kind === "agent" && !state.settings.separate && !job.stop)
    run.append({
      type: "added",
      tasks: [{ id: `${id}.${state.tasks.size}`, kind, prompt: "", after: [], parent: id }],
    });

  const word = `${/bad|poor|suspect/.test(fate) ? fate : "ok"} ${git.commits.size}`;
  const written = fate === "empty" ? {} : { [id]: word, ...(/shared|fix/.test(fate) && { [fate]: word }) };
  const snapshot = git.commit(start, { ...git.files(start), ...written });
  run.append({ type: "saved", task: id, snapshot, files: git.changed(base, snapshot), unmerged: [] });
  yield;
  if (fate === "blocks" && kind === "agent")
    return run.append({ type: "ended", task: id, ending: core.blocked("Which?") });
  if (job.stop || fate === "fails" || fate === "chokes")
    return run.append({ type: "ended", task: id, ending: job.stop ?? { is: "failed", reason: "agent", error: "" } });
  if (task.inbox.length > heard && run.chance(0.5))
    run.append({ type: "heard", task: id, ids: task.inbox.flatMap(({ ids }) => ids) });
  run.world = { ...run.world, work: { ...run.world.work, [id]: git.files(snapshot)[id] } };
  if (fate === "mumbles" && kind === "agent")
    return run.append({ type: "reminded", task: id, said: null, message: "Well?" });
  run.append({ type: "finished", task: id, summary: null, inspect: kind === "agent" && task.files.length > 0 });
}

async function* inspect(run, { task }) {
  const { id } = task.spec;
  const suspect = run.git.files(task.change.snapshot)[id]?.startsWith("suspect");
  const concerns = suspect ? [{ kind: "secret", files: [id], text: "" }] : [];
  yield;
  if (task.phase.is !== "running" && !run.state.startable.has(task)) return;
  run.append({ type: suspect && !task.questioned ? "questioned" : "inspected", task: id, concerns, message: "" });
}

/** The first promise, as the world sees it. Only putting back what was there, or finishing a move, needs no verdict. */
export function requireGreen({ state, git, world }, { proof: { commit }, purpose, from, unfinished }) {
  const restores =
    state.header.destination === "files" || commit === from || commit === state.landing.made.at(-1)?.from;
  const { check } = state.settings;
  if (check && !unfinished && !(purpose === "undo" && restores))
    assert.ok(world.passed.includes(`${check} ${git.tree(commit)}`), "delivered without a green verdict");
}

async function* move(run, { proof: { commit: to }, purpose, from, unfinished }) {
  const { state } = run;
  yield;
  if (unfinished && run.world.moved === state.landing.stage.to) return run.append({ type: "moved" });
  if (run.chance(0.1))
    return run.append(run.core.undelivered(state, purpose, { message: "a file is in the way", hints: [] }));
  if (run.world.main !== from)
    return run.append(
      unfinished || purpose === "undo"
        ? { type: "abandoned" }
        : { type: "rebuilt", onto: run.world.main, toLand: true },
    );
  if (!unfinished) {
    run.world = { ...run.world, moved: null };
    run.append({ type: "moving", purpose, from, to });
  }
  yield;
  if (run.world.main !== from) return run.append({ type: "abandoned" });
  run.world = { ...run.world, main: to, moved: to };
  yield;
  run.append({ type: "moved" });
}

export const JOBS = {
  async *attempt(run, job) {
    const { core, state, git } = run;
    const { task } = job;
    yield;
    if (!state.startable.has(task)) return;
    if (job.stop) return run.append({ type: "ended", task: task.spec.id, ending: job.stop });
    if (task.needs !== "merge") yield* work(run, job);
    if (core.needsInspection(task)) yield* inspect(run, job);
    if (!core.needsOwnCheck(task) || !(task.phase.is === "running" || state.startable.has(task))) return;
    run.append({ type: "own check began", task: task.spec.id });
    yield;
    if (job.stop) run.append({ type: "ended", task: task.spec.id, ending: job.stop });
    else if (passes("lax", { own: git.files(task.change.snapshot)[task.spec.id] ?? "" }))
      run.append({ type: "own check passed", task: task.spec.id });
    else run.append(core.sendBack(state, task, { kind: "check", verdict: RED, own: true }));
  },

  async *recipe(run) {
    yield;
    if (!run.state.halt) run.append({ type: "concluded", answer: null, error: null });
  },

  async *build(run, { onto, entries }) {
    const { core, git, state } = run;
    const builds = new Map();
    const apply = async (parent, entry) => {
      const { spec, change } = entry.task;
      const known = entry.builds.get(parent);
      if (known) return { ...known, commit: known.made?.commit };
      const note = { task: spec.id, snapshot: change.snapshot };
      const applied = git.apply(parent, change, note, state.settings.autoMerge && spec.kind === "agent");
      const { commit, autoMerged } = applied;
      const made = commit && { task: spec.id, parent, commit, files: git.changed(parent, commit), autoMerged };
      const place = { task: spec.id, onto: state.settings.separate ? onto : parent };
      builds.set(entry, { ...applied, ...place, made, tree: commit && git.tree(commit), into: null });
      return applied;
    };
    const base = state.settings.separate ? baseOf(run, entries[0].task) : onto;
    await core.buildChain(base, entries, apply, ({ task }, other) => task.spec.after.includes(other.task.spec.id));
    // Like a real one, it may be too late to notice that it was cancelled.
    yield;
    run.append({
      type: "built",
      builds: [...builds].flatMap(([entry, build]) => (core.isInLine(state, entry) ? build : [])),
    });
  },

  async *check(run, job) {
    const { core, git, state } = run;
    const { commit } = job;
    const [tree, { check }, { version }] = [git.tree(commit), state.settings, state.checks];
    const known = state.checks.verdicts.get(tree);
    if (known && (!job.clean || core.isFinal(known)))
      return run.append({ type: "checked", commit, tree, version, verdict: known, flaky: false, reused: true });
    const held = core.heldBy(state, commit);
    run.append({ type: "checking", commit, log: "", tasks: held.map(({ task }) => task) });
    // One that needs a fixed port fails at once if another has it.
    const collides = state.header.project.port && run.running.some((other) => other.hasPort);
    job.hasPort = !collides;
    yield collides ? 0 : run.timeOf(job);
    job.hasPort = false;
    if (job.stop && !run.chance(0.5)) return run.append({ type: "cancelled", commit });

    // A warm check may be wrong either way. A clean one flakes, but not on a tree that has failed before.
    const { outputs, generates } = state.header.project;
    const clean = job.clean || !outputs;
    const right = !collides && passes(check, git.files(commit));
    const green = clean
      ? right && (run.failed.has(tree) || !run.flakes())
      : !collides && right !== run.misleads(commit);
    if (!green) run.failed.add(tree);
    const { generated: _, ...sources } = git.files(commit);
    const left = generates
      ? git.tree(git.commit(null, { ...sources, generated: `ok ${Object.keys(sources).length}` }))
      : tree;
    const rewrite = green && left !== tree ? { tree: left, files: ["generated"], unsettled: [] } : undefined;
    if (green && clean) run.world = { ...run.world, passed: [...run.world.passed, `${check} ${left}`] };
    const names = green ? undefined : core.namedTasks(run.outputOf(git.files(commit)), held);
    const verdict = { ...RED, green, clean, rewrite, names, alone: job.alone };
    run.append({ type: "checked", commit, tree, version, verdict, flaky: false });
  },

  async *amend(run, { commit, rewrite }) {
    yield;
    run.append({
      type: "amended",
      of: commit,
      commit: run.git.commit(commit, Object.fromEntries(JSON.parse(rewrite.tree))),
    });
  },

  async *"leave out"(run, { task: left }) {
    const { commits, base, tip } = run.state.result;
    const tasks = commits.map(({ task }) => task);
    const apply = async (onto, task) =>
      task === left ? { kind: "empty" } : run.git.apply(onto, task.change, {}, run.state.settings.autoMerge);
    const chain = await run.core.buildChain(base, tasks, apply, (task, other) =>
      task.spec.after.includes(other.spec.id),
    );
    yield;
    run.append({ type: "left out", task: left.spec.id, tip, commit: chain.commits.at(-1)?.commit ?? base });
  },

  async *point(run, { commit }) {
    yield;
    run.append({ type: "pointed", commit });
  },

  async *name(run, { entry, made: { task, commit, parent } }) {
    yield;
    if (run.core.isInLine(run.state, entry))
      run.append({ type: "branched", of: task, branch: task, commit, parent, into: null });
  },

  async *compare(run) {
    yield;
    run.append({ type: "compared", conflicts: [] });
  },

  async *"hold turn"(run, job) {
    if (run.chance(0.3)) run.append({ type: "turn", turn: "awaited" });
    yield;
    if (!job.stop) run.append({ type: "turn", turn: "held" });
    yield Infinity;
    run.append({ type: "turn", turn: "none" });
  },

  async *"read destination"(run) {
    const { main } = run.world;
    const { base, tip, undone } = run.state.result;
    yield;
    if (!undone && main === base) run.append({ type: "found unchanged" });
    else if (!undone && run.git.history(main).some(({ id }) => id === tip)) run.append({ type: "found landed" });
    else run.append({ type: "rebuilt", onto: main, toLand: true });
  },

  async *"plan undo"(run, { landing }) {
    const { main: from } = run.world;
    yield;
    for (const { task, change: landed } of landing.commits) {
      const { spec, change } = task;
      if (change.snapshot === landed.snapshot) continue;
      const later = run.git
        .changed(change.base, change.snapshot)
        .map((path) => [path, run.git.files(change.snapshot)[path]]);
      const snapshot = run.git.commit(null, {
        ...run.git.files(landed.snapshot),
        ...Object.fromEntries(later.filter(([, word]) => word)),
      });
      run.append({ type: "combined", task: spec.id, of: change.snapshot, snapshot });
    }
    if (from === landing.to) return run.append({ type: "undo planned", from, to: landing.from, reverts: false });
    const reverts = landing.commits.map(({ commit }) => commit);
    const { kind, commit: to = from } = run.git.apply(from, { base: landing.to, snapshot: landing.from }, { reverts });
    if (kind === "rejected") run.append(run.core.undelivered(run.state, "undo", { message: "a conflict", hints: [] }));
    else
      run.append({ type: "undo planned", from, to, reverts: to !== from && run.state.header.destination === "branch" });
  },

  async *deliver(run, { delivery }) {
    if (delivery.to === "destination") return yield* move(run, delivery);
    const { branch, proof } = delivery;
    yield;
    const error = run.chance(0.15) ? "onReady failed" : null;
    if (!error) run.world = { ...run.world, published: { ...run.world.published, [branch.name]: proof.commit } };
    run.append({ type: "published", branch: branch.name, error });
  },
};
