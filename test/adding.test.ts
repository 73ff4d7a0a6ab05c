// Adding work to a run that has ended, and the commands that find their task or repository by themselves.
// @module-tag full

import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { requireMayAdd } from "../orchestrator/start/inheritance.ts";
import { plan, tracked } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { callControl, callRun, installPleach, startParent } from "./support/parent.ts";
import { BIN, createProject } from "./support/project.ts";
import { bash, say, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

const add = (project, tasks, ...flags) =>
  project.pleach("add", "-f", "-", ...flags, { input: JSON.stringify(plan(tasks)) });

describe("add after the run has ended", () => {
  test("goes on with its check, on the user's latest commit, unless they are on another branch", EVERYDAY, async () => {
    const project = createProject();
    const { run } = await project.run(plan({ a: "touch a" }, { check: "test ! -e bad" }));
    project.commit({ mine: "" });
    expect((await add(project, { b: "cp mine b", bad: "touch bad" })).stdout).toMatch(
      `${run}.\nThat run had ended, and goes on with its settings. The check is: test ! -e bad`,
    );
    expect((await project.json("wait")).states).toEqual({ a: "merged", b: "merged", bad: "failed" });
    expect(tracked(project)).toEqual(["README.md", "a", "b", "mine"]);

    project.git("switch", "--quiet", "--create", "feature");
    expect(await add(project, { c: "touch c" })).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(/was for main, but you are on feature[^]*pleach run/),
    });
  });

  test("brings back neither work that was taken back, nor work that was stopped", async () => {
    const [project, gate] = [createProject(), await createGate()];
    const { run } = await project.run(plan({ a: "touch a" }, { check: "test ! -e bad" }));
    await project.pleach("undo");
    expect((await add(project, { b: `touch b; ${gate.command}` })).stdout).toContain(`Run ${run} stays as it is`);
    await gate.reached();
    await project.pleach("stop");
    await add(project, { c: "touch c" });
    expect(await project.json("wait")).toMatchObject({ ok: true, check: "test ! -e bad" });
    expect(tracked(project)).toEqual(["README.md", "c"]);
  });

  test.for([
    ["add", (project) => add(project, { b: "cp mine b" })],
    ["retry", (project) => project.pleach("retry", "late")],
  ])("%s counts a result that was merged by hand as landed, and brings back nothing of it", async ([, goOn]) => {
    const project = createProject();
    const { run } = await project.run(plan({ a: "touch a", late: "cp mine b" }, { land: false }));
    project.sh(`git merge -q pleach/${run}/result; git rm -q a; git commit -qm "Remove a"`);
    project.commit({ mine: "" });
    await goOn(project);
    await project.pleach("wait");
    await project.pleach("land");
    expect(tracked(project)).toEqual(["README.md", "b", "mine"]);
  });

  test("the retry of a task that was merged by hand brings back nothing of its earlier work", async () => {
    const project = await createProject().model({ go: [[bash("touch kept removed")], [bash("touch more")]] });
    const { run } = await project.json("run", "--no-land", "go");
    project.sh(`git merge -q pleach/${run}/result; git rm -q removed; git commit -qm Remove`);
    await project.pleach("retry", "t1", "More");
    await project.pleach("wait");
    await project.pleach("land");
    expect(tracked(project)).toEqual(["README.md", "kept", "more"]);
  });

  test("takes a role, and refuses one that does not exist", async () => {
    const project = await createProject().model(({ step }) => (step === 0 ? bash("touch b") : say()));
    await project.run(plan({ a: "touch a" }));
    expect((await project.pleach("add", "Look around", "--role", "scuot")).stderr).toContain("scout");
    await project.pleach("add", "Look around", "--role", "scout");
    expect((await project.json("wait")).states).toEqual({ a: "merged", t2: "done" });
    expect(project.requests[0].body.tools.map((tool) => tool.function.name)).not.toContain("bash");
  });
});

test("a parent Pi adds to its run after the end, and the task gets its tools", async () => {
  const calls = [
    callRun({ tasks: [{ command: "touch a" }] }),
    callControl({ action: "add", tasks: [{ prompt: "child" }] }),
  ];
  const project = await createProject().model({ parent: [calls, []], child: [[write("b", "")]] });
  await installPleach(project);
  const parent = await startParent(project, "--tools", "bash,write,pleach_run,pleach_control");
  await parent.ask("parent: go");
  await parent.seen((event) => JSON.stringify(event).includes("2 commits landed"));
  expect(tracked(project)).toEqual(["README.md", "a", "b"]);
  const { body } = project.requests.find(({ said }) => said[0] === "child");
  expect(body.tools.map((tool) => tool.function.name).sort()).toEqual(["bash", "pleach", "write"]);
});

test("a parent adds no task that has more than the parent has now", EVERYDAY, () => {
  const agent = { id: "a", kind: "agent", prompt: "Go", after: [] };
  const adding =
    (tools, ceiling, spec, settings = {}) =>
    () =>
      requireMayAdd(
        { tools },
        { header: { id: "run", ceiling }, settings: { tools: ceiling ?? undefined, ...settings } },
        [spec],
      );
  expect(adding(["read", "bash"], ["read", "bash"], agent)).not.toThrow();
  expect(adding(["read"], ["read"], agent, { check: "true" })).not.toThrow();
  expect(adding(["read"], ["read", "bash"], agent)).toThrow("started with the bash tool");
  expect(adding(["read"], ["read", "write"], agent)).toThrow("cannot have write");
  expect(adding(["read"], ["read"], { ...agent, kind: "command" })).toThrow("is a shell command");
  expect(adding(["write"], ["write"], agent, { check: "true" })).toThrow("would run what the tasks wrote");
});

test("in a task's folder, commands mean that task, and done takes several", async () => {
  const project = createProject();
  const tasks = { a: "echo one | tee a; false", b: "touch b; false" };
  const { run } = await project.run(plan(tasks));
  const cwd = (await project.pleach("path", "a")).stdout;
  await project.run(plan({ a: "echo two | tee c; false" }));

  expect((await project.json("diff", { cwd })).files).toMatchObject([{ path: "a" }]);
  expect((await project.json("status", { cwd })).run).toBe(run);
  for (const name of [[], ["a"]]) expect((await project.pleach("logs", ...name, { cwd })).stdout).toContain("one");
  expect((await project.pleach("send", "b", { cwd })).stderr).toContain("the message is missing");
  expect((await project.pleach("logs")).stderr).toContain("which task?");

  expect((await project.pleach("done", `${run}/a`, `${run}/nope`)).exitCode).toBe(2);
  expect((await project.json("status", run)).states).toEqual({ a: "failed", b: "failed" });
  expect((await project.pleach("done", `${run}/a`, "b")).stdout).toContain("a, b go through");
  await project.pleach("wait", run);
  expect(tracked(project)).toEqual(["README.md", "a", "b"]);
});

test("an id that several runs have changes no task by a guess", async () => {
  const project = createProject();
  const { run: failed } = await project.run(plan({ t1: "false" }));
  const { run: landed } = await project.run(plan({ t1: "echo line >> a" }));
  for (const command of ["retry", "done", "accept"])
    expect((await project.pleach(command, "t1")).stderr).toContain(`name one: ${landed}/t1, ${failed}/t1`);
  expect((await project.pleach("send", "t1", "go on")).stderr).toContain(`pleach stop ${failed}/t1`);

  const { run: latest } = await project.run(plan({ t1: "exit 2" }));
  expect((await project.pleach("reject", "t1")).stderr).toContain(`name one: ${latest}/t1, ${failed}/t1`);
  expect([project.read("a"), (await project.json("ls")).tasks.length]).toEqual(["line\n", 2]);
});

test("an MCP client names the repository in its roots, and adds to a run there", async () => {
  const [project, other] = [createProject(undefined, { name: "my project" }), createProject()];
  let folders = [project.home, project.root];
  const client = new Client({ name: "test", version: "1" }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => ({
    roots: folders.map((folder) => ({ uri: pathToFileURL(folder).href })),
  }));
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [BIN, "mcp"], cwd: project.home, env: project.env }),
  );
  onTestFinished(() => client.close());
  const call = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;

  await call("pleach_run", { tasks: [{ command: "touch a" }], check: "true" });
  expect(await call("pleach_control", { action: "add", tasks: [{ command: "touch b" }] })).toContain("Added t2");
  await call("pleach_control", { action: "wait" });
  expect(tracked(project)).toEqual(["README.md", "a", "b"]);

  folders = [other.root, project.root];
  expect(await call("pleach_control", { action: "status" })).toContain("several repositories");
  folders = [other.root];
  expect(await call("pleach_control", { action: "status" })).toContain("no run here");
});
