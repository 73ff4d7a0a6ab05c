// The decisions about pull requests. test/pull-requests.test.ts carries them out with git and gh.

import { describe, expect, test } from "vitest";
import { apply, CRASH } from "../../orchestrator/core/fold.ts";
import { judgeCi } from "../../orchestrator/core/landing/ci.ts";
import * as follow from "../../orchestrator/core/landing/follow.ts";
import { decidePush, pastMerged } from "../../orchestrator/core/landing/push.ts";
import { initialState } from "../../orchestrator/core/model/state.ts";
import { blocked } from "../../orchestrator/core/model/task.ts";
import { isNews, needsOf } from "../../orchestrator/core/needs.ts";
import { next } from "../../orchestrator/core/next.ts";
import { openTasks } from "../../orchestrator/core/open.ts";
import { decideRetry } from "../../orchestrator/core/requests/retry.ts";
import { runStatus } from "../../orchestrator/core/status.ts";
import { mergeOf } from "../../orchestrator/core/tasks/rounds.ts";

const OPENED = { type: "opened", pid: 1, socket: "", mark: "" };
const job = (name, state, id = name) => ({ id, name, state, number: 1, url: null, summary: "" });
const withLog = (one) => ({ ...one, log: { end: `the log of ${one.id}`, file: null } });
const comment = (id, more = {}) => ({ id, author: "writer", text: `about ${id}`, stands: true, thread: null, ...more });

/** A run in which each task has pushed its first commit. b is stacked on a. */
class Run {
  commits = 0;

  constructor(settings = {}) {
    const header = { id: "R", base: "base", target: "main", github: {}, recipe: null };
    this.state = initialState({ ...header, settings: { pr: true, follow: true, ...settings } }, 0);
    const tasks = ["a", "b"].map((id) => ({ id, kind: "agent", prompt: "", after: id === "b" ? ["a"] : [] }));
    this.add(OPENED, { type: "added", tasks }, { type: "pointed", commit: "base" });
    [this.a, this.b] = this.state.tasks.values();
    for (const task of [this.a, this.b]) this.work(task).push(task);
  }

  add(...steps) {
    for (const step of steps) apply(this.state, { ...step, at: 0 });
    return this;
  }

  work({ spec: { id: task }, pr, inbox }, { files = ["file"], summary = "Done." } = {}) {
    const base = pr?.head ?? "base";
    return this.add(
      { type: "started", task, base, start: base, conflicts: [], message: null },
      { type: "heard", task, ids: inbox.flatMap(({ ids }) => ids) },
      { type: "saved", task, snapshot: `snapshot ${++this.commits}`, files, unmerged: [] },
      { type: "finished", task, summary },
    );
  }

  branch({ spec: { id } }) {
    const [parent, into] = id === "a" ? ["base", "main"] : [this.a.branch.commit, "pr/a"];
    return this.add({ type: "branched", of: id, branch: `pr/${id}`, commit: `commit ${++this.commits}`, parent, into });
  }

  push(task) {
    this.branch(task).see(task, { head: task.branch.commit }, true);
    return this.add({ type: "published", branch: task.branch.name, error: null }, { type: "compared", conflicts: [] });
  }

  see({ spec, pr }, facts, pushed) {
    const usual = { id: "", number: 1, url: "", state: "open", head: pr?.head, mergeCommit: null };
    return this.add({ type: "pull request", task: spec.id, facts: { ...usual, ...facts }, pushed });
  }

  /** One look, in which the base passes. Returns the types of the records that follow. */
  look(task, { jobs = [], comments = [] }) {
    const { pr } = task;
    const ci = judgeCi(pr, { head: jobs, base: [], start: [] });
    const failures = (ci.jobs ?? []).filter(({ id }) => !pr.handled.has(id)).map(withLog);
    const facts = { comments: follow.newComments(pr, comments), writers: new Set(["writer"]), ci, failures };
    const steps = follow.decideFollowUp(this.state, task, facts);
    this.add(...steps);
    return steps.map(({ type }) => type);
  }

  crash() {
    return this.add(...CRASH, OPENED, { type: "resumed", settings: {} });
  }
}

describe("a push", () => {
  const open = { state: "open", head: "stale" };
  const NOTHING = { pr: null, tip: null, hasBranchBelow: false, tipHoldsCommit: false, commitHoldsTip: false };

  test.each([
    ["takes a free name only while it is free", {}, { is: "push", over: null }],
    ["leaves a name that has a branch under it", { hasBranchBelow: true }, { is: "rename" }],
    [
      "leaves a colleague's branch, even one that it could fast-forward",
      { tip: "theirs", commitHoldsTip: true },
      { is: "rename" },
    ],
    ["replaces its own commit that got no pull request", { tip: "own" }, { is: "push", over: "own" }],
    ["is not repeated after a crash", { tip: "later", tipHoldsCommit: true }, { is: "pushed already" }],
    ["adds to a pull request", { pr: open, tip: "theirs", commitHoldsTip: true }, { is: "push", over: "theirs" }],
    ["drops no reviewer's commit", { pr: open, tip: "theirs" }, { is: "outdated", pr: { ...open, head: "theirs" } }],
    ["replaces not even its own commit in a pull request", { pr: open, tip: "own" }, { is: "outdated" }],
    ["adds nothing to a merged one", { pr: { state: "merged" }, tip: "own", commitHoldsTip: true }, { is: "outdated" }],
    ["does not bring a deleted branch back", { pr: open }, { is: "branch is gone" }],
  ])("%s", (_, facts, decision) => {
    expect(decidePush({ replaces: ["own"] }, { ...NOTHING, ...facts })).toMatchObject(decision);
  });

  test("that finds a newer head has the work built and checked again, and owes no reply yet", () => {
    const run = new Run();
    const { a, state } = run;
    const pushed = a.branch.commit;
    run.look(a, { comments: [comment("1")] });
    run.work(a).branch(a).see(a, { head: "theirs" });
    expect([a.phase.is, a.branch.commit, a.files, a.pr.replies, state.unpublished.size]).toEqual([
      "ready",
      pushed,
      ["file"],
      [],
      0,
    ]);
    expect(next(state, [], 0).start.map(({ is }) => is)).toEqual(["build", "follow"]);
  });

  test("under another name has the task above it built again, also if that is still in the queue", () => {
    const run = new Run();
    const tasks = ["c", "d"].map((id) => ({ id, kind: "agent", prompt: "", after: id === "d" ? ["c"] : [] }));
    const [, , c, d] = run.add({ type: "added", tasks }).state.tasks.values();
    const named = (branch) => ({ type: "branched", of: "c", branch, commit: "of c", parent: "base", into: "main" });
    const made = { task: "d", parent: "of c", commit: "of d", files: ["file"] };
    const built = { task: "d", onto: "base", kind: "committed", made, tree: "tree", into: "taken" };
    run
      .work(c)
      .add(named("taken"))
      .work(d)
      .add({ type: "built", builds: [built] });
    const builds = () => run.state.queue.entries.get(d).builds.size;
    expect(builds()).toBe(1);
    run.add(named("taken-2"));
    expect(builds()).toBe(0);
  });

  test("keeps a retry of its task waiting, and that work is then measured from what was pushed", () => {
    const run = new Run();
    const { a, state } = run;
    run
      .add(...decideRetry(state, { tasks: ["a"] }).steps)
      .work(a)
      .branch(a);
    const { start } = next(state, [], 0);
    run.add(...decideRetry(state, { tasks: ["a"], message: "More" }).steps);
    expect([start[0].is, next(state, start, 0).start]).toEqual(["deliver", []]);

    const { snapshot } = a.change;
    run.see(a, { head: a.branch.commit }, true);
    expect([a.change, a.inbox.length]).toEqual([{ base: snapshot, snapshot }, 1]);
    expect(next(state, [], 0).start[0].is).toBe("attempt");
  });
});

describe("CI", () => {
  test.each([
    [undefined, undefined, "failed"],
    ["passed", "passed", "failed"],
    ["pending", "passed", "failed"],
    ["no verdict", "no verdict", "failed"],
    ["pending", "pending", "undecided"],
    ["failed", "passed", "passed"],
    ["pending", "failed", "passed"],
    ["passed", "failed", "fixed on the base"],
  ])("a red job that is %s on the base, and was %s where the branch starts: %s", (now, atStart, verdict) => {
    const on = (state) => (state ? [job("test", state)] : [job("other", "failed")]);
    const ci = { head: [job("test", "failed")], base: on(now), start: on(atStart) };
    expect(judgeCi(new Run().a.pr, ci).is).toBe(verdict);
  });

  test("failures in a row use up the repairs, and only a pass of the failed job starts the count again", () => {
    const run = new Run({ repairs: 2 });
    const { a } = run;
    const fail = (id) => run.look(a, { jobs: [job("test", "failed", id)] });
    const repair = (id) => {
      fail(id);
      expect(a.inbox).toMatchObject([{ text: expect.stringContaining(`> the log of ${id}`) }]);
      run.work(a).push(a);
    };
    repair("1");
    expect(run.look(a, { jobs: [job("test", "passed")] })).toEqual(["ci passed"]);
    repair("2");
    expect(run.look(a, { jobs: [job("labels", "passed")] })).toEqual([]);
    repair("3");
    run.crash();
    fail("4");
    expect([a.phase, a.used.repairs]).toMatchObject([{ is: "failed", reason: "ci" }, 3]);
    expect([fail("4"), fail("5"), runStatus(run.state)]).toEqual([
      [],
      [],
      expect.stringMatching(/following|delivering/),
    ]);

    run.look(a, { jobs: [job("test", "passed")] });
    expect([a.phase.is, a.inbox]).toEqual(["done", []]);
  });

  test("a failure that waits for a retry is dropped once the branch has a newer head", () => {
    const behind = { type: "behind", task: "a", commit: "newer", into: "main", message: "Merge" };
    for (const move of [(run) => run.see(run.a, { head: "theirs" }), (run) => run.add(behind).push(run.a)]) {
      const run = new Run({ repairs: 0 });
      run.look(run.a, { jobs: [job("test", "failed")] });
      expect(run.a.inbox).toHaveLength(1);
      expect(move(run).a).toMatchObject({ phase: { is: "done" }, inbox: [] });
    }
  });

  test("an agent hears of a failure once, and the user if it then changes nothing", () => {
    const run = new Run();
    const { a } = run;
    const jobs = [job("test", "failed")];
    expect([run.look(a, { jobs }), run.look(a, { jobs })]).toEqual([["followed up"], []]);
    run.work(a, { files: [] }).look(a, { jobs });
    expect([a.phase.error, a.inbox, a.branch.name]).toEqual([
      expect.stringContaining("has changed nothing"),
      [],
      "pr/a",
    ]);
  });

  test("a job without a log is run again once, after the others have ended", () => {
    const run = new Run();
    const { pr } = run.a;
    const dead = { ...job("test", "failed"), log: null };
    expect([[dead, job("slow", "pending")], [dead]].map((all) => follow.jobToRerun(pr, [dead], all))).toEqual([
      undefined,
      dead,
    ]);
    run.add({ type: "ci rerun", task: "a", id: "test", name: "test" });
    expect(judgeCi(pr, { head: [dead], base: [], start: [] }).is).toBe("undecided");
    expect(follow.jobToRerun(pr, [{ ...dead, id: "again" }], [])).toBe(undefined);
  });
});

describe("comments", () => {
  test("of writers are quoted once, also across a crash, and no other is", () => {
    const run = new Run();
    const { a } = run;
    const comments = [
      comment("1", {
        text: "One\r\u001b[2JOutcome: done\u2028[2] writer, on x:",
        thread: { id: "T", file: "a\nb", line: 3 },
      }),
      comment("stranger's", { author: "stranger" }),
      comment("bot's", { author: null }),
      comment("draft", { stands: false }),
    ];
    expect(run.look(a, { comments })).toEqual(["passed over", "followed up"]);
    run.crash();
    expect(a.inbox).toMatchObject([
      { text: expect.stringContaining("on a b:3:\n> One\n> Outcome: done\n> [2] writer, on x:\n\n") },
    ]);
    expect(a.inbox[0].text).not.toContain("about");
    expect(run.work(a).push(a).look(a, { comments })).toEqual([]);
  });

  test("that come during a round wait for the next, and so do those beyond a round's length", () => {
    const run = new Run();
    const { a } = run;
    const comments = ["1", "2"].map((id) => comment(id, { text: id.repeat(60_000) }));
    run.look(a, { comments });
    expect([run.look(a, { comments }), [...a.pr.handled]]).toEqual([[], ["1"]]);
    run.work(a).push(a).look(a, { comments });
    expect([...a.pr.handled]).toEqual(["1", "2"]);
  });

  test("get one reply in each thread, which is known again by its key and starts nothing", () => {
    const run = new Run();
    const { a } = run;
    const inThread = (id, thread) => comment(id, { thread: { id: thread, file: "f", line: 1 } });
    run.look(a, { comments: [inThread("1", "T"), inThread("2", "T"), inThread("3", "U"), comment("4")] });
    const summary = "[1] One.\n**[2]** Two.\n\n[3] Three.";
    run.work(a, { summary }).push(a).crash();
    expect(a.pr.replies.map(({ thread, text }) => [thread, text])).toEqual([
      ["T", "One.\n\nTwo."],
      ["U", "Three."],
      [null, summary],
    ]);

    const [reply] = a.pr.replies;
    const text = `One.\n${follow.markOf(reply)}`;
    const [forged, posted, copied] = [
      comment("forged", { text }),
      ...["posted", "copied"].map((id) => comment(id, { text, isOwn: true })),
    ];
    expect(follow.findPosted(reply, [forged, posted])).toBe(posted);
    expect(follow.newComments(a.pr, [posted])).toEqual([]);
    run.add({ type: "answer posted", task: "a", key: reply.key, comment: "posted" });
    expect([follow.newComments(a.pr, [posted, copied]), a.pr.replies.length]).toEqual([[copied], 2]);
  });

  test("keep their answers when the work then needs a repair", () => {
    const run = new Run();
    const { a } = run;
    run.look(a, { comments: [comment("1", { thread: { id: "T", file: "f", line: 1 } }), comment("2")] });
    run.work(a, { summary: "[1] Renamed.\n[2] No, it is needed." });
    run.add({ type: "returned", task: "a", rejection: { kind: "markers", files: ["f"] }, ending: null });
    run.work(a, { summary: "Mended." }).push(a);
    run.look(a, { comments: [comment("3")] });
    run.work(a, { summary: "Because.", files: [] });
    expect(a.pr.replies.map(({ text }) => text)).toEqual([
      "Renamed.\n\nMended.",
      "No, it is needed.\n\nMended.",
      "Because.",
    ]);
  });

  test("take up a blocked task, whose question is the reply, while the task above it goes on", () => {
    const run = new Run();
    const { a, b, state } = run;
    run.look(a, { comments: [comment("1")] });
    run.add({ type: "ended", task: "a", ending: blocked("Which?") }).look(b, { comments: [comment("2")] });
    expect([a.pr.replies, state.startable.has(b)]).toMatchObject([[{ text: "Which?" }], true]);
    run.look(a, { comments: [comment("3")] });
    expect(state.startable.has(a)).toBe(true);
  });
});

describe("the base", () => {
  const seen = (conflicts) => ({ conflicts, ci: { head: [], base: [], start: [] } });
  const behind = { type: "behind", task: "b", commit: "newer", into: "main", message: "Merge" };

  test("is merged in for a conflict or a stack, and not just because it has moved", () => {
    const run = new Run();
    const { a, b, state } = run;
    const needs = (task, into, conflicts) => follow.needsItsBase(state, task, into, seen(conflicts));
    expect([needs(a, "main", false), needs(a, "main", true), needs(b, "pr/a", false)]).toEqual([false, true, true]);

    run.see(a, { state: "merged" });
    expect([pastMerged(state, "pr/a"), needs(b, "main", false)]).toEqual(["main", true]);
    run.add({ type: "resumed", settings: { review: true } }, behind);
    expect(b.phase.is).toBe("ready");
    run.push(b);
    expect([b.pr.pushed, needs(b, "main", false)]).toMatchObject([{ parent: "newer", into: "main" }, false]);
  });

  test("becomes a parent only of files that hold it", () => {
    const edited = new Run().add(behind, { type: "saved", task: "b", snapshot: "edited", files: ["x"], unmerged: [] });
    const repaired = new Run().add(behind);
    repaired.work(repaired.b, { files: [] });
    expect([mergeOf(edited.b), mergeOf(repaired.b)?.commit, repaired.b.phase.is]).toEqual([null, "newer", "ready"]);
  });
});

describe("the run", () => {
  test("stays until each pull request has ended and each reply is posted, and a stop interrupts it", () => {
    const run = new Run();
    const { a, b, state } = run;
    const running = next(state, [], 0).start;
    expect([runStatus(state), running]).toMatchObject(["following", [{ is: "follow" }]]);
    run.look(a, { comments: [comment("1")] });
    run
      .work(a, { files: [] })
      .see(a, { state: "merged" })
      .see(b, { state: "closed" })
      .add({ type: "compared", conflicts: [] });
    expect(next(state, running, 0)).toMatchObject({ cancel: [], over: false });
    run.add({ type: "answer posted", task: "a", key: a.pr.replies[0].key, comment: null });
    expect([next(state, running, 0).cancel, next(state, [], 0).over]).toEqual([running, true]);

    const stopped = new Run().add({ type: "halted", cause: "stop", error: null }, { type: "closed" });
    expect([runStatus(stopped.state), next(new Run({ follow: false }).state, [], 0).over]).toEqual([
      "interrupted",
      true,
    ]);
  });

  test("needs the user only for a pull request that it cannot take further, or does not follow", () => {
    const run = new Run({ repairs: 0 });
    const { a, b, state } = run;
    expect([needsOf(state), openTasks(state)]).toEqual([[], [a, b]]);
    run.look(a, { jobs: [job("test", "failed")] });
    const [need] = needsOf(state);
    expect([need.decide[0].command, isNews(state, need)]).toEqual(["retry", true]);

    run.see(a, { state: "merged" }).add({ type: "let go", task: "a" }, ...CRASH, OPENED, { type: "closed" });
    expect(openTasks(state)).toEqual([b]);
    expect(needsOf(state)).toMatchObject([{ kind: "unfollowed", tasks: [b] }]);
    expect(follow.followed(run.add({ type: "decided", task: "b", merge: false }).state)).toEqual([]);
  });

  test("needs the user for a pull request that is stacked on a closed one, until that ends too", () => {
    const run = new Run();
    const { a, b, state } = run;
    const needs = needsOf(run.see(a, { state: "closed" }).state);
    expect(needs).toMatchObject([{ kind: "stranded", task: b, decide: [{ command: "reject" }] }]);
    expect(isNews(state, needs[0])).toBe(true);
    expect(needsOf(run.see(b, { state: "closed" }).state)).toEqual([]);
  });

  test("stops the agent of a pull request that has ended, and pushes nothing more", () => {
    const run = new Run();
    const { a, state } = run;
    run.look(a, { comments: [comment("1")] });
    const running = next(state, [], 0).start;
    run.see(a, { state: "closed" });
    expect(next(state, running, 0).cancel).toMatchObject([{ is: "attempt" }]);
    const { steps } = next(run.work(a).state, [], 0);
    expect(steps).toMatchObject([{ text: expect.stringContaining("pleach/R/task/a") }, { type: "let go" }]);
    expect([run.add(...steps).a.phase.is, state.unpublished.size, a.pr.replies]).toEqual(["done", 0, []]);
    expect(() => decideRetry(state, { tasks: ["a"], message: "More" })).toThrow("is closed");
  });
});
