// No process outlives its task. Each is found here by the id that it wrote down, and not by pleach's own means.
// @module-tag full

import { spawnSync } from "node:child_process";
import { execa } from "execa";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { digitsOf, newMark } from "../system/process/marks.ts";
import { pidFilePrefix, writePidFile } from "../system/process/pid-files.ts";
import { fromPs, readListing } from "../system/process/process-table.ts";
import { signal } from "../system/process/sweep.ts";
import { plan, tracked } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { AS_ON_A_MAC } from "./support/processes.ts";
import { BIN, createProject } from "./support/project.ts";
import { bash, say } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

const isAlive = (pid) => /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout);
const noted = (project) => project.read("../home/pids")?.match(/\d+/g) ?? [];
const alive = (project) => noted(project).filter(isAlive);

function watched() {
  const project = createProject();
  onTestFinished(() => alive(project).forEach((pid) => signal(Number(pid), "SIGKILL")));
  return project;
}

/** Runs the plan under another program, which sets limits. */
const runUnder = (project, wrapper, input) =>
  execa(wrapper[0], [...wrapper.slice(1), process.execPath, BIN, "run", "-f", "-"], {
    cwd: project.root,
    env: project.env,
    extendEnv: false,
    reject: false,
    all: true,
    input: JSON.stringify(input),
  });

const WIPED = "env -i /bin/sleep 1000 >/dev/null 2>&1 & echo $! >> ~/pids";
const RENAMED = `perl -e '$0 = "server" . " " x 9000; sleep 1000' >/dev/null 2>&1 & echo $! >> ~/pids`;

test("daemons that rename themselves or wipe their environment end with their task", async () => {
  needs("redis-server");
  const project = watched();
  const redis = `mkfifo ~/$$; redis-server --port 0 --unixsocket ~/$$.sock --pidfile ~/$$ --save '' --daemonize yes; cat ~/$$ >> ~/pids`;
  const daemons = `${redis}; setsid ${WIPED}`;
  await project.model({ go: [[bash(daemons)]] });
  await project.run({ setup: daemons, check: daemons, jobs: 1, tasks: ["go", { command: daemons }] });

  expect([noted(project).length, alive(project)]).toEqual([10, []]);
});

describe.for([
  ["on this machine", {}],
  ["as on a Mac", AS_ON_A_MAC],
])("%s,", ([, env]) => {
  test("Pi, its shells and their jobs have ended before the task is saved, and a sibling's have not", async () => {
    const [project, gate, other] = [watched(), await createGate(), await createGate()];
    Object.assign(project.env, env);
    const writer = `echo $PPID $$ >> ~/pids; trap 'sleep 0.3; touch last; exit' TERM; ${gate.command} & wait; sleep 1000`;
    await project.model({
      go: [[bash(`${WIPED}; ${RENAMED}`), bash(`(${writer}) >/dev/null 2>&1 &`), gate.before(say())]],
    });
    await project.run({ tasks: ["go", { command: `${other.command}; ${WIPED}; touch sibling` }] }, "--detach");
    await gate.reached(2);
    expect(alive(project)).toHaveLength(3);
    const { task } = await project.json("stop", "t1");

    expect([alive(project), tracked(project, task.t1.branch)]).toEqual([[], ["README.md", "last"]]);
    other.open();
    expect([(await project.json("wait")).states.t2, alive(project)]).toEqual(["merged", []]);
    expect(project.sh("find ~/.local/state/pleach -path '*/processes/*'")).toBe("");
  });

  test("they end when the supervisor is killed", async () => {
    const [project, gate] = [watched(), await createGate()];
    Object.assign(project.env, env);
    await project.model({ go: [[bash(`${WIPED}; ${RENAMED}; echo $PPID >> ~/pids`), gate.before(say())]] });
    const { pid } = await project.run({ tasks: ["go"] }, "--detach");
    await gate.reached();
    expect(alive(project)).toHaveLength(3);
    process.kill(pid, "SIGKILL");

    await expect.poll(() => alive(project)).toEqual([]);
  });
});

test(
  "without /proc, a stranger is never taken for ours: not one that has just started, nor one with a used id",
  EVERYDAY,
  () => {
    vi.stubEnv("PLEACH_HOME", createProject(null).home);
    onTestFinished(() => vi.unstubAllEnvs());
    const mark = newMark();
    for (const pid of [7001, 7002, 7003]) writePidFile(pidFilePrefix(digitsOf(mark)), pid);
    const table = `
    7001    1 7001 S 01:05 ours
    7004 7001 7004 S 441077234-00:18:40 its-child
    7002    1 7002 S 00:03 used-id
    7003    1 7003 R 441077234-00:18:40 used-id
    7005    1 7005 R 441077234-00:18:40 just-started
       9    0    0 S 3-00:00:00 old`;

    expect(fromPs(mark, readListing(table, Date.now() + 60_000)).map(({ name }) => name)).toEqual([
      "ours",
      "its-child",
    ]);
  },
);

test.skipIf(process.getuid() !== 0)("one that cannot be ended is named in the summary", async () => {
  const project = watched();
  const work = `mkfifo ~/up; setpriv --reuid=65534 sh -c 'echo $$; exec sleep 1000 >&-' > ~/up 2>/dev/null & cat ~/up > ~/pids`;
  const { stdout } = await runUnder(project, ["setpriv", "--bounding-set=-kill"], plan({ work }));

  expect(stdout).toMatch(
    new RegExp(`work left processes running that could not be ended: \\w+ \\(pid ${alive(project)[0]}\\)`),
  );
});

describe("teardown", () => {
  const teardown = 'echo "${PLEACH_TASK:-check} $(cat state.log)" >> ~/torn; touch junk';
  const torn = (project) => project.read("../home/torn")?.trim().split("\n").sort() ?? [];
  const FILES = { ".gitignore": "*.log\n" };

  test(
    "runs in the worktree after each task and check, however it ended, and what it writes is nobody's work",
    EVERYDAY,
    async () => {
      const project = createProject(FILES);
      const tasks = [
        { id: "good", command: "touch a" },
        { id: "bad", command: "exit 1" },
        { id: "slow", command: "sleep 1000", timeout: "0.1s" },
        { id: "unsaved", command: "git init -q nested" },
      ];
      const report = await project.run({
        setup: "echo up > state.log",
        teardown: `${teardown}; echo down > state.log`,
        check: "true",
        jobs: 1,
        tasks,
      });

      expect(torn(project)).toEqual([
        "bad up",
        ...Array(report.checks).fill("check up"),
        "good up",
        "slow up",
        "unsaved up",
      ]);
      expect([report.notices, tracked(project)]).toEqual([[], [".gitignore", "a"]]);
    },
  );

  test("its failure is only a notice", async () => {
    const report = await createProject().run(plan({ work: "touch a" }, { teardown: "echo no daemon; exit 3" }));
    expect(report).toMatchObject({
      ok: true,
      notices: [expect.stringMatching(/after work, the teardown .* status 3: no daemon/)],
    });
  });

  test.each(["resume", "clean"])("after a crash, %s runs it, with the ports of that time", async (command) => {
    const [project, gate] = [createProject(FILES), await createGate()];
    const hold = `echo $PLEACH_PORT > state.log; echo "\${PLEACH_TASK:-check} $PLEACH_PORT" >> ~/began; test -e ~/over || ${gate.command}`;
    const settings = { check: hold, teardown: 'echo "${PLEACH_TASK:-check} $PLEACH_PORT" >> ~/torn' };
    const { pid } = await project.run(plan({ work: hold }, settings), "--detach");
    await gate.reached(2);
    process.kill(pid, "SIGKILL");
    await expect.poll(() => project.processes()).toEqual([]);
    project.sh("touch ~/over");
    await project.pleach(command);

    expect(torn(project)).toEqual(project.read("../home/began").trim().split("\n").sort());
  });

  test("a crash in the middle of it makes nothing of it the task's work", async () => {
    const [project, gate] = [createProject(), await createGate()];
    await project.model({ go: [[bash("touch a")], []] });
    const { pid } = await project.run({ teardown: `touch junk; ${gate.command}`, tasks: ["go"] }, "--detach");
    await gate.reached();
    process.kill(pid, "SIGKILL");
    await expect.poll(() => project.processes()).toEqual([]);
    gate.open();

    expect((await project.json("resume")).task.t1.files).toEqual(["a"]);
  });
});

describe("running out of", () => {
  beforeEach(() => needs("prlimit"));

  test("file descriptors gives a message that names the limit and `jobs`, and a resume with fewer finishes", async () => {
    const [project, gate] = [createProject(), await createGate()];
    const tasks = Array.from({ length: 40 }, (_, at) => ({ command: `touch ${at}; ${gate.command}` }));
    const { all, exitCode } = await runUnder(project, ["prlimit", "--nofile=64"], { jobs: 40, tasks });

    expect([exitCode > 0, all]).toEqual([true, expect.stringMatching(/limit on open files.*ulimit -n.*jobs/)]);
    gate.open();
    expect((await project.json("resume", "--jobs", "4")).ok).toBe(true);
    expect(tracked(project)).toHaveLength(41);
  });

  // The limit does not hold for root, and counts all of a user's processes.
  const asStranger = ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"];
  const mayBeStranger = spawnSync(asStranger[0], [...asStranger.slice(1), process.execPath, BIN, "-V"]).status === 0;
  test.skipIf(!mayBeStranger)("processes does too, and the run does not hang", async () => {
    const project = createProject();
    project.sh("chown -R 54321 ..");
    const tasks = Array.from({ length: 40 }, (_, at) => ({ command: `touch ${at}; sleep 1 | cat` }));
    const { all, exitCode } = await runUnder(project, [...asStranger, "prlimit", "--nproc=50"], { jobs: 40, tasks });

    expect([exitCode, all]).toEqual([1, expect.stringMatching(/limit on processes.*ulimit -u.*jobs/)]);
  });

  test.each(["sh: 1: Cannot fork", "bash: fork: retry: Resource temporarily unavailable"])(
    "processes is also told from a task's own words (%s)",
    async (words) => {
      const { task } = await createProject().run(plan({ work: `echo '${words}' >&2; exit 2` }));
      expect(task.work.error).toMatch(/limit on processes.*ulimit -u.*jobs/);
    },
  );
});
