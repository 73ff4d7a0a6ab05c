// @module-tag full

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { explain } from "../system/text/error.ts";
import { branches, crashing, plan, runWhile, tracked } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { createProject } from "./support/project.ts";
import { EVERYDAY } from "./support/tags.ts";
import { landingOf } from "./support/worktrees.ts";

const FILES = { "a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n", ".gitignore": "*.log\n" };
const EDIT = "echo task > a.txt";
const REF_LOCK =
  process.env.GIT_DEFAULT_REF_FORMAT === "reftable" ? ".git/reftable/tables.list.lock" : ".git/refs/heads/main.lock";
const tip = (project, name = "main") => project.git("rev-parse", name);
const subjects = (project) => project.git("log", "--format=%s", "main").split("\n");

describe("landing, when the user", () => {
  test(
    "has other uncommitted work, merge settings and hooks: it lands, and all that is as it was",
    EVERYDAY,
    async () => {
      const project = createProject(FILES);
      project.sh(`
      git config merge.autoStash true && git config merge.ff false && git config branch.main.mergeOptions --squash
      echo staged > b.txt && git add b.txt && echo more >> b.txt && rm c.txt && echo new > new.txt
      echo soon > soon.txt && git add -N soon.txt
      for hook in post-commit post-merge post-checkout reference-transaction; do
        printf '#!/bin/sh\\ntouch ${project.scratch}/hooked; exit 1' > .git/hooks/$hook; chmod +x .git/hooks/$hook
      done`);
      const work = () => project.sh("git status --porcelain; git diff; git diff --cached; git stash list");
      const before = work();
      const report = await project.run(plan({ work: EDIT }));

      expect(report).toMatchObject({ ok: true, result: tip(project), base: tip(project, "main~") });
      expect(report.notices).toEqual([expect.stringContaining("tasks do not see your uncommitted changes")]);
      expect([project.read("a.txt"), work(), project.read("../hooked")]).toEqual(["task\n", before, null]);
    },
  );

  test.each([
    ["an edit", "a.txt", "echo mine > a.txt", EDIT, "git checkout a.txt"],
    ["a staged edit", "a.txt", "echo mine > a.txt; git add a.txt; echo a > a.txt", EDIT, "git reset"],
    [
      "an edit that git is told to overlook",
      "a.txt",
      "git update-index --assume-unchanged a.txt; echo mine > a.txt",
      EDIT,
      "echo a > a.txt",
    ],
    ["an edit to a deleted file", "a.txt", "echo mine > a.txt", "rm a.txt", "git checkout a.txt"],
    ["an untracked file", "new.txt", "echo mine > new.txt", "echo task > new.txt", "rm new.txt"],
    ["an ignored file", "x.log", "echo mine > x.log", "echo task > x.log; git add -f x.log", "rm x.log"],
    [
      "an ignored file where a folder goes",
      "x.log",
      "echo mine > x.log",
      "rm .gitignore; mkdir x.log; touch x.log/f",
      "rm x.log",
    ],
    ["a folder where a file goes", "out/x.log", "mkdir out; echo mine > out/x.log", "touch out", "rm out/x.log"],
  ])("has %s in the way: nothing is written until that is moved", EVERYDAY, async (_, path, mine, command, remedy) => {
    const project = createProject(FILES);
    const land = await landingOf(project, `${command}; echo task > b.txt`);
    project.sh(mine);
    const held = () => [
      project.read(path),
      project.git("ls-files", "--stage", "-v"),
      project.read("b.txt"),
      tip(project),
    ];
    const before = held();

    await expect(land()).rejects.toThrow(`your uncommitted ${path} would`);
    expect(held()).toEqual(before);

    project.sh(remedy);
    expect([await land(), project.read("b.txt"), project.git("status", "-s")]).toEqual([true, "task\n", ""]);
  });

  test("has a file in the way: the result waits on its branch for `land`", EVERYDAY, async () => {
    const project = createProject(FILES);
    project.write({ "a.txt": "mine\n" });
    const report = await project.run(plan({ work: EDIT }));

    expect(report).toMatchObject({ exitCode: 1, landed: false, base: tip(project), states: { work: "merged" } });
    for (const part of ["your uncommitted a.txt would", `pleach/${report.run}/result`, `pleach land ${report.run}`])
      expect(report.error).toContain(part);
    expect(project.read("a.txt")).toBe("mine\n");

    project.git("checkout", "a.txt");
    expect(await project.json("land")).toMatchObject({ exitCode: 0, landed: true, error: null, result: tip(project) });
    expect([project.read("a.txt"), project.git("status", "-s"), branches(project)]).toEqual(["task\n", "", ["main"]]);
  });

  test("has nothing in the way: files and folders swap places, and back again on undo", async () => {
    const project = createProject({ file: "1\n", "folder/deep/x": "2\n", "linked/y": "3\n" });
    const swap = "rm -r file folder linked; mkdir file; echo 4 > file/x; echo 5 > folder; ln -s file linked";
    expect((await project.run(plan({ swap }))).error).toBe(null);
    expect([project.sh("cat file/x folder linked/x"), project.git("status", "-s")]).toEqual(["4\n5\n4", ""]);

    expect((await project.json("undo")).error).toBe(null);
    expect([project.sh("cat file folder/deep/x linked/y"), project.git("status", "-s")]).toEqual(["1\n2\n3", ""]);
  });

  test("commits meanwhile: the result is rebuilt on that commit, and checked again", EVERYDAY, async () => {
    const project = createProject(FILES);
    const check = `cat a.txt b.txt | xargs >> ${project.scratch}/checked`;
    const report = await runWhile(project, EDIT, () => project.commit({ "b.txt": "mine\n" }, "Mine"), { check });

    expect(report).toMatchObject({ ok: true, result: tip(project) });
    expect(subjects(project).slice(1)).toEqual(["Mine", "First commit"]);
    expect(project.read("../checked")).toMatch(/task mine\n$/);
  });

  test("commits something that is red with the result: the target stays on the user's commit", EVERYDAY, async () => {
    const project = createProject(FILES);
    const check = "! { grep task a.txt && grep mine b.txt; }";
    const report = await runWhile(project, EDIT, () => project.commit({ "b.txt": "mine\n" }, "Mine"), { check });

    expect(report).toMatchObject({ exitCode: 1, landed: false, task: { work: { state: "failed", reason: "check" } } });
    expect(subjects(project)).toEqual(["Mine", "First commit"]);
  });

  test("drops a commit meanwhile: the result does not bring it back", async () => {
    const project = createProject(FILES);
    project.commit({ "regret.txt": "oops\n" });
    const report = await runWhile(project, EDIT, () => project.git("reset", "--hard", "HEAD~"));

    expect([report.ok, project.read("regret.txt"), subjects(project).length]).toEqual([true, null, 2]);
  });

  test("switches branch: the target moves, and the checkout is untouched", async () => {
    const project = createProject(FILES);
    const report = await runWhile(project, EDIT, () => project.sh("git switch -c other; echo mine > a.txt"));

    expect(report).toMatchObject({ ok: true, result: tip(project), base: tip(project, "other") });
    expect([project.read("a.txt"), project.git("status", "-s")]).toEqual(["mine\n", " M a.txt"]);
  });

  test("renames the target: it is not made again behind their back", async () => {
    const project = createProject(FILES);
    const report = await runWhile(project, EDIT, () => project.git("branch", "-m", "main", "trunk"));

    expect(report).toMatchObject({ exitCode: 1, landed: false, error: expect.stringContaining("no longer exists") });
    expect(branches(project)).not.toContain("main");
    expect((await project.json("ls")).tasks[0].next[1]).toBe(`pleach merge pleach/${report.run}/result`);
    expect((await project.json("merge", `pleach/${report.run}/result`)).ok).toBe(true);
    expect(project.read("a.txt")).toBe("task\n");
  });

  test("has the target in another worktree, or names a new one: that is what moves", async () => {
    const project = createProject(FILES);
    project.sh("git worktree add -b release ../release");
    await project.run(plan({ work: EDIT }), "--into", "release");
    await project.run(plan({ work: EDIT }), "--into", "topic/new");

    expect([project.read("../release/a.txt"), project.git("-C", "../release", "status", "-s")]).toEqual(["task\n", ""]);
    expect([project.git("show", "topic/new:a.txt"), project.read("a.txt")]).toEqual(["task", "a\n"]);
  });

  test.each([
    [
      "is rebasing the target",
      "GIT_SEQUENCE_EDITOR='echo break >' git rebase -i HEAD",
      "being rebased",
      "git rebase --abort",
    ],
    ["is in the middle of a merge", "git merge --no-ff --no-commit side", "is under way", "git merge --abort"],
    ["has locked the index", "touch .git/index.lock", "index.lock", "rm .git/index.lock"],
  ])("%s: it lands only afterwards", EVERYDAY, async (_, begin, cause, end) => {
    const project = createProject(FILES);
    const base = tip(project);
    const land = await landingOf(project, EDIT);
    project.sh(`git switch -c side; git commit --allow-empty -m Side; git switch main; ${begin}`);

    expect(await land().catch(explain)).toContain(cause);
    expect([tip(project), project.read("a.txt")]).toEqual([base, "a\n"]);
    project.sh(end);
    expect([await land(), project.read("a.txt"), project.git("status", "-s")]).toEqual([true, "task\n", ""]);
  });

  test("has locked the branch: it lands only afterwards", async () => {
    const project = createProject(FILES);
    const report = await runWhile(project, EDIT, () => project.sh(`touch ${REF_LOCK}`));

    expect(report).toMatchObject({ exitCode: 1, base: tip(project), error: expect.stringContaining("cannot lock") });
    expect(project.read("a.txt")).toBe("a\n");
    project.sh(`rm ${REF_LOCK}`);
    // With reftable, that lock has kept the task from being saved too, so `land` would not be enough.
    expect((await project.json("resume")).exitCode).toBe(0);
    expect([project.read("a.txt"), project.git("status", "-s")]).toEqual(["task\n", ""]);
  });
});

test("two runs that land at once both land, and the tree with both was checked", async () => {
  const gate = await createGate();
  const project = createProject(FILES);
  const check = `if grep task ?.txt; then ${gate.command}; fi; cat a.txt b.txt | xargs >> ${project.scratch}/checked`;
  const runs = ["a", "b"].map((id) => project.run(plan({ [id]: `echo task > ${id}.txt` }, { check })));
  await gate.reached(2);
  gate.open();

  expect(await Promise.all(runs)).toMatchObject([
    { ok: true, landed: true },
    { ok: true, landed: true },
  ]);
  expect([project.landedTasks().sort(), project.git("status", "-s")]).toEqual([["a", "b"], ""]);
  expect(project.read("../checked")).toMatch(/task task\n$/);
});

describe("a landing that is killed half way", () => {
  /** It has written a.txt, is at b.txt, and has not come to c.txt. */
  async function killedLanding() {
    const project = createProject(FILES);
    const input = JSON.stringify(plan({ work: "echo task | tee a.txt b.txt c.txt" }));
    await project.pleach("run", "-f", "-", { input, ...crashing({ CRASH_IN_LANDING: "6" }) });
    expect([project.read("a.txt"), project.read("c.txt"), project.landedTasks()]).toEqual(["task\n", "c\n", []]);
    return project;
  }

  test("is completed by resume, which leaves nothing behind", EVERYDAY, async () => {
    const project = await killedLanding();

    expect(await project.json("resume")).toMatchObject({ error: null, ok: true, landed: true });
    expect([project.landedTasks(), project.git("status", "-s")]).toEqual([["work"], ""]);
    expect(readdirSync(join(project.root, ".git")).filter((name) => /index|pleach-/.test(name))).toEqual(["index"]);
  });

  test("does not overwrite what the user has written since", async () => {
    const project = await killedLanding();
    project.write({ "c.txt": "mine\n" });

    expect((await project.json("resume")).error).toMatch(/your uncommitted c.txt would[^]*cut short/);
    expect([project.read("c.txt"), existsSync(join(project.root, ".git/index.lock"))]).toEqual(["mine\n", false]);
    project.git("checkout", "c.txt");
    expect((await project.json("land")).exitCode).toBe(0);
    expect([project.landedTasks(), project.git("status", "-s")]).toEqual([["work"], ""]);
  });
});

describe("a result that waits on its branch", () => {
  async function waiting() {
    const project = createProject(FILES);
    const report = await project.run(plan({ work: EDIT }, { check: "true" }), "--no-land");
    expect(report).toMatchObject({ exitCode: 0, landed: false, base: tip(project) });
    return { project, result: `pleach/${report.run}/result` };
  }

  test("lands once, however often that is asked for, and has nothing to undo before", async () => {
    const { project } = await waiting();
    expect(await project.pleach("undo")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("no landing") });
    project.commit({ "b.txt": "mine\n" });

    for (const _ of [1, 2]) expect(await project.json("land")).toMatchObject({ exitCode: 0, landed: true });
    expect([project.landedTasks(), project.read("b.txt")]).toEqual([["work"], "mine\n"]);
  });

  test.each(["git merge --no-ff --no-edit $0", "git merge --squash $0 && git commit -m Squashed"])(
    "is not landed again after `%s`",
    async (byHand) => {
      const { project, result } = await waiting();
      project.sh(byHand.replace("$0", result));
      const merged = tip(project);

      expect(await project.json("land")).toMatchObject({ exitCode: 0, ok: true });
      expect([tip(project), branches(project)]).toEqual([merged, ["main"]]);
    },
  );

  test("never loses a commit that the user adds to it", async () => {
    const { project, result } = await waiting();
    project.sh(`git switch ${result}; echo mine > b.txt; git commit -am Mine; git switch main`);
    const refused = await project.json("land");

    expect(refused).toMatchObject({ exitCode: 1, error: expect.stringContaining(`pleach merge ${result}`) });
    expect((await project.json("merge", result)).ok).toBe(true);
    expect([project.read("a.txt"), project.read("b.txt")]).toEqual(["task\n", "mine\n"]);
    const merged = tip(project);
    expect(await project.json("land", refused.run)).toMatchObject({ exitCode: 0, state: "finished", landed: true });
    expect(tip(project)).toBe(merged);
  });
});

describe("undo", () => {
  async function landed(settings) {
    const project = createProject(FILES);
    return { project, ...(await project.run(plan({ edit: EDIT, add: "echo task > new.txt" }, settings))) };
  }

  test("moves the branch back, spares uncommitted work, and can be landed again", EVERYDAY, async () => {
    const { project, base, run } = await landed();
    project.write({ "a.txt": "mine\n", "b.txt": "mine\n" });
    const refused = await project.json("undo");
    expect(refused).toMatchObject({ exitCode: 1, error: expect.stringMatching(/a\.txt[^]*pleach undo/) });

    project.git("checkout", "a.txt");
    expect(await project.json("undo")).toMatchObject({ exitCode: 0, landed: false });
    expect([tip(project), project.git("status", "-s")]).toEqual([base, " M b.txt"]);
    expect(tracked(project, `refs/heads/pleach/${run}/result`)).toContain("new.txt");

    expect(await project.json("land")).toMatchObject({ exitCode: 0, landed: true });
    expect([project.landedTasks().sort(), branches(project)]).toEqual([["add", "edit"], ["main"]]);
  });

  test("takes back one landing at a time", async () => {
    const project = createProject(FILES);
    await project.run(plan({ work: "echo more >> a.txt" }));
    await project.json("retry", "work");
    const after = async (command) => [(await project.json(command)).exitCode, project.read("a.txt")];

    expect(await after("undo")).toEqual([0, "a\nmore\n"]);
    expect(await after("undo")).toEqual([0, "a\n"]);
    expect(await after("land")).toEqual([0, "a\nmore\nmore\n"]);
  });

  test.each([
    ["others have committed", "echo mine > b.txt; git commit -am Mine"],
    ["it was pushed", "git init --bare ../origin; git remote add origin ../origin; git push origin main"],
  ])("reverts when %s, and can be landed again", async (_, since) => {
    const { project, run } = await landed({ check: "true" });
    project.sh(since);
    const [before, b] = [tip(project), project.read("b.txt")];

    expect((await project.json("undo")).exitCode).toBe(0);
    expect([tip(project, "main~"), subjects(project)[0]]).toEqual([before, `Revert pleach run ${run}`]);
    expect(["a.txt", "b.txt", "new.txt"].map((path) => project.read(path))).toEqual(["a\n", b, null]);

    await project.pleach("clean", "--older-than", "0s");
    expect((await project.json("land")).exitCode).toBe(0);
    expect(["a.txt", "b.txt", "new.txt"].map((path) => project.read(path))).toEqual(["task\n", b, "task\n"]);
  });

  test.each([
    ["conflicts", { "a.txt": "built on it\n" }, /later changes to a\.txt/],
    ["is red", { "needs-new": "" }, /with the run reverted, the check[^]*The revert is on pleach\/.*\/undo/],
  ])("leaves the branch alone when the revert %s", async (_, files, error) => {
    const { project } = await landed({ check: "test ! -f needs-new || test -f new.txt" });
    const mine = project.commit(files);

    expect(await project.json("undo")).toMatchObject({
      exitCode: 1,
      landed: true,
      error: expect.stringMatching(error),
    });
    expect([tip(project), project.git("status", "-s")]).toEqual([mine, ""]);

    project.git("revert", "--no-edit", "HEAD");
    expect((await project.json("undo")).exitCode).toBe(0);
    expect([project.read("new.txt"), branches(project).filter((name) => name.endsWith("/undo"))]).toEqual([null, []]);
  });
});
