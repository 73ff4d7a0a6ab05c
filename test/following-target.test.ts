// A worktree whose main follows the user's: whatever the task does with that branch, its change is only its own work.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Pool } from "../worktrees/pool/pool.ts";
import { createProject } from "./support/project.ts";
import { openProject } from "./support/worktrees.ts";

const COMMIT = "echo ours > a; git add a; git commit -qm A";

async function beginTask() {
  const project = createProject();
  const repo = await openProject(project);
  const start = project.git("rev-parse", "HEAD");
  const worktree = new Pool(repo).acquire("work", "run/task");
  await worktree.prepare({ commit: start, include: [], push: false });
  await worktree.handOver({ start, base: start, branch: "task" }, join(project.scratch, "kept"));
  return { project, worktree, start };
}

// The user commits `one` before the first script, and `two` before the second. `has` is the newest that the files have.
test.for([
  ["leaves it alone", COMMIT, "git log main -1 --format=%s | grep -qx two", null],
  ["rebases on it", COMMIT, "git rebase -q main", "two"],
  ["merges it", COMMIT, "git merge -q --no-edit main", "two"],
  ["branches off it", "true", "git switch -qc feature main; echo ours > a", "two"],
  ["resets to it", "true", "git reset -q --hard main; echo ours > a", "two"],
  ["squashes with a soft reset", COMMIT, "git reset -q --soft main", null],
  ["does so after an earlier rebase", `${COMMIT}; git rebase -q main`, "git reset -q --soft main", "one"],
  ["rebases, and takes that back", COMMIT, "git rebase -q main; git reset -q --hard ORIG_HEAD", null],
  ["has it checked out", "git switch -q main; echo ours > a", "git log -1 --format=%s | grep -qx one", "one"],
  [
    "merges a commit that the user then amends",
    `${COMMIT}; git merge -q --no-edit main`,
    "true",
    "one",
    { amends: true },
  ],
  ["rebases on such a commit", `${COMMIT}; git rebase -q main`, "true", "one", { amends: true }],
])("a task that %s", async ([, first, second, has, { amends } = {}]) => {
  const { project, worktree, start } = await beginTask();
  const commits = {};
  for (const [name, script] of Object.entries({ one: first, two: second })) {
    if (amends && commits.one) project.git("reset", "-q", "--hard", "HEAD^");
    commits[name] = project.commit({ [name]: "theirs\n" }, name);
    await worktree.follow("main");
    execFileSync("sh", ["-ec", script], { cwd: worktree.root, env: project.env, stdio: "pipe" });
  }

  const { base, commit, branches } = await worktree.save("task", "Save the work");
  expect([base, branches]).toEqual([commits[has] ?? start, []]);
  expect(project.git("diff", "--name-status", base, commit)).toBe("A\ta");
});

test("a commit of the task's that the user pulls and then drops is still part of its change", async () => {
  const { project, worktree, start } = await beginTask();
  execFileSync("sh", ["-ec", COMMIT], { cwd: worktree.root, env: project.env, stdio: "pipe" });
  project.git("pull", "-q", "--ff-only", worktree.root, "HEAD");
  await worktree.follow("main");
  project.git("reset", "-q", "--hard", start);
  await worktree.follow("main");
  expect((await worktree.save("task", "Save the work")).base).toBe(start);
});
