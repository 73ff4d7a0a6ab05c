// @module-tag full

import { createConnection } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { beforeEach, describe, expect, test } from "vitest";
import { appendToSession, createSession, reopenSession } from "../agent/session/session.ts";
import { transcriptReader } from "../orchestrator/reports/transcript.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { bash, say, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";
import { openTerminal, tmuxServer } from "./support/tmux.ts";

const refusal = (pattern) => ({ exitCode: 2, stdout: "", stderr: expect.stringMatching(pattern) });

test("a program of its own speaks the control protocol, on the socket that the report names", EVERYDAY, async () => {
  const gate = await createGate();
  const project = createProject();
  const { socket: path } = await project.run({ tasks: [{ command: gate.command }] }, "--detach");
  const socket = createConnection(path);
  const lines = createInterface(socket)[Symbol.asyncIterator]();
  async function call(method, params) {
    socket.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })}\n`);
    return JSON.parse((await lines.next()).value);
  }

  const add = { tasks: [{ command: "touch a" }], requestId: "once" };
  for (const _ of ["first", "repeated"]) expect((await call("add", add)).result).toEqual({ tasks: ["t2"] });
  expect((await call("stop", { task: "t3" })).error).toMatchObject({ code: -32000, data: { kind: "usage" } });
  expect((await call("report")).result.tasks).toHaveLength(2);
  socket.end();
  gate.open();
  expect(await project.json("wait")).toMatchObject({ ok: true, socket: null, states: { t2: "merged" } });
});

test("what a supervisor prints is in its run's log, and a refused run leaves no supervisor", async () => {
  const project = createProject();
  project.write({
    "../loud.js": `export default { agents: false, async run() { console.log("out"); console.error("err"); } };`,
  });
  const { run } = await project.json("run", "-r", "../loud.js");
  expect(project.read(`.git/pleach/runs/${run}/supervisor.log`)).toBe("out\nerr\n");

  expect(await project.pleach("run", "--jobs", "0", "work")).toMatchObject(refusal(/--jobs/));
  await expect.poll(() => project.processes()).toEqual([]);
});

describe("steering a run", () => {
  test("`add` joins tasks to a live run, where they may come after its own", EVERYDAY, async () => {
    const gate = await createGate();
    const project = await createProject().model({ copy: [[bash("cp a b")]] });
    await project.run({ tasks: [{ command: `${gate.command}; echo 1 > a` }] }, "--detach");
    expect((await project.pleach("add", "copy it", "--after", "t1")).stdout).toMatch(/^Added t2 to run/);
    gate.open();

    expect((await project.json("wait")).states).toEqual({ t1: "merged", t2: "merged" });
    expect(project.read("b")).toBe("1\n");
  });

  test("`logs -f` follows a conversation, or a command's output, until the task ends", EVERYDAY, async () => {
    const gate = await createGate();
    const project = await createProject().model({
      work: [[bash(`${gate.command}; echo result`), say("\x1b[2JAll done.")]],
    });
    await project.run({ tasks: ["work", { command: `echo early; ${gate.command}; printf late` }] }, "--detach");
    const followers = ["t1", "t2"].map((id) => project.pleach("logs", "-f", id));
    let seen = "";
    for (const { stdout } of followers) stdout.on("data", (chunk) => (seen += chunk));
    await expect.poll(() => [seen.includes("* bash"), seen.includes("early")]).toEqual([true, true]);
    gate.open();

    const [agent, command] = await Promise.all(followers);
    expect(agent.stdout).toMatch(
      /^\s*> work\n\n-- turn 1\n\* bash .*\n {4}result\n-- turn 2\nAll done\.\n\nOutcome: done$/,
    );
    expect(command.stdout).toBe("early\nlate");
    expect((await project.pleach("logs", "t1")).stdout).toBe(agent.stdout);
  });

  test("a followed transcript loses nothing when the task moves to another folder", EVERYDAY, () => {
    const folder = createProject(null).root;
    const file = join(folder, "session.jsonl");
    const said = (content) => [{ type: "message", message: { role: "user", content } }];
    const read = transcriptReader({ folder, session: () => file }, { kind: "agent", id: "t1" });
    createSession(file, { cwd: "/work-10" }, said("first"));
    expect(read(false)).toEqual([{ role: "user", text: "first" }]);

    reopenSession(file, "/work-9");
    appendToSession(file, said("second"));
    expect(read(false)).toEqual([{ role: "user", text: "second" }]);
  });

  test("a message to a stopped run is kept, and read after `resume`", async () => {
    const gate = await createGate();
    const project = await createProject().model({ work: [[bash(gate.command)], [write("a", "")]] });
    await project.json("run", "work", "--detach");
    await gate.reached();
    await project.pleach("stop");

    expect((await project.pleach("send", "t1", "remember this")).stdout).toMatch(/read after: pleach resume/);
    expect(project.requests).toHaveLength(1);
    expect((await project.json("resume")).ok).toBe(true);
    expect(project.requests.at(-1).said).toEqual(["work", "remember this"]);
  });

  test("what cannot be done is refused, with the reason and the next command", async () => {
    const gate = await createGate();
    const project = await createProject().model({ work: [[]] });
    expect(await project.pleach("send", "t1", "hello")).toMatchObject(refusal(/no runs/));
    const { run } = await project.run(
      {
        tasks: [
          { id: "agent", prompt: "work" },
          { id: "shell", command: gate.command },
        ],
      },
      "--detach",
    );
    await project.event({ task: "agent", state: "done" });

    for (const [args, pattern] of [
      [["send", "agent"], /message is missing/],
      [["send", "agent", " "], /message is empty/],
      [["send", "agnet", "hello"], /no task "agnet"[^]*Did you mean "agent"/],
      [["send", "agent", "hello"], /has ended \(done\)[^]*pleach retry/],
      [["send", "shell", "hello"], /shell is no agent/],
      [["send", "--all", "hello"], /no agent is at work/],
      [["add", "more", "--after", "nobody"], /nobody/],
      [["add", "-f", "-", { input: "{jobs: 2, tasks: [x]}" }], /"jobs" is set when a run starts/],
      [["attach"], /no pane to go to[^]*pleach watch/],
      [["attach", "shell"], /is running, and has no pane[^]*pleach stop/],
      [["attach", "agent"], /needs a terminal[^]*pleach logs/],
      [["retry", "shell"], /shell has not ended/],
      [["accept", "--all"], /has no held task[^]*--review/],
      [["undo"], /is still running[^]*pleach stop/],
      [["stop", "nobody"], /no task "nobody"/],
      [["logs", "nobody"], /no task "nobody"/],
    ])
      expect(await project.pleach(...args), JSON.stringify(args)).toMatchObject(refusal(pattern));
    expect((await project.pleach("stop", "agent")).stderr).toBe("agent had ended already.");
    gate.open();

    expect((await project.json("wait")).ok).toBe(true);
    expect(await project.pleach("undo")).toMatchObject(refusal(/has no landing to take back/));
    expect(await project.pleach("stop")).toMatchObject({ exitCode: 0, stderr: `Run ${run} is not running.` });
  });
});

describe("attach", () => {
  beforeEach(() => needs("tmux"));

  test("inside tmux, it switches to the task's pane", async () => {
    const gate = await createGate();
    const project = await createProject().model({ work: [[bash(gate.command)]] });
    await project.json("run", "work", "work", "--tmux", "--detach");
    await gate.reached(2);
    const tmux = tmuxServer(project);
    const terminal = openTerminal(project, ["attach"], { columns: 200, rows: 50 });
    await terminal.shows(/› t1 +running/);
    terminal.press("j", "a");

    const { id } = await tmux.pane("t2");
    await expect.poll(() => tmux("list-clients", "-F", "#{pane_id}")).toBe(id);
  });

  test("on a failed task, it opens the files and the conversation; the person's change is saved, and `retry` lands it", async () => {
    const project = await createProject().model({ work: [[write("a", "bug\n"), say("I wrote a.")], []] });
    const { task } = await project.run({ check: "! grep -s bug a", repairs: 0, tasks: ["work"] });
    await project.pleach("clean");
    const terminal = openTerminal(project, ["attach", "t1"]);
    await terminal.shows("I wrote a.");
    await terminal.enter("!sed -i s/bug/fixed/ a; cat a");
    await terminal.shows(/^ *fixed/m);

    expect((await project.json("retry", "t1")).task.t1.error).toContain("pleach attach");
    terminal.press("C-d");
    await terminal.shows(/Saved a on [^]*\[exit 0\]/);
    expect(project.git("show", `${task.t1.branch}:a`)).toBe("fixed");
    expect((await project.json("retry", "t1")).ok).toBe(true);
    expect([project.read("a"), project.landedTasks()]).toEqual(["fixed\n", ["t1"]]);
  });

  test("on a command, it opens a shell, and closing the terminal still saves", EVERYDAY, async () => {
    const project = createProject();
    const { task } = await project.run({ tasks: [{ command: "echo half > a; false" }] });
    const terminal = openTerminal(project, ["attach", "t1"], { env: { SHELL: "/bin/sh", PS1: "shell>" } });
    await terminal.shows("shell>");
    await terminal.enter("echo whole >> a; sleep 600 & wc -l a");
    await terminal.shows("2 a");
    terminal.tmux("kill-server");

    await expect.poll(() => project.processes()).toEqual([]);
    expect(project.git("show", `${task.t1.branch}:a`)).toBe("half\nwhole");
    expect((await project.json("merge", "--squash", task.t1.branch)).ok).toBe(true);
    expect(project.read("a")).toBe("half\nwhole\n");
  });

  test("with no task, it opens the run's own session, which holds the summary", async () => {
    const project = await createProject().model({ Run: [[say("One commit landed.")]] });
    await project.run({ tasks: [{ command: "touch a" }] });
    const terminal = openTerminal(project, ["attach"], { rows: 40 });
    await terminal.shows(/Run these tasks[^]*1 commit landed on main/);
    await terminal.enter("what happened?");
    await terminal.shows("One commit landed.");
    terminal.press("C-d");

    await terminal.shows("[exit 0]");
    expect(project.requests[0].said.join("\n")).toContain("1 commit landed on main");
  });
});
