// The supervisor is killed just after the first record of each type, and the run is resumed each time.
// @module-tag full

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { crashing, plan, tracked } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { createOrdeal, expectWhole, journalOf } from "./support/ordeal.ts";
import { configurePi } from "./support/parent.ts";
import { createProject, ROOT } from "./support/project.ts";
import { bash, say, verbatim, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

// oxfmt-ignore
const TYPES = {
  agents: ["probed", "started", "placed", "heard", "used", "checkpointed", "saved", "finished", "inspected", "returned"],
  talk: ["outage", "postponed", "replied", "recovered", "warned", "asked", "sent"],
  landing: [
    "created", "opened", "halted", "closed", "added", "hosted", "notice", "pointed", "own check began", "own check passed", "ended",
    "built", "checking", "checked", "merged", "turn", "found unchanged", "moving", "abandoned", "undelivered", "resumed", "moved",
  ],
  undo: ["retried", "wanted", "combined", "undo planned", "decided", "rewound", "rebuilt", "found landed"],
  honest: ["guessed", "reminded", "questioned", "left out", "amended", "found tree", "red base reported"],
  tests: ["trying gate", "gates tried", "known failures", "mixed", "tried"],
  reviewer: ["review began", "review cost", "approved"],
  fix: ["counted"],
  redBase: ["declined", "parked"],
  day: ["prompted", "sync asked", "caught up", "handed over", "submitted"],
  lanes: ["suspected", "cleared"],
  branches: ["answered", "concluded", "cancelled", "branched", "published", "republish", "compared"],
  pullRequests: ["pull request", "followed up", "behind", "ci rerun", "ci passed", "passed over", "answer posted", "let go"],
};

/** From now on each of these types kills a supervisor once. `survive` runs a command, and resumes until none does. */
function killingAt(project, types) {
  const folder = join(project.scratch, "killed");
  project.sh(`mkdir ${folder}`);
  Object.assign(project.env, crashing({ CRASH_AFTER: types.join(), CRASH_NOTES: folder }).env);
  const killed = () => readdirSync(folder);
  return {
    killed,
    async survive(...args) {
      for (let before = -1; before < killed().length; args = ["resume"]) {
        before = killed().length;
        await project.pleach(...args);
      }
      return project.json("status");
    },
    expectAll: () => expect(new Set(killed())).toEqual(new Set(types)),
  };
}

test("the stories below cover every type of record", EVERYDAY, () => {
  const source = readFileSync(join(ROOT, "orchestrator/core/model/records.ts"), "utf8");
  expect(new Set(Object.values(TYPES).flat())).toEqual(new Set(source.match(/(?<=\btype: ")[^"]+/g)));
});

test("agents with a dependency, a conflict and a red check", async () => {
  const { project, run } = await createOrdeal();
  const { survive, expectAll } = killingAt(project, TYPES.agents);
  await expectWhole(project, await survive(...run));
  expectAll();
});

test("pull requests that are followed until they are merged", async () => {
  const kind = "pull requests";
  const { project, run } = await createOrdeal({ kind });
  const { survive, expectAll } = killingAt(project, TYPES.pullRequests);
  await survive(...run);
  await expectWhole(project, await project.json("wait"), { kind });
  expectAll();
});

test("agents that meet an outage, overlap, and ask", async () => {
  const project = createProject();
  const { survive, expectAll, killed } = killingAt(project, TYPES.talk);
  const sinceOpened = () => {
    const types = journalOf(project).map(({ type }) => type);
    return types.slice(types.lastIndexOf("opened"));
  };
  await project.model(async ({ said, step, signal }) => {
    if (!killed().includes("recovered"))
      return sinceOpened().includes("outage") ? write(said[0], "") : { status: 429, error: "Try again in 10ms" };
    if (!killed().includes("warned"))
      return step === 0
        ? write("both", said[0])
        : new Promise((resolve) => signal.addEventListener("abort", () => resolve(say())));
    if (!killed().includes("asked")) return { tool: "pleach", args: { action: "ask", text: "Which?" } };
    if (!killed().includes("sent")) return { tool: "pleach", args: { action: "tell", text: "Use one word." } };
    return [write("both", "agreed"), write(said[0], "")][step] ?? say();
  });
  configurePi(project, { retry: { enabled: false } });

  expect(await survive("run", "a", "b")).toMatchObject({ ok: true, states: { t1: "merged", t2: "merged" } });
  expect([project.read("both"), project.landedTasks().sort()]).toEqual(["agreed", ["t1", "t2"]]);
  expectAll();
});

test("an agent that forgets its outcome and skips a test, under a guessed check that rewrites a file", async () => {
  const Makefile = "test:\n\ttest ! -e a || ls > a; test ! -e broken\n";
  const project = createProject({ Makefile, "a.test.js": 'test("one");\n' });
  const { survive, expectAll, killed } = killingAt(project, TYPES.honest);
  await project.model(({ step }) => {
    if (step === 0)
      return bash(killed().includes("questioned") ? "git checkout $PLEACH_BASE -- .; touch a" : "rm -f a.test.js");
    return killed().includes("reminded") ? say() : verbatim("Hmm.");
  });
  expect(await survive("run", "go")).toMatchObject({ ok: true, check: "export CI=true && make test" });
  expect([project.read("a"), project.landedTasks()]).toEqual(["Makefile\na\na.test.js\n", ["t1"]]);

  const tasks = [{ command: "touch broken" }, { command: "touch fixed" }];
  project.write({ "../plan.json": JSON.stringify({ check: "test -e fixed -a ! -e broken", jobs: 1, tasks }) });
  expect((await survive("run", "-f", "../plan.json")).states).toEqual({ t1: "failed", t2: "merged" });
  expectAll();
});

const RED_BASE = {
  Makefile: "test:\n\tnode --test\nlint:\n\ttest ! -e untidy\n",
  ".github/workflows/ci.yml": "on: pull_request\njobs: { ci: { steps: [run: make test, run: make lint] } }\n",
  "old.test.js": 'require("node:test")("old", () => { throw 1; });',
  "fine.test.js": 'require("node:test")("one", () => {}); require("node:test")("two", () => {});',
};

test("an agent that adds a test, under a guessed check with a gate and a known failure", async () => {
  const project = await createProject(RED_BASE).model(({ step }) =>
    step === 0 ? write("new.test.js", 'require("node:test")("new", () => {});') : say(),
  );
  const { survive, expectAll } = killingAt(project, TYPES.tests);
  const { ok, check, tests } = await survive("run", "go");
  expect([ok, check, tests.known]).toEqual([true, expect.stringContaining("make lint"), ["old.test.js > old"]]);
  expect(project.landedTasks()).toEqual(["t1"]);
  expectAll();
});

test("an agent that declines to fix the base for its separate branch", async () => {
  const project = await createProject(RED_BASE).model(({ said, step }) => {
    if (said.some((text) => text.includes("cannot land yet"))) return verbatim("Not mine.\nOutcome: blocked");
    return step === 0 ? write("notes", "") : say();
  });
  const { survive, expectAll } = killingAt(project, TYPES.redBase);
  expect((await survive("run", "go", "--separate", "--check", "node --test")).states).toEqual({ t1: "ready" });
  expect((await survive("resume", "--known-failures")).states).toEqual({ t1: "done" });
  expectAll();
});

test("a reviewer that refuses the first version of a task", async () => {
  const project = await createProject().model(({ said, step }) => {
    if (said[0].startsWith("Review")) return verbatim(said[0].includes("+good") ? "Approved" : "Rejected: mend it");
    return step === 0 ? write("code", said.some((text) => text.includes("mend it")) ? "good" : "bad") : say();
  });
  const { survive, expectAll } = killingAt(project, TYPES.reviewer);
  const { ok, task } = await survive("run", "go", "--reviewer", "scripted/thinker");
  expect([ok, project.read("code"), task.t1.repairs, task.t1.reviews.at(-1).approved]).toEqual([true, "good", 1, true]);
  expectAll();
});

test("a task that a person talks to, whose agent gives a repair up", async () => {
  needs("tmux");
  const project = await createProject().model(({ said, step }) =>
    said.at(-1).includes("was not merged")
      ? verbatim("How?\nOutcome: blocked")
      : step === 0
        ? bash("touch bad")
        : say(),
  );
  const { expectAll, killed } = killingAt(project, TYPES.day);
  const resumeAfter = async (type) => {
    await project.pleach("wait");
    expect(killed()).toContain(type);
    await project.pleach("resume", "--detach");
  };
  const itsTurn = () => expect.poll(async () => (await project.json("status")).states).toEqual({ a: "waiting" });
  await project.pleach("new", "a", "--check", "test ! -e bad");
  await itsTurn();
  await project.pleach("send", "a", "Make it bad");
  await resumeAfter("prompted");
  await itsTurn();
  project.commit({ mine: "" });
  await project.pleach("sync", "a");
  // The command takes its request to a second supervisor, which is killed in its turn.
  await resumeAfter("caught up");
  await itsTurn();
  expect((await project.json("diff", "a")).files.map(({ path }) => path)).toEqual(["bad"]);
  expect(project.sh(`ls ${(await project.pleach("path", "a")).stdout}`)).toContain("mine");
  await project.pleach("done");
  await resumeAfter("handed over");
  await itsTurn();
  await project.pleach("stop", "a");
  project.sh(`cd ${(await project.pleach("path", "a")).stdout}; mv bad good`);
  await project.pleach("done", "a");
  await resumeAfter("submitted");
  expect([(await project.json("wait")).task.a.title, tracked(project)]).toEqual([
    "Make it bad",
    ["README.md", "good", "mine"],
  ]);
  expectAll();
});

test("a check whose output names the wrong task", async () => {
  const project = createProject();
  const { survive, expectAll } = killingAt(project, TYPES.lanes);
  project.sh(
    "for b in one two bad; do git checkout -qb $b main; touch $b; git add .; git commit -qm $b; done; git checkout -q main",
  );
  const report = await survive(
    "merge",
    "one",
    "two",
    "bad",
    "--check",
    "echo error in two; test ! -e bad",
    "--check-jobs",
    "3",
  );
  expect([report.task.bad.state, project.landedTasks().sort()]).toEqual(["failed", ["one", "two"]]);
  expectAll();
});

test("a landing that fails at first", async () => {
  const project = createProject();
  const { survive, expectAll } = killingAt(project, TYPES.landing);
  const tasks = [
    { id: "good", command: "echo once >> good", check: "test -f good" },
    { id: "bad", command: "exit 1" },
  ];
  project.write({
    "../plan.json": JSON.stringify({ check: "test -f good", teardown: "exit 1", tmux: true, tasks }),
    ".git/refs/heads/main.lock": "",
  });
  expect((await survive("run", "-f", "../plan.json")).error).toContain("cannot lock");
  expect(project.git("status", "--porcelain")).toBe("");
  project.sh("rm .git/refs/heads/main.lock");

  expect(await survive("resume")).toMatchObject({ landed: true, states: { good: "merged", bad: "failed" } });
  expect([project.read("good"), project.landedTasks(), project.git("status", "--porcelain")]).toEqual([
    "once\n",
    ["good"],
    "",
  ]);
  expect(project.sh("find .git -name index.lock")).toBe("");
  expectAll();
});

test("an undo after a retry, a rejection, and a merge by hand", async () => {
  const project = createProject();
  const { run } = await project.run(plan({ a: "echo more >> a", b: "touch b" }, { jobs: 1 }));
  const { survive, expectAll } = killingAt(project, TYPES.undo);
  await survive("resume", "--no-land");
  await survive("retry", "a");
  await survive("undo");
  expect(tracked(project)).toEqual(["README.md"]);
  await project.pleach("reject", "b");
  await survive("wait");
  project.commit({ mine: "" });
  await survive("land");
  // The rejected work does not come back with the retried task, whose later files held it.
  expect([tracked(project), project.read("a")]).toEqual([["README.md", "a", "mine"], "more\nmore\n"]);

  await survive("resume", "--no-land");
  await project.pleach("accept", "b");
  await survive("wait");
  project.git("merge", "--ff-only", `pleach/${run}/result`);
  expect([(await survive("land")).landed, project.landedTasks()]).toEqual([true, ["a", "b"]]);
  expectAll();
});

test("a check that is worked down in two rounds", async () => {
  const fixOne = bash("touch $(test -e one && echo two || echo one)");
  const project = await createProject().model({ "Make the check pass": [[fixOne]] });
  const { survive, expectAll } = killingAt(project, [...TYPES.fix, "answered", "wanted", "moving", "concluded"]);
  const report = await survive("run", "-r", "fix", "--check", "ls one && ls two");
  expect([report.ok, report.failures, report.tasks.length]).toEqual([true, [1, 1, 0], 2]);
  expectAll();
});

test("a recipe's separate branches, with a check that is cancelled and an onReady that fails", async () => {
  const [project, gate] = [createProject(), await createGate()];
  const calls =
    'for (const id of ["a", "b"]) await run.start(id, { command: `touch ${id}` }); await run.step("once", () => 1);';
  project.write({ "../mine.ts": `export default { description: "", agents: false, async run(run) { ${calls} } };` });
  const { survive, expectAll } = killingAt(project, TYPES.branches);
  const settings = ["--separate", "--branch", "pr/{id}", "--check", `test ! -f a || ${gate.command}`];
  await project.pleach(
    "run",
    "-r",
    "../mine.ts",
    "--detach",
    ...settings,
    "--on-ready",
    'test -e ../open && echo "$PLEACH_BRANCH" >> ../opened',
  );
  await gate.reached();
  await project.pleach("stop");
  gate.open();
  await survive("resume");
  project.sh("touch ../open");

  expect(await survive("retry", "--failed")).toMatchObject({ ok: true, states: { a: "done", b: "done" } });
  expect([project.read("../opened"), project.landedTasks("pr/b")]).toEqual(["pr/a\npr/b\n", ["b"]]);
  expectAll();
});
