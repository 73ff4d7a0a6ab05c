// Agents as they really end: stuck, asking, silent, untidy, or green by the wrong means.
// @module-tag full

import { describe, expect, test } from "vitest";
import { createAgent } from "./support/acp-agent.ts";
import { plan, tracked } from "./support/commands.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { bash, lastResult, say, verbatim, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

const agents = (...ids) => ids.map((id) => ({ id, prompt: id }));
const ask = { tool: "pleach", args: { action: "ask", text: "Which one?" } };

describe("an outcome", () => {
  test("blocked work waits for an answer, with its dependents, while the rest lands", EVERYDAY, async () => {
    const project = await createProject().model({
      a: [[write("half", ""), say("Redis or memory?\n\n**Outcome: Blocked**")], [write("rest", "")]],
    });
    const others = [
      { id: "docs", command: "touch docs", after: ["a"] },
      { id: "other", command: "touch other" },
    ];
    const report = await project.run({ tasks: [...agents("a"), ...others] });
    expect(report).toMatchObject({
      exitCode: 1,
      state: "finished",
      states: { a: "stopped", docs: "skipped", other: "merged" },
    });
    expect(report.task.a).toMatchObject({ reason: "blocked", question: "Redis or memory?" });
    expect((await project.pleach("status")).stdout).toMatch(
      /> Redis or memory\?\n\n.*pleach logs.*\n.*pleach send \S+\/a ANSWER/,
    );

    await project.pleach("send", "a", "Redis");
    expect([(await project.json("wait")).exitCode, tracked(project)]).toEqual([
      0,
      ["README.md", "docs", "half", "other", "rest"],
    ]);
  });

  test("a reply without one gets one reminder, and a second fails the task", async () => {
    const project = await createProject().model({
      forgets: [[write("a", ""), verbatim("Added a, as asked.")], [verbatim("Outcome: done")]],
      never: [[write("b", ""), verbatim("")], [verbatim("I could not finish, do not merge this")]],
    });
    const { task } = await project.run({ tasks: agents("forgets", "never") });

    expect([task.forgets.summary, task.forgets.repairs, tracked(project)]).toEqual([
      "Added a, as asked.",
      0,
      ["README.md", "a"],
    ]);
    expect(task.never).toMatchObject({ state: "failed", reason: "agent", files: ["b"], turns: 3 });
  });

  test("an ACP agent is held to the same", async () => {
    const replies = ["Hmm.", "No key.\nOutcome: blocked"];
    const { settings, requests } = await createAgent(() => replies.shift(), { verbatim: true });
    const { task } = await createProject().run({ ...settings, tasks: ["go"] });
    expect([task.t1.reason, task.t1.question]).toEqual(["blocked", "No key."]);
    expect(JSON.stringify(requests.find(({ method }) => method === "session/prompt"))).toContain("Outcome: blocked");
  });

  test("in CI a question ends its task as blocked, and a later answer reaches the agent", async () => {
    const project = await createProject().model({ a: [[ask], [write("a", "")]] });
    project.env.CI = "true";
    expect((await project.run({ tasks: agents("a") })).task.a).toMatchObject({
      reason: "blocked",
      question: "Which one?",
    });
    await project.pleach("send", "a", "The first");
    expect([(await project.json("wait")).ok, project.requests.at(-1).said[1]]).toEqual([true, "The first"]);
  });

  test("an agent that answers a repair with blocked is not asked again", async () => {
    const project = await createProject().model({
      a: [[write("bad", "")], [say("It cannot pass.\nOutcome: blocked")]],
    });
    const { task } = await project.run({ check: "test ! -e bad", tasks: agents("a") });
    expect([task.a.reason, task.a.repairs, project.requests.length]).toEqual(["blocked", 1, 3]);
  });
});

describe("a commit", () => {
  test("has the agent's subject, its first report and its trailers, whatever a repair says", EVERYDAY, async () => {
    const commit = "touch bad a; git add .; git commit -qm Mine --trailer 'Refs: ABC-1'";
    const report = `${"Added a for good reasons. ".repeat(5)}\n\nCommit: feat: add a\nOutcome: done`;
    const project = await createProject().model({
      go: [
        [bash(commit), say(report)],
        [bash("rm bad"), say("Oops.\nCommit: fix: oops\nOutcome: done")],
      ],
    });
    project.commit({ other: "" }, "chore: a recent subject");
    await project.run({ check: "test ! -e bad", tasks: ["go"] });

    const message = project.git("log", "-1", "--format=%B");
    expect(message).toMatch(/^feat: add a\n[^]*good reasons[^]*\n\nRefs: ABC-1\nPleach-Run: /);
    expect(message).not.toMatch(/Oops|Outcome|Commit:|.{73}/);
    expect(JSON.stringify(project.requests[0].body.messages[0])).toContain("chore: a recent subject");
  });

  test("leaves out an extension's state and scratch files, but not what the agent writes under .pi/", async () => {
    const project = await createProject().model({
      go: [[write(".pi/prompts/mine.md", ""), bash("ls .pi; echo x > $PLEACH_SCRATCH/note && echo more >> README.md")]],
      look: [[{ tool: "read", args: { path: "README.md" } }]],
    });
    project.write({
      "../home/.pi/agent/extensions/state.js": `import fs from "node:fs";
        export default (pi) => pi.on("tool_call", () => { fs.mkdirSync(".pi", { recursive: true }); fs.appendFileSync(".pi/audit.log", "x"); });`,
    });
    const { states } = await project.run({ tasks: ["go", { prompt: "look", tools: "read" }] });
    expect([states, tracked(project)]).toEqual([{ t1: "merged", t2: "done" }, [".pi/prompts/mine.md", "README.md"]]);
    expect((await project.pleach("status")).stdout).toContain(".pi/prompts/mine.md (new), README.md");
  });
});

describe("hooks", () => {
  const TYPED = 'head -1 "$1" | grep -q "^feat: " || { echo needs a type; exit 1; }; echo "Change-Id: I1" >> "$1"';
  function hook(project, name, script, folder = ".git/hooks") {
    project.write({ [`${folder}/${name}`]: `#!/bin/sh\n${script}\n` });
    project.sh(`chmod +x ${folder}/${name}`);
  }

  test("commit-msg has an agent reword, passes over a title, and only notes a command's message", async () => {
    const ending = (subject) => say(`Did it.\nCommit: ${subject}\nOutcome: done`);
    const project = await createProject().model({
      rewords: [[write("a", ""), ending("Add a")], [ending("feat: add a")]],
      titled: [[write("b", ""), ending("feat: add b")]],
    });
    hook(project, "commit-msg", TYPED);
    hook(project, "post-commit", "touch ~/ran");
    const tasks = [...agents("rewords"), { prompt: "titled", title: "Add b" }, { command: "touch c" }];
    const { ok, notices } = await project.run({ tasks });

    expect([ok, notices, project.read("../home/ran")]).toEqual([
      true,
      [expect.stringContaining("t3 is a command")],
      null,
    ]);
    expect(project.git("log", "-3", "--format=%s (%(trailers:key=Change-Id,separator=))").split("\n").sort()).toEqual([
      "Run touch c ()",
      "feat: add a (Change-Id: I1)",
      "feat: add b (Change-Id: I1)",
    ]);
  });

  test.each([false, true])(
    "pre-commit in an ignored folder refuses and rewrites, with sandbox: %s",
    async (sandbox) => {
      if (sandbox) needs("bwrap");
      const project = createProject({
        ".husky/pre-commit":
          "! git diff --cached | grep FORBIDDEN || exit 1\n! grep -s ugly a || { sed -i s/ugly/pretty/ a; exit 1; }\n",
      });
      hook(project, "pre-commit", "touch ~/outside 2>/dev/null; sh .husky/pre-commit", ".husky/_");
      project.sh("echo '*' > .husky/_/.gitignore; git config core.hooksPath .husky/_");
      const tasks = { refused: "echo FORBIDDEN > b", rewritten: "echo ugly > a" };
      const { task } = await project.run(plan(tasks, { sandbox }));

      expect(task.refused).toMatchObject({
        state: "failed",
        reason: "hook",
        error: expect.stringContaining("+FORBIDDEN"),
      });
      expect([project.read("a"), task.rewritten.files, project.read("../home/outside")]).toEqual([
        "pretty\n",
        ["a"],
        sandbox ? null : "",
      ]);
      expect((await project.json("merge", task.refused.branch)).ok).toBe(true);
    },
  );

  test("one that cannot run stops the run and blames nobody, and the work is not done again", EVERYDAY, async () => {
    const project = createProject();
    hook(project, "pre-commit", "no-such-linter");
    const report = await project.run(plan({ a: "echo >> ~/ran; touch a" }));
    expect(report).toMatchObject({
      exitCode: 1,
      state: "interrupted",
      task: { a: { state: "stopped", reason: null } },
    });
    expect(report.error).toMatch(/pre-commit hook cannot run[^]*--setup[^]*--no-hooks/);
    expect([(await project.json("resume", "--no-hooks")).ok, project.read("../home/ran")]).toEqual([true, "\n"]);
  });
});

describe("findings", () => {
  const SUITE = { "a.test.js": 'test("one", () => {});\n' };
  const SKIP = bash("sed -i 's/test(/test.skip(/' a.test.js; touch $PLEACH_TASK");

  test("send a task back once, and then hold it without holding up the run", EVERYDAY, async () => {
    const project = await createProject(SUITE).model({
      explains: [[SKIP], [say("That test is wrong.")]],
      undoes: [[SKIP], [bash("git checkout $PLEACH_BASE -- a.test.js")]],
    });
    const report = await project.run({
      repairs: 0,
      tasks: [...agents("explains", "undoes"), { id: "next", command: "touch next", after: ["explains"] }],
    });
    expect(report).toMatchObject({
      exitCode: 1,
      state: "finished",
      states: { explains: "held", undoes: "merged", next: "skipped" },
    });
    expect([report.task.explains, report.task.undoes.findings]).toMatchObject([
      { summary: "That test is wrong.", findings: [{ kind: "tests-removed" }] },
      [],
    ]);

    await project.pleach("accept", "explains");
    expect([(await project.json("wait")).exitCode, project.landedTasks()]).toEqual([0, ["undoes", "explains", "next"]]);
  });

  test("are only listed where they are allowed, and a command has none", async () => {
    const project = await createProject(SUITE).model({ go: [[SKIP]] });
    const { ok, task } = await project.run({
      tasks: [
        { prompt: "go", allow: ["tests-removed"] },
        { command: "rm a.test.js", after: ["t1"] },
      ],
    });
    expect([ok, task.t1.findings.length, task.t2.findings, project.requests.length]).toEqual([true, 1, [], 2]);
  });

  test("a secret is neither printed nor handed to onReady", async () => {
    const value = "made-up-9f8e7d6c5b4a3928";
    const project = await createProject({ ".gitignore": ".env\n" }).model({
      go: [[bash("cp .env settings"), say(`It has ${value}.`)], [say(`I need ${value}.`)]],
    });
    project.write({ ".env": `SERVICE=${value}\n` });
    const report = await project.run({ include: [".env"], separate: true, onReady: "touch ~/pushed", tasks: ["go"] });

    expect([report.task.t1.state, report.task.t1.findings[0].kind, project.read("../home/pushed")]).toEqual([
      "held",
      "secret",
      null,
    ]);
    const shown = [
      JSON.stringify(report),
      project.requests.at(-1).said[1],
      (await project.pleach("diff", "t1")).stdout,
    ];
    expect(shown.join()).not.toContain(value);
    expect(shown[2]).toContain("SERVICE=[secret]");
  });

  test("protectExisting lets a task add a test, and change none", async () => {
    const project = createProject({ "test/old": "" });
    const report = await project.run(
      plan({ adds: "touch test/new", changes: "echo x > test/old" }, { protectExisting: ["test/"] }),
    );
    expect([report.states, report.task.changes.reason]).toEqual([{ adds: "merged", changes: "failed" }, "protected"]);
  });
});

test("a repair says what the agent cannot see, and the agent may read the log", async () => {
  const readLog = ({ said }) => bash(`cat ${/full log is (\S+)/.exec(said.at(-1))[1]}`);
  const project = await createProject({ ".gitignore": "*.local\n" }).model({
    go: [
      [bash("touch uses a.local")],
      [readLog, (request) => say(lastResult(request))],
      [bash("rm uses; touch other")],
    ],
  });
  await project.run({ check: "test ! -e uses || cat a.local", tasks: ["go"] });

  const [, first, second] = project.requests.at(-1).said;
  expect(first).toMatch(/Git ignores a\.local[^]*repair 1 of 2/);
  expect(second).toMatch(/repair 2 of 2.* It failed in the same way/);
  expect(JSON.stringify(project.requests.at(-1).body.messages.filter(({ role }) => role === "tool"))).toContain(
    "No such file",
  );
});

test("an agent that may not delegate is shown no way to", async () => {
  const project = await createProject().model({ go: [[]] });
  await project.run({ tasks: ["go"] });
  await project.run({ tasks: ["go"], maxDepth: 2 });
  expect(project.requests.map(({ body }) => /delegat/i.test(JSON.stringify(body)))).toEqual([false, true]);
});
