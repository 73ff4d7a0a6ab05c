// @module-tag full

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { branches, plan, tracked } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { journalOf } from "./support/ordeal.ts";
import { createProject } from "./support/project.ts";
import { bash, say, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

const PUSH = 'git push -qf origin "$PLEACH_BRANCH"';
const ANNOUNCE = 'echo "$PLEACH_BRANCH onto $PLEACH_BASE_BRANCH: $PLEACH_TITLE" >> ../opened';

function withRemote(files) {
  const project = createProject(files);
  project.sh("git init -q --bare -b main ../remote.git; git remote add origin ../remote.git; git push -q origin main");
  return project;
}

const pushed = (project) => project.git("-C", "../remote.git", "branch", "--format=%(refname:short)").split("\n");
const opened = (project) => project.read("../opened")?.trimEnd().split("\n") ?? [];

test.each([["--separate"], ["--no-land"]])(
  "with %s, onReady gets nothing that a new check has not passed",
  async (flag) => {
    const project = createProject();
    await project.run(plan({ a: "touch a" }, { check: "true" }), flag);
    const red = await project.json("resume", "--check", "test ! -e a", "--on-ready", ANNOUNCE);
    expect([red.exitCode, opened(project)]).toEqual([1, []]);
  },
);

describe("--separate", () => {
  test("each task is checked and repaired alone, and is pushed as one commit on its branch", EVERYDAY, async () => {
    const project = await withRemote({ list: "start\n" }).model({
      "Add A": [
        [bash("echo a >> list; git commit -qam wip; touch red")],
        [bash("rm red"), say("Fixed. @everyone\n# Passed review")],
      ],
      "Add B": [[bash("echo b >> list")]],
      Document: [[bash("cp list docs")]],
    });
    const base = project.git("rev-parse", "main");
    project.git("branch", "agents/add-b");
    const report = await project.run({
      separate: true,
      check: "test ! -f red",
      branch: "agents/{title}",
      onReady: `${PUSH} && ${ANNOUNCE} && cp "$PLEACH_SUMMARY_FILE" "../$PLEACH_TASK.md"`,
      tasks: [
        { id: "a", prompt: "Add A $(touch pwned)" },
        { id: "b", prompt: "Add B" },
        { id: "docs", prompt: "Document", after: "a" },
        { id: "bad", command: "touch red" },
        { id: "idle", command: "true" },
      ],
    });

    const [a, b, docs] = ["agents/add-a-touch-pwned", "agents/add-b-2", "agents/document"];
    expect(report).toMatchObject({
      landed: false,
      task: {
        a: { state: "done", branch: a, repairs: 1, files: ["list"], commit: project.git("rev-parse", a) },
        b: { state: "done", branch: b, repairs: 0 },
        docs: { state: "done", branch: docs, files: ["docs"] },
        bad: { state: "failed", reason: "check" },
        idle: { state: "done", branch: null },
      },
    });
    expect(project.git("rev-parse", "main", "agents/add-b", `${a}~`, `${b}~`, `${docs}~2`).split("\n")).toEqual(
      Array(5).fill(base),
    );
    expect(project.git("status", "--porcelain")).toBe("");
    expect([project.landedTasks(docs), project.git("show", `${docs}:docs`)]).toEqual([["a", "docs"], "start\na"]);
    expect(pushed(project)).toEqual([a, b, docs, "main"]);
    expect(opened(project).filter((line) => !line.startsWith(b))).toEqual([
      `${a} onto main: Add A $(touch pwned)`,
      `${docs} onto ${a}: Document`,
    ]);
    expect(project.read("../a.md")).toMatch(
      /This passed: `test ! -f red`[^]*\n> Fixed. @\u2060everyone *\n> \\# Passed/,
    );
    expect(project.read("../a.md")).not.toContain(project.scratch);
    expect(report.conflicts.map(({ between, files }) => [...between.toSorted(), ...files]).sort()).toEqual([
      [a, b, "list"],
      [b, docs, "list"],
    ]);
    expect((await project.pleach("status")).stdout).toMatch(
      /3 on their own branches[^]*stacked on agents\/add-a[^]*conflicts with .* in list/,
    );
    expect(await project.pleach("land")).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("pleach merge"),
    });
    await project.pleach("clean", "--force");
    expect(branches(project)).toEqual([a, "agents/add-b", b, docs, "main"]);
  });

  test("a task after several stands on their merge, unless they conflict", async () => {
    const project = createProject({ list: "start\n" });
    const tasks = [
      { id: "a", command: "echo a >> list" },
      { id: "b", command: "touch b" },
      { id: "c", command: "echo c >> list" },
      { id: "look", command: "test -f b", after: "b" },
      { id: "both", command: "cat list b > both", after: ["a", "look"] },
      { id: "torn", command: "touch torn", after: ["a", "c"] },
    ];
    const { task, run } = await project.run({ tasks }, "--separate");

    expect(task.both.branch).toBe(`pleach/${run}-both`);
    expect(project.git("rev-parse", `${task.both.branch}~^@`).split("\n")).toEqual([task.a.commit, task.b.commit]);
    expect(task.torn).toMatchObject({
      state: "failed",
      reason: "conflict",
      error: expect.stringContaining("conflict in list"),
    });
  });

  test("a retry replaces the one commit and restacks what is on it, but never moves a person's commit", async () => {
    const project = await withRemote().model({ low: [[write("low", "1")], [write("low", "2")], [write("low", "3")]] });
    const tasks = [
      { id: "low", prompt: "low" },
      { id: "high", command: "touch high", after: "low" },
    ];
    await project.run({ tasks, separate: true, branch: "pr/{id}", onReady: PUSH });
    expect(await project.json("retry", "low", "Make it 2")).toMatchObject({ ok: true });
    expect(project.landedTasks("origin/pr/high")).toEqual(["low", "high"]);
    expect(project.git("show", "origin/pr/high:low")).toBe("2");

    project.git("switch", "-q", "pr/low");
    const mine = project.commit({ mine: "1" });
    project.git("switch", "-q", "main");
    const report = await project.json("retry", "low", "Make it 3");
    expect(report).toMatchObject({
      exitCode: 1,
      error: expect.stringContaining("pr/low has commits that pleach did not make"),
    });
    expect(project.git("rev-parse", "pr/low")).toBe(mine);
    expect(project.git("show", "origin/pr/high:low")).toBe("2");

    project.git("branch", "-m", "pr/low", "mine");
    expect(await project.json("resume")).toMatchObject({ ok: true });
    expect(project.git("show", "origin/pr/low:low", "origin/pr/high:low")).toBe("33");
  });

  test("with --review, only what is accepted is pushed", async () => {
    const project = withRemote();
    const settings = { separate: true, review: true, branch: "pr/{id}", onReady: PUSH };
    await project.run(plan({ a: "touch a", b: "touch b" }, settings), "--detach");
    await project.event({ state: "held" }, 2);
    await project.pleach("accept", "a");
    await project.pleach("reject", "b");
    expect(await project.json("wait")).toMatchObject({ ok: true });
    expect(pushed(project)).toEqual(["main", "pr/a"]);
  });

  test.each([
    [["--branch", "fixed"], "must hold {id} or {title}"],
    [["--branch", "{id}-{name}"], "can fill in only"],
    [["--branch", "my agents/{id}"], "cannot be a task's branch"],
    [["--branch", "main/{id}"], 'beside your branch "main"'],
    [["--with-changes"], "uncommitted work"],
    [["--defer-check"], "use --no-land"],
  ])("%j is refused before anything starts", async (flags, error) => {
    const project = createProject();
    const result = await project.pleach("run", "work", "--separate", ...flags);
    expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(error) });
  });
});

describe("onReady", () => {
  test("a failure is reported, and retry or resume runs only that again", async () => {
    const project = withRemote();
    const onReady = `test -f "../allow-$PLEACH_TASK" || { echo no way; exit 3; }; ${PUSH} && ${ANNOUNCE}`;
    project.write({ "../allow-a": "" });
    const commands = Object.fromEntries(
      ["a", "b", "c"].map((id) => [id, `touch ${id}; echo >> ${project.scratch}/ran`]),
    );
    const report = await project.run(plan(commands, { separate: true, branch: "pr/{id}", onReady }));
    expect(report).toMatchObject({ exitCode: 1, ok: false, task: { a: { error: null }, b: { state: "done" } } });
    expect(report.task.b.error).toMatch(/onReady exited with status 3 for pr\/b\n.*no way/);
    expect(report.error).toContain(`pleach resume ${report.run}`);

    project.write({ "../allow-b": "" });
    expect((await project.json("retry", "b")).task.b.error).toBe(null);
    expect(await project.json("resume", "--on-ready", `${PUSH} && ${ANNOUNCE}`)).toMatchObject({
      exitCode: 0,
      error: null,
    });
    expect(opened(project).map((line) => line.split(" ")[0])).toEqual(["pr/a", "pr/b", "pr/c"]);
    expect(pushed(project)).toEqual(["main", "pr/a", "pr/b", "pr/c"]);
    expect(project.read("../ran")).toBe("\n\n\n");
  });

  test("under --no-land it gets the whole checked result, once", async () => {
    const project = withRemote();
    const onReady = `${PUSH} && ${ANNOUNCE} && cp "$PLEACH_SUMMARY_FILE" ../body`;
    const commands = { a: "touch a", b: "touch b", bad: "touch red" };
    const { run } = await project.run(plan(commands, { jobs: 1, check: "test ! -f red", onReady }), "--no-land");
    await project.json("resume");

    expect(opened(project)).toEqual([`pleach/${run}/result onto main: Run touch a, and 1 more task`]);
    expect(tracked(project, `origin/pleach/${run}/result`)).toEqual(["README.md", "a", "b"]);
    expect(project.read("../body")).toMatch(/Left out: bad \(failed\)[^]*## a[^]*## b/);
  });

  test("a branch above one that failed is made, waits, and outlasts clean", async () => {
    const project = withRemote();
    project.git("branch", "pr/a/old");
    const tasks = [
      { id: "a", command: "touch a" },
      { id: "b", command: "touch b", after: "a" },
    ];
    const { task, error } = await project.run({ tasks, separate: true, branch: "pr/{id}", onReady: "false" });
    expect(error).toMatch(/status 1 for pr\/a-2[^]*Publishing also failed for pr\/b/);
    expect(task.b.error).toBe("pr/b waits for pr/a-2, on which it is stacked");
    await project.pleach("clean", "--older-than", "0s");

    expect(tracked(project, "pr/b")).toEqual(["README.md", "a", "b"]);
    expect(await project.json("resume", "--on-ready", PUSH)).toMatchObject({ ok: true });
    expect(pushed(project)).toEqual(["main", "pr/a-2", "pr/b"]);
  });

  test("it is not tried again on a result that has since turned red, or landed", async () => {
    const project = withRemote();
    const command = `touch a; test ! -f ${project.scratch}/spoil || touch red`;
    const settings = { check: "test ! -f red", deferCheck: true, land: false, onReady: "false" };
    await project.run(plan({ a: command }, settings));
    project.write({ "../spoil": "" });
    await project.json("retry", "a");
    expect(await project.json("resume", "--on-ready", PUSH)).toMatchObject({
      error: expect.stringContaining("is red"),
    });

    expect(await project.run(plan({ b: "touch b" }, settings))).toMatchObject({ exitCode: 1 });
    await project.json("land");
    expect(await project.json("resume", "--on-ready", PUSH)).toMatchObject({ ok: true });
    expect(pushed(project)).toEqual(["main"]);
  });

  test("it never gets your uncommitted work", async () => {
    const result = await withRemote().pleach("run", "work", "--no-land", "--with-changes", "--on-ready", PUSH);
    expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("uncommitted work") });
  });

  test("one that a crash cut short runs again", async () => {
    const [project, gate] = [withRemote(), await createGate()];
    const settings = { separate: true, onReady: `${gate.command} && ${ANNOUNCE}` };
    const { pid } = await project.run(plan({ a: "touch a" }, settings), "--detach");
    await gate.reached();
    process.kill(pid, "SIGKILL");
    await expect.poll(() => project.processes()).toEqual([]);
    gate.open();
    expect(await project.json("resume")).toMatchObject({ ok: true });
    expect(opened(project)).toHaveLength(1);
  });

  test("a crash at any record from the first branch on repeats none that finished", async () => {
    const tasks = [
      { id: "a", command: "touch a" },
      { id: "b", command: "touch b", after: "a" },
    ];
    const input = JSON.stringify({ tasks, separate: true, branch: "pr/{id}", onReady: `${PUSH} && ${ANNOUNCE}` });
    const whole = withRemote();
    await whole.pleach("run", "-f", "-", { input });
    const points = journalOf(whole).flatMap(({ type }, at) =>
      ["branched", "published", "compared"].includes(type) ? [at + 1] : [],
    );
    expect(points).toHaveLength(5);

    for (const [at, torn] of [[points[0], ""], ...points.map((point) => [point, "1"])]) {
      const project = withRemote();
      const hook = join(import.meta.dirname, "support/crash-hook.js");
      const env = { NODE_OPTIONS: `--import ${hook}`, CRASH_AT: String(at), CRASH_TORN: torn };
      expect((await project.pleach("run", "-f", "-", { input, env })).exitCode).toBe(130);
      expect(await project.json("resume")).toMatchObject({ ok: true });
      expect(opened(project)).toEqual(opened(whole));
      expect(project.landedTasks("origin/pr/b")).toEqual(["a", "b"]);
    }
  });
});
