// @module-tag full

import { cpSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { createGate } from "./support/gate.ts";
import { callRun, installPleach, startParent } from "./support/parent.ts";
import { createProject, ROOT } from "./support/project.ts";
import { bash, lastResult, say, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

const answer = (value) => say(`Here it is.\n\`\`\`json\n${JSON.stringify(value)}\n\`\`\``);
const of = (project, prompt) => project.requests.filter(({ said }) => said[0].startsWith(prompt));
const toolsOf = ({ body }) => body.tools.map((tool) => tool.function.name).sort();
const READING = ["find", "grep", "ls", "pleach", "read"];
const recipe = (body, fields = "agents: false,") =>
  `import { defineRecipe } from "pleach";\nimport { z } from "zod";\nexport default defineRecipe({ description: "Mine", ${fields}\nasync run(run: any, options: any) {\n${body}\n} });\n`;

describe("best-of", () => {
  const attempt = [[bash("echo $PLEACH_TASK > solution")]];

  test(
    "the check removes the red attempts, a judge picks among the rest, and exactly one lands",
    EVERYDAY,
    async () => {
      const project = await createProject().model({
        solve: attempt,
        Choose: [[answer({ reason: "?", winner: "try-1" })], [answer({ reason: "Shorter.", winner: "try-3" })]],
      });
      const report = await project.json(
        "run",
        "-r",
        "best-of",
        "-o",
        "n=3",
        "-o",
        "models=scripted/model,scripted/thinker",
        "--check",
        "! grep -qs try-1 solution",
        "solve it",
      );

      expect(report).toMatchObject({
        exitCode: 0,
        ok: true,
        states: { "try-1": "discarded", "try-2": "discarded", "try-3": "merged", judge: "done" },
      });
      expect([project.read("solution"), project.landedTasks()]).toEqual(["try-3\n", ["try-3"]]);
      expect(project.git("show", `${report.task["try-2"].branch}:solution`)).toBe("try-2");
      expect(of(project, "solve").filter(({ body }) => body.model === "thinker")).toHaveLength(2);
      const judge = of(project, "Choose").at(-1);
      expect([judge.said[0], judge.said[1], toolsOf(judge)]).toEqual([
        expect.stringMatching(/^(?![^]*\+try-1)[^]*\+try-2[^]*\+try-3/),
        expect.stringContaining("does not fit"),
        READING,
      ]);
      expect(report.stderr).not.toContain("would conflict");
    },
  );

  test("with one left no judge is asked, and a loser's failure is not the run's; with none left nothing lands", async () => {
    const project = await createProject().model({
      solve: [
        [
          bash("echo $PLEACH_TASK | tee solution"),
          (request) => (lastResult(request).includes("try-1") ? { status: 400, error: "no" } : say()),
        ],
      ],
    });
    const run = (check) => project.json("run", "-r", "best-of", "-o", "n=2", "--check", check, "solve it");

    expect(await run("! test -f solution")).toMatchObject({
      exitCode: 1,
      state: "finished",
      landed: false,
      error: expect.stringContaining("none of the 2 attempts"),
    });
    const report = await run("true");
    expect([report.exitCode, report.states]).toEqual([0, { "try-1": "discarded", "try-2": "merged" }]);
  });

  test("the budget pauses it, and `resume --budget` takes the attempts on, also after pleach has moved", async () => {
    const project = await createProject().model({
      solve: attempt,
      Choose: [[answer({ reason: "", winner: "try-2" })]],
    });
    const earlier = join(project.scratch, "earlier");
    for (const name of ["bin", "dist", "recipes", "package.json"])
      cpSync(join(ROOT, name), join(earlier, name), { recursive: true });
    symlinkSync(join(ROOT, "node_modules"), join(earlier, "node_modules"));
    const run = `node ${earlier}/bin/pleach.js run -r best-of -o n=2 -j 1 --budget 0.03 "solve it"`;
    const options = { cwd: project.root, env: project.env, extendEnv: false, reject: false, shell: true };
    expect((await execa(run, options)).exitCode).toBe(1);
    rmSync(earlier, { recursive: true });

    expect(await project.json("status")).toMatchObject({
      state: "interrupted",
      states: { "try-1": "held", "try-2": "stopped" },
    });
    expect(await project.json("resume", "--budget", "1")).toMatchObject({ exitCode: 0, states: { "try-2": "merged" } });
  });
});

describe("review", () => {
  const reviewer = (request) =>
    answer(
      request.said[0].includes("+good")
        ? { approved: true, problems: [] }
        : { approved: false, problems: ["code: make it good"] },
    );

  test("the same worker revises until a read-only reviewer approves, and only that is merged", async () => {
    const project = await createProject().model({
      learns: [[write("code", "bad\n")], [write("code", "good\n")]],
      stubborn: [[write("other", "bad\n")], [say("No.")]],
      Review: [[{ tool: "read", args: { path: "code" } }, reviewer]],
    });
    const report = await project.json("run", "-r", "review", "-o", "rounds=2", "learns", "stubborn");

    expect(report).toMatchObject({
      exitCode: 1,
      state: "finished",
      states: { t1: "merged", t2: "failed" },
      task: { t2: { reason: "review", reviews: [{ approved: false }, { approved: false }] } },
    });
    expect([project.git("ls-files"), project.read("code")]).toEqual(["README.md\ncode", "good\n"]);
    expect(of(project, "learns").at(-1).said).toEqual(["learns", expect.stringContaining("- code: make it good")]);
    const approving = of(project, "Review").findLast(({ said }) => said[0].includes("+good"));
    expect([lastResult(approving), toolsOf(approving)]).toEqual(["good\n", ["find", "grep", "ls", "read"]]);
  });
});

describe("plan", () => {
  const good = [
    { id: "a", prompt: "make a", files: ["a"] },
    { id: "b", prompt: "make b", files: ["b"], after: ["a"] },
  ];
  const bad = [
    { id: "a", prompt: "x", files: ["src"], after: ["b"] },
    { id: "b", prompt: "x", files: ["./src/b.ts"] },
  ];
  const script = {
    Plan: [[say("Let me think.")], [answer({ tasks: bad })], [answer({ tasks: good })]],
    "make a": [[write("a", "1")]],
    "make b": [[bash("cp a b")]],
  };

  test("the plan is validated, corrected, shown and run", async () => {
    const project = await createProject().model(script);
    const report = await project.json("run", "-r", "plan", "build it");

    expect(of(project, "Plan").at(-1).said.slice(1)).toEqual([
      expect.stringContaining("no valid JSON"),
      expect.stringMatching(/not an earlier task[^]*both own/),
    ]);
    expect(report.stderr).toMatch(/planned b, after a: b[^]*a +running/);
    expect([report.ok, project.landedTasks()]).toEqual([true, ["a", "b"]]);
  });

  test("with `out` it stops at a plan file that `run -f` takes, and never overwrites one", async () => {
    const project = await createProject().model(script);
    expect((await project.json("run", "-r", "plan", "-o", "out=../plan.yaml", "build it")).states).toEqual({
      planner: "done",
    });
    expect((await project.json("run", "-r", "plan", "-o", "out=../plan.yaml", "build it")).error).toContain(
      "exists already",
    );
    expect((await project.json("run", "-f", "../plan.yaml")).states).toEqual({ a: "merged", b: "merged" });
  });

  test("corrections are bounded", async () => {
    const project = await createProject().model(() => say("No."));
    expect(await project.json("run", "-r", "plan", "build it")).toMatchObject({
      exitCode: 1,
      error: "the planner gave no valid plan",
    });
    expect(project.requests).toHaveLength(3);
  });
});

describe("map", () => {
  test.each([
    [
      "a list from Windows, with a title and empty rows",
      "items=list",
      "\ufeff# Modules\r\n\r\n one \r\n \r\n$& two\r\none\r\n",
      ["one", "$& two"],
    ],
    [
      "the unchecked boxes of a Markdown file",
      "items=list",
      "To do\n\n- [x] done\n- [ ] one\n  * [ ] two\n- [X] Done\nSome prose.\n",
      ["one\n* [ ] two"],
    ],
    ["the tracked files of a pattern", "glob=src/**/*.ts", "", ["src/a.ts", "src/deep/b c.ts"]],
  ])("one task for each of %s", async (_, option, list, items) => {
    const project = await createProject({ list, "src/a.ts": "", "src/deep/b c.ts": "", "src/c.js": "" }).model(() =>
      say(),
    );
    expect((await project.json("run", "-r", "map", "-o", option, "-j", "1", "fix {item} now")).ok).toBe(true);
    expect(project.requests.map(({ said }) => said[0])).toEqual(items.map((item) => `fix ${item} now`));
  });

  test(
    "a field fills in its column, other braces stay text, and a prompt that names none is refused",
    EVERYDAY,
    async () => {
      const project = await createProject({ "list.csv": "Title;Area\r\nDates {Area};core\r\n" }).model(() => say());
      await project.json("run", "-r", "map", "-o", "items=list.csv", "{title} in {Area}, as { a: 1 } or {b}");
      expect(project.requests.map(({ said }) => said[0])).toEqual(["Dates {Area} in core, as { a: 1 } or {b}"]);

      const { stdout, exitCode } = await project.pleach("run", "-r", "map", "-o", "items=list.csv", "{Name}");
      expect([exitCode, stdout]).toEqual([1, expect.stringContaining("{item}, {Title} or {Area}")]);
    },
  );

  test("500 items become 500 tasks in their order, and a resume does not read the list again", async () => {
    const gate = await createGate();
    const project = await createProject({ list: Array.from({ length: 500 }, (_, n) => `thing ${n}\n`).join("") }).model(
      gate.before(say()),
    );
    await project.json("run", "-r", "map", "-o", "items=list", "-j", "1", "--detach", "fix {item}");
    await project.event({ task: "item-500", state: "queued" });
    await project.json("stop");
    project.write({ list: "other\n" });
    await project.json("resume", "--detach");
    await project.event({ task: "item-1", state: "queued" }, 2);

    const { tasks, error } = await project.json("stop");
    expect([tasks.map(({ id }) => id), error]).toEqual([Array.from({ length: 500 }, (_, n) => `item-${n + 1}`), null]);
  });
});

test("research: read-only agents side by side, one answer drawn from theirs, and nothing merged or checked", async () => {
  const gate = await createGate();
  const project = await createProject().model({
    where: [[gate.before(say("In date.ts."))]],
    Draw: [[({ said }) => say(`All ${said[0].match(/In date\.ts/g).length} agree.`)]],
  });
  await project.json("run", "-r", "research", "--check", "false", "--detach", "where is it parsed?");
  await gate.reached(3);
  gate.open();

  expect(await project.json("wait")).toMatchObject({ exitCode: 0, answer: "All 3 agree.", checks: 0, landed: false });
  expect(project.requests.map(toolsOf)).toEqual(Array(4).fill(READING));
  expect((await project.pleach("status")).stdout).toMatch(/The answer, in an agent's words:\n> All 3 agree\.$/);
});

describe("a recipe of the user's own", () => {
  test("after a crash it is replayed without paying again, and reattaches to what was under way", async () => {
    const gate = await createGate();
    const project = await createProject().model({
      first: [[write("a", "1"), say("One.")]],
      second: [[gate.before(write("b", "2"))]],
    });
    project.write({
      "../mine.ts": recipe(
        `
      const { appendFileSync } = await import("node:fs");
      const lot: number = await run.step("lot", () => (appendFileSync(run.root + "/../steps", "x"), Math.random()));
      const { summary } = await run.start("first", { prompt: "first " + lot });
      await run.start("second", { prompt: "second " + summary });`,
        "",
      ),
    });
    const { pid } = await project.json("run", "-r", "../mine.ts", "--detach");
    await gate.reached();
    process.kill(pid, "SIGKILL");
    expect((await project.json("wait")).landed).toBe(false);
    gate.open();

    expect(await project.json("resume")).toMatchObject({ exitCode: 0, states: { first: "merged", second: "merged" } });
    expect([of(project, "first").length, project.read("../steps"), project.landedTasks()]).toEqual([
      2,
      "x",
      ["first", "second"],
    ]);
  });

  test("one that throws lands nothing; a key that comes back with other arguments is named; once fixed it goes on", async () => {
    const project = createProject();
    const version = (command, end) =>
      project.write({ "../mine.ts": recipe(`await run.start("a", { command: "${command}" }); ${end}`) });
    version("echo once >> a", 'throw new Error("a bug");');
    expect(await project.json("run", "-r", "../mine.ts")).toMatchObject({
      exitCode: 1,
      state: "interrupted",
      landed: false,
      error: expect.stringMatching(/recipe "..\/mine.ts" failed: a bug/),
    });
    version("touch b", "");
    expect((await project.json("resume")).error).toContain('the key "a" came back with other arguments');
    version("echo once >> a", 'await run.step("a", () => 1);');
    expect((await project.json("resume")).error).toContain('the key "a" is used for two calls');
    version("echo once >> a", "");
    expect([(await project.json("resume")).ok, project.read("a")]).toEqual([true, "once\n"]);
  });

  test("a task that it does not await still runs and lands", async () => {
    const project = await createProject().model({ go: [[write("a", "")]] });
    project.write({ "../mine.ts": recipe('void run.start("a", { prompt: "go", model: "scripted/thinker" });', "") });
    expect(await project.json("run", "-r", "../mine.ts")).toMatchObject({ ok: true, states: { a: "merged" } });
  });

  test("it is found by name, the project's before the user's if Pi trusts the project, and is listed with its options", async () => {
    const options =
      'agents: false, options: z.object({ times: z.number().default(1).describe("how often"), loud: z.boolean().default(false) }),';
    const project = createProject({
      "package.json": '{ "type": "commonjs" }',
      ".pleach/recipes/greet.ts": recipe('return { answer: "project " + JSON.stringify(options) };', options),
    });
    project.write({ "../home/.config/pleach/recipes/greet.ts": recipe('return { answer: "user" };') });

    expect((await project.json("run", "-r", "greet", "-o", "times=2", "-o", "loud")).answer).toBe(
      'project {"times":2,"loud":true}',
    );
    expect((await project.pleach("recipes")).stdout).toMatch(
      /greet +Mine \(project\)\n +times +how often \(default: 1\)[^]*best-of[^]*Roles[^]*judge/,
    );
    project.write({ "../home/.pi/agent/trust.json": JSON.stringify({ [project.root]: false }) });
    expect((await project.json("run", "-r", "greet")).answer).toBe("user");
  });

  test.each([
    [["-r", "best-off", "x"], /no recipe "best-off"[^]*"best-of"/],
    [["-r", "best-of"], /needs a prompt/],
    [["-r", "best-of", "-o", "m=2", "x"], /no option "m"[^]*n, agents, models/],
    [["-r", "best-of", "-o", "n=many", "x"], /option n: .*number/],
    [["-r", "map", "x"], /either -o items=FILE or -o glob/],
    [["-r", "best-of", "x"], /Pi has no model/],
    [["-r", "./README.md"], /does not load/],
    [["-o", "n=2", "x"], /there is none/],
    [["--role", "reviwer", "x"], /no role "reviwer"[^]*"reviewer"/],
  ])("run %j is refused before anything is created", async (args, message) => {
    const project = createProject({ "README.md": "not a program\n" });
    expect(await project.pleach("run", ...args)).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(message) });
    expect(project.sh("ls .git")).not.toContain("pleach");
  });

  test("a parent Pi can name a recipe", async () => {
    const project = await createProject().model({
      parent: [[callRun({ recipe: "best-of", options: { n: 1 }, tasks: [{ prompt: "solve" }] })]],
      solve: [[write("a", "")]],
    });
    await installPleach(project);
    await (await startParent(project)).ask("parent");
    expect(project.landedTasks(), lastResult(project.requests.at(-1))).toEqual(["try-1"]);
  });
});

describe("roles", () => {
  const systemOf = ({ body }) => JSON.stringify(body.messages[0]);

  test("files that users keep for Pi work as they are, and a task's own choices win", EVERYDAY, async () => {
    const project = await createProject().model(() => say());
    project.write({
      "../home/.pi/agent/agents/x.md":
        "\ufeff\r\n---\r\nname: Auditor\r\ndescription: Looks\r\nTools: Read, Grep\r\nmodel: scripted/thinker\r\ncolor: red\r\n---\r\nTrace each value.\r\n",
      "../home/.pi/agent/agents/broken.md": "---\ntools: [\n---\n",
    });
    const report = await project.run({
      jobs: 1,
      tasks: [
        { prompt: "a", role: "auditor" },
        { prompt: "b", role: "auditor", model: "scripted/model" },
        { prompt: "c", role: "scout" },
      ],
    });

    expect(report.ok).toBe(true);
    expect(
      project.requests.map((request) => [
        request.body.model,
        toolsOf(request),
        systemOf(request).includes("Trace each value."),
      ]),
    ).toEqual([
      ["thinker", ["grep", "pleach", "read"], true],
      ["model", ["grep", "pleach", "read"], true],
      ["model", READING, false],
    ]);
    expect(await project.pleach("run", "x", "--role", "broken")).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("broken.md"),
    });
  });

  test("a file of Claude Code's gets only the tools that it allows", async () => {
    const project = await createProject().model(() => say());
    project.write({
      "../home/.claude/agents/team/one.md":
        "---\nname: one\ndescription: Use it: always\ntools: Read, Glob, WebFetch\nmodel: opus\n---\nx",
      "../home/.claude/agents/two.md": "---\nname: two\ndisallowedTools: Write, Bash\nmodel: inherit\n---\nx",
    });
    const tasks = ["one", "two"].map((role) => ({ prompt: role, role }));
    expect((await project.run({ jobs: 1, tasks })).ok).toBe(true);
    expect(project.requests.map(toolsOf)).toEqual([
      ["find", "pleach", "read"],
      ["edit", "pleach", "read"],
    ]);
  });

  test.each([".pi", ".claude"])("a project's own in %s are subject to its trust", async (folder) => {
    const project = await createProject({
      [`${folder}/agents/local.md`]: "---\nname: local\n---\nLocal rules.\n",
      ".pi/settings.json": "{}",
    }).model(() => say());
    expect(await project.pleach("run", "x", "--role", "local")).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("does not trust"),
    });
    project.write({ "../home/.pi/agent/trust.json": JSON.stringify({ [project.root]: true }) });
    await project.json("run", "x", "--role", "local");
    expect(systemOf(project.requests[0])).toContain("Local rules.");
  });
});
