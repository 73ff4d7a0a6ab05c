// @module-tag full

import { beforeEach, describe, expect, test } from "vitest";
import { addSubmodule, crashing, gitState, plan, tracked } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { openRelease, RELEASES } from "./support/release.ts";
import { bash, verbatim, write } from "./support/script.ts";

beforeEach(() => needs("the history of the releases"));

const FILES = { ".gitignore": "plans/\nbuild/\nnode_modules/\n", "a.txt": "a\n" };

const VARIANTS = RELEASES.flatMap((commit) => [false, true].map((sandbox) => [commit, sandbox]));

describe.for(VARIANTS)("the worktrees that release %s left, with sandbox: %s,", ([commit, sandbox]) => {
  const { runRelease } = openRelease(commit);
  if (sandbox) beforeEach(() => needs("bwrap"));

  test("are replaced, and the ignored files in them are set aside", async () => {
    const project = createProject(FILES);
    addSubmodule(project);
    project.git("branch", "develop");
    const settings = { sandbox, setup: "git submodule update --init", check: "true", sandboxHide: ["!../lib"] };
    const old =
      "git checkout -q develop; mkdir build node_modules; echo note > build/a.md; touch node_modules/.package-lock.json";
    await runRelease(project, plan({ old }, settings));
    const before = gitState(project);
    const report = await project.run(plan({ look: "git tag own; pwd; ls -d */*" }, settings));

    expect(report.task.look.summary).toEqual(expect.stringMatching(/\/pleach-worktrees\/.*\nlib\/lib.txt$/));
    expect(project.git("worktree", "list")).not.toMatch(/\.local|[0-9a-f]{10}\/(sandbox-)?check-1 /);
    const [, folder] = /\(build\/a\.md\) were moved to (\S+),/.exec(report.notices[0]);
    expect([project.read(`${folder}/build/a.md`), gitState(project)]).toEqual(["note\n", before]);
    project.git("switch", "develop");
  });

  test("are saved after a kill in the middle of a task, with its commits and its ignored files", async () => {
    const gate = await createGate();
    const first = `git checkout -q develop; git commit -q --allow-empty -m Early; echo half > half; mkdir plans; echo note > plans/a.md; ${gate.command}`;
    const project = await createProject(FILES).model({ go: [[bash(first)], [bash("cp plans/a.md rest")]] });
    project.sh("git branch develop; echo mine > a.txt; git stash -q");
    const { pid } = await runRelease(project, { sandbox, tasks: ["go"] }, "--detach");
    await gate.reached();
    process.kill(pid, "SIGKILL");
    await expect.poll(() => project.processes()).toEqual([]);
    const { task } = await project.json("resume");

    expect(task.t1).toMatchObject({ state: "merged", files: ["half", "rest"], findings: [{ files: ["plans/a.md"] }] });
    expect(project.git("log", "--format=%s", task.t1.branch)).toContain("Early");
    project.git("switch", "develop");
  });
});

describe.for(RELEASES)("a run that release %s left", (commit) => {
  const { release, runRelease } = openRelease(commit);
  const TWO = { a: "touch a", b: "touch b" };

  async function expectUndone(project) {
    expect([tracked(project), project.landedTasks().sort()]).toEqual([
      ["README.md", "a", "b"],
      ["a", "b"],
    ]);
    expect([(await project.json("undo")).exitCode, tracked(project)]).toEqual([0, ["README.md"]]);
  }

  test("landed is undone, and the release then refuses its journal, whose old lines are as they were", async () => {
    const project = createProject();
    const { run } = await runRelease(project, plan(TWO, { check: "true" }));
    const journal = () => project.read(`.git/pleach/runs/${run}/journal.jsonl`);
    const before = journal();
    expect([(await project.json("status")).ok, (await release(project, "status")).exitCode]).toEqual([true, 0]);
    await expectUndone(project);

    expect(journal().slice(0, before.length)).toBe(before);
    expect((await release(project, "land")).stderr).toContain("written by a newer pleach");
    expect([(await project.json("land")).ok, tracked(project)]).toEqual([true, ["README.md", "a", "b"]]);
  });

  test("live is followed, and its held work is accepted after a stop", async () => {
    const project = createProject();
    await runRelease(
      project,
      { review: true, tasks: plan(TWO).tasks.map((task) => ({ ...task, check: "true" })) },
      "--detach",
    );
    for (const task of ["a", "b"]) await project.event({ task, state: "held" });
    await project.pleach("stop");
    await project.pleach("accept", "--all");
    expect((await project.json("wait")).ok).toBe(true);
    await expectUndone(project);
  });

  test("waiting to land behind the user's file lands", async () => {
    const project = createProject();
    const inTheWay = `touch a; echo mine > ${project.root}/a`;
    expect((await runRelease(project, plan({ ...TWO, a: inTheWay }, { check: "true" }))).landed).toBe(false);
    project.sh("rm a");
    expect((await project.json("land")).ok).toBe(true);
    await expectUndone(project);
  });

  test("killed as its landing began lands once", async () => {
    const project = createProject();
    const killing = crashing({ CRASH_AFTER: "moving", CRASH_NOTES: project.scratch });
    await release(project, "run", "-f", "-", { input: JSON.stringify(plan(TWO, { check: "true" })), ...killing });
    expect([tracked(project), (await project.json("resume")).ok]).toEqual([["README.md"], true]);
    await expectUndone(project);
  });

  test("inside a recipe goes on without repeating a call", async () => {
    const project = createProject();
    const calls = 'for (const id of ["a", "b"]) await run.start(id, { command: `echo ${id} >> ~/ran; touch ${id}` });';
    project.write({ "../mine.ts": `export default { description: "", agents: false, async run(run) { ${calls} } };` });
    await release(
      project,
      "run",
      "-r",
      "../mine.ts",
      crashing({ CRASH_AFTER: "answered", CRASH_NOTES: project.scratch }),
    );
    expect([project.read("../home/ran"), (await project.json("resume")).ok, project.read("../home/ran")]).toEqual([
      "a\n",
      true,
      "a\nb\n",
    ]);
    await expectUndone(project);
  });

  test("separate publishes what had failed, and retries what was red", async () => {
    const project = createProject();
    const onReady = "test -e ~/fixed -o $PLEACH_TASK = a && echo $PLEACH_TASK >> ~/ready";
    const check = "test ! -e c -o -e ~/fixed";
    await runRelease(project, plan({ ...TWO, c: "touch c" }, { separate: true, check, onReady }));
    project.sh("touch ~/fixed");
    expect(await project.json("retry", "--failed")).toMatchObject({
      ok: true,
      states: { a: "done", b: "done", c: "done" },
    });
    expect(project.read("../home/ready")).toBe("a\nb\nc\n");
  });
});

describe("a run of the second release's `review` recipe", () => {
  const { release } = openRelease(RELEASES[1]);
  const verdict = (...problems) => verbatim(JSON.stringify({ problems, approved: problems.length === 0 }));
  const WORK = { good: [[write("good", "good\n")]], bad: [[write("bad", "bad\n")]] };

  test("that has finished lands what was approved, and the rest once it is accepted", async () => {
    const judge = ({ said }) => (said[0].includes("+good") ? verdict() : verdict("no"));
    const project = await createProject().model({ ...WORK, Review: [[judge]] });
    const flags = ["-r", "review", "-o", "rounds=1", "--no-land", "--json"];
    const before = JSON.parse((await release(project, "run", ...flags, "good", "bad")).stdout);
    const { states, error, cost } = await project.json("status");
    expect([states.t1, states.t2, error, cost]).toEqual(["merged", "held", before.error, before.cost]);

    await project.pleach("land");
    expect(tracked(project)).toEqual(["README.md", "good"]);
    await project.pleach("accept", "t2");
    await project.pleach("wait");
    await project.pleach("land");
    expect(tracked(project)).toEqual(["README.md", "bad", "good"]);
  });

  test("that was killed in a review lands what was approved, and leaves the rest to the user", async () => {
    const [reached, killed] = [Promise.withResolvers(), Promise.withResolvers()];
    async function slowToRefuse({ said }) {
      if (said[0].includes("+good")) return verdict();
      reached.resolve();
      await killed.promise;
      return verdict("no");
    }
    const project = await createProject().model({ ...WORK, Review: [[slowToRefuse]] });
    const started = await release(project, "run", "-r", "review", "--json", "--detach", "good", "bad");
    const { run, pid } = JSON.parse(started.stdout);
    await reached.promise;
    await project.event({ task: "t1", state: "merged" });
    process.kill(pid, "SIGKILL");
    await expect.poll(() => project.processes()).toEqual([]);
    killed.resolve();
    expect(await project.json("status")).toMatchObject({ state: "interrupted", task: { t2: { files: ["bad"] } } });
    expect((await project.pleach("accept", "t2")).stderr).toContain(`pleach resume ${run}`);

    const resumed = await project.json("resume");
    expect(resumed).toMatchObject({ exitCode: 1, state: "finished", error: null, states: { t2: "held" } });
    expect(tracked(project)).toEqual(["README.md", "good"]);
    expect((await project.pleach("status")).stdout).toContain(`pleach accept ${run}/t2`);

    const merged = await project.json("merge", "--reviewer", "scripted/thinker", resumed.task.t2.branch);
    expect([merged.landed, merged.tasks[0].reason]).toEqual([false, "review"]);
    await project.pleach("accept", `${run}/t2`);
    expect([(await project.json("wait", run)).ok, tracked(project)]).toEqual([true, ["README.md", "bad", "good"]]);
  });
});

describe("what the second release kept for a task", () => {
  const { release, runRelease } = openRelease(RELEASES[1]);

  test("its ignored files survive clean, and come back for a retry", async () => {
    const project = createProject(FILES);
    const command = "if test -e ~/fixed; then cp plans/a.md out; else mkdir plans; echo note > plans/a.md; false; fi";
    await runRelease(project, plan({ a: command }));
    await project.pleach("clean", "--older-than", "0s");
    project.sh("touch ~/fixed");

    expect([(await project.json("retry", "a")).ok, project.read("out")]).toEqual([true, "note\n"]);
  });

  test("the edits in the folder that a person was given survive clean, and land", async () => {
    const project = createProject(FILES);
    const { run } = await runRelease(project, plan({ a: "touch a; false" }));
    const { stdout: folder } = await release(project, "path", "a");
    project.write({ [`${folder}/mine`]: "", [`${folder}/build/notes`]: "note" });
    await project.pleach("clean");
    await project.pleach("done", "a");
    await project.pleach("wait");
    await project.pleach("clean");

    expect(tracked(project)).toEqual([".gitignore", "a", "a.txt", "mine"]);
    expect([project.read(`${folder}/mine`), project.read(`.git/pleach/runs/${run}/ignored/a/build/notes`)]).toEqual([
      null,
      "note",
    ]);
  });
});
