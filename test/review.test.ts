// @module-tag full

import { describe, expect, test } from "vitest";
import { crashing, branches, plan, tracked } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { callControl, callRun, installPleach, startParent } from "./support/parent.ts";
import { createProject } from "./support/project.ts";
import { bash, lastResult, say, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";
import { openTerminal } from "./support/tmux.ts";

const held = (project, task, nth) => project.event({ task, state: "held" }, nth);

describe("--review", () => {
  test("nothing lands until each task is accepted or rejected, and a rejection fails nothing", EVERYDAY, async () => {
    const project = createProject();
    const tasks = [
      { id: "good", command: "echo 1 > good" },
      { id: "bad", command: "echo 2 > bad" },
      { id: "idle", command: "true" },
      { id: "next", command: "cp good next", after: "good" },
    ];
    const notify = 'echo "$PLEACH_EVENT $PLEACH_TASK" >> ../news';
    await project.run({ tasks, check: "test ! -f bad", notify }, "--review", "--detach");
    await Promise.all([held(project, "good"), held(project, "bad"), project.event({ task: "idle", state: "done" })]);

    expect((await project.json("status")).states).toEqual({ good: "held", bad: "held", idle: "done", next: "queued" });
    expect((await project.pleach("status")).stdout).toMatch(/Held for review: .*\n.*pleach diff.*\n.*pleach accept/);
    expect((await project.pleach("diff", "bad")).stdout).toContain("+2");
    expect(await project.pleach("accept", "bad", "next")).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("next is queued, and only held work can be accepted"),
    });
    expect((await project.pleach("accept", "good")).stdout).toBe("Accepted good.\nStill held: bad.");
    await held(project, "next");
    await project.pleach("accept", "next");
    await project.event({ task: "next", state: "merged" });
    expect(project.landedTasks()).toEqual([]);
    await project.pleach("reject", "bad");

    const report = await project.json("wait");
    expect(report).toMatchObject({ exitCode: 0, ok: true, landed: true, task: { bad: { state: "discarded" } } });
    expect(project.landedTasks()).toEqual(["good", "next"]);
    expect(branches(project)).toEqual(["main", report.task.bad.branch]);
    expect(project.git("show", `${report.task.bad.branch}:bad`)).toBe("2");
    expect(
      project
        .read("../news")
        .match(/held .*/g)
        .sort(),
    ).toEqual(["held bad", "held good", "held next"]);
  });

  test("send continues a held task's conversation, and only a repair that changes the diff asks again", async () => {
    const project = await createProject().model({
      work: [[write("a", "draft")], [write("a", "polished")], [say("It was the weather.")], [write("b", "fixed")]],
    });
    await project.run(
      { tasks: [{ id: "work", prompt: "work" }], check: "test ! -f a || test -f b" },
      "--review",
      "--detach",
    );
    await held(project, "work");
    await project.pleach("send", "work", "Polish it");
    await held(project, "work", 2);
    expect(project.requests.at(-1).said).toEqual(["work", "Polish it"]);

    await project.pleach("accept", "work");
    expect((await held(project, "work", 3)).text).toContain("changed since you accepted it");
    // The first repair left the files alone, so it went straight back to the queue.
    expect((await project.json("status")).task.work).toMatchObject({ state: "held", repairs: 2, files: ["a", "b"] });
    expect(tracked(project)).toEqual(["README.md"]);
    await project.pleach("accept", "--all");

    expect(await project.json("wait")).toMatchObject({ ok: true, landed: true });
    expect([project.read("a"), project.read("b")]).toEqual(["polished", "fixed"]);
  });

  test("a resolved conflict asks again, and a target that has merely moved does not", async () => {
    const project = createProject({ list: "start\n" });
    await project.run(plan({ one: "echo one >> list", two: "echo two >> list" }), "--review", "--detach");
    await Promise.all([held(project, "one"), held(project, "two")]);
    await project.pleach("accept", "one", "two");
    await held(project, "two", 2);
    project.commit({ mine: "1" });
    await project.pleach("accept", "two");

    expect(await project.json("wait")).toMatchObject({ ok: true, landed: true });
    expect(project.read("list")).toBe("start\none\ntwo\n");
  });

  test("held work outlives its supervisor, and what is accepted is what the diff showed", async () => {
    const project = createProject();
    const { pid } = await project.run(plan({ a: "echo 1 > a", b: "echo 2 > b" }), "--review", "--detach");
    await Promise.all([held(project, "a"), held(project, "b")]);
    process.kill(pid, "SIGKILL");
    const crashed = await project.json("wait");
    expect(crashed).toMatchObject({ exitCode: 130, state: "interrupted", states: { a: "held", b: "held" } });

    project.sh(
      `git worktree add -q ../edit ${crashed.task.a.branch}; cd ../edit; echo edited > a; git commit -qam Edit`,
    );
    expect((await project.pleach("diff", "a")).stdout).toContain("+edited");
    await project.pleach("accept", "a");
    expect(await project.json("land")).toMatchObject({
      exitCode: 0,
      state: "running",
      states: { a: "merged", b: "held" },
    });
    expect(project.read("a")).toBe("edited\n");

    expect(await project.json("stop")).toMatchObject({ state: "interrupted" });
    await project.pleach("reject", "b");
    expect(await project.json("wait")).toMatchObject({ exitCode: 0, states: { b: "discarded" } });
    await project.pleach("accept", "b");
    expect(await project.json("wait")).toMatchObject({ exitCode: 0, states: { b: "merged" } });
    expect(project.landedTasks()).toEqual(["a", "b"]);
  });

  test("an accepted task can be rejected until it lands, and takes the tasks after it along", async () => {
    const project = createProject();
    const tasks = [
      { id: "a", command: "touch a" },
      { id: "b", command: "touch b", after: "a" },
      { id: "c", command: "touch c" },
    ];
    await project.run({ tasks }, "--review", "--detach");
    for (const task of ["a", "b"]) {
      await held(project, task);
      await project.pleach("accept", task);
    }
    await Promise.all([project.event({ task: "b", state: "merged" }), held(project, "c")]);
    await project.pleach("reject", "a");
    await project.pleach("accept", "c");

    expect((await project.json("wait")).states).toEqual({ a: "discarded", b: "skipped", c: "merged" });
    expect(tracked(project)).toEqual(["README.md", "c"]);
  });

  test("a decision lands nothing by surprise, and none is taken while a landing is half made", async () => {
    const [project, gate] = [createProject(), await createGate()];
    await project.run(plan({ a: "touch a", b: "touch b", slow: gate.command }), "--review", "--detach");
    await Promise.all([held(project, "a"), held(project, "b"), gate.reached()]);
    expect(await project.pleach("land")).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("no accepted work"),
    });
    await project.pleach("accept", "a");
    await project.event({ task: "a", state: "merged" });
    await project.pleach("stop");
    expect((await project.pleach("reject", "b")).stdout).toContain("nothing lands before: pleach resume");
    expect(await project.json("wait")).toMatchObject({ state: "interrupted", landed: false });

    await project.pleach("land", crashing({ CRASH_IN_LANDING: "2" }));
    expect(await project.pleach("reject", "a")).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("a is landing"),
    });
  });

  test("a recipe's choice is held for review too", async () => {
    const project = createProject();
    project.write({
      "../pick.js": `export default { description: "", agents: false, async run(run) {
        await run.start("a", { command: "touch a", hold: true });
        return { answer: (await run.merge("in", "a")).state };
      } };`,
    });
    await project.json("run", "-r", "../pick.js", "--review", "--detach");
    await expect.poll(async () => (await project.pleach("status")).stdout).toContain("Held for review: a");
    await project.pleach("accept", "a");
    expect(await project.json("wait")).toMatchObject({ ok: true, landed: true, answer: "merged" });
  });

  test("a parent agent hears of held work, reads its diff, and decides", async () => {
    const project = await createProject().model({
      parent: [
        [
          callRun({ review: true, tasks: [{ id: "a", command: "echo word > a" }] }),
          callControl({ action: "result", task: "a" }),
          callControl({ action: "accept", task: "a" }),
          callControl({ action: "wait" }),
        ],
      ],
    });
    await installPleach(project);
    await (await startParent(project)).ask("parent");

    const heard = project.requests.map(lastResult);
    expect(heard[1]).toMatch(/Task a of run \S+ is held for review/);
    expect(heard[2]).toMatch(/Its diff:[^]*\+word/);
    expect(JSON.stringify(project.requests.at(-1).body)).toContain("1 commit landed on main");
    expect(project.read("a")).toBe("word\n");
  });

  test("the person at a parent Pi decides with /pleach, also on an earlier run, and a slip starts nothing", async () => {
    const project = await createProject().model({});
    await installPleach(project);
    const { run } = await project.run(plan({ a: "touch a", b: "touch b" }), "--review", "--detach");
    await Promise.all([held(project, "a"), held(project, "b")]);
    await project.run(plan({ later: "true" }));
    const parent = await startParent(project);
    for (const order of ["accept", "stats", "diff a", `reject ${run}/b`, "Accept a"])
      await parent.command("prompt", { message: `/pleach ${order}` });

    expect(parent.events.flatMap(({ method, message }) => (method === "notify" ? message : []))).toEqual(
      [/which tasks/, /misspelt/, /^diff --git a\/a/, /Rejected \S+\/b\./, /Accepted a/].map((text) =>
        expect.stringMatching(text),
      ),
    );
    expect(await project.json("wait", run)).toMatchObject({ ok: true, states: { a: "merged", b: "discarded" } });
    expect(project.requests).toEqual([]);
  });

  test("what a person changes through `attach` is part of what they accept", async () => {
    needs("tmux");
    const project = createProject();
    await project.run(plan({ a: "echo draft > a" }), "--review", "--detach");
    await held(project, "a");
    const terminal = openTerminal(project, ["attach", "a"], { env: { SHELL: "/bin/sh", PS1: "shell>" } });
    await terminal.shows("shell>");
    await terminal.enter("echo mine >> a; exit");
    await terminal.shows(/Saved a on [^]*\[exit 0\]/);
    await project.json("accept", "a");

    expect([(await project.json("wait")).ok, project.read("a")]).toEqual([true, "draft\nmine\n"]);
  });

  test("the dashboard decides beside the diff, and never without it", async () => {
    needs("tmux");
    const project = createProject();
    project.write({ "../plan.json": JSON.stringify(plan({ a: "echo alpha > a", b: "echo beta > b" })) });
    const terminal = openTerminal(project, ["run", "-f", "../plan.json", "--review"]);
    await terminal.shows("2 held");
    terminal.press("y");
    await terminal.shows(/\+alpha[^]*y accept {2}n reject/);
    expect((await project.json("status")).states).toEqual({ a: "held", b: "held" });
    terminal.press("y");
    await terminal.shows(/› b +held[^]*a +to land/);
    terminal.press("d");
    await terminal.shows(/\+beta[^]*y accept/);
    terminal.press("n");
    await terminal.shows("[exit 0]");
    expect(project.landedTasks()).toEqual(["a"]);
  });
});

describe("a task's own check", () => {
  test("sends the task back before it joins the queue, and is not counted as the run's", EVERYDAY, async () => {
    const project = await createProject().model({ work: [[write("a", "wrong")], [write("a", "right")]] });
    const report = await project.run({
      check: "! grep -qs wrong a",
      tasks: [
        { id: "work", prompt: "work", check: 'echo "$PLEACH_TASK has $(cat a)"; grep -q right a' },
        { id: "lazy", command: "true", check: "test -f made" },
      ],
    });

    expect(report).toMatchObject({ checks: 2, task: { work: { state: "merged", repairs: 1 } } });
    expect(project.requests.at(-1).said[1]).toMatch(/on your files, the check `echo[^]*work has wrong/);
    expect(report.task.lazy).toMatchObject({
      state: "failed",
      reason: "check",
      error: expect.stringContaining("its own check `test -f made` exited with status 1"),
    });
  });

  test.each(["SIGKILL", "SIGTERM"])("after a %s in its middle only the check runs again", async (signal) => {
    const [project, gate] = [createProject(), await createGate()];
    const command = `touch a; echo ran >> ${project.scratch}/count`;
    const { pid } = await project.run({ tasks: [{ id: "a", command, check: gate.command }] }, "--detach");
    await gate.reached();
    process.kill(pid, signal);
    expect(await project.json("wait")).toMatchObject({ exitCode: 130, landed: false });
    gate.open();

    expect(await project.json("resume")).toMatchObject({ ok: true, landed: true });
    await gate.reached(2);
    expect(project.read("../count")).toBe("ran\n");
  });
});

describe("deferCheck", () => {
  const files = { caller: "old\n", callee: "old\n" };
  const check = "cmp caller callee";

  test("a migration that is red on the way lands, with one check", async () => {
    const tasks = [
      { id: "callee", command: "echo new > callee" },
      { id: "caller", command: "echo new > caller", after: "callee" },
    ];
    expect(await createProject(files).run({ check, tasks })).toMatchObject({ landed: false });
    expect(await createProject(files).run({ check, tasks, deferCheck: true })).toMatchObject({
      ok: true,
      landed: true,
      checks: 1,
    });
  });

  test("a result that ends red goes to the last agent, or else does not land", async () => {
    const project = await createProject(files).model({
      half: [[write("callee", "new\n")], [bash("cp callee caller")]],
    });
    const red = await project.run(plan({ half: "echo new > callee" }, { check }), "--defer-check");
    expect(red).toMatchObject({
      exitCode: 1,
      landed: false,
      error: expect.stringContaining("passes without the tasks' work"),
    });

    expect(await project.json("run", "half", "--check", check, "--defer-check")).toMatchObject({
      ok: true,
      landed: true,
    });
    expect(project.read("caller")).toBe("new\n");
  });
});
