// @module-tag full

import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { addSubmodule, plan, tracked } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { bash, lastResult, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

const FILES = { ".gitignore": "plans/\n.env\n*.log\nnode_modules\ntagged/\ntmp/\n", "src/a.txt": "a\n" };
const LIST = "find . -name .git -prune -o ! -type d -print | sort | xargs";
const TAG = "Signature: 8a477f597d28d172789f06886806bc55";
const keptIn = ({ run }, task) => `.git/pleach/runs/${run}/ignored/${task}`;

describe.for([false, true])("with sandbox: %s,", (sandbox) => {
  test("caches stay for the next task, and all else moves to the run's folder", sandbox ? {} : EVERYDAY, async () => {
    if (sandbox) needs("bwrap");
    const project = createProject(FILES);
    const setup = "mkdir -p tmp; echo setup >> tmp/made";
    const work = `mkdir -p plans/node_modules src/node_modules tagged; echo design > plans/design.md; ln -s /etc/passwd plans/link
      touch .env src/run.log tmp/note plans/node_modules/.modules.yaml src/node_modules/x; echo "${TAG}" > tagged/CACHEDIR.TAG`;
    const report = await project.run(plan({ work }, { sandbox, setup }));
    const next = await project.run(plan({ look: `cat tmp/made; ${LIST}` }, { sandbox, setup }));

    const files = [".env", "plans/design.md", "plans/link", "src/node_modules/x", "src/run.log", "tmp/note"];
    expect(report.task.work.findings).toEqual([
      { kind: "ignored", files, text: expect.stringContaining(keptIn(report, "work")) },
    ]);
    expect(next.task.look).toMatchObject({
      summary: "setup\n./.gitignore ./plans/node_modules/.modules.yaml ./src/a.txt ./tagged/CACHEDIR.TAG ./tmp/made",
      findings: [],
    });
    expect((await project.pleach("status", report.run)).stdout).toContain(report.task.work.findings[0].text);

    const { stdout } = await project.pleach("clean", "--older-than", "0s");
    expect(stdout).toMatch(/keeping unmerged files \S+ignored\/work \([\d.]+ K?B\)[^]*never landed takes [\d.]+ K?B/);
    expect(project.sh(`cd ${keptIn(report, "work")}; cat plans/design.md; readlink plans/link`)).toBe(
      "design\n/etc/passwd",
    );
    await project.pleach("clean", "--force");
    expect(project.read(`${keptIn(report, "work")}/plans/design.md`)).toBe(null);
  });
});

test("they come back for the task's next attempt, and what it deletes then stays deleted", async () => {
  const project = await createProject(FILES).model({
    go: [
      [write("plans/design.md", "design"), write("old.log", ""), write("bad", "")],
      [bash("rm bad old.log; cat plans/design.md; echo ' 2' >> plans/design.md")],
    ],
  });
  const report = await project.run({ check: "test ! -e bad", tasks: ["go"] });

  expect([lastResult(project.requests.at(-1)), report.task.t1.findings[0].files]).toEqual([
    "design",
    ["plans/design.md"],
  ]);
  expect(project.read(`${keptIn(report, "t1")}/plans/design.md`)).toBe("design 2\n");
});

test("they outlast a crash", async () => {
  const [project, gate] = [createProject(FILES), await createGate()];
  const { pid } = await project.run(plan({ work: `echo go >> run.log; ${gate.command}; cat run.log` }), "--detach");
  await gate.reached();
  process.kill(pid, "SIGKILL");
  await expect.poll(() => project.processes()).toEqual([]);
  gate.open();

  expect((await project.json("resume")).task.work).toMatchObject({
    summary: "go\ngo",
    findings: [{ files: ["run.log"] }],
  });
});

describe("when .gitignore changes", () => {
  test("neither another task's file lands, nor a cache, nor what setup made, but what the task writes does", async () => {
    const project = createProject(FILES);
    const settings = { setup: "mkdir -p tmp; touch tmp/made" };
    await project.run(
      plan({ old: "mkdir node_modules; touch .env node_modules/.package-lock.json; exit 1" }, settings),
    );
    await project.run(plan({ tidy: ": > .gitignore; touch tmp/own" }, settings));

    expect(tracked(project)).toEqual([".gitignore", "src/a.txt", "tmp/own"]);
  });

  test("a task's own file does not come back to where it would land", async () => {
    const project = createProject(FILES);
    const work = "grep -q env .gitignore && echo secret > .env && exit 1; touch new";
    const report = await project.run(plan({ work }));
    project.commit({ ".gitignore": "" });
    const again = await project.json("retry", "work");

    expect([again.task.work.files, project.read(`${keptIn(report, "work")}/.env`)]).toEqual([["new"], "secret\n"]);
  });

  test("a file that was ordinary work does not stay on as an ignored one", async () => {
    const project = createProject(FILES);
    await project.run(plan({ old: ": > .gitignore; touch .env; exit 1" }));
    expect((await project.run(plan({ look: LIST }))).task.look.summary).toBe("./.gitignore ./src/a.txt");
  });
});

test("a large file is moved and not copied, comes back, and its size is remarked on", async () => {
  const project = createProject(FILES);
  const work = "test -e dump.log || { truncate -s 101M dump.log; ls -i dump.log > ~/before; exit 1; }; ls -i dump.log";
  const report = await project.run(plan({ work }));

  expect(report.task.work.findings).toMatchObject([{ files: ["dump.log"], text: expect.stringContaining("101.0 MB") }]);
  expect(report.notices).toEqual([expect.stringContaining("have grown large: 101.0 MB")]);
  expect((await project.json("retry", "work")).task.work.summary).toBe(project.read("../home/before").trim());
});

test("a file that the check makes is a cache, and one beside it is not", async () => {
  const project = createProject(FILES);
  const check = "mkdir -p tmp; touch tmp/built";
  await project.run(plan({ first: "touch one" }, { check }));
  const report = await project.run(plan({ work: `${check} tmp/mine`, look: "ls tmp" }, { check, jobs: 1 }));

  expect(report.task.work.findings).toMatchObject([{ files: ["tmp/mine"] }]);
  expect(report.task.look).toMatchObject({ summary: "built", findings: [] });
});

test("an edit to an included file is kept and named, comes back, and reaches no branch", async () => {
  const project = createProject(FILES);
  project.write({ ".env": "A=1\n", "same.log": "same\n" });
  const work = "touch same.log new; grep -q B .env || { echo B=2 >> .env; exit 1; }";
  const report = await project.run(plan({ work }, { include: [".env", "same.log"] }));
  const again = await project.json("retry", "work");

  expect(again.task.work).toMatchObject({ state: "merged", files: ["new"], findings: [{ files: [".env"] }] });
  expect([project.read(`${keptIn(report, "work")}/.env`), project.read(".env")]).toEqual(["A=1\nB=2\n", "A=1\n"]);
  expect(project.git("log", "--all", "--format=%s", "--", ".env")).toBe("");
});

test("untouched included files are not among them, and those in a submodule are", async () => {
  const project = createProject(FILES);
  addSubmodule(project);
  project.write({ ".env": "secret" });
  const work = 'echo "*.tmp" >> "$(git -C lib rev-parse --absolute-git-dir)/info/exclude"; touch lib/note.tmp';
  const report = await project.run(plan({ work }, { include: [".env"], setup: "git submodule update --init" }));

  expect(report.task.work.findings).toMatchObject([{ files: ["lib/note.tmp"] }]);
  expect(existsSync(`${project.root}/${keptIn(report, "work")}/.env`)).toBe(false);
});
