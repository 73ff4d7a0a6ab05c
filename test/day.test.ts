// A person who stays: they open agents one at a time, talk to them, and land each while the others go on.
// @module-tag full

import { beforeEach, describe, expect, test } from "vitest";
import { createAgent } from "./support/acp-agent.ts";
import { plan, tracked } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { bash, lastResult, say, verbatim, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";
import { openTerminal, tmuxServer } from "./support/tmux.ts";

const waits = (project, task, question) =>
  expect.poll(async () => (await project.json("status")).task[task].question).toMatch(question);
/** Each message names a file to write. */
const obliging = ({ said, step }) => {
  const file = /write (\w+)/.exec(said.at(-1))?.[1];
  return step === 0 && file ? write(file, "1\n") : verbatim(`I wrote ${file}.\n\nCommit: Add ${file}`);
};

describe("pleach new", () => {
  beforeEach(() => needs("tmux"));

  test(
    "takes you to an agent that stays yours, past its limits, and /done lands it while another goes on",
    EVERYDAY,
    async () => {
      const project = await createProject().model(obliging);
      const terminal = openTerminal(project, ["new", "login", "--check", "true", "--jobs", "1", "--max-turns", "2"]);
      await terminal.shows("Type /done");
      expect(project.requests).toEqual([]);
      for (const file of ["a", "b"]) {
        await terminal.enter(`write ${file}`);
        await waits(project, "login", `your turn: I wrote ${file}.`);
      }

      project.commit({ mine: "" });
      const second = await project.pleach("new", "other", "write c");
      await waits(project, "other", "I wrote c");
      expect((await project.pleach("done")).stderr).toMatch(/which task\?.*login, .*other/);
      expect(project.sh(`ls ${(await project.pleach("path", "other")).stdout}`)).toBe("README.md\nc\nmine");
      expect(new Set(tmuxServer(project).list("#{window_id}")).size).toBe(3);

      await terminal.enter("/done");
      await project.event({ state: "landed" });
      const report = await project.json("status");
      expect(second.stdout).toContain(report.run);
      expect([report.states, report.task.login.title]).toEqual([{ login: "merged", other: "waiting" }, "Add b"]);
      expect([tracked(project), project.git("log", "-1", "--format=%s")]).toEqual([
        ["README.md", "a", "b", "mine"],
        "Add b",
      ]);

      await project.pleach("done");
      await terminal.shows(/finished: 2 commits landed[^]*\[exit 0\]/);
    },
  );

  test("a repair comes back in the same conversation, and lands by itself", async () => {
    const project = await createProject().model({ "Make it": [[write("a", "bad")], [write("a", "good")]] });
    await project.pleach("new", "Make it so", "--check", "! grep -s bad a");
    await waits(project, "t1", "your turn");
    await project.pleach("done", "t1");
    expect([(await project.json("wait")).ok, project.read("a")]).toEqual([true, "good"]);
    expect(project.requests.at(-1).said).toEqual(["Make it so", expect.stringContaining("was not merged")]);
  });

  test("after a reboot, resume brings the panes back without a word to the model", async () => {
    const project = await createProject().model(obliging);
    const { run } = JSON.parse((await project.pleach("new", "a", "write a", "--json")).stdout);
    await waits(project, "a", "I wrote a");
    process.kill((await project.json("status")).pid, "SIGKILL");
    await project.pleach("wait");
    project.sh("tmux kill-server || true");
    await project.run(plan({ later: "true" }));

    expect((await project.pleach("resume", "--detach")).stdout).toBe(run);
    await waits(project, "a", "I wrote a");
    const pane = await tmuxServer(project).pane("a");
    await pane.shows(/I wrote a[^]*Type \/done/);
    expect(project.requests).toHaveLength(2);
    await pane.enter("/done");
    expect([(await project.json("wait", run)).ok, project.read("a")]).toEqual([true, "1\n"]);
  });

  test("an agent that speaks ACP is talked to in a plain pane", async () => {
    const project = createProject();
    const { settings, requests } = await createAgent(
      async ({ cwd }) => (project.write({ [`${cwd}/a`]: "" }), "Here it is."),
      { verbatim: true },
    );
    project.write({ "pleach.yaml": JSON.stringify(settings) });
    await project.pleach("new", "a");
    const pane = await tmuxServer(project).pane("a");
    await pane.shows("Your turn");
    await pane.enter("Write it");
    await waits(project, "a", "your turn: Here it is.");
    await pane.enter("/done");
    expect([(await project.json("wait")).ok, tracked(project)]).toEqual([true, ["README.md", "a"]]);
    expect(requests.filter(({ method }) => method === "session/prompt")).toHaveLength(1);
  });

  test("what is typed in the pane of a task that has asked is the answer", async () => {
    const ask = { tool: "pleach", args: { action: "ask", text: "Which colour?" } };
    const project = await createProject().model({ Paint: [[ask, (request) => write("colour", lastResult(request))]] });
    await project.pleach("run", "Paint it", "--tmux", "--detach");
    await project.event({ state: "waiting" });
    await (await tmuxServer(project).pane("t1")).enter("teal, please");
    expect([(await project.json("wait")).ok, project.read("colour")]).toEqual([true, "teal, please"]);
    expect(project.requests.at(-1).said).toHaveLength(1);
  });

  test("accept refuses while the task is open in attach, and what is spent there counts", async () => {
    const project = await createProject().model({ Go: [[write("a", "old")], [write("a", "new"), say("Changed.")]] });
    await project.pleach("run", "Go on", "--review", "--detach");
    await project.event({ state: "held" });
    const before = (await project.json("status")).cost;
    const terminal = openTerminal(project, ["attach", "t1"]);
    await terminal.shows(/scripted|model/);
    await terminal.enter("Change it");
    await terminal.shows("Changed.");
    expect((await project.pleach("accept", "t1")).stderr).toContain("open in `pleach attach`");
    terminal.press("C-d");
    await terminal.shows("[exit 0]");
    await project.pleach("accept", "t1");
    expect([(await project.json("wait")).cost, project.read("a")]).toEqual([before * 2, "new"]);
  });
});

describe("landing while others work", () => {
  async function busy(settings) {
    const [project, gate] = [createProject(), await createGate()];
    await project.run(plan({ quick: "touch quick", slow: `${gate.command}; touch slow` }, settings), "--detach");
    await project.event({ task: "quick", state: "merged" });
    return { project, gate };
  }

  test(
    "with landEach each task lands on a clean verdict, and a file in the way holds up only the landing",
    EVERYDAY,
    async () => {
      const { project, gate } = await busy({ landEach: true, setup: "true", check: "true" });
      await project.event({ state: "landed" });
      project.write({ slow: "mine" });
      gate.open();
      expect(await project.json("wait")).toMatchObject({ checks: 3, error: expect.stringContaining("slow") });
      project.sh("rm slow");
      expect([(await project.json("land")).exitCode, project.landedTasks()]).toEqual([0, ["quick", "slow"]]);
    },
  );

  test("land lands what is ready and returns, and Ctrl-C there stops no agent", async () => {
    const check = await createGate();
    const { project, gate } = await busy({ check: `test ! -e mine || ${check.command}` });
    project.commit({ mine: "" });
    const landing = project.pleach("land");
    await check.reached();
    landing.kill("SIGINT");
    await landing;
    check.open();
    expect(await project.json("land")).toMatchObject({ exitCode: 0, states: { quick: "merged", slow: "running" } });
    expect(project.landedTasks()).toEqual(["quick"]);
    gate.open();
    expect([(await project.json("wait")).ok, project.landedTasks()]).toEqual([true, ["quick", "slow"]]);
  });
});

describe("undo of one task", () => {
  const tasks = [
    { id: "a", command: "echo a > a" },
    { id: "b", command: "echo b > b" },
    { id: "c", command: "cp b c", after: "b" },
    { id: "d", command: "echo d > a", after: "a" },
  ];

  test("is a checked revert, names those that depend on it, and is not made twice", EVERYDAY, async () => {
    const project = createProject();
    await project.run({ tasks, check: "git rev-parse HEAD^{tree} >> $HOME/passed", review: false, protect: "mine" });
    project.commit({ mine: "" });
    const { stdout, exitCode } = await project.pleach("undo", "b");
    expect([exitCode, tracked(project)]).toEqual([0, ["README.md", "a", "c", "mine"]]);
    expect(stdout).toMatch(/b: it was taken back by undo-b[^]*depend on it, and stay as they are: c\.$/);
    expect(project.read("../home/passed")).toContain(project.git("rev-parse", "main^{tree}"));
    expect((await project.pleach("undo", "b")).stderr).toContain("taken back already");
  });

  test("leaves the target alone if later work builds on it, or the check needs it", async () => {
    const project = createProject();
    await project.run({ tasks, check: "test -e b -o ! -e c" });
    const before = project.git("rev-parse", "main");
    expect((await project.pleach("undo", "a")).stderr).toMatch(/later changes to a[^]*depend on it: d\./);
    expect(await project.pleach("undo", "b")).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining("b was not taken back"),
    });
    expect(project.git("rev-parse", "main")).toBe(before);
  });
});

describe("pleach path", () => {
  const pathOf = async (project, task) => (await project.pleach("path", task)).stdout;

  test("a running task's folder stays its own, and edits there show in its diff and land on accept", async () => {
    const gate = await createGate();
    const project = await createProject().model({ Go: [[write("a", "  agent\n"), gate.before(say())]] });
    project.write({ ".git/hooks/pre-commit": "#!/bin/sh\nsed -i 's/^ *//' a; git add a\n" });
    project.sh("chmod +x .git/hooks/pre-commit");
    await project.pleach("run", "Go on", "--review", "--detach");
    await gate.reached();
    const folder = await pathOf(project, "t1");
    gate.open();
    await project.event({ state: "held" });
    project.write({ [`${folder}/b`]: "by hand\n" });

    await project.pleach("stop");
    await project.run(plan({ other: "touch other" }));
    await project.pleach("clean");
    expect((await project.pleach("diff", "t1")).stdout).toMatch(/\+agent[^]*\+by hand/);
    await project.pleach("accept", "t1", { cwd: folder });
    await project.pleach("wait");
    expect([project.read("a"), project.read("b")]).toEqual(["agent\n", "by hand\n"]);

    await project.pleach("clean");
    expect(project.read(`${folder}/b`)).toBeNull();
  });

  test("a failed task is fixed by hand and sent with done, and so is more after it has landed", EVERYDAY, async () => {
    const project = createProject();
    await project.run(plan({ a: "echo bad > a" }, { check: "! grep -s bad a" }));
    const folder = await pathOf(project, "a");
    for (const text of ["good\n", "better\n"]) {
      project.write({ [`${folder}/a`]: text });
      await project.pleach("done", { cwd: folder });
      expect([(await project.json("wait")).ok, project.read("a")]).toEqual([true, text]);
    }
  });

  test("a retry works in that folder, on the edits, with the ignored files that were left there", async () => {
    const project = await createProject({ ".gitignore": "notes\n" }).model({
      Go: [[write("a", "1\n"), verbatim("Help?\nOutcome: blocked")], [bash("cat a notes > b; pwd > c")]],
    });
    await project.pleach("run", "Go on");
    const folder = await pathOf(project, "t1");
    project.write({ [`${folder}/a`]: "2\n", [`${folder}/notes`]: "3\n" });
    await project.pleach("retry", "t1", "Now");
    expect([project.read("b"), project.read("c")]).toEqual(["2\n3\n", `${folder}\n`]);
  });
});

test("without a run's id, commands mean the live run, and a task's name is enough where it is unique", async () => {
  const [project, gate] = [createProject(), await createGate()];
  const first = await project.run(plan({ a: gate.command, both: gate.command }), "--detach");
  await project.run(plan({ ended: "echo over" }));
  expect((await project.json("status")).run).toBe(first.run);
  expect((await project.pleach("logs", "ended")).stdout).toContain("over");

  const second = await project.run(plan({ b: gate.command, both: gate.command }), "--detach");
  expect(await project.pleach("stop")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(`${first.run}, ${second.run}`),
  });
  expect((await project.pleach("stop", "both")).stderr).toContain(`${second.run}/both, ${first.run}/both`);
  expect(await project.json("stop", "a")).toMatchObject({ run: first.run, states: { a: "stopped" } });
});

test("started in a package, an agent gets the AGENTS.md of each folder down to it, and knows where paths start", async () => {
  const files = { "AGENTS.md": "Root rule", "packages/CLAUDE.md": "Shared rule", "packages/web/AGENTS.md": "Web rule" };
  const project = await createProject({ ...files, "packages/api/AGENTS.md": "Api rule" }).model(() => say());
  await project.pleach("run", "Fix src/app.ts", { cwd: `${project.root}/packages/web` });
  const system = JSON.stringify(project.requests[0].body.messages[0]);
  expect(system.match(/[A-Z]\w+ rule\b/g).sort()).toEqual(["Root rule", "Shared rule", "Web rule"]);
  expect(system).toContain("folder packages/web/, so relative paths");
});
