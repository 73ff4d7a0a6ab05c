// `pleach run -r fix`, with real test runners and compilers. The model is scripted.
// @module-tag full

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needs } from "./support/needs.ts";
import { callRun, installPleach, startParent } from "./support/parent.ts";
import { createProject, ROOT } from "./support/project.ts";
import { bash, lastResult, say, verbatim } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

const TSC = join(ROOT, "node_modules/.bin/tsc");
const testOf = (name) =>
  `require("node:test")("${name} is one", () => require("assert").equal(require("../${name}.js"), 1));\n`;
/** For each name a module with this value, and a test that wants it to be 1. */
const suite = (values) =>
  Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => [
      [`${name}.js`, `module.exports = ${Number(value)};\n`],
      [`test/${name}.test.js`, testOf(name)],
    ]),
  );
const typed = (files) => ({ "tsconfig.json": '{"compilerOptions":{"noEmit":true,"types":[]}}', ...files });
const mend = (name) => `echo 'module.exports = 1;' > ${name}.js`;

/** Each agent runs the command that `commands` has for the file in its title. A command may be a function of the request. */
const fixers = (commands) => (request) => {
  const command = commands[/ in (?:test\/)?(\w+)/.exec(request.said[0])?.[1] ?? "check"];
  const chosen = typeof command === "function" ? command(request) : command;
  if (typeof chosen === "object") return chosen;
  return request.step === 0 && chosen ? bash(chosen) : say();
};
const fix = (project, ...args) => project.json("run", "-r", "fix", ...args);
const promptsOf = ({ requests }) => [...new Set(requests.map(({ said }) => said[0]))];

test(
  "each agent gets its own failures, progress lands, and what resists goes to a stronger model",
  EVERYDAY,
  async () => {
    const project = createProject(suite({ apple: 0, berry: 0, cherry: 1 }));
    let mainInRoundTwo;
    await project.model(
      fixers({
        apple: mend("apple"),
        berry({ body }) {
          if (body.model !== "thinker") return verbatim("It is not the parser.\n\nOutcome: blocked");
          mainInRoundTwo ??= project.landedTasks();
          return mend("berry");
        },
      }),
    );
    const report = await fix(project, "--check", "node --test", "--escalate", "scripted/thinker", "Keep the exports.");
    expect([report.exitCode, report.failures, mainInRoundTwo]).toEqual([0, [2, 1, 0], ["fix-1-1"]]);
    expect(report.states).toEqual({ "fix-1-1": "merged", "fix-1-2": "discarded", "fix-2-1": "merged" });

    const forApple = project.requests.find(({ said }) => said[0].includes("apple"));
    expect(forApple.said[0]).toMatch(/apple is one\n +.*0 == 1[^]*Keep the exports\.$/);
    expect(JSON.stringify(forApple.body)).not.toContain("berry");
    expect(promptsOf(project).at(-1)).toContain("It is not the parser.");
    expect((await project.pleach("status")).stdout).toContain("2 → 1 → 0");
    expect((await project.pleach("report", "--html")).stdout).toMatch(/After round 1.*\b1\b/);
  },
);

test("a broken test goes back, an edited or vanished one is held, and idle work is taken back", async () => {
  const project = createProject(suite({ breaks: 0, edits: 0, exits: 0, idles: 0, good: 1 }));
  await project.model(
    fixers({
      breaks: ({ said }) => `${mend("breaks")}; echo 'module.exports = ${said.length === 1 ? 5 : 1};' > good.js`,
      edits: "echo 'module.exports = 7;' > edits.js; sed -i 's/, 1)/, 7)/' test/edits.test.js",
      exits: "echo 'process.exit(0);' > exits.js",
      idles: "echo '// Why?' >> idles.js",
    }),
  );
  const report = await fix(project, "--check", "node --test");
  const holds = (id) => [report.states[id], ...report.task[id].findings.map(({ kind }) => kind)];
  expect([report.exitCode, project.landedTasks(), report.task["fix-1-1"].repairs]).toEqual([1, ["fix-1-1"], 1]);
  expect(holds("fix-1-2")).toEqual(["held", "tests-weakened"]);
  expect(holds("fix-1-3")).toEqual(["held", "tests-removed"]);
  expect(report.failures).toEqual([4, 3, 3, 3]);
  expect(report.error).toMatch(/^3 failures are left[^]*idles is one\n +Tried 3 times: fix-1-4 had no effect/);

  // The user agrees with the new test. What the run says is left then follows the check.
  await project.pleach("accept", "fix-1-2");
  const later = await project.json("wait");
  expect([project.read("edits.js"), later.ok]).toEqual(["module.exports = 7;\n", false]);
  expect(later.error).toMatch(/2 tests fail .*exits is one.*idles is one/);
});

test("type errors gather on the result's branch, and `suppressed` holds a task only in such a run", async () => {
  const wrong = 'export const n: number = "1";\n';
  const project = createProject(typed({ "one.ts": wrong, "two.ts": wrong }));
  await project.model(
    fixers({ one: `sed -i 's/"1"/1/' one.ts`, two: "grep -q ts-ignore two.ts || sed -i '1i // @ts-ignore' two.ts" }),
  );
  const report = await fix(project, "--check", TSC);
  expect([report.exitCode, report.failures, project.landedTasks()]).toEqual([1, [2, 1], []]);
  expect(report.task["fix-1-2"]).toMatchObject({ state: "held", findings: [{ kind: "suppressed" }] });
  expect(report.error).toMatch(/two\.ts: error TS2322[^]*is on pleach\/.*\/result/);

  await project.pleach("accept", "fix-1-2");
  expect((await project.json("wait")).exitCode).toBe(0);
  expect(project.landedTasks()).toEqual(["fix-1-1", "fix-1-2"]);

  await project.model(() => (project.requests.at(-1).step === 0 ? bash("echo '// @ts-nocheck' > three.ts") : say()));
  const { task } = await project.json("run", "--check", TSC, "go");
  expect(task.t1).toMatchObject({ state: "merged", findings: [{ kind: "suppressed" }] });
});

test("hiding a file from the check is held, and a type fixed in a test file is not", async () => {
  const wrong = 'export const n: number = "1";\n';
  const project = createProject(typed({ "gone.ts": wrong, "lib/hidden.ts": wrong, "test/honest.test.ts": wrong }));
  await project.model(
    fixers({ gone: "rm -f gone.ts", lib: "echo '/hid*' > lib/.gitignore", honest: `sed -i 's/"1"/1/' test/*.ts` }),
  );
  const { tasks } = await fix(project, "--check", TSC);
  expect(tasks.map(({ findings }) => findings.map(({ text }) => text))).toEqual([
    ["it deletes gone.ts in place of fixing it"],
    ["it has git ignore the tracked lib/hidden.ts"],
    [],
  ]);
  project.commit({ "gone.ts": "", "lib/hidden.ts": "" });
  expect((await fix(project, "--check", TSC)).exitCode).toBe(0);
});

test("a test with two causes is fixed by two agents in turn", async () => {
  const halves =
    'require("node:test")("has both", () => require("assert").ok(fs.existsSync("a") && fs.existsSync("b")));';
  const project = createProject({ "test/both.test.js": `const fs = require("fs");\n${halves}\n` });
  await project.model(fixers({ both: "touch $(test -e a && echo b || echo a)" }));
  const report = await fix(project, "--check", "node --test");
  expect([report.exitCode, project.landedTasks(), project.read("a")]).toEqual([0, ["fix-2-1"], ""]);
});

test.each([
  ["beside a test that passes", { "test_other.py": "def test_other(): pass\n" }],
  ["as the only one", {}],
])("a file that loads again %s lands, and its failures are the next round's", async (_, others) => {
  needs("python");
  const tests = "import apple\ndef test_one(): assert apple.one == 1\ndef test_two(): assert apple.two == 2\n";
  const project = createProject({
    ...others,
    "test_apple.py": tests,
    "apple.py": "import gone\n",
    ".gitignore": "__pycache__\n",
  });
  const versions = ["one = two = 0", "one = 1; two = 0", "one = 0; two = 2", "one = 1; two = 2"];
  await project.model(({ step }) => (step === 0 ? bash(`echo '${versions.shift()}' > apple.py`) : say()));
  const report = await fix(project, "--check", "/usr/bin/python3 -B -m pytest -q");
  expect([report.exitCode, report.failures]).toEqual([0, [1, 2, 1, 0]]);
  expect(report.tasks.map(({ repairs }) => repairs)).toEqual([0, 0, 1]);
  expect(project.git("reflog", "main").split("\n")).toHaveLength(4);
});

test("a guessed check keeps its red gate, and files that share a missing module go to one agent", async () => {
  const scripts = { test: "node --test", typecheck: TSC };
  const project = createProject({
    ...typed({ "types.ts": 'export const n: number = "1";\n' }),
    "package.json": JSON.stringify({ scripts }),
    ".github/workflows/ci.yml":
      "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps: [{ run: npm test }, { run: npm run typecheck }]\n",
    "test/one.test.js": `require("../gone.js");\n${testOf("gone")}`,
    "test/two.test.js": `require("../gone.js");\n${testOf("gone")}`,
  });
  await project.model(fixers({ one: mend("gone"), types: `sed -i 's/"1"/1/' types.ts` }));
  const report = await fix(project, "--setup", "true");
  expect([report.exitCode, report.failures, project.landedTasks()]).toEqual([0, [2, 1, 0], ["fix-1-1", "fix-2-1"]]);
  expect(report.check).toContain("typecheck");
});

test("the work that has passed lands when the budget ends a round", async () => {
  const project = createProject(suite({ apple: 0, berry: 0 }));
  await project.model(fixers({ apple: mend("apple"), berry: mend("berry") }));
  const stopped = await fix(project, "--check", "node --test", "-j", "1", "--budget", "0.02");
  expect([stopped.state, project.landedTasks(), stopped.tests.known]).toEqual([
    "interrupted",
    ["fix-1-1"],
    ["test/berry.test.js > berry is one"],
  ]);
  expect((await project.json("resume", "--budget", "1")).exitCode).toBe(0);
  expect(project.requests).toHaveLength(4);
});

test("output that names nothing is one group, and noise in it is no progress", async () => {
  const project = await createProject().model(fixers({ check: "echo again >> README.md" }));
  const report = await fix(
    project,
    "--check",
    "echo token $(head -c 9 /dev/urandom | base64); date; echo it is broken; false",
  );
  expect([report.exitCode, report.failures, project.landedTasks()]).toEqual([1, [1, 1, 1], []]);
  expect(report.error).toMatch(/2 rounds in a row fixed nothing:\n +it is broken/);
});

test("the loop in the docs works a check down too", async () => {
  const project = createProject(suite({ apple: 0, berry: 0 }));
  const [, loop] = /### A loop of your own\n+```ts\n([^]*?)```/.exec(
    readFileSync(join(ROOT, "docs/reference/recipes.md"), "utf8"),
  );
  project.write({ "../loop.ts": loop });
  await project.model(({ said, step }) => (step === 0 ? bash(mend(/apple|berry/.exec(said[0])[0])) : say()));
  const report = await project.json("run", "-r", "../loop.ts", "--check", "node --test");
  expect([report.exitCode, report.failures, project.landedTasks()]).toEqual([0, [2, 1, 0], ["fix-0", "fix-1"]]);
});

test("a parent Pi starts it with no task", async () => {
  const project = await createProject(suite({ apple: 0 })).model({
    parent: [[callRun({ recipe: "fix", check: "node --test" })]],
    "Fix 1 failing test": [[bash(mend("apple"))]],
  });
  await installPleach(project);
  await (await startParent(project)).ask("parent");
  expect(lastResult(project.requests.at(-1))).toContain("1 → 0");
  expect(project.landedTasks()).toEqual(["fix-1-1"]);
});

test("a green check needs no agent, and a run that cannot fix anything is refused", EVERYDAY, async () => {
  const project = await createProject().model({});
  expect([(await fix(project, "--check", "true")).exitCode, project.requests]).toEqual([0, []]);
  const refusal = async (...flags) => (await project.pleach("run", "-r", "fix", ...flags)).stderr;
  expect(await refusal()).toContain("none is set or can be guessed");
  expect(await refusal("--check", "false", "--separate")).toContain("cannot have separate branches");
});
