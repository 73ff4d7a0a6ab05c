// What is particular to ACP agents. drivers.test.ts has what they share with Pi.
// @module-tag full

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { RequestError } from "@agentclientprotocol/sdk";
import { beforeEach, describe, expect, test } from "vitest";
import { createAgent } from "./support/acp-agent.ts";
import { useAgent } from "./support/agents.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { callTeam } from "./support/parent.ts";
import { createProject } from "./support/project.ts";
import { bash, say, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";
import { openTerminal, tmuxServer } from "./support/tmux.ts";

const edit = (path) => ({ kind: "edit", locations: [{ path }] });
const shell = (command) => ({ kind: "execute", rawInput: { command } });
const dollars = (amount, currency = "USD") => ({ used: 1, size: 10, cost: { amount, currency } });

describe("choosing agents", () => {
  test("one plan mixes them, and each model goes only to its own agent", async () => {
    const project = await createProject().model({ first: [[write("a", "1"), say("The word is walrus.")]] });
    await useAgent(project, "gemini", { second: [[bash("cat a > b")]] });
    const own = await createAgent(() => "Nothing to do.");
    const settings = project.read(join(project.home, ".gemini/settings.json"));
    const report = await project.run({
      agents: own.settings.agents,
      budget: 5,
      thinking: "low",
      tasks: [
        { id: "first", prompt: "first" },
        { id: "second", prompt: "second", agent: "Gemini", model: "gemini-2.5-flash-lite", after: "first" },
        { id: "third", prompt: "third", agent: "own" },
      ],
    });

    expect(report.tasks).toMatchObject([
      { state: "merged", cost: 0.02 },
      { state: "merged", cost: null },
      { state: "done", cost: null },
    ]);
    expect(project.read("b")).toBe("1");
    expect(project.requests.at(-1)).toMatchObject({
      path: expect.stringContaining("flash-lite"),
      said: [expect.stringContaining("walrus")],
    });
    expect(project.read(join(project.home, ".gemini/settings.json"))).toBe(settings);
    expect(report.stderr).toMatch(/gemini reports no cost.*the budget cannot limit it[^]*own may report[^]*first/);
    expect((await project.pleach("status")).stdout).toContain("Cost at least $0.02 of $5.00");
    expect((await project.pleach("why", "b")).stdout).toMatch(/Task second[^]*pleach logs/);
  });

  test("best-of races them", async () => {
    const project = await createProject().model({
      solve: [[write("solution", "pi")]],
      Choose: [[say('```json\n{"reason":"Better.","winner":"try-2"}\n```')]],
    });
    await useAgent(project, "gemini", { solve: [[write("solution", "gemini")]] });
    const report = await project.json("run", "-r", "best-of", "-o", "agents=pi,gemini", "solve it");

    expect(report.states).toEqual({ "try-1": "discarded", "try-2": "merged", judge: "done" });
    expect(report.notices).toContain("try-2 is the work of gemini");
    expect(project.read("solution")).toBe("gemini");
  });

  test("a run of other agents needs no model of Pi's, and does not get the one in pleach.yaml", async () => {
    const { settings } = await createAgent(({ cwd }) => writeFileSync(join(cwd, "a"), "1") ?? "Done.");
    const project = createProject({ "pleach.yaml": JSON.stringify({ model: "pis/own", agents: settings.agents }) });

    expect((await project.json("run", "--agent", "own", "work")).task.t1.state).toBe("merged");
    project.commit({ a: "0" });
    expect((await project.json("run", "-r", "best-of", "-o", "n=1", "-o", "agents=own", "work")).ok).toBe(true);
    const doctor = await project.pleach("doctor");
    expect(doctor.stdout).toMatch(/agents +installed: .*own/);
  });

  test("a Pi task among them gets Pi's default model, and not theirs", async () => {
    const models = { id: "m", name: "Model", category: "model", type: "select", currentValue: "small" };
    const configOptions = [{ ...models, options: ["small", "large"].map((value) => ({ value, name: value })) }];
    const { settings, requests } = await createAgent(() => "Done.", {
      "session/new": () => ({ sessionId: "s", configOptions }),
      "session/set_config_option"({ value }) {
        if (value !== "large") throw RequestError.invalidParams();
        return { configOptions };
      },
    });
    const project = await createProject().model({ work: [[]] });
    const tasks = [
      "work",
      { prompt: "work", agent: "pi" },
      { prompt: "work", model: "huge" },
      { prompt: "work", thinking: "high" },
    ];
    const report = await project.run({ ...settings, model: "large", tasks });

    expect(report.tasks).toMatchObject([
      { state: "done" },
      { state: "done" },
      { state: "failed", error: expect.stringMatching(/does not take "huge"[^]*small, large/) },
      { state: "failed", error: expect.stringContaining("offers no choice of thinking") },
    ]);
    expect(project.requests.map(({ body }) => body.model)).toEqual(["model"]);
    expect(requests.filter(({ method }) => method === "session/prompt")).toHaveLength(1);
  });

  test("Pi delegates to its own kind or to one that it names, and passes on its tools but not its model", async () => {
    const { settings } = await createAgent(({ ask }) => ask(edit("a")));
    const tasks = [{ prompt: "help" }, { prompt: "help", agent: "own" }];
    const project = await createProject().model({ lead: [[callTeam({ action: "delegate", tasks })], []], help: [[]] });
    const lead = { id: "lead", prompt: "lead", agent: "pi", model: "scripted/thinker", tools: ["read", "bash"] };
    const { task, notices } = await project.run({ ...settings, maxDepth: 2, tasks: [lead] });

    expect([task["lead.t1"].summary, task["lead.t2"].summary]).toEqual(["Done.", "reject_once"]);
    expect(new Set(project.requests.map(({ body }) => body.model))).toEqual(new Set(["thinker"]));
    expect(notices).toContain("own has no `pleach` tool, so its tasks cannot delegate");
  });

  test.for([
    ["agent: gemnii", /no agent "gemnii"[^]*Did you mean "gemini"/],
    ["agent: constructor", /no agent "constructor"/],
    ["agent: mine\nagents: { Mine: no-such-agent --acp }", /mine is not installed: no-such-agent is not on PATH/],
    ["agent: codex", /codex is not installed[^]*npm install -g @agentclientprotocol\/codex-acp/],
    ["agents: [gemini]", /pleach.yaml:1: "agents" must be names, each with its command/],
    ["agents:\n  ok: ok\n  mine:\n", /pleach.yaml:3: "agents" has "mine", which needs a program/],
    ["agents: { mine: KEY=1 agent }", /put `env` before it/],
    ["agents:\n  mine: agent --name 'a b'", /not run by a shell/],
    ["agents: { pi: other }", /"pi", which is built in/],
  ])("%j is refused before a run starts", async ([text, error]) => {
    const project = createProject({ "pleach.yaml": text });
    project.sh('mkdir ../bin; ln -s "$(command -v git)" ../bin');
    const refused = await project.pleach("run", "work", { env: { PATH: join(project.scratch, "bin") } });

    expect(refused).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(error) });
    expect(project.git("branch", "--list", "pleach/*")).toBe("");
  });
});

describe("permissions", () => {
  test("are answered from the task's tools and worktree, and never for always", EVERYDAY, async () => {
    const project = createProject();
    const { settings } = await createAgent(async ({ cwd, ask }) => {
      const calls = [
        { kind: "read", locations: [{ path: join(cwd, "README.md") }] },
        edit(join(cwd, "new/file")),
        shell("npm test"),
        edit(join(project.root, "README.md")),
        { kind: "edit", content: [{ type: "diff", path: join(cwd, "../work-99/a"), newText: "" }] },
        shell(`ls ${project.root}`),
        { kind: "execute", title: `rm ${project.root}/README.md` },
      ];
      const answers = [];
      for (const call of calls) answers.push({ allow_once: "y", reject_once: "n" }[await ask(call)]);
      return answers.join("");
    });
    const tasks = [undefined, ["read"], ["-bash"], ["bash"]].map((tools) => ({ prompt: "work", tools }));
    const report = await project.run({ ...settings, tasks });

    expect(report.tasks.map(({ summary }) => summary)).toEqual(["yyynnnn", "ynnnnnn", "yynnnnn", "ynynnnn"]);
    expect(report.notices).toEqual([expect.stringContaining("held to `tools` only where it asks")]);
    expect((await project.pleach("logs", "t1")).stdout).toContain(
      `* bash ls ${project.root}\n# Refused. ${project.root} is not yours`,
    );
  });

  test("that those cannot decide make the task wait, until it is answered or stopped", async () => {
    const answers = [];
    const { settings } = await createAgent(async ({ ask, update }) => {
      await update("tool_call", { toolCallId: "known", title: "write", kind: "edit" });
      answers.push(
        await ask({ ...edit("/etc/motd"), toolCallId: "known", kind: "other" }),
        await ask({ title: "Deploy" }),
      );
      answers.push(await ask(shell("ls"), ["allow_always", "reject_once"]));
    });
    const project = createProject();
    await project.run({ ...settings, tasks: ["work"] }, "--detach");

    await project.event({ state: "waiting", text: "Allow edit /etc/motd? (yes or no)" });
    expect((await project.pleach("send", "t1", "perhaps")).exitCode).toBe(2);
    await project.pleach("send", "t1", "yes");
    await project.event({ state: "waiting", text: "Allow tool Deploy? (yes or no)" });
    await project.pleach("send", "t1", "no");
    await project.event({ state: "waiting", text: "Allow bash ls, now and always? (yes or no)" });

    expect((await project.json("stop", "t1")).task.t1.state).toBe("stopped");
    expect(answers).toEqual(["allow_once", "reject_once", "cancelled"]);
  });

  test("an agent that gives up at a refusal is told why, and goes on", async () => {
    const project = createProject();
    const { settings } = await createAgent(async ({ text, ask }) => {
      if (text !== "work") return text;
      await ask(shell(`ls ${project.root}`));
      return undefined;
    });

    expect((await project.run({ ...settings, tasks: ["work"] })).task.t1.summary).toMatch(
      /refused.*not yours to work in/,
    );
  });

  test("a read-only task that changes files without asking is not merged", async () => {
    const { settings } = await createAgent(({ cwd }) => writeFileSync(join(cwd, "a"), "1") ?? "Done.");
    const project = createProject();
    const { task } = await project.run({ ...settings, tools: ["read"], tasks: ["look"] });

    expect(task.t1).toMatchObject({ state: "failed", reason: "protected", files: ["a"] });
    expect(project.read("a")).toBe(null);
  });

  test("files and terminals are not served", async () => {
    const project = createProject();
    const { settings } = await createAgent(async ({ client, sessionId }) => {
      const tries = await Promise.allSettled([
        client.request("fs/write_text_file", { sessionId, path: join(project.root, "a"), content: "1" }),
        client.request("terminal/create", { sessionId, command: "true" }),
      ]);
      return tries.map(({ reason }) => reason?.code).join();
    });

    expect((await project.run({ ...settings, tasks: ["work"] })).task.t1.summary).toBe("-32601,-32601");
  });
});

describe("a conversation", () => {
  test("that cannot be loaded is told to a new session, and the costs of both add up", EVERYDAY, async () => {
    const { settings } = await createAgent(
      async ({ text, all, cwd, update }) => {
        await update("usage_update", dollars(text === "work" ? 0.25 : 0.5));
        writeFileSync(join(cwd, "a"), text === "work" ? "bug" : "fine");
        return text === "work" ? "I chose the walrus." : all;
      },
      { "session/load": () => Promise.reject(RequestError.resourceNotFound()) },
    );
    const { task } = await createProject().run({ ...settings, check: "! grep -s bug a", tasks: ["work"] });

    expect(task.t1).toMatchObject({ state: "merged", repairs: 1, cost: 0.75 });
    expect(task.t1.summary).toMatch(/one of several agents[^]*> work\n\nI chose the walrus[^]*was not merged/);
  });

  test("that is loaded is neither logged nor paid for twice, and its cost counts against the budget", async () => {
    let spent = 0;
    const { settings } = await createAgent(
      async ({ cwd, update }) => {
        writeFileSync(join(cwd, "a"), String(++spent));
        await update("usage_update", dollars(spent));
        return `Reply ${spent}.`;
      },
      {
        async "session/load"({ sessionId }, client) {
          const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "Reply 1." } };
          await client.notify("session/update", { sessionId, update });
          return {};
        },
      },
    );
    const project = createProject();
    const { task } = await project.run({ ...settings, budget: 2, check: "! test -f a", tasks: ["work"] });

    expect(task.t1).toMatchObject({ state: "stopped", reason: "budget", cost: 2 });
    expect((await project.pleach("logs", "t1")).stdout.match(/Reply \d/g)).toEqual(["Reply 1", "Reply 2"]);
  });

  test("goes back to a turn with its files, and the agent hears nothing of the later ones", async () => {
    const { settings } = await createAgent(async ({ text, all, cwd, ask }) => {
      if (text !== "work") return all;
      for (const path of [join(cwd, "early"), join(cwd, "late")])
        await ask(edit(path), undefined, () => writeFileSync(path, ""));
      return "Done.";
    });
    const project = createProject();
    await project.run({ ...settings, land: false, tasks: ["work"] });
    const { task } = await project.json("retry", "t1", "--from-turn", "1");

    expect(task.t1.files).toEqual(["early"]);
    expect(task.t1.summary).toMatch(/^(?![^]*edit late)[^]*\* edit early/);
  });

  test("ends as failed with the agent's whole error, and a cost of 0 or in euros stays unknown", async () => {
    const { settings } = await createAgent(async ({ text, update }) => {
      await update("usage_update", text === "error" ? dollars(0) : dollars(1, "EUR"));
      if (text === "error") throw new RequestError(404, "no such model", { provider: "acme" });
      return { stopReason: text };
    });
    const agents = { ...settings.agents, broken: ["sh", "-c", "echo 'unknown flag --acp' >&2; exit 3"] };
    const tasks = ["error", "refusal", "max_tokens", { prompt: "work", agent: "broken" }];
    const report = await createProject().run({ ...settings, agents, tasks });

    expect(report.tasks.map(({ state, error }) => `${state}: ${error}`)).toEqual([
      'failed: 404: no such model {"provider":"acme"}',
      "failed: the model refused to go on",
      "failed: the model's reply was cut off at its length limit",
      "failed: broken exited with status 3 before it had finished\nunknown flag --acp",
    ]);
    expect(report.cost).toBe(null);
  });

  test("waits out a provider's outage, and its prompt is not lost", async () => {
    let refused = false;
    const { settings } = await createAgent(({ text }) => {
      if (refused) return text;
      refused = true;
      throw new RequestError(429, "Rate limit exceeded. Try again in 1s.");
    });

    expect((await createProject().run({ ...settings, tasks: ["work"] })).task.t1).toMatchObject({
      state: "done",
      summary: "work",
    });
  });

  test("of a parent is told to a forked task", async () => {
    const project = createProject();
    const parent = join(project.scratch, "parent.jsonl");
    const message = (id, parentId, role, text) => ({
      type: "message",
      id,
      parentId,
      message: { role, content: [{ type: "text", text }] },
    });
    const entries = [
      { type: "session", version: 3, id: "p", cwd: project.root },
      message("1", null, "user", "Remember the walrus."),
      message("2", "1", "assistant", "I will."),
    ];
    writeFileSync(parent, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
    const { settings } = await createAgent(({ all }) => all);
    const { task } = await project.run({ ...settings, tasks: ["work"] }, "--parent", parent, "--fork");

    expect(task.t1.summary).toMatch(/> Remember the walrus[^]*work\n\nYou have been forked/);
  });
});

describe("on a terminal", () => {
  beforeEach(() => needs("tmux"));

  test("its pane shows a reply as it comes, as plain text, takes answers and messages, and stays after a failure", async () => {
    const gate = await createGate();
    const { settings } = await createAgent(async ({ text, update, ask }) => {
      if (text !== "work") throw new RequestError(400, `I heard "${text}"`);
      await update("agent_message_chunk", { content: { type: "text", text: "\u001b]2;title\u0007\u001b[2JHalf a" } });
      await gate.before()();
      return ask(edit("/etc/motd"));
    });
    const project = createProject();
    await project.run({ ...settings, tmux: true, tasks: ["work"] }, "--detach");
    const pane = await tmuxServer(project).pane("t1");

    await pane.shows(/> work\n+Half a/);
    await pane.enter("be brief");
    gate.open();
    await pane.shows("? Allow edit /etc/motd? (yes or no)");
    pane.press("y", "Enter");
    await project.json("wait");
    await pane.shows(/allow_once[^]*! 400: I heard "be brief"/);
    expect(pane.get("pane_title")).not.toBe("title");
  });

  test("`attach` opens a shell on an ended task's files", async () => {
    const { settings } = await createAgent(({ cwd }) => writeFileSync(join(cwd, "a"), "walrus\n"));
    const project = createProject();
    await project.run({ ...settings, land: false, tasks: ["work"] });
    const terminal = openTerminal(project, ["attach", "t1"], { env: { SHELL: "/bin/sh", PS1: "ready>" } });

    await terminal.shows("ready>");
    await terminal.enter("cat a; touch b; exit");
    await terminal.shows(/walrus[^]*Saved b/);
  });
});
