// A run without processes, a clock or git. The core is the real one. The supervisor and the world around it are made up from
// a seed, and so is the user, in user.ts.

import assert from "node:assert/strict";
import { Git } from "./git.ts";
import { JOBS } from "./jobs.ts";
import { exitsWithZero, passes } from "./project.ts";
import { requireGuilty, requireMayStart, requireSound } from "./promises.ts";
import { noteApproval, workOf } from "./reviewer.ts";

const MOST_MOVES = 5000;

export class SimulatedRun {
  git = new Git();
  /** All that is outside the journal. This object is replaced and never changed, so each record can keep the world of its time. */
  world = { main: this.git.commit(null, {}), moved: null, passed: [], approved: [], published: {}, work: {} };
  journal = [];
  running = [];
  now = 0;
  /** The trees on which a clean check has failed by chance. */
  flaked = new Set();
  /** How often the flaky test has failed on each tree. */
  wobbled = new Map();
  /** Once this is set, nothing goes wrong by chance any more. */
  calm = false;
  /** By a task's id, the files that each of its attempts writes beside those of its fate. */
  moreFiles = {};
  exitsWithZero = exitsWithZero;
  core;
  state;
  #seed;

  constructor(core, seed) {
    this.core = core;
    this.#seed = seed;
  }

  random() {
    this.#seed = (this.#seed + 0x9e3779b9) | 0;
    const mixed = Math.imul(this.#seed ^ (this.#seed >>> 16), 0x45d9f3b);
    return (Math.imul(mixed ^ (mixed >>> 16), 0x45d9f3b) >>> 0) / 2 ** 32;
  }

  chance(odds) {
    return !this.calm && this.random() < odds;
  }

  /** Chooses a key at random, by its weight. A calm run always gets the first key, which must be the harmless one. */
  pick(weights) {
    let left = this.calm ? 0 : this.random() * Object.values(weights).reduce((sum, weight) => sum + weight);
    for (const [key, weight] of Object.entries(weights)) {
      left -= weight;
      if (left < 0) return key;
    }
  }

  /** How a task's attempt turns out. attempt.ts and project.ts give each fate its meaning. */
  fateOf() {
    return this.pick({
      good: 10,
      bad: 3,
      poor: 2,
      shared: 4,
      empty: 1,
      fails: 1,
      asks: 1,
      refused: 2,
      chokes: 1,
      delegates: 1,
      mumbles: 1,
      blocks: 1,
      suspect: 3,
      untidy: 3,
      litters: 1,
      cheats: 2,
      changes: 2,
      mends: 2,
      relapses: 2,
    });
  }

  /** How a review turns out. reviewer.ts gives each fate its meaning. */
  fateOfReview() {
    return this.pick({ approves: 8, refuses: 4, mumbles: 1, edits: 1, errs: 1, waits: 1 });
  }

  flakes() {
    return this.chance(0.1);
  }

  /**
   * Whether the flaky test fails in this run on the tree. Nobody can know that it is flaky before it has failed and passed,
   * so until then it fails at most once on a tree, like any flake. After that it fails up to five times.
   */
  wobbles(tree) {
    const failures = this.wobbled.get(tree) ?? 0;
    const isKnown = this.state.checks.tests.flaky.has("wobbly");
    const mayFail = isKnown ? failures < 5 : failures === 0 && !this.flaked.has(tree);
    if (!mayFail || !this.chance(isKnown ? 0.6 : 0.1)) return false;
    this.wobbled.set(tree, failures + 1);
    this.flaked.add(tree);
    return true;
  }

  /** Whether the files that earlier checks have left make a warm check give the wrong answer. */
  misleads() {
    return this.chance(0.2);
  }

  /** How long an attempt or a check takes. */
  timeOf({ is }) {
    return is === "check" && this.chance(0.5) ? 100 : 0;
  }

  /** What a red check prints: the files that are at fault, others, or nothing. */
  outputOf(files) {
    const says = this.pick({ nothing: 1, truth: 2, anything: 1 });
    const isNamed = (word) => (says === "truth" ? !passes("strict", [word]) : says === "anything" && this.chance(0.4));
    return Object.entries(files)
      .flatMap(([path, word]) => (isNamed(word) ? `${path}:1: error` : []))
      .join("\n");
  }

  /** Called whenever the core blames a task for a red check. A test with a check of its own replaces this. */
  requireGuilty(id, rejection) {
    requireGuilty(this, id, rejection);
  }

  oneOf(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  append(...steps) {
    for (const step of steps) {
      const record = { at: ++this.now, ...step };
      this.journal.push({ record, world: this.world });
      this.state ??= this.core.initialState(record.header, record.at);
      this.core.apply(this.state, record);
    }
  }

  /**
   * Starts the journal with a plan, which the seed makes up unless one is given. Some keys describe the project: its check
   * leaves `outputs`, `stamps` a tracked file or needs a fixed `port`, it has commit `hooks`, its test `runner` reports each
   * test, and an `oldBug` makes one test fail on the base.
   */
  create(
    {
      tasks,
      outputs = this.chance(0.5),
      stamps = this.chance(0.15),
      port = this.chance(0.15),
      hooks = this.chance(0.2),
      runner = this.chance(0.6),
      oldBug = false,
      ...settings
    } = this.#makeUpPlan(),
  ) {
    const destination = !settings.separate && this.chance(0.15) ? "files" : "branch";
    const header = {
      id: "r",
      target: "main",
      destination,
      base: this.world.main,
      recipe: this.chance(0.2) ? {} : null,
      project: { outputs, stamps, port, hooks, runner, oldBug },
    };
    this.append(
      { type: "created", header: { ...header, settings: this.core.layerSettings(settings) } },
      { type: "added", tasks },
    );
    return this;
  }

  /** The run as a crash after this many records would leave it. */
  cutAt(records) {
    const run = new SimulatedRun(this.core, this.#seed + records);
    run.append(...this.journal.slice(0, records).map(({ record }) => record));
    // Whatever a job did to the world before its next record has happened too.
    return Object.assign(run, {
      git: this.git,
      now: this.now,
      flaked: new Set(this.flaked),
      wobbled: new Map(this.wobbled),
      world: this.journal[records]?.world ?? this.world,
    });
  }

  /** Makes a request as the CLI does, which starts a supervisor if there is none. Returns false if the request is refused. */
  request(request) {
    const { core, state } = this;
    const steps = [];
    try {
      const seen = /accept|reject/.test(request.method) ? core.tasksToReview(state, request.tasks) : [];
      steps.push(
        ...core.decide(state, this.running, {
          learnt: [],
          ...request,
          seen: seen.map((task) => ({ task, change: task.change, edits: [] })),
        }).steps,
      );
    } catch (error) {
      if (error.kind === "usage") return false;
      throw error;
    }
    // To accept a task that has ended is to overrule its reviewer.
    for (const task of request.method === "accept" ? (request.tasks ?? []).map((id) => state.tasks.get(id)) : [])
      if (["failed", "stopped"].includes(task.phase.is)) noteApproval(this, workOf(this, task));
    if (!state.supervisor && !/send|stop/.test(request.method)) this.open();
    this.append(...steps);
    return true;
  }

  open() {
    this.append({ type: "opened", pid: 1, socket: "", mark: "" });
    if (!this.state.conclusion) this.#start({ is: "recipe" });
    return this;
  }

  crash() {
    this.running = [];
    if (this.state.supervisor) this.append(...this.core.CRASH);
  }

  /** Lets the supervisor take a step, or else one job, or else the clock. Returns false if none of them can. */
  async move() {
    const { core, state } = this;
    if (!state.supervisor) return false;
    const { steps, start, cancel, wakeAt, over } = core.next(state, this.running, this.now);
    for (const job of cancel) job.stop ??= core.INTERRUPTED;
    for (const job of start) this.#start(job);
    for (const { task, rejection } of steps) if (rejection?.kind === "check") this.requireGuilty(task, rejection);
    this.append(...steps, ...(over ? [{ type: "closed" }] : []));
    requireSound(this);
    if (steps.length > 0 || over) return true;
    const job = this.oneOf(this.running.filter(({ until = 0, stop }) => until <= this.now || stop));
    if (job) {
      const { done, value: ms = 0 } = await job.moves.next();
      job.until = this.now + ms;
      if (done) this.running = this.running.filter((other) => other !== job);
      return true;
    }
    const soonest = Math.min(wakeAt, ...this.running.map(({ until }) => until));
    if (soonest < Infinity) this.now = soonest;
    else assert.ok(core.runStatus(state) === "in review" && this.running.length === 0, "the run hangs");
    return soonest < Infinity;
  }

  async settle() {
    for (let moves = 0; await this.move(); moves++) assert.ok(moves < MOST_MOVES, "the run never ends");
    return this;
  }

  #start(job) {
    requireMayStart(this, job);
    this.running.push(Object.assign(job, { moves: JOBS[job.is](this, job) }));
  }

  #makeUpPlan() {
    const tasks = Array.from({ length: this.oneOf([1, 2, 3, 4, 6, 8]) }, (_, at) => ({
      id: `t${at}`,
      ...(this.chance(0.7) ? { kind: "agent", prompt: "" } : { kind: "command", command: "" }),
      after: Array.from({ length: at }, (__, before) => `t${before}`).filter(() => this.chance(0.25)),
      check: this.chance(0.15) ? "own" : undefined,
    }));
    const separate = this.chance(0.25);
    const check = this.chance(0.9) ? "lax" : undefined;
    const oldBug = this.chance(0.3);
    return {
      tasks,
      ...(oldBug && { oldBug, runner: true }),
      knownFailures: this.chance(oldBug ? 0.7 : 0.3),
      separate,
      check,
      jobs: this.oneOf([1, 2, 4]),
      checkJobs: this.oneOf([1, 2, 4]),
      autoMerge: !separate && this.chance(0.5),
      repairs: this.oneOf([0, 2]),
      review: this.chance(0.25),
      reviewer: this.chance(0.3) && "strong",
      landEach: this.chance(0.3),
      land: this.chance(0.8),
      deferCheck: !separate && this.chance(0.1),
    };
  }
}
