// A Pi agent starts while `setup` still runs. Each setup here waits at a gate, so the order of events is the test's own.
// @module-tag full

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createCluster } from "./support/cluster.ts";
import { tracked } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { bash, lastResult, say, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";
import { installExtension, tmuxServer } from "./support/tmux.ts";

const FILES = { "README.md": "hello\n", ".gitignore": "deps\n.venv/\n" };
const VENV = "mkdir -p .venv/bin; touch .venv/pyvenv.cfg; ln -sf /bin/cat .venv/bin/show";
const read = (path) => ({ tool: "read", args: { path } });

/** Setup is half done until `gate` opens. `script` gets `then`, which marks a reply for `replied` to wait for. */
async function inSetup(script, rest = `echo whole > deps; ${VENV}`) {
  const gate = await createGate();
  const replied = Promise.withResolvers();
  const then = (reply) => () => (replied.resolve(), reply);
  const project = await createProject(FILES).model({ go: script(then) });
  const setup = `echo edited > README.md; touch generated; ${gate.command}; ${rest}`;
  return { project, gate, replied: replied.promise, plan: { setup, check: false, tasks: ["go"] } };
}

const waitsForSetup = (project) =>
  expect.poll(async () => (await project.pleach("status")).stdout).toContain("waiting for setup");

const readsThenRuns = (then) => [[read(".gitignore"), then(bash('show deps > a; echo "$PLEACH_IN_SETUP" >> a'))]];

async function landsOnlyItsOwnWork({ project, gate, replied }, running) {
  await replied;
  expect(lastResult(project.requests.at(-1))).toContain(".venv/");
  gate.open();
  expect([(await running).task.t1.files, project.read("a")]).toEqual([["a"], "whole\n\n"]);
  expect(project.read("README.md")).toBe("hello\n");
}

describe("the agent reads during setup, and its command waits and gets the venv", () => {
  test("on this machine", EVERYDAY, async () => {
    const story = await inSetup(readsThenRuns);
    const running = story.project.run(story.plan);
    await story.replied;
    await waitsForSetup(story.project);
    await landsOnlyItsOwnWork(story, running);
  });

  test("in a sandbox", async () => {
    needs("bwrap");
    const story = await inSetup(readsThenRuns);
    await landsOnlyItsOwnWork(story, story.project.run({ ...story.plan, sandbox: true }));
  });

  test("on a cluster's worker", async () => {
    needs("redis-server");
    const story = await inSetup(readsThenRuns);
    const cluster = await createCluster(story.project);
    await cluster.worker("east");
    await landsOnlyItsOwnWork(story, cluster.run(story.plan));
  });
});

test.for([
  ["a file that is not there yet", ""],
  ["an extension's own `read`", "README.md"],
])("a read waits too, of %s", async ([, path]) => {
  const { project, gate, replied, plan } = await inSetup((then) => [[then(read(path || "deps"))]]);
  const execute = `async () => ({ content: [{ type: "text", text: process.getBuiltinModule("fs").readFileSync("deps", "utf8") }] })`;
  const tool = `{ name: "read", label: "", description: "", parameters: { type: "object", properties: {} }, execute: ${execute} }`;
  if (path) installExtension(project, `pi.registerTool(${tool});`);
  const running = project.run(plan);
  await replied;
  await waitsForSetup(project);
  gate.open();

  expect([(await running).states.t1, lastResult(project.requests.at(-1))]).toEqual(["done", "whole\n"]);
});

test("the wait for setup does not count as the task's time", async () => {
  const { project, gate, replied, plan } = await inSetup((then) => [[then(write("a", "1"))]]);
  await project.run(plan, "--detach");
  await replied;
  await waitsForSetup(project);
  const { task } = await project.json("stop");

  expect(task.t1).toMatchObject({ state: "stopped", files: [], turns: 1, ms: 0 });
  expect(project.processes()).toEqual([]);
  gate.open();
  expect([(await project.json("resume")).states.t1, tracked(project)]).toEqual([
    "merged",
    [".gitignore", "README.md", "a"],
  ]);
});

test("a crash during setup saves nothing of it, and the task resumes", async () => {
  const { project, gate, replied, plan } = await inSetup((then) => [[then(bash("cp deps a"))]]);
  const { pid } = await project.run(plan, "--detach");
  await replied;
  process.kill(pid, "SIGKILL");
  await expect.poll(() => project.processes()).toEqual([]);
  gate.open();
  const { task, notices } = await project.json("resume");

  expect([task.t1.files, notices, project.read("a")]).toEqual([["a"], [], "whole\n"]);
});

test("a setup that fails ends the agent, whose command never runs", async () => {
  const { project, gate, replied, plan } = await inSetup((then) => [[then(bash("touch ~/ran"))]], "echo oh no; false");
  const running = project.run(plan);
  await replied;
  gate.open();
  const { error, task } = await running;

  expect([error, task.t1.files]).toEqual([expect.stringContaining("oh no"), []]);
  expect([project.read("../home/ran"), project.processes()]).toEqual([null, []]);
});

test("an agent that ends first does not end setup, which still decides how the task ends", async () => {
  const { project, gate, replied, plan } = await inSetup((then) => [[then(say())]], "echo too late; false");
  const running = project.run(plan);
  await replied;
  await expect.poll(() => project.processes().filter((line) => / pi$|bridge\.mjs/.test(line))).toEqual([]);
  gate.open();

  expect((await running).error).toContain("too late");
});

test("an agent whose own work has broken setup is told so, and may mend it", async () => {
  const project = await createProject({ "package.json": "{}" }).model({
    go: [[write("package.json", "no"), { status: 400, error: "refused" }], [write("package.json", "{ }")], []],
  });
  await project.run({ setup: "grep -q { package.json", check: false, tasks: ["go"] });

  expect((await project.json("retry", "t1")).states.t1).toBe("merged");
  expect(JSON.stringify(project.requests.at(-1).body)).toContain("setup command exited with status 1");
});

describe("what Pi loads from setup", () => {
  test("a context file that setup writes reaches the agent", async () => {
    const story = await inSetup((then) => [[then(bash("true"))], []], "echo Use tabs. > AGENTS.md");
    const running = story.project.run(story.plan);
    await story.replied;
    story.gate.open();

    expect((await running).states.t1).toBe("done");
    expect(JSON.stringify(story.project.requests.at(-1).body)).toContain("Use tabs.");
  });

  test("in a trusted project Pi starts after setup, and so has the extension that setup makes", async () => {
    const project = await createProject({ ".pi/settings.json": "{}" }).model({ go: [[]] });
    project.write({ [join(project.env.PI_CODING_AGENT_DIR, "trust.json")]: JSON.stringify({ [project.root]: true }) });
    const extension = `export default () => process.getBuiltinModule("fs").writeFileSync("${project.home}/loaded", "yes")`;
    const setup = `sleep 3; mkdir .pi/extensions; echo '${extension}' > .pi/extensions/made.js`;
    await project.run({ setup, check: false, tasks: ["go"] });

    expect(project.read("../home/loaded")).toBe("yes");
  });

  test("a Pi that cannot start without setup is started again", async () => {
    const { project, gate, plan } = await inSetup(() => [[write("a", "1")]]);
    const fs = 'process.getBuiltinModule("fs")';
    const fail = `${fs}.writeFileSync("${project.home}/failed", "yes"); process.exit(1);`;
    installExtension(project, `if (process.env.PLEACH_TASK && !${fs}.existsSync("deps")) { ${fail} }`);
    const running = project.run(plan);
    await expect.poll(() => project.read("../home/failed")).toBe("yes");
    gate.open();

    expect((await running).states.t1).toBe("merged");
  });
});

test("a conversation opens during setup, and the user's own command waits for it", async () => {
  needs("tmux");
  const { project, gate, plan } = await inSetup(() => [[]]);
  project.commit({ "pleach.yaml": JSON.stringify({ setup: plan.setup, check: false }) });
  await project.pleach("new", "chat", "--detach");
  const pane = await tmuxServer(project).pane("chat");
  await pane.shows("Type /done");
  await pane.enter("!show deps");
  await pane.shows("Your command runs once");
  gate.open();

  await pane.shows(/^ *whole/m);
  await project.pleach("stop");
});
