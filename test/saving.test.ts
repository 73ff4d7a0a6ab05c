// @module-tag full

import { randomBytes } from "node:crypto";
import { readFileSync, readlinkSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { addSubmodule, plan, tracked } from "./support/commands.ts";
import { needs } from "./support/needs.ts";
import { BIN, createProject } from "./support/project.ts";
import { bash, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";
import { saveAfter } from "./support/worktrees.ts";

const FILES = { "a.txt": "a\n", "b.txt": "b\n", ".gitignore": "*.log\n" };
const commit = (file, text) => `echo ${text} > ${file} && git add ${file} && git commit -qm ${text}`;

describe("whatever a task leaves behind", () => {
  test.each([
    [
      "untracked, staged and committed changes",
      `${commit("a.txt", "committed")} && echo staged > b.txt && git add b.txt && echo new > c.txt && echo no > x.log`,
      { "a.txt": "committed\n", "b.txt": "staged\n", "c.txt": "new\n", "x.log": null },
      ["committed"],
    ],
    [
      "another branch",
      `git switch -qc mine && ${commit("a.txt", "elsewhere")} && echo loose > b.txt`,
      { "a.txt": "elsewhere\n", "b.txt": "loose\n" },
      ["elsewhere"],
    ],
    [
      "a commit that it walked away from",
      `${commit("a.txt", "abandoned")} && git checkout -q HEAD~ && ${commit("b.txt", "kept")}`,
      { "a.txt": "a\n", "b.txt": "kept\n" },
      ["abandoned", "kept"],
    ],
    [
      "a rebase half done",
      `${commit("a.txt", "first")} && ${commit("b.txt", "second")} && GIT_SEQUENCE_EDITOR="sed -i.log 1s/pick/edit/" git rebase -qi HEAD~2`,
      { "a.txt": "first\n", "b.txt": "b\n" },
      ["first", "second"],
    ],
    [
      "files that git status does not show",
      "git config status.showUntrackedFiles no && git update-index --assume-unchanged a.txt && git update-index --skip-worktree b.txt && echo 1 > a.txt && echo 2 > b.txt && echo 3 > c.txt",
      { "a.txt": "1\n", "b.txt": "2\n", "c.txt": "3\n" },
      [],
    ],
    ["a stale index.lock", 'echo 1 > a.txt && touch "$(git rev-parse --git-dir)/index.lock"', { "a.txt": "1\n" }, []],
    ["a new repository in place of its own", "rm .git && git init -q && echo 1 > a.txt", { "a.txt": "1\n" }, []],
    ["an orphan branch", "git checkout -q --orphan fresh && echo 1 > a.txt", { "a.txt": "1\n", "b.txt": "b\n" }, []],
  ])(
    "%s: the files are saved as they stand, and its commits stay reachable",
    EVERYDAY,
    async (_, command, files, subjects) => {
      const project = createProject(FILES);
      const saved = await saveAfter(project, command);
      project.git("checkout", "--quiet", "--detach", "task");

      expect([saved.unmerged, project.git("rev-parse", "HEAD")]).toEqual([[], saved.commit]);
      expect(Object.fromEntries(Object.keys(files).map((path) => [path, project.read(path)]))).toEqual(files);
      expect(project.git("log", "--format=%s").split("\n")).toEqual(
        expect.arrayContaining([...subjects, "First commit"]),
      );
    },
  );

  test("its commits and loose files land as one commit, and the commits stay on its branch", EVERYDAY, async () => {
    const project = createProject(FILES);
    const report = await project.run(plan({ work: `${commit("a.txt", "committed")} && echo new > c.txt` }));

    expect(report).toMatchObject({ ok: true, landed: true, task: { work: { worktree: null } } });
    expect([project.sh("cat a.txt c.txt"), project.git("rev-list", "--count", "main")]).toEqual([
      "committed\nnew",
      "2",
    ]);
    expect(project.git("log", "--format=%s", report.task.work.branch).split("\n")).toContain("committed");
  });

  test("odd names, modes, symlinks, renames and binary files arrive intact, and so does their diff", async () => {
    const names = ["with space.txt", "new\nline.txt", "café 木.txt", "-rf", ":(top)*", 'quo"te\\'];
    const project = createProject(FILES);
    const bytes = Buffer.concat([Buffer.from("\0\r\n"), randomBytes(4096)]);
    project.write({ ...Object.fromEntries(names.map((name) => [`../odd/${name}`, name])), "../odd/blob": bytes });
    const report = await project.run(
      plan({ work: `cp -R ${project.scratch}/odd/. . && chmod +x a.txt && mv b.txt moved.txt && ln -s a.txt link` }),
    );

    const changed = [...names, "blob", "a.txt", "b.txt", "moved.txt", "link"].sort();
    expect(report.task.work.files.sort()).toEqual(changed);
    expect(names.map((name) => project.read(name))).toEqual(names);
    expect(readFileSync(join(project.root, "blob"))).toEqual(bytes);
    expect(readlinkSync(join(project.root, "link"))).toBe("a.txt");
    expect(project.git("ls-tree", "main", "a.txt")).toMatch(/^100755/);
    expect([project.read("b.txt"), project.read("moved.txt"), project.git("status", "-s")]).toEqual([null, "b\n", ""]);

    expect((await project.json("diff", "--stat")).files.map(({ path }) => path).sort()).toEqual(changed);
    await project.pleach("diff", { stdout: { file: join(project.scratch, "patch") } });
    project.sh("git switch -q --detach main~ && git apply --index ../patch");
    expect(project.git("write-tree")).toBe(project.git("rev-parse", "main^{tree}"));
  });

  test("the markers of a conflict that it gave up on are saved, and not merged", EVERYDAY, async () => {
    const project = createProject(FILES);
    const work = `${commit("a.txt", "one")} && one=$(git rev-parse HEAD) && git checkout -q HEAD~ && ${commit("a.txt", "two")} && ! git merge $one`;
    const report = await project.run(plan({ work }));

    expect(report).toMatchObject({ landed: false, task: { work: { state: "failed", reason: "conflict" } } });
    expect(project.git("show", `${report.task.work.branch}:a.txt`)).toContain("<<<<<<<");
  });
});

describe("when saving fails, the worktree is kept", () => {
  test.each([
    ["with no commit", "true"],
    ["with a commit", "git -C vendor add . && git -C vendor commit -qm v"],
  ])("a nested repository %s is refused", EVERYDAY, async (_, more) => {
    const saving = saveAfter(createProject(FILES), `git init -q vendor && echo v > vendor/v.txt && ${more}`);
    await expect(saving).rejects.toThrow("vendor is a git repository of its own");
  });

  test("a nested repository that was staged lands as files once its .git is removed", async () => {
    const nest = "git init -q vendor && echo v > vendor/v.txt && git -C vendor add . && git -C vendor commit -qm v";
    const project = await createProject(FILES).model({ vendor: [[bash(`${nest} && git add -A`)], []] });
    const { stdout, exitCode } = await project.pleach("run", "vendor it");
    const { task, run } = await project.json("status");

    expect([exitCode, task.t1.reason]).toEqual([1, "save"]);
    expect(stdout).toContain("vendor is a git repository of its own");
    expect(stdout).toContain(`Its files are kept in ${task.t1.worktree}`);

    rmSync(join(task.t1.worktree, "vendor/.git"), { recursive: true });
    expect(await project.json("retry", `${run}/t1`)).toMatchObject({ ok: true, task: { t1: { worktree: null } } });
    expect(tracked(project)).toContain("vendor/v.txt");
  });

  test("a repository in place of a tracked file is not taken for a submodule", async () => {
    const project = createProject(FILES);
    const work = `rm a.txt && git init -q a.txt && cd a.txt && ${commit("v", "v")}`;
    const { task } = await project.run(plan({ work }));

    expect(task.work).toMatchObject({ reason: "save", error: expect.stringContaining("a.txt is a git repository") });
    expect(project.read(join(task.work.worktree, "a.txt/v"))).toBe("v\n");
  });

  test.each([[["resume"]], [["retry", "work"]]])("a command that succeeded is not run again by %j", async (again) => {
    const project = createProject(FILES);
    const { task } = await project.run(plan({ work: "git init -q vendor && echo v > vendor/v.txt" }));
    rmSync(join(task.work.worktree, "vendor/.git"), { recursive: true });

    expect([(await project.json(...again)).ok, project.read("vendor/v.txt")]).toEqual([true, "v\n"]);
  });

  test("edits in a submodule wait there, safe from other runs and from clean, until they are pushed", async () => {
    const project = await createProject(FILES).model({ edit: [[write("lib/lib.txt", "edited\n")], []] });
    addSubmodule(project);
    const { task, run } = await project.json("run", "edit", "--setup", "git submodule update --init");
    const lib = join(task.t1.worktree, "lib");
    expect(task.t1.error).toContain("files changed inside the submodule lib");

    expect((await project.run(plan({ other: "echo 1 > a.txt" }))).ok).toBe(true);
    expect((await project.pleach("clean")).stdout).toContain(`keeping unmerged worktree ${task.t1.worktree}`);
    project.git("-C", lib, "commit", "-qam", "Edit");
    expect((await project.json("resume", run)).task.t1.error).toContain("at a commit that no remote has");

    project.git("-C", lib, "push", "-q", "origin", "HEAD:refs/heads/edit");
    expect((await project.json("resume", run)).ok).toBe(true);
    expect(project.git("rev-parse", "main:lib")).toBe(project.git("-C", "../lib", "rev-parse", "edit"));
  });

  test("a write that fails as on a full disk loses nothing", async () => {
    const project = createProject(FILES);
    project.write({
      "../plan.json": JSON.stringify(plan({ big: "ulimit -S -f unlimited; head -c 9000000 /dev/urandom > big" })),
    });
    const limited = ["-c", 'ulimit -S -f 4000; exec "$@"', "sh", process.execPath, BIN, "run", "-f", "../plan.json"];
    const { stdout } = await execa("sh", limited, {
      cwd: project.root,
      env: project.env,
      extendEnv: false,
      reject: false,
    });
    const { worktree } = (await project.json("status")).task.big;

    expect(stdout).toMatch(/its work could not be saved: git add failed: .*(too big|too large)/i);
    expect(stdout).toContain(`Its files are kept in ${worktree}`);
    const blob = project.git("hash-object", join(worktree, "big"));
    const report = await project.json("resume");
    expect(report).toMatchObject({ ok: true, landed: true });
    expect(project.git("rev-list", "--objects", report.task.big.branch)).toContain(blob);
  });

  test("broken signing is fixed, and then what lands is signed", async () => {
    needs("ssh-keygen");
    const project = createProject(FILES);
    project.sh(`
      git config commit.gpgSign true && git config gpg.format ssh && git config user.signingKey ${project.scratch}/key
      git config gpg.ssh.allowedSignersFile ${project.scratch}/signers`);
    const { task } = await project.run(plan({ work: "echo 1 > a.txt" }));

    expect(task.work).toMatchObject({
      state: "failed",
      reason: "save",
      error: expect.stringContaining("commit.gpgSign"),
    });
    expect(project.read(join(task.work.worktree, "a.txt"))).toBe("1\n");

    project.sh(
      `ssh-keygen -q -t ed25519 -N "" -f ../key && echo "test@example.invalid $(cat ../key.pub)" > ../signers`,
    );
    expect((await project.json("retry", "work")).ok).toBe(true);
    expect(project.git("log", "--format=%G?", "main")).toBe("G\nN");
  });
});

test("saved work and its branch are flushed to the disk", async () => {
  const project = createProject();
  const trace = join(project.scratch, "trace");
  project.env.GIT_TRACE2_EVENT = trace;
  await project.run(plan({ a: "echo work > a" }));

  const events = readFileSync(trace, "utf8").trim().split("\n");
  const flushing = new Set(
    events
      .filter((line) => /fsync.{1,10}(hardware-flush|writeout-only)/.test(line))
      .map((line) => JSON.parse(line).sid),
  );
  const commands = events
    .map((line) => JSON.parse(line))
    .filter(({ event, sid }) => event === "cmd_name" && flushing.has(sid));
  expect(commands.map(({ name }) => name)).toEqual(expect.arrayContaining(["commit-tree", "update-ref"]));
});
