import { describe, expect, test } from "vitest";
import { addSubmodule, gitState, plan } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { createProject, installed } from "./support/project.ts";
import { hasRelease, runRelease } from "./support/release.ts";
import { bash } from "./support/script.ts";

const FILES = { ".gitignore": "plans/\nnode_modules/\n", "a.txt": "a\n" };

describe.for([false, true])("what the last release left, with sandbox: %s,", (sandbox) => {
  const story = test.skipIf(!hasRelease || (sandbox && !installed("bwrap")));

  story("a pool stays warm and becomes private, and its ignored notes are set aside", async () => {
    const project = createProject(FILES);
    addSubmodule(project);
    project.git("branch", "develop");
    const settings = { sandbox, setup: "git submodule update --init", sandboxHide: ["!../lib"] };
    const old = "git checkout -q develop; mkdir plans node_modules; echo note > plans/a.md; touch node_modules/x; pwd";
    const { tasks } = await runRelease(project, plan({ old }, settings));
    const before = gitState(project);
    const report = await project.run(plan({ look: "git tag own; pwd; ls -d */*" }, settings));

    expect(report.task.look.summary).toBe(`${tasks[0].summary}\nlib/lib.txt\nnode_modules/x`);
    const [, folder] = /\(plans\/a\.md\) were moved to (\S+),/.exec(report.notices[0]);
    expect([project.read(`${folder}/plans/a.md`), gitState(project)]).toEqual(["note\n", before]);
    project.git("switch", "develop");
  });

  story("a crashed run's lease is saved, with its commits and its ignored files", async () => {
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
