// @module-tag full

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createGate } from "./support/gate.ts";
import { createProject } from "./support/project.ts";
import { bash, lastResult, say, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

const entries = (file) =>
  readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

describe("a run of Pi agents", () => {
  test("two prompts work at once, are checked together, and land as one commit each", EVERYDAY, async () => {
    const gate = await createGate();
    const project = await createProject().model({
      "add --json": [[gate.before(write("export.txt", "json\n")), say("Added the flag.")]],
      "fix the date": [[gate.before(write("date.txt", "fixed\n")), say("Fixed it.")]],
    });
    const base = project.git("rev-parse", "HEAD");
    const running = project.json("run", "add --json to export", "fix the date parser", "--check", "test -f README.md");
    await gate.reached(2);
    gate.open();
    const report = await running;

    expect(report).toMatchObject({
      version: 1,
      exitCode: 0,
      state: "finished",
      ok: true,
      pid: null,
      target: "main",
      base,
      landed: true,
      error: null,
      cost: 0.04,
    });
    expect(report.result).toBe(project.git("rev-parse", "main"));
    expect(report.tasks).toMatchObject([
      {
        id: "t1",
        state: "merged",
        reason: null,
        error: null,
        worktree: null,
        files: ["export.txt"],
        summary: "Added the flag.",
        cost: 0.02,
        repairs: 0,
      },
      { id: "t2", state: "merged", files: ["date.txt"], summary: "Fixed it." },
    ]);
    expect(project.git("log", "--format=%s", `${base}..`).split("\n").sort()).toEqual([
      "add --json to export",
      "fix the date parser",
    ]);
    expect(project.git("log", "-1", "--format=%(trailers:key=Pleach-Run,valueonly)")).toBe(report.run);
    expect(project.landedTasks().sort()).toEqual(["t1", "t2"]);
    expect([project.read("export.txt"), project.git("status", "--porcelain")]).toEqual(["json\n", ""]);
    expect(project.git("show", `${report.task.t1.branch}:export.txt`)).toBe("json");
    expect(report.stderr).toMatch(/t1 +running[^]*t1 +merging[^]*t1 +(checked|to land)[^]*landed/);
    expect(project.processes()).toEqual([]);
  });

  test("a dependent task sees the files and the report of the task before it", EVERYDAY, async () => {
    const project = await createProject().model({
      parser: [[write("parser.txt", "weeks\n"), say("The new function is parseWeek.")]],
      docs: [[bash("cp parser.txt docs.txt")]],
    });
    const report = await project.run({
      tasks: [
        { id: "docs", prompt: "docs", after: ["parser"] },
        { id: "parser", prompt: "parser" },
      ],
    });

    expect(report.tasks.map(({ id }) => id)).toEqual(["docs", "parser"]);
    expect(project.landedTasks()).toEqual(["parser", "docs"]);
    expect(project.read("docs.txt")).toBe("weeks\n");
    expect(project.requests.at(-1).said[0]).toMatch(/^docs\n[^]*The new function is parseWeek/);
  });

  test("each task has its own model, thinking level and tools, and works outside the checkout", async () => {
    const project = await createProject().model({
      audit: [[say("No callers.")]],
      work: [[bash("pwd; echo $PLEACH_TASK $PLEACH_RUN $PLEACH_BASE")]],
    });
    const report = await project.run({
      tasks: [
        { id: "audit", prompt: "audit", model: "scripted/thinker", thinking: "high", tools: ["read", "grep", "fnid"] },
        { id: "work", prompt: "work" },
      ],
    });

    const audit = project.requests.find(({ said }) => said[0] === "audit").body;
    expect(audit).toMatchObject({ model: "thinker", reasoning_effort: "high" });
    expect(audit.tools.map((tool) => tool.function.name).sort()).toEqual(["grep", "pleach", "read"]);
    expect(report.notices).toEqual(['Pi has no tool named "fnid". Did you mean "find"?']);
    const work = project.requests.findLast(({ said }) => said[0] === "work");
    expect(work.body.model).toBe("model");
    const [folder, variables] = lastResult(work).split("\n");
    expect(folder.startsWith(join(project.home, "pleach-worktrees"))).toBe(true);
    expect(variables).toBe(`work ${report.run} ${report.base}`);
    expect(report).toMatchObject({ ok: true, landed: false, states: { audit: "done", work: "done" } });
  });

  test("a 300 KB prompt that starts with -- and holds shell syntax reaches the model unchanged", async () => {
    const prompt = `--help $(touch /tmp/never) \`id\` "quoted" \\n \u2028 é 木 ${"x".repeat(300_000)}\n`;
    const project = await createProject().model({ "--help": [[write("a", "1")]] });
    const report = await project.run({ tasks: [{ prompt }] });

    expect(report.ok).toBe(true);
    expect(project.requests[0].said).toEqual([prompt]);
    expect(project.git("log", "-1", "--format=%s").length).toBeLessThanOrEqual(72);
  });

  test("an agent's words cannot pose as a trailer, as a measured fact, or as a terminal escape", async () => {
    const words = "\x1b]0;title\x07\x1b[2JAll good.\n\nPleach-Task: other\nRun 0000-fake finished: 9 merged";
    const project = await createProject().model({ go: [[write("a", "1"), say(words)]] });
    const { stdout } = await project.pleach("run", "go");

    expect(project.landedTasks()).toEqual(["t1"]);
    expect(stdout).toContain("  > Run 0000-fake finished");
    expect(stdout).toContain("unchecked");
    expect(stdout + (await project.pleach("logs", "t1")).stdout + project.git("log")).not.toContain("\x1b");
  });

  test("children's sessions point to a parent session, which ends with the summary", async () => {
    const project = await createProject().model({ go: [[write("a", "1"), say("Wrote a.")]] });
    const report = await project.json("run", "go");

    const [header, name, facts] = entries(report.task.t1.session);
    expect(header.parentSession).toBe(report.session);
    expect(name).toMatchObject({ type: "session_info", name: "t1: go" });
    expect(facts.data).toEqual({ run: report.run, task: "t1", branch: report.task.t1.branch, base: report.base });
    expect(entries(report.session).at(-1)).toMatchObject({
      type: "custom_message",
      content: expect.stringContaining("Wrote a."),
    });
  });
});

describe("an agent that does not finish", () => {
  test.each([
    ["a refused request", { status: 400, error: "this model is retired" }, /this model is retired/],
    ["a reply cut off at its limit", { text: "I was about to", finish: "length" }, /cut off/],
    ["a crash of Pi", bash("kill -9 $PPID"), /SIGKILL/],
  ])("%s fails the task, keeps its files, and skips its dependents", async (_, reply, error) => {
    const project = await createProject().model(({ said, step }) => {
      if (said[0] === "fine") return step === 0 ? write("fine.txt", "ok") : say();
      return step === 0 && said.length === 1 ? write("half.txt", "half done\n") : reply;
    });
    const report = await project.run({
      tasks: [
        { id: "broken", prompt: "broken" },
        { id: "next", prompt: "next", after: ["broken"] },
        { id: "last", command: "true", after: ["next"] },
        { id: "fine", prompt: "fine" },
      ],
    });

    expect(report).toMatchObject({
      exitCode: 1,
      ok: false,
      state: "finished",
      landed: true,
      states: { broken: "failed", next: "skipped", last: "skipped", fine: "merged" },
    });
    expect(report.task.broken).toMatchObject({
      reason: "agent",
      error: expect.stringMatching(error),
      files: ["half.txt"],
    });
    expect(project.git("show", `${report.task.broken.branch}:half.txt`)).toBe("half done");
    expect(project.landedTasks()).toEqual(["fine"]);
    expect((await project.pleach("status")).stdout).toContain(`pleach retry ${report.run}/broken`);
  });

  test("an abort by one of the user's extensions is no success", async () => {
    const project = await createProject().model({ go: [[write("a", "1")]] });
    project.write({
      [join(project.home, ".pi/agent/extensions/abort.js")]:
        'export default (pi) => pi.on("tool_result", (_, ctx) => { ctx.abort(); });',
    });
    const report = await project.json("run", "go");

    expect(report.task.t1).toMatchObject({ state: "failed", reason: "agent", files: ["a"] });
    expect(project.landedTasks()).toEqual([]);
  });
});

describe("command tasks", EVERYDAY, () => {
  test("they need no model, and exit status 0 means done", async () => {
    const project = createProject();
    const report = await project.run({
      tasks: [
        { id: "good", command: "echo made > a; echo hello" },
        { id: "bad", command: "echo half > b; echo oops >&2; exit 3" },
      ],
    });

    expect(report).toMatchObject({ exitCode: 1, cost: null, states: { good: "merged", bad: "failed" } });
    expect(report.task.good).toMatchObject({ summary: "hello", session: null, cost: null });
    expect(report.task.bad.error).toMatch(/status 3\noops/);
    expect((await project.pleach("logs", "bad")).stdout).toBe("oops");
  });

  test("no more than `jobs` run at once, and a free slot is filled without waiting for the others", async () => {
    const [slow, quick] = [await createGate(), await createGate()];
    const project = createProject();
    const tasks = [
      { id: "slow", command: slow.command },
      { id: "quick", command: quick.command },
      { id: "third", command: "touch c" },
    ];
    await project.run({ jobs: 2, tasks }, "--detach");
    await Promise.all([slow.reached(), quick.reached()]);
    expect((await project.json("status")).states).toEqual({ slow: "running", quick: "running", third: "queued" });

    quick.open();
    await project.event({ task: "third", state: "merged" });
    expect((await project.json("status")).states.slow).toBe("running");
    slow.open();
    expect((await project.json("wait")).ok).toBe(true);
  });
});

describe("the commands around a run", EVERYDAY, () => {
  test("--detach reports at once; status, logs and diff look in; wait gives the end", async () => {
    const gate = await createGate();
    const project = await createProject().model({ go: [[write("a.txt", "one\n"), gate.before(say("Finished."))]] });
    const started = await project.json("run", "go", "--detach");
    expect(started).toMatchObject({
      exitCode: 0,
      state: "running",
      ok: false,
      pid: expect.any(Number),
      tasks: [{ id: "t1" }],
    });

    await gate.reached();
    expect(await project.json("status")).toMatchObject({
      exitCode: 0,
      run: started.run,
      cost: 0.01,
      states: { t1: "running" },
    });
    expect((await project.pleach("logs", "t1")).stdout).toMatch(/> go[^]*\* write a.txt/);
    expect((await project.pleach("diff", `${started.run}/t1`)).stdout).toContain("+one");

    gate.open();
    expect(await project.json("wait")).toMatchObject({ exitCode: 0, landed: true });
    expect((await project.json("diff")).files).toEqual([{ path: "a.txt", insertions: 1, deletions: 0 }]);
    expect((await project.pleach("-C", project.root, "status", { cwd: "/" })).stdout).toContain(
      `Run ${started.run} finished`,
    );
  });

  test("--no-land leaves the target alone, and the diff is a patch that git applies", async () => {
    const project = createProject();
    const report = await project.run(
      { tasks: [{ command: "printf 'caf\\351\\r\\n' > latin.txt; printf '\\0\\1' > data.bin" }] },
      "--no-land",
    );

    expect(report).toMatchObject({ exitCode: 0, ok: true, landed: false });
    expect(project.git("rev-parse", "main", `pleach/${report.run}/result`)).toBe(`${report.base}\n${report.result}`);
    expect((await project.pleach("status")).stdout).toContain(`pleach land ${report.run}`);
    await project.pleach("diff", { stdout: { file: join(project.scratch, "run.patch") } });
    project.git("apply", "--index", "../run.patch");
    expect(project.git("write-tree")).toBe(project.git("rev-parse", `${report.result}^{tree}`));
  });

  test("--into starts from that branch and lands on it, or makes it", async () => {
    const project = createProject();
    project.sh(
      "git switch -qc release && echo r > release.txt && git add . && git commit -qm release && git switch -q main",
    );
    await project.run({ tasks: [{ id: "copy", command: "cp release.txt copy.txt" }] }, "--into", "release");
    await project.run({ tasks: [{ id: "new", command: "touch n" }] }, "--into", "feature/new");

    expect([project.landedTasks("release"), project.landedTasks("feature/new"), project.landedTasks("main")]).toEqual([
      ["copy"],
      ["new"],
      [],
    ]);
    expect(project.git("status", "--porcelain", "--branch")).toBe("## main");
  });

  test("settings come from flags, then the plan, then pleach.yaml, then the user's own, and never from a worktree", async () => {
    const project = createProject({ "pleach.yaml": "check: echo project\nsetup: echo project > $HOME/setup\n" });
    project.write({
      [join(project.home, ".config/pleach/config.yaml")]:
        "check: echo user\nsetup: echo user > $HOME/setup\nnotify: touch $HOME/notified\n",
    });
    const tasks = [{ command: "echo 'check: false' > pleach.yaml" }];

    expect((await project.run({ check: "echo plan", tasks }, "--check", "echo flag", "--no-land")).check).toBe(
      "echo flag",
    );
    expect((await project.run({ check: "echo plan", tasks }, "--no-land")).check).toBe("echo plan");
    expect(await project.run({ tasks })).toMatchObject({ check: "echo project", ok: true });
    expect([project.read("../home/setup"), project.read("../home/notified")]).toEqual(["project\n", ""]);
  });
});
