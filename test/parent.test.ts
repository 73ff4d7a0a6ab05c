// @module-tag full

import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { afterFirstFork } from "../orchestrator/jobs/attempt/first-answer.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import {
  callControl,
  callRun,
  callTeam,
  configurePi,
  installPleach,
  pi,
  sessionFile,
  startParent,
  summaries,
} from "./support/parent.ts";
import { BIN, createProject } from "./support/project.ts";
import { bash, lastResult, say, toScript, verbatim, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";
import { installExtension, openTerminal } from "./support/tmux.ts";

const PLEACH = `node ${BIN}`;
const ofParent = (project) => project.requests.filter(({ said }) => said[0].startsWith("parent"));
const ofChild = (project, prompt) => project.requests.filter(({ said }) => said[0].startsWith(prompt));
const isLetter = ({ type, message }) => type === "message_end" && message.role === "custom";

async function withPleach(script, files) {
  const project = await createProject(files).model(script);
  await installPleach(project);
  return project;
}

describe("a parent Pi with the package installed", () => {
  test(
    "runs tasks in the foreground, shows a widget, and gets their code, their cost and one summary",
    EVERYDAY,
    async () => {
      const project = await withPleach({
        parent: [
          [
            callRun({
              tasks: [
                { id: "a", prompt: "first" },
                { id: "b", prompt: "second" },
              ],
              check: "test -f README.md",
            }),
            callControl({ action: "result", task: "a" }),
          ],
        ],
        first: [[write("a", "1"), say("Wrote a.")]],
        second: [[write("b", "2")]],
      });
      const parent = await startParent(project, "--model", "scripted/thinker", "--thinking", "low");
      await parent.ask("parent: do these two in parallel");

      const [asked, told, detail] = ofParent(project);
      const tools = asked.body.tools.filter((tool) => tool.function.name.startsWith("pleach"));
      expect(tools.map((tool) => tool.function.name)).toEqual(["pleach_run", "pleach_control"]);
      expect(JSON.stringify(tools).length).toBeLessThan(2800);
      expect(JSON.stringify(asked.body.messages[0])).toContain("skills/pleach/SKILL.md");
      expect(lastResult(told)).toMatch(
        /^Run .* 2 commits landed on main[^]*ran \d times[^]*own words[^]*> Wrote a\.[^]*The full text: /,
      );
      expect(lastResult(detail)).toMatch(/"state":"merged"[^]*> Wrote a\./);
      expect([project.landedTasks().sort(), summaries(project)]).toEqual([["a", "b"], 1]);

      const [{ body }] = ofChild(project, "first");
      expect(body).toMatchObject({ model: "thinker", reasoning_effort: "low" });
      expect(body.tools.map((tool) => tool.function.name).sort()).toEqual(["bash", "edit", "pleach", "read", "write"]);
      expect((await parent.command("get_session_stats")).cost).toBeCloseTo(project.requests.length / 100);
      const widgets = parent.events
        .filter(({ method }) => method === "setWidget")
        .map(({ widgetLines }) => widgetLines?.join("\n"));
      expect([widgets.some((text) => /2 running/.test(text)), widgets.at(-1)]).toEqual([true, undefined]);

      const { session, task } = await project.json("status");
      expect([session, JSON.parse(project.read(task.a.session).split("\n")[0]).parentSession]).toEqual([
        sessionFile(project),
        sessionFile(project),
      ]);
      await parent.command("prompt", { message: "/pleach" });
      expect((await parent.seen(({ method }) => method === "notify")).message).toContain("2 commits landed");
    },
  );

  test("Escape stops a run in the foreground, and its work is saved", async () => {
    const gate = await createGate();
    const project = await withPleach({
      parent: [[callRun({ tasks: [{ prompt: "child" }] })]],
      child: [[write("half", ""), gate.before(say())]],
    });
    const parent = await startParent(project);
    await parent.command("prompt", { message: "parent" });
    await gate.reached();
    await parent.command("abort");
    await parent.settled();

    expect(await project.json("status")).toMatchObject({
      state: "interrupted",
      task: { t1: { state: "stopped", files: ["half"] } },
    });
    await parent.close();
    expect([summaries(project), ofParent(project).length]).toEqual([1, 1]);
  });

  test("a child's dialog is not the model's to answer, and /pleach send answers it; /pleach stops and resumes too", async () => {
    const gate = await createGate();
    const project = await withPleach({
      parent: [
        [
          callRun({ tasks: [{ prompt: "child" }], background: true }),
          gate.before(callControl({ action: "send", task: "t1", message: "yes" })),
        ],
        [say()],
      ],
      child: [[write("a", "")]],
    });
    installExtension(
      project,
      'pi.on("tool_call", async ({ toolName }, ctx) => (toolName !== "write" || (await ctx.ui.confirm("Allow?", "")) ? undefined : { block: true }));',
    );
    const parent = await startParent(project);
    await parent.command("prompt", { message: "parent" });
    await gate.reached();
    await project.event({ state: "waiting" });
    gate.open();
    await parent.settled();
    expect((await project.json("status")).states).toEqual({ t1: "waiting" });

    for (const message of ["/pleach stop", "/pleach resume"]) await parent.command("prompt", { message });
    await project.event({ state: "waiting" }, 2);
    await parent.command("prompt", { message: "/pleach send t1 yes" });
    expect((await project.json("wait")).landed).toBe(true);
  });

  test("/pleach runs any command, and the widget keeps a blocked task in view, also after /new", async () => {
    const project = await withPleach({
      parent: [[callRun({ tasks: [{ prompt: "child" }] })]],
      child: [[verbatim("Which file?\nOutcome: blocked")], [write("a", "")]],
    });
    const parent = await startParent(project);
    await parent.ask("parent");
    const blocked = ({ widgetLines }) => widgetLines?.includes("  t1 is blocked on a question: Which file?");
    await parent.seen(blocked);
    const drawn = parent.events.filter(blocked).length;
    await parent.command("new_session");
    await parent.seen(blocked, drawn + 1);

    const asked = project.requests.length;
    const order = async (message, pattern) => {
      await parent.command("prompt", { message: `/pleach ${message}` });
      await parent.seen((event) => event.method === "notify" && pattern.test(event.message));
    };
    await order("logs t1", /> child[^]*Which file/);
    await order("watch", /a terminal of its own/);
    expect(project.requests).toHaveLength(asked);
    await order("retry t1 the file's name is a", /has started/);
    await project.pleach("wait");
    expect(project.requests.at(-1).said[1]).toContain("the file's name is a");
    await order("undo t1", /t1 is taken back/);
  });

  test("with a dirty checkout, tasks see its changes and the result comes back uncommitted", async () => {
    const project = await withPleach({
      parent: [[write("draft", "mine\n"), callRun({ tasks: [{ command: "cp draft copy" }] })]],
    });
    await (await startParent(project)).ask("parent");

    expect([project.read("copy"), project.git("status", "--porcelain"), project.landedTasks()]).toEqual([
      "mine\n",
      "?? copy\n?? draft",
      [],
    ]);
    expect((await project.json("why", "copy:1")).origins).toMatchObject([{ task: "t1", prompt: "cp draft copy" }]);
  });

  test.each([
    ["foreground", false],
    ["background", true],
  ])("a child's question reaches it in the %s, and its answer goes back", async (_, background) => {
    const answer = [callControl({ action: "send", task: "t1", message: "Use tabs." }), callControl({ action: "wait" })];
    const start = callRun({ tasks: [{ prompt: "child" }], background });
    const project = await withPleach({
      parent: background ? [[start], answer] : [[start, ...answer]],
      child: [[callTeam({ action: "ask", text: "Tabs or spaces?" }), (request) => write("style", lastResult(request))]],
    });
    const parent = await startParent(project);
    await parent.command("prompt", { message: "parent" });
    await parent.seen(
      ({ type, result }) => type === "tool_execution_end" && JSON.stringify(result).includes("The full text"),
    );
    await parent.close();

    expect(project.read("style")).toBe("Use tabs.");
    expect([
      project.read(sessionFile(project)).split("In its own words:\\n> Tabs or spaces?").length - 1,
      summaries(project),
    ]).toEqual([1, 1]);
  });
});

describe("the summary of a background run reaches the parent exactly once", () => {
  /** The parent starts a run, then gives the replies in `then`. Compaction waits at `hold`. */
  async function inBackground(then = () => []) {
    const [child, hold] = [await createGate(), await createGate()];
    const start = callRun({ tasks: [{ prompt: "child" }], background: true });
    const script = toScript({
      parent: [[start, ...then(hold)], [say("Noted.")]],
      child: [[child.before(write("a", ""))]],
    });
    const project = await withPleach((request) =>
      request.body.tools
        ? /^(parent|child)/.test(request.said[0])
          ? script(request)
          : say()
        : hold.before(say("Earlier things."))(),
    );
    configurePi(project, { compaction: { keepRecentTokens: 1 } });
    const parent = await startParent(project);
    await parent.command("prompt", { message: "parent" });
    await child.reached();
    const finish = () => (child.open(), project.json("wait"));
    return { project, parent, hold, finish };
  }

  /** However often the session is opened and used afterwards. */
  async function expectOnce(project, parent) {
    await parent.close();
    const again = await startParent(project);
    await again.ask("anything new?");
    expect(summaries(project)).toBe(1);
    expect((await again.command("get_session_stats")).cost).toBeGreaterThanOrEqual(0.02);
    expect(project.read(sessionFile(project)).match(/"kind":"pleach"/g)).toHaveLength(1);
    expect(project.sh("ls $HOME/.local/state/pleach/inbox")).not.toContain("ticket");
  }

  test("when it is idle, and it is woken", async () => {
    const { project, parent, finish } = await inBackground();
    await parent.settled();
    await finish();
    await parent.settled(2);
    expect(ofParent(project).at(-1).said.at(-1)).toContain("1 commit landed");
    await expectOnce(project, parent);
  });

  test("when it is busy", async () => {
    const { project, parent, hold, finish } = await inBackground((gate) => [bash(gate.command)]);
    await hold.reached();
    await finish();
    hold.open();
    await parent.settled();
    expect(ofParent(project).at(-1).said.at(-1)).toContain("1 commit landed");
    await expectOnce(project, parent);
  });

  test("when it is busy and then interrupted, without a turn that nobody asked for", async () => {
    const { project, parent, hold, finish } = await inBackground((gate) => [gate.before(say())]);
    await hold.reached();
    await finish();
    await parent.command("clear_queue");
    await parent.command("abort");
    await expect.poll(() => summaries(project)).toBe(1);
    expect(ofParent(project)).toHaveLength(2);
    await expectOnce(project, parent);
  });

  test("when it is compacting", async () => {
    const { project, parent, hold, finish } = await inBackground();
    await parent.settled();
    const compacted = parent.command("compact");
    await hold.reached();
    await finish();
    hold.open();
    await compacted;
    await parent.seen(isLetter);
    await parent.settled(2);
    expect(project.requests.at(-1).said.at(-1)).toContain("1 commit landed");
    await expectOnce(project, parent);
  });

  test("when it has been killed, and nobody writes to its file meanwhile", async () => {
    const { project, parent, finish } = await inBackground();
    await parent.settled();
    await parent.close("SIGKILL");
    const before = project.read(sessionFile(project));
    await finish();
    expect(project.read(sessionFile(project))).toBe(before);
    await expectOnce(project, parent);
  });

  test("when the run crashes, and once more when it has been resumed", async () => {
    const { project, parent, finish } = await inBackground();
    await parent.settled();
    process.kill((await project.json("status")).pid, "SIGKILL");
    expect((await parent.seen(isLetter)).message.content).toMatch(/interrupted[^]*pleach resume/);
    await project.json("resume", "--detach");
    await finish();
    expect((await parent.seen(isLetter, 2)).message.content).toContain("finished");
    await project.json("resume");
    await parent.close();
    await (await startParent(project)).ask("anything new?");
    expect(summaries(project)).toBe(2);
  });
});

describe("a parent without the tools", () => {
  test.each([
    ["without", false],
    ["with", true],
  ])("`pleach run` in its bash tool, %s the extension, finds its session and its model", async (_, extension) => {
    const project = await createProject().model({
      parent: [[bash(`${PLEACH} run child 2>/dev/null`)]],
      child: [[write("a", "")]],
    });
    if (extension) await installPleach(project);
    const parent = await startParent(project, "--model", "scripted/thinker", "--thinking", "high");
    await parent.ask("parent");
    await parent.close();

    expect(ofChild(project, "child")[0].body).toMatchObject({ model: "thinker", reasoning_effort: "high" });
    expect([(await project.json("status")).session, summaries(project)]).toEqual([sessionFile(project), 1]);
    expect(lastResult(ofParent(project).at(-1))).toContain("1 commit landed");
  });

  test("that command returns when a child asks something, since only the parent could answer", async () => {
    const project = await createProject().model({
      parent: [[bash(`${PLEACH} run child 2>/dev/null`), bash(`${PLEACH} send t1 yes && ${PLEACH} wait`)]],
      child: [[callTeam({ action: "ask", text: "May I?" }), (request) => write("answer", lastResult(request))]],
    });
    await (await startParent(project)).ask("parent");

    expect(lastResult(ofParent(project)[1])).toMatch(/May I\?[^]*pleach send/);
    expect(project.read("answer")).toBe("yes");
  });

  test("--parent FILE is written to when it is closed, and goes through the extension when it is open", async () => {
    const project = await withPleach({ parent: [[say()]], child: [[write("a", "")]] });
    await pi(project, "-p", "--session", sessionFile(project), "parent");
    await project.json("run", "child", "--parent", sessionFile(project));
    expect(summaries(project)).toBe(1);

    const parent = await startParent(project);
    expect((await parent.command("get_session_stats")).cost).toBeCloseTo(0.03);
    await project.run({ tasks: [{ command: "touch b" }] }, "--parent", sessionFile(project));
    await parent.settled();
    expect(
      ofParent(project)
        .at(-1)
        .said.filter((text) => text.includes("The full text")),
    ).toHaveLength(2);
    expect(summaries(project)).toBe(2);
    expect(await project.pleach("run", "child", "--parent", "README.md")).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("not a Pi session"),
    });
  });

  test("after a run from a terminal, `attach` opens its session with the summary", async () => {
    needs("tmux");
    const project = await withPleach({ child: [[write("a", ""), say("All my own work.")]] });
    await project.json("run", "child");
    await openTerminal(project, ["attach"], { rows: 60 }).shows(/1 commit landed[^]*All my own work/);
  });
});

test("a summary stays under 16,000 characters, with the facts first, and points to the full text", async () => {
  const project = await createProject().model(({ said }) =>
    said[0] === "parent" ? say() : say(`${said[0]} says ${"so much\n".repeat(3000)}the end of ${said[0]}`),
  );
  await pi(project, "-p", "--session", sessionFile(project), "parent");
  const long = "x".repeat(55);
  const skipped = Array.from({ length: 2000 }, (_, n) => ({ id: `${long}${n}`, command: "true", after: "bad" }));
  await project.run(
    { tasks: [...skipped, { id: "bad", command: "seq 100000; false" }, "one", "two", "three"] },
    "--parent",
    sessionFile(project),
  );

  const { content } = JSON.parse(project.read(sessionFile(project)).trim().split("\n").at(-1));
  expect(content.length).toBeLessThan(16_000);
  expect(content).toMatch(
    /^Run .*1 failed, 2000 skipped, 3 done[^]*bad failed[^]*own words[^]*one says[^]*two says[^]*three says/,
  );
  expect(readFileSync(/The full text: (.*)$/.exec(content)[1], "utf8")).toMatch(
    new RegExp(`${long}1999[^]*the end of three`),
  );
});

test("forked agents start from the parent's conversation, share at least 95% of their first request, and pay only their own way", async () => {
  const history = `parent: the codeword is yew. ${"Some long discussion. ".repeat(8000)}`;
  const files = {
    "AGENTS.md": "House rules.\n",
    ".pi/skills/prune/SKILL.md": "---\nname: prune\ndescription: How to prune\n---\nCut.\n",
  };
  const project = await withPleach(({ said, step }) => {
    if (said.length === 1)
      return step === 0 ? callRun({ tasks: [{ prompt: "left" }, { prompt: "right" }], fork: true }) : say();
    return step === 0 ? write(said[1].split("\n")[0], /codeword is (\w+)/.exec(said[0])[1]) : say();
  }, files);
  await (await startParent(project, "--approve")).ask(history);

  const firsts = project.requests.filter(({ said, step }) => said.length === 2 && step === 0);
  const [a, b] = firsts.map(({ body }) => JSON.stringify(body));
  const shared = a.split("").findIndex((char, at) => char !== b[at]);
  expect(shared / Math.max(a.length, b.length)).toBeGreaterThanOrEqual(0.95);
  expect(a.slice(0, shared)).toMatch(/House rules[^]*How to prune[^]*codeword/);
  expect(firsts[0].said[1]).toMatch(/Your working directory is \/.*work-\d/);
  expect([project.read("left"), project.read("right")]).toEqual(["yew", "yew"]);
  expect((await project.json("status")).tasks.map(({ cost }) => cost)).toEqual([0.02, 0.02]);
  expect((await project.pleach("logs", "t1")).stdout).not.toContain("codeword");
});

test("forks wait until the first has begun to get its answer, but not for ever", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const gone = [];
  const first = Promise.withResolvers();
  const never = new Promise(() => {});
  const fork = (name, model, answered) => void afterFirstFork(model, answered).then(() => gone.push(name));
  fork("a", "quick", first.promise);
  fork("b", "quick", never);
  fork("c", "silent", never);
  fork("d", "silent", never);
  const after = (ms) => vi.advanceTimersByTimeAsync(ms).then(() => gone.join(""));

  expect(await after(1000)).toBe("ac");
  first.resolve();
  expect([await after(0), await after(5000)]).toEqual(["acb", "acbd"]);
});

describe("pleach mcp", () => {
  async function connect({ root, env }) {
    const client = new Client({ name: "test", version: "1" });
    await client.connect(new StdioClientTransport({ command: process.execPath, args: [BIN, "mcp"], cwd: root, env }));
    onTestFinished(() => client.close());
    return client;
  }

  test("serves the two tools to the SDK's client", EVERYDAY, async () => {
    const gate = await createGate();
    const project = await createProject().model({
      child: [[write("a", "")]],
      slow: [[gate.before(say())]],
      asks: [[callTeam({ action: "ask", text: "Which?" })]],
    });
    const client = await connect(project);
    const progress = [];
    const call = (name, args) =>
      client.callTool({ name, arguments: args }, undefined, {
        timeout: 120_000,
        onprogress: ({ message }) => progress.push(message),
      });

    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["pleach_run", "pleach_control"]);
    expect((await call("pleach_run", { tasks: [{ prompt: "child" }] })).content[0].text).toContain("1 commit landed");
    expect(progress).toContain("1 running");
    expect(await call("pleach_run", { tasks: [{ promt: "x" }] })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('Did you mean "prompt"') }],
    });

    expect((await call("pleach_run", { tasks: [{ prompt: "slow" }], background: true })).content[0].text).toContain(
      "call pleach_control wait",
    );
    await gate.reached();
    expect((await call("pleach_control", { action: "status" })).content[0].text).toContain("is running");
    expect((await call("pleach_control", { action: "stop", task: "t1" })).content[0].text).toContain("stopped");
    gate.open();
    expect((await call("pleach_control", { action: "send", task: "t1", message: "Go on." })).content[0].text).toContain(
      "Started again",
    );
    expect((await call("pleach_control", { action: "wait" })).content[0].text).toContain("finished: 1 done");
    expect((await call("pleach_control", { action: "land" })).content[0].text).toContain("nothing landed");

    expect((await call("pleach_run", { tasks: [{ prompt: "asks" }] })).content[0].text).toContain("Which?");
    const [, waited] = await Promise.all([
      call("pleach_control", { action: "send", message: "That." }),
      call("pleach_control", { action: "wait" }),
    ]);
    expect(waited.content[0].text).toContain("finished: 1 done");
  });

  test("no call outlasts the SDK's own time limit, and a call that is cancelled stops no run", async () => {
    const gate = await createGate();
    const project = createProject();
    const client = await connect(project);
    const cancel = new AbortController();
    const run = { name: "pleach_run", arguments: { tasks: [{ command: `${gate.command}; touch a` }] } };
    const cancelled = client.callTool(run, undefined, { signal: cancel.signal });
    await gate.reached();
    cancel.abort();
    await expect(cancelled).rejects.toThrow();

    const wait = async () =>
      (await client.callTool({ name: "pleach_control", arguments: { action: "wait" } })).content[0].text;
    expect(await wait()).toMatch(/1 running[^]*call pleach_control with action wait/);
    gate.open();
    expect(await wait()).toContain("1 commit landed");
    expect(client.getInstructions()).toContain("pleach_run");
  });

  test("names the variables that a client may have kept back", async () => {
    const client = await connect(createProject());
    const { content } = await client.callTool({ name: "pleach_run", arguments: { tasks: [{ prompt: "go" }] } });
    expect(content[0].text).toMatch(/ANTHROPIC_API_KEY.*env_vars/);
  });

  test("and serves Pi's own MCP client", async () => {
    const project = await createProject().model({
      parent: [[{ tool: "mcp__pleach__pleach_run", args: { tasks: [{ command: "touch a" }] } }]],
    });
    project.write({
      "../home/.pi/agent/mcp.json": JSON.stringify({
        mcpServers: { pleach: { command: process.execPath, args: [BIN, "mcp"], env: project.env, exposure: "direct" } },
      }),
    });
    await pi(project, "-p", "parent");

    expect(lastResult(ofParent(project).at(-1))).toContain("1 commit landed");
    expect(project.landedTasks()).toEqual(["t1"]);
  });
});
