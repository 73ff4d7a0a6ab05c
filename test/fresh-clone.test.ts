// Nothing that a task leaves outside its change can turn the check green.
// @module-tag full

import { expect, test } from "vitest";
import { openRepository } from "../worktrees/git/repository.ts";
import { findLocalLinks } from "../worktrees/merge/links.ts";
import { plan } from "./support/commands.ts";
import { createProject } from "./support/project.ts";
import { bash } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

test("a new link may lead within the tree, to an included sibling, or to the system's files", EVERYDAY, async () => {
  const project = createProject({ "lib/code": "" });
  project.sh("ln -s ~/notes old; git add -A; git commit -qm Link");
  project.sh(`
    ln -s ../README.md lib/inside; ln -s ../shared/x sibling; ln -s /dev/null system; git mv old moved
    ln -s "$PWD/lib/code" checkout; ln -s ../repo/lib round-trip; ln -s ../../work-1 lib/beside; ln -s / root
    ln -s ~/other home; git add -A; git commit -qm Links`);
  const rules = { local: [project.root, project.home], siblings: ["shared"] };

  expect(await findLocalLinks(await openRepository(project.root), "HEAD^", "HEAD", rules)).toEqual([
    "checkout",
    "home",
    "lib/beside",
    "root",
    "round-trip",
  ]);
});

test("an agent whose link leads to its scratch folder is sent back", async () => {
  const project = await createProject().model({
    go: [
      [bash('echo 1 > "$PLEACH_SCRATCH/data"; ln -s "$PLEACH_SCRATCH/data" data')],
      [bash("rm data; echo 1 > data")],
    ],
  });
  const { landed } = await project.run({ check: "test ! -L data || cat data", tasks: ["go"] });

  expect(project.requests.at(-1).said.at(-1)).toMatch(/links.*data/);
  expect([landed, project.git("ls-files", "--stage", "data")]).toEqual([true, expect.stringMatching(/^100644/)]);
});

test("no module that a task leaves around its worktree is found by the check", async () => {
  const project = createProject({ "README.md": "" });
  const leave = (file, name) =>
    `mkdir -p "$(dirname ${file})"; touch ${file}; echo 'require("${name}")' > $PLEACH_TASK.cjs; node $PLEACH_TASK.cjs`;
  const commands = {
    beside: leave("../helper.js", "../helper.js"),
    above: leave("../../helper.js", "../../helper.js"),
    package: leave("../node_modules/near/index.js", "near"),
    far: leave("../../node_modules/far/index.js", "far"),
  };
  const check = 'for file in *.cjs; do test ! -e "$file" || node "$file" || exit; done';
  const report = await project.run(plan(commands, { check, jobs: 1 }));

  expect(report.tasks.map(({ state, reason }) => `${state} ${reason}`)).toEqual(Array(4).fill("failed check"));
  expect(project.sh("cd ~/pleach-worktrees; ls */helper.js node_modules.aside-*/far | wc -w").trim()).toBe("3");
});

test("no package in the home folder is found by the check, unless the project has it too", async () => {
  const project = createProject({ ".gitignore": "node_modules\n" });
  const install = (folder, name) =>
    `mkdir -p ${folder}/node_modules/${name}; touch ${folder}/node_modules/${name}/index.js`;
  project.sh(["plain", "@scope/name", "declared"].map((name) => install("~", name)).join("; "));
  const commands = {
    required: `echo 'require("plain")' > required.cjs`,
    imported: `echo 'import "@scope/name/index.js"' > imported.mjs`,
    installed: `${install("~", "new")}; echo 'require("new/index.js")' > installed.cjs`,
    optional: `echo 'try { require("plain") } catch (e) { if (e.code !== "MODULE_NOT_FOUND") throw e }' > optional.cjs`,
    declared: `echo 'require("declared")' > declared.cjs`,
  };
  const check = 'for file in *.?js; do test ! -e "$file" || node "$file" || exit; done';
  await project.run(plan(commands, { check, setup: install(".", "declared") }));

  expect(project.landedTasks().sort()).toEqual(["declared", "optional"]);
  expect(project.sh("ls ~/node_modules | wc -l").trim()).toBe("4");
});

test("a check may build beside its worktree, and a clean check does not find that", async () => {
  const project = createProject();
  const check = "mkdir -p ../build; test ! -e source || cp source ../build/out; test ! -e user || cat ../build/out";
  expect((await project.run(plan({ first: "touch source user" }, { check }))).landed).toBe(true);

  expect((await project.run(plan({ second: "rm source" }, { check }))).states.second).toBe("failed");
});
