// Conflicts that leave no markers: the agent is shown both sides, and an edit that is lost is never lost in silence.
// @module-tag full

import { expect, test } from "vitest";
import { findDroppedEdits } from "../orchestrator/core/tasks/dropped-edits.ts";
import { describeUnmarked } from "../orchestrator/jobs/attempt/unmarked-conflicts.ts";
import { pathChanges } from "../worktrees/git/commits.ts";
import { openRepository } from "../worktrees/git/repository.ts";
import { findContested } from "../worktrees/merge/contested.ts";
import { mergeChange } from "../worktrees/merge/merge.ts";
import { createGate } from "./support/gate.ts";
import { createProject } from "./support/project.ts";
import { bash, say } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

const LINES = "1\n2\n3\n4\n5\n6\n";
const FILES = {
  ".gitattributes": "picky merge=picky\nlocked -merge\nkept merge=keep\n",
  picky: LINES,
  locked: LINES,
  kept: LINES,
  text: LINES,
  image: "\0\n",
};
const DRIVERS = "git config merge.picky.driver false; git config merge.keep.driver true";

/** Merges the edit `theirs` onto the edit `ours`. `after` gives the findings once a command has repaired the merged files. */
async function merge(ours, theirs, prepare = "true") {
  const project = createProject(FILES);
  const commit = (start, command) =>
    project.sh(
      `git checkout -qf --detach ${start}\n${command}\ngit add -A; git commit -qm x --allow-empty; git rev-parse @`,
    );
  project.sh(DRIVERS);
  const base = commit("main", `ln -s text link; ${prepare}`);
  const tip = commit(base, ours);
  const change = { base, snapshot: commit(base, theirs) };
  const repo = await openRepository(project.root);
  const merged = await mergeChange(repo, tip, change);
  const contested = await findContested(repo, tip, change, merged);
  const start = project.git("commit-tree", "-m", "merged", merged.tree);
  return {
    told: (await describeUnmarked(repo, contested)).join("\n"),
    after: async (repair) =>
      findDroppedEdits(contested, await pathChanges(repo, tip, commit(start, repair))).map(({ kind }) => kind),
  };
}

const alpha = (file) => `sed -i 1s/$/ALPHA/ ${file}`;
const omega = (file) => `sed -i 6s/$/OMEGA/ ${file}`;

test.each([
  ["a driver that refuses", alpha("picky"), omega("picky"), /only the merged work's[^]*\+1ALPHA[^]*\+6OMEGA/, "picky"],
  ["-merge", alpha("locked"), omega("locked"), /only the merged work's[^]*\+1ALPHA[^]*\+6OMEGA/, "locked"],
  ["a binary file", "echo a >> image", "echo bb >> image", /binary, 4 bytes[^]*binary, 5 bytes/, "image"],
  ["a file that the task deleted", alpha("text"), "rm text", /\+1ALPHA[^]*no such file/, "text"],
  ["a file that was deleted meanwhile", "rm text", omega("text"), /only your[^]*no such file[^]*\+6OMEGA/, "text"],
  ["a renamed file that was deleted meanwhile", "rm image", "mv image moved", /no such file[^]*unchanged/, "moved"],
  ["a link", "ln -sf picky link", "ln -sf kept link", /symbolic link[^]*\+picky[^]*\+kept/, "link"],
  ["a mode", "echo x > new", "echo x > new; chmod +x new", /an executable file/, "new"],
  ["a file in a folder's way", "mkdir new; echo a > new/a", "echo b > new", /is your file, moved aside/, "new~*"],
])("%s", EVERYDAY, async (_, ours, theirs, shown, file) => {
  const { told, after } = await merge(ours, theirs);
  expect(told).toContain("no conflict markers");
  expect(told).toMatch(shown);
  expect(await after("")).toEqual(["unresolved"]);
  expect(await after(`for f in ${file}; do rm $f; echo both > $f; done`)).toEqual([]);
});

test(
  "choosing one side is listed, with markers or without, and a file that is moved out of the way is no loss",
  EVERYDAY,
  async () => {
    const marked = await merge(alpha("text"), "sed -i 1s/$/OMEGA/ text");
    expect(marked.told).toBe("");
    expect(await marked.after("sed -i '/^=======/,/^>/d; /^</d' text")).toEqual(["edit-dropped"]);
    expect(await marked.after("sed -i '/^</,/^=======/d; /^>/d' text")).toEqual(["edit-dropped"]);
    expect(await marked.after("sed -i '/^[<=>]/d' text")).toEqual([]);
    expect(await (await merge("rm text", omega("text"))).after("rm text")).toEqual(["edit-dropped"]);
    expect(await (await merge("mkdir new; touch new/a", "echo b > new")).after("mv new~* new/b")).toEqual([]);
  },
);

test.each([
  ["", "true", "merge"],
  [" with CRLF", "sed -i 's/$/\\r/' text", "diff3"],
  [" with no last newline", "truncate -s -1 text", "zdiff3"],
])("overwriting a file%s is held only if that undoes an edit outside the conflict", async (_, reshape, style) => {
  const start = `git config merge.conflictStyle ${style}; seq 20 > text; ${reshape}`;
  const [ours, theirs] = ["sed -i s/20/ALPHA/ text", "sed -i s/20/OMEGA/ text"];
  const overwrite = `${start}; ${theirs}`;
  expect(await (await merge(ours, theirs, start)).after(overwrite)).toEqual(["edit-dropped"]);

  const { after } = await merge(`${ours}; sed -i 3d text`, theirs, start);
  expect(await after(overwrite)).toEqual(["unresolved"]);
  expect(await after(`${overwrite}; sed -i 3d text`)).toEqual([]);
});

test("a rename that git can follow needs no repair", async () => {
  const { told, after } = await merge("mv text renamed", omega("text"));
  expect([told, await after("")]).toEqual(["", []]);
});

/** The agent edits `picky`, and finishes once another task's edit to that file has been merged. */
async function race(...repairs) {
  const project = createProject(FILES);
  const gate = await createGate();
  project.sh(DRIVERS);
  await project.model({ go: [[bash(omega("picky")), gate.before(say())], ...repairs] });
  await project.run({ tasks: [{ id: "first", command: alpha("picky") }, "go"] }, "--detach");
  await project.event({ task: "first", state: "merged" });
  gate.open();
  return { project, report: await project.json("wait") };
}

test("an agent that finds no markers and stops is asked again, and then its task is held, though it changes nothing", async () => {
  const { project, report } = await race([say()]);
  const [, repair, question] = project.requests.at(-1).said;

  expect(repair).toMatch(/no conflict markers in picky[^]*\+1ALPHA[^]*\+6OMEGA/);
  expect(question).toMatch(/without markers[^]*picky/);
  expect(report).toMatchObject({ exitCode: 1, task: { t2: { state: "held", findings: [{ kind: "unresolved" }] } } });
  await project.pleach("accept", "t2");
  expect(await project.json("wait")).toMatchObject({ exitCode: 0, states: { t2: "done" } });
});

test("an agent that combines the two sides lands with no finding", EVERYDAY, async () => {
  const { project, report } = await race([bash(omega("picky"))]);
  expect(report).toMatchObject({ ok: true, task: { t2: { state: "merged", findings: [] } } });
  expect(project.read("picky")).toMatch(/ALPHA[^]*OMEGA/);
});

test("an agent that writes its own file again over a conflict is asked, and then the other edits land too", async () => {
  const project = createProject(FILES);
  const gate = await createGate();
  const own = bash("printf '%s\\n' 1 2 3 4 5 mine > text");
  await project.model({ go: [[own, gate.before(say())], [own], [bash(alpha("text"))]] });
  await project.run({ tasks: [{ id: "first", command: `${alpha("text")}; ${omega("text")}` }, "go"] }, "--detach");
  await project.event({ task: "first", state: "merged" });
  gate.open();

  expect(await project.json("wait")).toMatchObject({ ok: true, task: { t2: { state: "merged", findings: [] } } });
  expect(project.requests.at(-1).said[2]).toMatch(/did not conflict, in text/);
  expect(project.read("text")).toMatch(/ALPHA[^]*mine/);
});

test("a merge driver that keeps one side is obeyed, and the report names the edit that it has dropped", async () => {
  const project = createProject(FILES);
  project.sh(DRIVERS);
  const edits = { a: alpha("kept"), b: `${omega("kept")}; touch b`, c: "echo only > kept" };
  for (const [name, edit] of Object.entries(edits))
    project.sh(`git switch -qc ${name} main; ${edit}; git add -A; git commit -qm ${name}; git switch -q main`);
  const { ok, task } = await project.json("merge", "--squash", "a", "b", "c");

  const dropped = [expect.objectContaining({ kind: "edit-dropped", files: ["kept"] })];
  expect([ok, task.a.findings, task.b.findings, task.c.findings]).toEqual([true, [], dropped, dropped]);
  expect(project.read("kept")).toContain("ALPHA");
});
