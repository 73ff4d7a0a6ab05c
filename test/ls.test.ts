// The list of open tasks, across runs and repositories. advice.test.ts has what it offers for each.
// @module-tag full

import { join } from "node:path";
import { expect, test } from "vitest";
import { plan } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { EVERYDAY } from "./support/tags.ts";
import { openTerminal } from "./support/tmux.ts";

const open = async (project, ...args) => (await project.json("ls", ...args)).tasks.map(({ run, id }) => `${run}/${id}`);
const run = async (project, commands, settings) => (await project.run(plan(commands, settings))).run;

test("`pleach` alone lists what is open across runs, and its help once nothing is", EVERYDAY, async () => {
  const project = createProject();
  const failed = await project.run({
    tasks: [
      { command: "echo no such table; exit 3", title: "Migrate" },
      { id: "later", command: "true", after: "t1" },
    ],
  });
  const waiting = await run(project, { docs: "touch docs" }, { check: "true", land: false });
  const landed = await run(project, { t1: "touch landed" });
  const gate = await createGate();
  const { run: live } = await project.run(plan({ slow: `echo 1 > kept; ${gate.command}` }), "--detach");
  await gate.reached();

  const { stdout, exitCode } = await project.pleach();
  expect([exitCode, ...stdout.split("\n")]).toEqual([
    0,
    expect.stringMatching(`^${failed.run}/t1  Migrate  \\(`),
    expect.stringMatching(/^ {2}t1 failed: .*status 3.*no such table$/),
    `  To look: pleach logs ${failed.run}/t1`,
    `  Next: pleach retry ${failed.run}/t1, or pleach reject ${failed.run}/t1`,
    "",
    expect.stringContaining(`${waiting}/docs  Run touch docs`),
    `  The result is checked and waiting to land, on pleach/${waiting}/result`,
    `  To look: pleach diff ${waiting}`,
    `  Next: pleach land ${waiting}, or pleach reject ${waiting}/docs`,
    "",
    expect.stringMatching(`^${live}/slow +running +Run echo 1 > kept`),
    expect.stringMatching(`^${failed.run}/later +skipped +Run true +it comes after t1, which failed$`),
    "",
    "4 open tasks, 2 need you.",
  ]);
  expect(JSON.parse((await project.pleach("--json")).stdout).tasks[2]).toEqual({
    repository: project.root,
    run: live,
    id: "slow",
    title: expect.stringContaining("Run echo"),
    state: "running",
    needs: null,
    next: [],
  });

  const main = project.git("rev-parse", "main");
  expect(await project.pleach("reject", "t1", "docs", "slow")).toMatchObject({ exitCode: 0 });
  for (const id of [waiting, live]) await project.pleach("wait", id);
  expect([project.git("rev-parse", "main"), project.git("show", `pleach/${live}/task/slow:kept`)]).toEqual([main, "1"]);
  expect(await project.pleach()).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("Usage: pleach") });

  await project.pleach("undo", landed);
  expect((await project.json("ls")).tasks).toMatchObject([{ run: landed, needs: expect.stringMatching(/taken back/) }]);
});

test("work that is replaced, or that the user has merged with git, leaves the list", async () => {
  const project = createProject();
  const flaky = `test -e ${project.scratch}/mended && touch a`;
  const first = await run(project, { a: flaky, b: "false" });
  const second = await run(project, { other: flaky });
  const result = await run(project, { c: "touch c" }, { land: false });
  const { run: separate, task } = await project.run(plan({ d: "touch d", e: "touch e" }, { separate: true }));
  expect((await open(project)).length).toBe(6);

  project.git("merge", "-q", `pleach/${result}/result`);
  project.git("merge", "-q", "--no-edit", task.d.branch);
  expect(await open(project)).toEqual(expect.arrayContaining([`${first}/a`, `${second}/other`]));
  project.write({ "../mended": "" });
  await run(project, { again: flaky });
  expect((await project.json("ls")).tasks).toMatchObject([
    { run: first, id: "b" },
    { run: separate, id: "e", next: expect.arrayContaining([`pleach merge ${task.e.branch} --into main`]) },
  ]);
});

test("work that the user has squashed or picked leaves the list, and stays off it when they edit it", async () => {
  const project = createProject({ list: "1\n2\n3\n4\n" });
  const squashed = await run(project, { a: "sed -i s/1/a/ list", b: "echo b > b" }, { land: false });
  const picked = await run(project, { c: "echo c > c", d: "echo d > d" }, { land: false });
  const partly = await run(project, { e: "echo e > e; echo f > f" }, { land: false });
  project.sh(`
    sed -i s/3/mine/ list; git commit -qam Mine
    git merge -q --squash pleach/${squashed}/result; git commit -qm Squashed
    git cherry-pick ..pleach/${picked}/result
    git checkout pleach/${partly}/result e; git commit -qm Partly
    echo later | tee list c; git commit -qam Later`);

  expect(await open(project)).toEqual([`${partly}/e`]);
});

test("a replaced task that has done more since is open again", async () => {
  const project = createProject();
  const { run: id, task } = await project.run(plan({ a: "echo $$ > a" }, { separate: true }));
  await project.pleach("merge", task.a.branch);
  expect(await open(project)).toEqual([]);
  await project.pleach("retry", `${id}/a`);
  expect(await open(project)).toEqual([`${id}/a`]);
});

test("one `land` on a run that does not land by itself is for one landing", async () => {
  const project = createProject();
  const id = await run(project, { a: "echo line >> a" }, { land: false });
  await project.pleach("land");
  await project.pleach("retry", "a");
  expect([project.read("a"), await open(project)]).toEqual(["line\n", [`${id}/a`]]);
});

test("--all and `watch --all` have every repository, and pass over a damaged run and a lost repository", async () => {
  needs("tmux");
  const project = createProject();
  project.sh("git clone -q . ../other; git clone -q . ../lost");
  const [other, lost] = ["other", "lost"].map((name) => ({ cwd: join(project.scratch, name) }));
  const failIn = async (place, command) =>
    (await project.json("run", "-f", "-", { ...place, input: JSON.stringify(plan({ t1: command })) })).run;
  const [damaged, own, theirs] = [
    await failIn({}, "exit 1"),
    await failIn({}, "exit 2"),
    await failIn(other, "exit 3"),
  ];
  await failIn(lost, "exit 4");
  await run(project, { fine: "touch fine" });
  project.sh(`rm -rf ../lost; echo nonsense >> .git/pleach/runs/${damaged}/journal.jsonl`);

  expect((await project.json("ls")).stderr).toContain("is damaged");
  expect(await open(project)).toEqual([`${own}/t1`]);
  expect(await open(project, "--all")).toEqual([`${theirs}/t1`, `${own}/t1`]);
  expect((await project.pleach("logs", "t1", { cwd: project.scratch })).stderr).toContain(`${theirs}/t1, ${own}/t1`);

  const terminal = openTerminal(project, ["watch", "--all"]);
  await terminal.shows(/^2 open tasks · 2 failed\n.*\n› \S+ failed +Run exit 3[^]*2 need you · 2 repositories/);
  terminal.press("X", "y");
  await terminal.shows(/^1 open task · 1 failed\n.*\n› \S+ failed +Run exit 2[^]*^1 needs you$/m);
  expect(await open(project, other)).toEqual([]);
});
