// @module-tag full

import { describe, expect, test } from "vitest";
import { readSession } from "../agent/session/session.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { bash, lastResult, say, write } from "./support/script.ts";
import { openTerminal } from "./support/tmux.ts";

const LINES = Array.from({ length: 20 }, (_, n) => `line ${n}\n`).join("");
const change = (line, to) => write("file", LINES.replace(`line ${line}\n`, `${to}\n`));
const json = (more) => `${JSON.stringify({ name: "data", ...more }, null, 2)}\n`;
const warnings = (project, prompt) => project.requests.findLast(({ said }) => said[0] === prompt).warnings;

describe("radar", () => {
  /** Each agent makes its edit and waits in a tool call, which starts only once that edit is recorded and compared. */
  async function edit(edits, settings) {
    const gate = await createGate();
    const project = await createProject({ file: LINES, "data.json": json({}) }).model(({ said, body }) => {
      const turn = body.messages.filter(({ role }) => role === "assistant").length;
      return [edits[said[0]], bash(gate.command), bash("echo more >> other-$PLEACH_TASK"), bash("true")][turn] ?? say();
    });
    await project.run(
      { repairs: 0, ...settings, tasks: Object.keys(edits).map((id) => ({ id, prompt: id })) },
      "--detach",
    );
    await gate.reached(Object.keys(edits).length);
    return { project, finish: () => (gate.open(), project.json("wait")) };
  }

  test("two agents whose edits really conflict are each told once, and a third in the same file is not", async () => {
    needs("tmux");
    const { project, finish } = await edit({ a: change(1, "a"), b: change(1, "b"), c: change(18, "c") });
    expect((await project.event({ type: "overlap" })).files).toEqual(["file"]);
    await openTerminal(project, ["watch"], { columns: 120 }).shows(
      /a +running .* ! bash[^]*b +running .* ! bash[^]*would conflict with b in file/,
    );
    await finish();

    expect(["a", "b", "c"].map((id) => warnings(project, id))).toEqual([
      [expect.stringMatching(/file would conflict with that of task b/)],
      [expect.stringContaining("task a")],
      [],
    ]);
    expect(project.requests).toHaveLength(15);
  });

  test("no warning is given for a file that pleach merges by itself", async () => {
    const edits = { a: write("data.json", json({ a: 1 })), b: write("data.json", json({ b: 2 })) };
    const { project, finish } = await edit(edits, { check: "true" });
    await finish();
    expect([warnings(project, "a"), warnings(project, "b")]).toEqual([[], []]);
    expect(JSON.parse(project.read("data.json"))).toMatchObject({ a: 1, b: 2 });
  });

  test("a setting turns it off", async () => {
    const { project, finish } = await edit({ a: change(1, "a"), b: change(1, "b") }, { radar: false });
    await finish();
    expect([warnings(project, "a"), warnings(project, "b")]).toEqual([[], []]);
  });

  test("a conflict with the result is told too, but never to an agent that is giving its last reply", async () => {
    const [merge, agents] = [await createGate(), await createGate()];
    const project = await createProject({ file: LINES }).model({
      busy: [[change(1, "x"), bash(agents.command)]],
      ending: [[change(18, "y"), agents.before(say())]],
    });
    const command = `${merge.command}; sed -e 's/^line 1$/z/' -e 's/^line 18$/z/' file > new; mv new file`;
    await project.run({ repairs: 0, tasks: ["busy", "ending", { id: "first", command }] }, "--detach");
    await agents.reached(2);
    merge.open();
    await project.event({ type: "overlap" }, 2);
    agents.open();
    await project.json("wait");

    expect([warnings(project, "busy"), warnings(project, "ending")]).toEqual([
      [expect.stringMatching(/task first .* merged already/)],
      [],
    ]);
    expect(project.requests.filter(({ said }) => said[0] === "ending")).toHaveLength(2);
  });
});

test("a rewind goes back to a turn's files and conversation together, and the abandoned path stays reachable", async () => {
  const project = await createProject().model({
    go: [
      [
        bash("echo one > a; git add a; echo loose > b"),
        { tool: "read", args: { path: "a" } },
        bash("git status --porcelain > status; echo wrong > a"),
        { status: 400, error: "lost" },
      ],
      [bash("cat a; ls"), write("c", "right")],
    ],
  });
  const failed = await project.json("run", "go");
  expect(project.git("show", `${failed.task.t1.branch}:status`)).toBe("A  a\n?? b\n?? status");
  expect((await project.pleach("logs", "t1")).stdout).toMatch(
    /-- turn 1\n\* bash echo one[^]*-- turn 2\n\* read a[^]*-- turn 3\n/,
  );
  expect(await project.pleach("retry", "t1", "--from-turn", "4")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("it has had 3"),
  });
  project.git("gc", "--quiet", "--prune=now");

  const report = await project.json("retry", "t1", "--from-turn", "2", "Try the other way.");
  expect([report.ok, project.read("a"), project.git("ls-files")]).toEqual([true, "one\n", "README.md\na\nb\nc"]);
  const seen = project.requests.at(-2);
  expect([seen.said[1], lastResult(seen)]).toEqual([
    expect.stringContaining("Try the other way."),
    "one\nREADME.md\na\nb\n",
  ]);
  expect(JSON.stringify(seen.body)).not.toContain("echo wrong");

  const entries = readSession(report.task.t1.session);
  expect(JSON.stringify(entries)).toContain("echo wrong");
  expect(new Set(entries.map(({ parentId }) => parentId)).size).toBe(entries.length - 1);
  expect(project.git("log", "--format=%s", "-S", "wrong", report.task.t1.branch)).not.toBe("");
  expect((await project.pleach("retry", "t1", "--from-turn", "1")).stderr).toContain("pleach undo");
});
