import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openRepository } from "../worktrees/git/repository.ts";
import { nameMarkers } from "../worktrees/merge/marker-names.ts";
import { leftoverMarkers } from "../worktrees/merge/markers.ts";
import { mergeChange } from "../worktrees/merge/merge.ts";
import { createProject } from "./support/project.ts";

test("a merge's own markers get names, and every other byte stays", async () => {
  const project = createProject();
  const quoted = `<<<<<<< ${"a".repeat(40)}`;
  const commit = (start, line) =>
    project.sh(
      `git checkout -q --detach ${start}; printf 'caf\\351\\r\\n${quoted}\\r\\n${line}\\r\\n' > file
      git add -A; git commit -qm x; git rev-parse @`,
    );
  const base = commit("main", "base");
  const [tip, snapshot] = [commit(base, "one"), commit(base, "two")];
  const repo = await openRepository(project.root);
  const merged = await mergeChange(repo, tip, { base, snapshot });
  const { tree } = await nameMarkers(repo, tip, merged, { ours: "theirs before", theirs: "mine" });

  project.sh(`git cat-file blob ${tree}:file > ../named`);
  expect(readFileSync(`${project.root}/../named`, "latin1").split("\r\n")).toEqual([
    "café",
    quoted,
    `<<<<<<< ${merged.labels.ours} (theirs before)`,
    "one",
    "=======",
    "two",
    `>>>>>>> ${merged.labels.theirs} (mine)`,
    "",
  ]);
  expect(await leftoverMarkers(repo, tip, tree, ["another file"])).toEqual(["file"]);
});
