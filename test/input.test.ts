import { chmodSync, existsSync, globSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { toSpecs } from "../orchestrator/core/tasks/graph.ts";
import { readPlan } from "../orchestrator/settings/read-plan.ts";
import { explain } from "../system/text/error.ts";
import { BIN, createProject } from "./support/project.ts";

async function expectRefusal(project, args, message) {
  const { exitCode, stdout, stderr } = await project.pleach(...args);
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect([exitCode, stdout]).toEqual([2, ""]);
  expect(
    [".git/pleach", ".git/refs/heads/pleach", "../home/pleach-worktrees"].filter((path) =>
      existsSync(join(project.root, path)),
    ),
  ).toEqual([]);
  // Only what Pi has said about a model that it can use may be remembered.
  const stored = globSync(".local/state/pleach/*", { cwd: project.home });
  expect(stored.filter((path) => !path.endsWith("/pi"))).toEqual([]);
  expect(readdirSync(project.env.TMPDIR).filter((name) => name.startsWith("pleach"))).toEqual([]);
  expect(project.processes()).toEqual([]);
}

describe("a place where no run can start exits 2, with the cause and the fix, before anything is created", () => {
  test("not a repository", () =>
    expectRefusal(createProject(null), ["run", "go"], /not in a git repository[^]*git init/));

  test("no commit yet", () => {
    const project = createProject(null);
    project.git("init");
    return expectRefusal(project, ["run", "go"], /no commit yet[^]*git commit/);
  });

  test("no user.name", () => {
    const project = createProject();
    project.write({ "../home/.gitconfig": "" });
    return expectRefusal(project, ["run", "go"], /no user.name[^]*git config --global user.name/);
  });

  test("an old git", () => {
    const project = createProject();
    project.write({
      "../bin/git": `#!/bin/sh\ncase "$*" in *" version") echo git version 2.34.1;; *) exec ${project.sh("command -v git")} "$@";; esac\n`,
    });
    chmodSync(join(project.scratch, "bin/git"), 0o755);
    return expectRefusal(
      project,
      ["run", "go", { env: { PATH: `${project.scratch}/bin:${project.env.PATH}` } }],
      /git 2.38 or newer, and this is 2.34.1/,
    );
  });

  test("an old Node, with no newer one bundled", () => {
    const project = createProject();
    project.write({
      "../installed/bin/pleach.mjs": project.read(BIN),
      "../old.cjs": 'Object.defineProperty(process.versions, "node", { value: "20.11.0" });',
    });
    expect(project.sh("node -r ../old.cjs ../installed/bin/pleach.mjs run go 2>&1 || echo status $?")).toMatch(
      /need Node 22.19 or newer[^]*Install[^]*status 2/,
    );
  });

  test("no model", () => expectRefusal(createProject(), ["run", "go"], /Pi has no model[^]*\/login/));

  test("a model without credentials, and one that does not exist", async () => {
    const project = await createProject().model({});
    await expectRefusal(
      project,
      ["run", "go", "--model", "anthropic/claude-sonnet-4-5"],
      /no credentials for anthropic\/[^]*API key/,
    );
    await expectRefusal(
      project,
      ["run", "-f", "-", { input: "- go\n- {prompt: go, model: no-such-model}" }],
      /no-such-model/,
    );
    expect(project.requests).toEqual([]);
  });
});

describe("bad usage", () => {
  test.each([
    [["run"], /nothing to do/],
    [["run", " "], /prompt 1 is empty/],
    [["run", "fix", "the", "parser"], /in quotes: pleach run "fix the parser"/],
    [["run", "--verbose is broken"], /goes after "--"/],
    [["run", "go", "--jobs", "0"], /--jobs must be a whole number from 1/],
    [["run", "go", "--timeout", "30"], /--timeout needs a length and a unit/],
    [["run", "go", "--into", "a..b"], /cannot be the branch to land on/],
    [["run", "go", "--fork"], /needs a conversation[^]*--parent/],
    [["run", "-r", "plan", "-f", "-", "go", { input: "- a task" }], /a recipe decides on the tasks/],
    [["run", "-f", "missing.yaml"], /missing.yaml: there is no such file/],
    [
      ["run", "-f", "-", { input: "tasks:\n  - id: a\n    promt: go" }],
      /stdin:3: task 1: "promt" is an unknown key\n {2}Did you mean "prompt"/,
    ],
    [["rnu"], /Did you mean run/],
    [["status"], /no runs yet/],
    [["-C", "nowhere", "status"], /no such folder/],
  ])("pleach %j", (args, message) => expectRefusal(createProject(), [...args], message));

  test("pleach.yaml is held to the same schema", () =>
    expectRefusal(
      createProject({ "pleach.yaml": "# mine\nChek: x\n" }),
      ["run", "go"],
      /pleach.yaml:2: "Chek"[^]*"check"/,
    ));
});

async function read(text) {
  const { settings, tasks, warnings, locateTask } = await readPlan(Readable.from([Buffer.from(text)]), "plan");
  return { settings, tasks: toSpecs(tasks, new Map(), locateTask), warnings };
}

describe("a plan", () => {
  const clean =
    "jobs: 2\ncheck: npm test\ntasks:\n  - id: 1\n    prompt: |\n      one\n      two\n  - id: b\n    command: true\n    after: [1]\n";

  test.each([
    ["with a BOM and CRLF", `\ufeff${clean.replaceAll("\n", "\r\n")}`],
    [
      "with a title, a rule, empty rows and empty items",
      `# My plan\n\n---\n${clean.replace("  - id: b", "\n  -\n  - id: b")}setup:\n\n`,
    ],
    [
      "as JSON with tabs",
      JSON.stringify(
        {
          jobs: 2,
          check: "npm test",
          tasks: [
            { id: 1, prompt: "one\ntwo\n" },
            { id: "b", command: "true", after: [1] },
          ],
        },
        null,
        "\t",
      ),
    ],
    ["with a quoted number, and one name for a list", clean.replace("jobs: 2", 'jobs: "2"').replace("[1]", "1")],
    ["with CR alone, and a number with a point", clean.replace("jobs: 2", "jobs: 2.0").replaceAll("\n", "\r")],
    [
      "with anchors and merge keys",
      clean.replace("id: 1", "id: &first 1").replace("after: [1]", "<<: { after: [*first] }"),
    ],
  ])("reads the same %s", async (_, text) => {
    const expected = await read(clean);
    expect(expected.tasks).toEqual([
      { kind: "agent", id: "1", prompt: "one\ntwo\n", after: [] },
      { kind: "command", id: "b", command: "true", after: ["1"] },
    ]);
    expect(await read(text)).toEqual(expected);
  });

  test("keeps ids as they were typed, numbers the rest, and may be a bare list", async () => {
    const { tasks } = await read(
      "- {id: 007, prompt: a}\n- {id: 1.10, prompt: b}\n- just a prompt\n- {id: t3, prompt: c}",
    );
    expect(tasks.map(({ id }) => id)).toEqual(["007", "1.10", "t4", "t3"]);
  });

  test("warns of a comment that might have been meant as part of a prompt", async () => {
    expect((await read("- prompt: fix issue # 12")).warnings).toEqual([expect.stringMatching(/plan:1: .*comment/)]);
  });

  test("may hold a chain of 10,000 tasks", async () => {
    const tasks = Array.from({ length: 10_000 }, (_, n) => ({
      id: n,
      command: "true",
      after: n < 9999 ? [n + 1] : [],
    }));
    expect((await read(JSON.stringify(tasks))).tasks).toHaveLength(10_000);
  });

  const bomb = [
    "a: &a0 [x, x, x, x, x, x, x, x, x, x]",
    ...Array.from({ length: 9 }, (_, n) => `a${n}: &a${n + 1} [${`*a${n}, `.repeat(10)}]`),
  ].join("\n");
  test.each([
    ["a cycle", "- {id: a, prompt: x, after: b}\n- {id: b, prompt: x, after: a}", /plan:1: .*a -> b -> a/],
    ["a task after itself", "- {id: a, prompt: x, after: a}", /a -> a/],
    [
      "an unknown id",
      "- {id: parser, prompt: x}\n- {prompt: x, after: parsr}",
      /plan:2: .*"parsr"[^]*Did you mean "parser"/,
    ],
    ["a repeated id", "- {id: a, prompt: x}\n- {id: A, prompt: x}", /plan:2: the id "A" is used twice/],
    ...["../up", "a/b", "-x", "a b", "a..b", "x.lock", "@{u}"].map((id) => [
      `the id ${id}`,
      JSON.stringify([{ id, prompt: "x" }]),
      /not safe as a file or branch name/,
    ]),
    ["a repeated key", "check: a\ncheck: b", /plan:2: "check" is given twice/],
    ["another tool's key", "- {prompt: x, depends_on: y}", /Did you mean "after"/],
    ["a run's key on a task", "- {prompt: x, jobs: 2}", /set for the whole run/],
    ["a key of an object's prototype", "__proto__: x", /"__proto__" is an unknown key/],
    ["a prompt cut short by #", "- prompt: fix #12", /leaves only "fix"[^]*quotes/],
    ["a prompt in braces", "- prompt: {{name}}", /braces[^]*quotes/],
    ["a template in braces", "branch: {id}", /braces[^]*quotes/],
    ["a template that starts with a brace", "branch: {id}-fix", /brace in quotes/],
    ["a prompt with a colon", "- prompt: fix: the parser", /plan:1: [^]*in quotes/],
    ["a command that starts with !", "check: ! grep TODO", /starts with "!"/],
    ["a title that is no comment", "My plan\n\ntasks: [a]", /plan:1: [^]*title/],
    ["both a prompt and a command", "- {prompt: x, command: y}", /task 1 has both/],
    ["a Markdown fence", "```yaml\ntasks: [a]\n```", /Remove the ``` lines/],
    ["a no-break space", "check:\u00a0x\ntasks: [a]", /no-break spaces/],
    ["a decimal comma", "budget: 1,50", /"budget" must be an amount of dollars/],
    ["UTF-16", Buffer.from("\ufefftasks: [a]", "utf16le"), /not UTF-8[^]*Save it/],
    ["more than 10 MB", `- ${"x".repeat(11 * 2 ** 20)}`, /larger than 10 MB/],
    ["more than 10,000 tasks", "- x\n".repeat(10_001), /more than 10000 tasks/],
    ["aliases that multiply", bomb, /aliases written out/],
    ["an alias within itself", "tasks: &a [*a]", /nested more than/],
    ["deep nesting", "[".repeat(100_000), /nested more than/],
  ])("is refused for %s", async (_, text, message) => {
    expect(await read(text).then(() => "accepted", explain)).toMatch(message);
  });
});
