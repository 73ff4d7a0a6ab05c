// What lands, and who is blamed, is what a fresh clone would say.
// @module-tag full

import { describe, expect, test } from "vitest";
import { addSubmodule, plan, tracked } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { journalOf } from "./support/ordeal.ts";
import { createProject } from "./support/project.ts";
import { EVERYDAY } from "./support/tags.ts";

const BUILD = "mkdir -p dist && cp src/* dist/";
const SOURCES = { ".gitignore": "dist/\n", "src/a": "", "src/b": "" };
const inTurn = (commands) =>
  Object.entries(commands).map(([id, command], at, all) => ({ id, command, after: all[at - 1]?.slice(0, 1) ?? [] }));

describe("a clean start", () => {
  test("takes back a task that passed on the output of a source that it renamed", EVERYDAY, async () => {
    const project = createProject(SOURCES);
    const tasks = inTurn({ fine: "touch fine", renames: "git mv src/b src/c", later: "touch later" });
    const report = await project.run({ check: `${BUILD} && test -e dist/b`, tasks });

    expect(report.stderr).toMatch(/renames +checked/);
    expect([report.states, project.landedTasks()]).toEqual([
      { fine: "merged", renames: "failed", later: "skipped" },
      ["fine"],
    ]);
  });

  test("is needed for a separate branch, a task's own check and a revert", async () => {
    const project = createProject(SOURCES);
    const [check, command] = [`${BUILD} && test -e dist/b`, "git mv src/b src/c"];
    const separate = await project.run(plan({ command }, { check, separate: true, onReady: "touch ~/ready" }));
    const own = await project.run({
      jobs: 1,
      tasks: [
        { command: "true", check },
        { command, check },
      ],
    });
    expect([separate.states, project.read("../home/ready"), own.states]).toEqual([
      { command: "failed" },
      null,
      { t1: "done", t2: "failed" },
    ]);

    await project.run(plan({ adds: "touch src/new" }, { check: `${BUILD} && test ! -e uses -o -e dist/new` }));
    project.commit({ uses: "" });
    expect((await project.json("undo")).error).toContain("with the run reverted");
  });

  test("lets no rejected task's output blame another, in its run or the next", async () => {
    const [project, gate] = [createProject(SOURCES), await createGate()];
    const check = `${BUILD} && ! grep -r FAIL dist`;
    const tasks = [
      { id: "bad", command: "echo FAIL > src/c" },
      ...inTurn({ one: `${gate.command}; touch 1`, two: "touch 2" }),
    ];
    await project.run({ check, tasks }, "--detach");
    await project.event({ task: "bad", state: "failed" });
    gate.open();
    expect(await project.json("wait")).toMatchObject({ flaky: 0, states: { one: "merged", two: "merged" } });

    await project.run(plan({ bad: "echo FAIL > src/c" }, { check }));
    expect(await project.run(plan({ next: "touch 3" }, { check }))).toMatchObject({ ok: true, checks: 2, notices: [] });
  });

  test("runs setup again, and the check sees what that does to tracked files", async () => {
    const project = createProject({ model: "1\n", client: "1\n" });
    const settings = { setup: "cp model client", check: "grep -qx 1 client" };
    const report = await project.run(plan({ changes: "echo 2 > model", fine: "touch fine" }, settings));
    expect(report.states).toEqual({ changes: "failed", fine: "merged" });
  });

  test("has empty submodules, unless setup fills them", async () => {
    const project = createProject();
    addSubmodule(project);
    const check = "test -f lib/lib.txt";
    expect((await project.run(plan({ a: "touch a" }, { check, setup: "git submodule update --init" }))).ok).toBe(true);
    expect((await project.run(plan({ b: "touch b" }, { check }))).landed).toBe(false);
  });

  test("keeps what `checkKeep` names, which the summary suggests when it would save time", async () => {
    const project = createProject({ ".gitignore": "target/\nother/\n" });
    const check = "test -d target || { sleep 3; echo >> ~/builds; }; mkdir -p target other; touch target/x other/x";
    await project.run({ check, tasks: inTurn({ a: "touch a", b: "touch b" }) });
    expect((await project.pleach("status")).stdout).toMatch(/a clean check took.*checkKeep.*target\//);

    const settings = { check: `test ! -e other && { ${check}; }`, checkKeep: ["target/"] };
    expect([(await project.run(plan({ c: "touch c" }, settings))).ok, project.read("../home/builds")]).toEqual([
      true,
      "\n\n",
    ]);
  });
});

test("one flake blames nobody, in the run's check or a task's own", async () => {
  const project = createProject();
  const flake = (name) => `! { test -e a && mkdir ~/${name}; }`;
  const report = await project.run({ check: flake("run"), tasks: [{ command: "touch a", check: flake("own") }] });
  expect(report).toMatchObject({ ok: true, flaky: 1, checks: 3 });
});

test("on a red base the fix lands, though a task that was accepted earlier breaks the check too", async () => {
  const [project, gate] = [createProject(), await createGate()];
  const tasks = [
    ...inTurn({ breaks: "touch broken", builds: "touch on-top" }),
    { id: "fix", command: `${gate.command}; touch fixed` },
  ];
  await project.run({ check: "test -f fixed -a ! -f broken", tasks }, "--detach");
  await expect.poll(() => journalOf(project).filter(({ type }) => type === "merged")).toHaveLength(2);
  gate.open();
  expect(await project.json("wait")).toMatchObject({
    landed: true,
    states: { breaks: "failed", builds: "skipped", fix: "merged" },
  });
});

test("a red base is shown with its output, and with what the worktree lacks", async () => {
  const project = createProject({ ".gitignore": ".env\nnode_modules/\n" });
  project.write({ ".env": "", "node_modules/.package-lock.json": "" });
  const { notices } = await project.run(plan({ a: "touch a" }, { check: "cat .env" }));
  expect(notices[0]).toMatch(
    /red in a clean worktree[^]*No such file[^]*include: \[\.env\][^]*No `setup`.*node_modules/,
  );
});

test("a command of several lines stops at the first that fails, and one of a single line does not", async () => {
  const project = createProject();
  const stopping = (name) => `false\ntouch ~/${name}\n`;
  const tasks = [
    { id: "command", command: stopping("command") },
    { id: "own", command: "touch own", check: stopping("own") },
    { id: "red", command: "touch red" },
    { id: "fine", command: "false; touch fine\n" },
  ];
  const settings = { check: "test ! -e red\ntrue", onReady: stopping("ready"), teardown: stopping("teardown") };
  const report = await project.run({ ...settings, land: false, tasks });
  expect(report.states).toEqual({ command: "failed", own: "failed", red: "failed", fine: "merged" });
  expect((await project.run(plan({ a: "true" }, { setup: stopping("setup") }))).error).toContain("the setup");
  expect([report.error, project.sh("ls ~")]).toEqual([expect.stringContaining("onReady exited"), "pleach-worktrees"]);
});

describe("with no check set", () => {
  const FILES = { Makefile: "test:\n\ttest ! -e broken\n" };
  const npm = (script) => ({
    "package.json": JSON.stringify({
      scripts: { postinstall: "mkdir -p node_modules; touch node_modules/x", test: script },
    }),
  });

  test("the proposed one is used with its setup, whose outputs only the worktrees ignore", EVERYDAY, async () => {
    const project = createProject(npm("test -e node_modules/x -a ! -e broken"));
    const before = project.read(".git/info/exclude");
    const report = await project.run(plan({ breaks: "touch broken", fine: "touch fine node_modules/y" }, { jobs: 1 }));

    expect(report).toMatchObject({ check: "export CI=true && npm test", states: { breaks: "failed", fine: "merged" } });
    expect(report.notices[0]).toMatch(/no check is set.*npm test.*npm install/);
    expect([tracked(project), project.read(".git/info/exclude")]).toEqual([["fine", "package.json"], before]);
  });

  test("`check: false` and --no-check opt out, while the command `false` stays one", async () => {
    const project = createProject(FILES);
    expect(await project.run(plan({ a: "touch broken" }), "--no-check")).toMatchObject({ ok: true, check: null });
    project.commit({ "pleach.yaml": "check: false\n" });
    expect(await project.run(plan({ b: "touch b" }))).toMatchObject({ ok: true, check: null });
    expect(await project.run(plan({ c: "touch c" }), "--check", "false")).toMatchObject({ ok: false, check: "false" });
  });

  test("tasks that only read need none", async () => {
    const project = await createProject(FILES).model({ look: [[]] });
    expect(await project.run({ tools: "read", tasks: ["look"] })).toMatchObject({ ok: true, check: null, notices: [] });
  });

  test.each([
    [["--no-check"], null],
    [["--check", "true"], "true"],
    [[], "export CI=true && make test"],
  ])("a guess that is red on the base stops the run with its work saved, for resume %j", async (flags, check) => {
    const [project, work] = [createProject({ ...FILES, broken: "" }), await createGate()];
    const held = await createGate();
    project.commit({ Makefile: `test:\n\t${held.command}; test ! -e broken\n` });
    const running = project.run(plan({ a: `touch a; ${work.command}` }));
    await work.reached();
    held.open();
    const report = await running;
    expect(report).toMatchObject({ exitCode: 1, state: "interrupted", task: { a: { files: ["a"] } } });
    expect(report.error).toMatch(/guessed check is red[^]*resume \S+ --check[^]*resume \S+ --no-check/);

    work.open();
    if (flags.length === 0) project.sh("git rm -q broken; git commit -qm Fix");
    expect(await project.json("resume", ...flags)).toMatchObject({ ok: true, landed: true, check });
  });
});
