// Runs that are cut short. crash-records.test.ts does that at each type of record, and crashes/ at every point.
// @module-tag full

import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { execa } from "execa";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { signal } from "../system/process/sweep.ts";
import { crashing, plan } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { createOrdeal, expectWhole, journalOf, KINDS } from "./support/ordeal.ts";
import { findMarked } from "./support/processes.ts";
import { BIN, createProject } from "./support/project.ts";
import { bash, lastResult, say, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

const sample = async (max, count, seed) => [
  ...new Set(await fc.sample(fc.noBias(fc.integer({ min: 2, max })), { seed, numRuns: count })),
];
const crashAt = (record, torn) => crashing({ CRASH_AT: String(record), ...(torn && { CRASH_TORN: "1" }) });
const pidsOf = (project, pattern) =>
  project
    .processes()
    .filter((line) => pattern.test(line))
    .map((line) => Number.parseInt(line));

describe("the ordeal", async () => {
  test("left alone, it has a conflict and a red check", async () => {
    const { project, gate, run } = await createOrdeal({ hold: "agents" });
    await project.json(...run, "--detach");
    await gate.reached(4);
    gate.open();
    await expectWhole(project, await project.json("wait"));

    const journal = journalOf(project);
    expect(journal.flatMap(({ rejection }) => rejection?.kind ?? []).sort()).toEqual(["check", "conflict"]);
  });

  test.each(Object.keys(KINDS).slice(1))("%s: the supervisor is killed in mid-run", async (kind) => {
    const { project, run } = await createOrdeal({ kind });
    await project.pleach(...run, crashAt(50));
    expect(journalOf(project)).toHaveLength(50);
    await expectWhole(project, await project.json("resume"), { kind });
  });

  test.each(await sample(100, 1, 2))("record %i is torn, and the first resume is killed too", async (record) => {
    const { project, run } = await createOrdeal();
    await project.pleach(...run, crashAt(record, true));
    expect((await project.json("status")).state).toBe("interrupted");
    await project.pleach("resume", crashAt(1 + (record % 12), true));
    await expectWhole(project, await project.json("resume"));
  });

  // The delay picks the moment. Nothing that is asserted depends on it.
  test.each(await sample(3000, 1, 3))("every process is killed at once after %i ms", async (ms) => {
    const { project, run } = await createOrdeal();
    await project.json(...run, "--detach");
    await delay(ms);
    for (const { pid } of findMarked(project.mark).processes) signal(pid, "SIGKILL");
    await expectWhole(project, await project.json("resume"));
  });

  test.each(await sample(3000, 1, 4))("the supervisor is killed after %i ms", async (ms) => {
    const { project, run } = await createOrdeal();
    await project.json(...run, "--detach");
    await delay(ms);
    for (const pid of pidsOf(project, /supervisor\.js/)) signal(pid, "SIGKILL");
    await expectWhole(project, await project.json("resume"));
  });

  test("the agents are killed", async () => {
    const { project, gate, run } = await createOrdeal({ hold: "agents" });
    await project.json(...run, "--detach");
    await gate.reached(4);
    const agents = pidsOf(project, /^\d+ pi\b/);
    expect(agents).toHaveLength(4);
    for (const pid of agents) signal(pid, "SIGKILL");
    expect((await project.json("wait")).states).toEqual({
      a: "failed",
      b: "failed",
      x: "failed",
      y: "failed",
      docs: "skipped",
    });

    gate.open();
    await expectWhole(project, await project.json("resume"));
  });

  const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", "/mnt"]).status === 0;
  test.skipIf(!canMount && !process.env.CI)("the disk fills up (needs Linux user namespaces)", async () => {
    const { project, gate, run } = await createOrdeal({ hold: "agents" });
    // The repository and the worktrees move to a small disk that only this shell and its children see.
    const script = `
      cp -a . ../outside && mount -t tmpfs -o size=16m none "$PWD" && cd "$PWD" && cp -a ../outside/. .
      mkdir -p .git/state $HOME/pleach-worktrees && mount --bind .git/state $HOME/pleach-worktrees
      "$@" ${run.join(" ")} --detach >/dev/null; read -r _
      cat /dev/zero > .git/ballast; echo full
      "$@" wait >&2; "$@" resume >&2; echo "while full: $?"
      rm .git/ballast; "$@" resume --json > ../report.json; status=$?
      rm -rf ../outside; cp -a . ../outside; exit $status`;
    const shell = execa("unshare", ["-rm", "sh", "-c", script, "sh", process.execPath, BIN], {
      cwd: project.root,
      env: project.env,
      extendEnv: false,
      reject: false,
    });
    await gate.reached(4);
    shell.stdout.once("data", () => gate.open());
    shell.stdin.end("\n");
    const { stdout, stderr, exitCode } = await shell;

    expect(stdout).toMatch(/while full: [1-9]/);
    expect(stderr).toMatch(/no space left/i);
    project.root = join(project.scratch, "outside");
    // What could be saved may have landed while the others could not.
    await expectWhole(project, { ...JSON.parse(project.read("../report.json")), exitCode, stderr }, { inParts: true });
  });
});

// The ordeal is no use here: its red check may rightly make a suspect of a task.
test("the check is killed, and nobody is blamed for it", EVERYDAY, async () => {
  const project = createProject();
  const gate = await createGate();
  const running = project.run(plan({ work: "touch a" }, { check: `{ ! test -e a || ${gate.command}; } && true` }));
  await gate.reached();
  for (const pid of pidsOf(project, /^\d+ \/bin\/sh -c \{/)) signal(pid, "SIGKILL");
  await gate.reached(2);
  gate.open();

  expect(await running).toMatchObject({ ok: true, landed: true, task: { work: { repairs: 0 } } });
  const journal = journalOf(project);
  expect(journal.some(({ type, run }) => type === "checked" && run.killed)).toBe(true);
  expect(journal.filter(({ type }) => ["suspected", "returned", "red base reported"].includes(type))).toEqual([]);
});

describe("a landing that is killed", () => {
  const LINES = "1\n2\n3\n4\n5\n6\n";
  /** Two records, the list of files, two renames for each of two files and one for two more, and the clearing up. */
  const STEPS = Array.from({ length: 10 }, (_, at) => at + 1);

  async function killedAt(step, ...flags) {
    const project = createProject({ a: LINES, b: LINES, gone: "" });
    if (flags.length > 0) project.sh("sed -i s/1/before/ a b");
    const input = JSON.stringify(plan({ work: "echo task | tee -a a b new; rm gone" }, { check: "true" }));
    const { stdout } = await project.pleach("run", "-f", "-", "--json", ...flags, {
      input,
      ...crashing({ CRASH_IN_LANDING: String(step) }),
    });
    expect(JSON.parse(stdout).state).toBe("interrupted");
    return project;
  }
  const lines = (project, file) => project.read(file).trim().replaceAll("\n", " ");

  test.each(STEPS)(
    "at step %i, with --with-changes, loses no edit from before or after, and applies nothing twice",
    async (step) => {
      const project = await killedAt(step, "--with-changes");
      // The user edits whatever is there, the task's own line included.
      const edited = project.sh(
        "for f in a b; do test -e $f || continue; sed -i 's/3/after/; s/task/reworded/' $f; echo $f; done",
      );
      const reworded = ["a", "b"].filter((file) => project.read(file)?.includes("reworded"));

      expect(await project.json("resume")).toMatchObject({ ok: true, landed: true });
      for (const file of ["a", "b"])
        expect(lines(project, file)).toBe(
          `before 2 ${edited.includes(file) ? "after" : 3} 4 5 6 ${reworded.includes(file) ? "reworded" : "task"}`,
        );
      expect([project.read("new"), project.git("status", "-s")]).toEqual(["task\n", " M a\n M b\n D gone\n?? new"]);
    },
  );

  test.each([...STEPS, 11])("at step %i is completed on a branch", async (step) => {
    const project = await killedAt(step);

    expect(await project.json("resume")).toMatchObject({ ok: true, landed: true });
    expect([project.landedTasks(), project.git("status", "-s"), lines(project, "b")]).toEqual([
      ["work"],
      "",
      "1 2 3 4 5 6 task",
    ]);
  });

  test.each([
    ["its git, before the ref has moved", "echo $to > $refs/main.lock", "$$"],
    ["its git, just after", "echo $to > $refs/main", "$$"],
    ["the supervisor too, before the ref has moved", "echo $to > $refs/main.lock", "$PPID $$"],
    ["the supervisor too, just after", "echo $to > $refs/main", "$PPID $$"],
  ])("with %s, leaves no lock in the way", async (_, step, victims) => {
    const project = createProject();
    // It leaves what the real one has made by then.
    const git = `#!/bin/sh
      case "$*" in *"update-ref -m pleach: run"*) if mkdir $HOME/once; then
        for word; do to=$from; from=$word; done; refs=.git/refs/heads
        ${step}; : > .git/HEAD.lock; kill -9 ${victims}
      fi;; esac
      exec ${project.sh("command -v git")} "$@"`;
    project.write({ "../bin/git": git });
    project.sh("chmod +x ../bin/git");
    project.env.PATH = `${project.scratch}/bin:${project.env.PATH}`;
    await project.run(plan({ work: "touch a" }));

    expect([project.sh("ls $HOME"), (await project.json("resume")).landed]).toEqual([
      expect.stringContaining("once"),
      true,
    ]);
    expect([
      project.landedTasks(),
      project.git("status", "-s"),
      project.sh("find .git/refs .git/HEAD* -name '*.lock'"),
    ]).toEqual([["work"], "", ""]);
  });

  test("stops at an edit that it cannot merge, and goes on once that is out of the way", async () => {
    const project = await killedAt(6, "--with-changes");
    project.sh("echo mine >> b");
    const { error } = await project.json("resume");
    expect([error, lines(project, "b")]).toEqual([
      expect.stringContaining("your uncommitted b"),
      "before 2 3 4 5 6 mine",
    ]);

    project.sh(/git restore .* --/.exec(error)[0].concat(" b"));
    expect((await project.json("land")).exitCode).toBe(0);
    expect([lines(project, "a"), lines(project, "b")]).toEqual(Array(2).fill("before 2 3 4 5 6 task"));
  });
});

describe("stopping and resuming", () => {
  async function midWork() {
    const gate = await createGate();
    const project = await createProject().model({
      later: [[write("later", "")]],
      go: [
        [write("half", "so far"), bash(gate.command), write("never", "")],
        [bash("cat half"), write("rest", ""), say()],
      ],
    });
    return { project, gate };
  }

  test("Ctrl-C stops and saves, and `resume` continues each agent with its own files and conversation", async () => {
    const { project, gate } = await midWork();
    const running = project.pleach("run", "go", "later", "-j", "1", "--json");
    await gate.reached();
    running.kill("SIGINT");
    const { stdout, exitCode } = await running;
    const stopped = JSON.parse(stdout);
    expect([exitCode, stopped.state, stopped.pid]).toEqual([130, "interrupted", null]);
    expect(project.git("show", `${stopped.tasks[0].branch}:half`)).toBe("so far");
    expect(project.processes()).toEqual([]);
    expect((await project.json("wait")).exitCode).toBe(130);

    gate.open();
    expect(await project.json("resume")).toMatchObject({
      exitCode: 0,
      task: { t1: { files: ["half", "rest"] }, t2: { state: "merged" } },
    });
    const resumed = project.requests.find(({ said, step }) => said.length === 2 && step === 1);
    expect([resumed.said[0], lastResult(resumed)]).toEqual(["go", "so far"]);
  });

  test(
    "when the supervisor is killed, all it started ends, its worktree is kept from other runs, and two resumes yield one supervisor",
    EVERYDAY,
    async () => {
      const { project, gate } = await midWork();
      const { pid, run } = await project.run({ tasks: ["go", { command: `touch made; ${gate.command}` }] }, "--detach");
      await gate.reached(2);
      process.kill(pid, "SIGKILL");
      await expect.poll(() => project.processes()).toEqual([]);
      expect(project.requests).toHaveLength(2);
      const crashed = await project.json("status");
      expect(crashed).toMatchObject({
        exitCode: 0,
        state: "interrupted",
        pid: null,
        states: { t1: "stopped", t2: "stopped" },
      });

      await project.run({ tasks: [{ id: "other", command: "touch other" }] });
      expect(project.read(join(crashed.task.t1.worktree, "half"))).toBe("so far");

      const resumes = await Promise.all([1, 2, 3].map(() => project.json("resume", run, "--detach")));
      expect(new Set(resumes.map((report) => report.pid)).size).toBe(1);
      gate.open();
      expect((await project.json("wait", run)).ok).toBe(true);
      expect([project.landedTasks().sort(), project.read("half")]).toEqual([["other", "t1", "t2"], "so far"]);
    },
  );

  test("`land` on a stopped run lands what is merged, and starts nobody", async () => {
    const gate = await createGate();
    const project = createProject();
    await project.run(
      {
        tasks: [
          { id: "quick", command: "touch a" },
          { id: "slow", command: `${gate.command}; touch b` },
        ],
      },
      "--detach",
    );
    await project.event({ task: "quick", state: "merged" });
    expect(await project.json("stop")).toMatchObject({ exitCode: 0, state: "interrupted", landed: false });

    expect(await project.json("land")).toMatchObject({
      exitCode: 0,
      state: "interrupted",
      states: { quick: "merged", slow: "stopped" },
    });
    gate.open();
    expect((await project.json("resume")).ok).toBe(true);
    expect(project.landedTasks()).toEqual(["quick", "slow"]);
  });

  test("`send` and `stop TASK` on a stopped run only leave word for the resume", async () => {
    const { project, gate } = await midWork();
    const tasks = [
      { id: "quick", command: "touch a" },
      { id: "agent", prompt: "go" },
      { id: "bad", command: `${gate.command}; touch bad` },
    ];
    await project.run({ tasks }, "--detach");
    await Promise.all([gate.reached(2), project.event({ task: "quick", state: "merged" })]);
    await project.json("stop");
    await project.pleach("send", "agent", "Hello.");
    expect(await project.json("stop", "bad")).toMatchObject({ state: "interrupted", landed: false });

    gate.open();
    expect((await project.json("resume")).states).toEqual({ quick: "merged", agent: "merged", bad: "stopped" });
    expect(project.requests.at(-1).said).toEqual(["go", "Hello."]);
  });

  test("a crash while a saved worktree is given back loses nothing", async () => {
    const project = await createProject().model({ go: [[write("a", "1")], []] });
    await project.pleach("run", "go", crashing({ CRASH_IN_RELEASE: "1" }));
    expect((await project.json("status")).state).toBe("interrupted");
    expect([(await project.json("resume")).ok, project.read("a")]).toEqual([true, "1"]);
  });

  test("a lock that a killed git has left on a separate branch is cleared", async () => {
    const project = createProject();
    project.write({ ".git/refs/heads/pr/a.lock": "" });
    expect((await project.run(plan({ a: "touch a" }, { separate: true, branch: "pr/{id}" }))).ok).toBe(false);
    expect([(await project.json("resume")).ok, project.landedTasks("pr/a")]).toEqual([true, ["a"]]);
  });

  test("a request whose answer is lost in a crash is carried out once", async () => {
    const gate = await createGate();
    const project = createProject();
    // The records so far: created, opened, added, and in some order pointed, started and placed.
    await project.json("run", "-f", "-", "--detach", {
      input: `- command: ${JSON.stringify(gate.command)}`,
      ...crashAt(7),
    });
    await gate.reached();
    await expect.poll(() => journalOf(project).length).toBe(6);
    await project.pleach("add", "-f", "-", { input: "- command: echo once >> log" });
    expect(
      journalOf(project)
        .slice(6, 8)
        .map(({ type }) => type),
    ).toEqual(["added", "halted"]);

    gate.open();
    expect((await project.json("resume")).states).toEqual({ t1: "done", t2: "merged" });
  });
});
