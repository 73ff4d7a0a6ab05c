// What may leave the machine in a run with pull requests, through the real gh and a stand-in for GitHub.
// @module-tag full

import { describe, expect, test } from "vitest";
import { plan } from "./support/commands.ts";
import { createGitHub, TOKEN } from "./support/github.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { bash, say } from "./support/script.ts";

const PR = { pr: true, branch: "pr/{id}", check: "true" };

describe("the pre-push hook", () => {
  const SCANNER = `read ref commit remoteRef over
new=$(git rev-list $commit --not --remotes=$1)
echo $1 $2 $ref $commit $remoteRef $over $(git branch --show-current) $(cat tool) $new "[$GH_TOKEN]" >> ~/pushes
if git show --format= $new | grep -q INTERNAL; then echo "This may not leave"; exit 1; fi
`;

  test("keeps a commit on the machine until the agent has mended it, and sees what git would show it", async () => {
    const project = await createProject({ ".husky/pre-push": SCANNER, ".gitignore": "tool\n" }).model(
      ({ said, step }) => (step === 0 ? bash(/Run `(.*?)`/.exec(said.at(-1))?.[1] ?? "true") : say()),
    );
    const hub = await createGitHub(project);
    hub.push("main", { theirs: "INTERNAL" });
    project.write({ ".husky/_/.gitignore": "*", ".husky/_/pre-push": '#!/bin/sh\nsh -e .husky/pre-push "$@"\n' });
    project.sh("chmod +x .husky/_/pre-push; git config core.hooksPath .husky/_");
    const tasks = [
      { id: "a", prompt: "Run `echo INTERNAL > a`" },
      { id: "disarms", prompt: "Run `echo true > .husky/pre-push`" },
      { id: "given-up", command: "echo INTERNAL > c" },
    ];
    const refused = await project.run({ ...PR, setup: "echo installed > tool", tasks });

    expect([refused.exitCode, hub.tip("pr/a"), hub.prs]).toEqual([1, null, []]);
    expect(refused.error).toMatch(/pre-push hook[^]*This may not leave[^]*--no-hooks/);
    expect(refused.states.disarms).toBe("held");
    await project.pleach("reject", "disarms", "given-up");
    expect((await project.json("retry", "a", "Run `echo public > a`")).error).toBe(null);
    const first = hub.tip("pr/a");
    await project.pleach("retry", "a", "Run `touch b`");
    const second = hub.tip("pr/a");
    const line = (commit, over) =>
      `origin ${hub.origin} refs/heads/pr/a ${commit} refs/heads/pr/a ${over} pr/a installed ${commit} []`;
    const seen = project.read("../home/pushes").trim();
    expect(seen.split("\n").slice(2)).toEqual([line(first, "0".repeat(40)), line(second, first)]);
    expect(seen).not.toContain(TOKEN);
    expect(hub.git("log", "-p", "--format=", "main..pr/a")).not.toContain("INTERNAL");
  });

  test("runs in the sandbox, uploads no LFS file of a refused commit, and gives way to --no-hooks", async () => {
    needs("git-lfs", "bwrap");
    const project = createProject({ ".gitattributes": "*.bin filter=lfs -text\n" });
    const hub = await createGitHub(project);
    project.sh(`git lfs install; git config lfs.url file://${hub.origin}`);
    project.sh(`echo 'echo "LFS gave $?"; touch ~/escaped; exit 1' >> .git/hooks/pre-push`);
    const refused = await project.run(plan({ a: "echo large > a.bin" }, { ...PR, sandbox: true }));

    expect(refused.error).toContain("LFS gave 0");
    expect([project.read("../home/escaped"), project.sh("cat ../origin/lfs/objects/*/*/* || true")]).toEqual([
      null,
      "",
    ]);
    expect((await project.json("resume", "--no-hooks")).error).toBe(null);
    expect(project.sh("cat ../origin/lfs/objects/*/*/*")).toBe("large");
  });
});

test("a task cannot take work from a branch that the user has not pushed", async () => {
  const project = createProject();
  const hub = await createGitHub(project);
  project.sh(`
    git switch -qc shared; touch shared; git add .; git commit -qm Shared; git push -q origin shared
    git switch -qc private main; touch private; git add .; git commit -qm Private; git switch -q main`);
  const takes = "git merge --no-edit shared; git merge --no-edit private || git checkout private -- .; touch a";
  await project.run(plan({ a: takes }, PR));

  expect(hub.files("pr/a")).toEqual(["README.md", "a", "shared"]);
  expect(project.git("log", "-1", "--format=%s", "private")).toBe("Private");
});
