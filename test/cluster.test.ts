// @module-tag full

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { createSession } from "../agent/session/session.ts";
import { useAgent } from "./support/agents.ts";
import { createCluster, freePort } from "./support/cluster.ts";
import { branches, plan } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { callTeam } from "./support/parent.ts";
import { BIN, createProject } from "./support/project.ts";
import { bash, lastResult, say, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

const refusal = (pattern) => ({ exitCode: 2, stdout: "", stderr: expect.stringMatching(pattern) });

test("a single machine loads neither BullMQ nor ioredis", EVERYDAY, async () => {
  const project = createProject();
  project.write({
    "../hook.mjs": `import { registerHooks } from "node:module";
      registerHooks({ load(url, context, next) {
        const loaded = next(url, context);
        const [, name] = /node_modules.(bullmq|ioredis)/.exec(loaded.source) ?? [];
        if (name) throw new Error("it loads " + name);
        return loaded;
      } });`,
  });
  project.env.NODE_OPTIONS = `--import=${project.scratch}/hook.mjs`;

  expect((await project.run(plan({ a: "touch a" }))).ok).toBe(true);
  expect((await project.pleach("status")).exitCode).toBe(0);
  const port = await freePort();
  expect(
    (await project.pleach("run", "-f", "-", "--cluster", `redis://127.0.0.1:${port}`, { input: "[command: x]" }))
      .stderr,
  ).toMatch(/it loads (bullmq|ioredis)/);
});

describe("a run on a cluster", () => {
  beforeEach(() => needs("redis-server"));

  test("waits for workers, spreads over them, lands, and leaves nothing behind", async () => {
    const gate = await createGate();
    const work = (file) => [[bash(`${gate.command}; echo $MACHINE > ${file}`), say(`Wrote ${file}.`)]];
    const project = await createProject().model({ one: work("a"), two: work("b") });
    const cluster = await createCluster(project);
    const tasks = ["one", "two", { command: "cat a b > both; echo joined", after: ["t1", "t2"] }];
    await cluster.run({ tasks, check: "test -z $MACHINE" }, "--detach");
    expect((await project.event({ type: "notice" })).text).toContain(
      `no worker with this version of pleach was connected. To start one: pleach worker ${cluster.url}`,
    );
    expect((await project.pleach("status")).stdout).toMatch(/t1 .* waiting for a worker: none is connected/);

    await Promise.all(["east", "west"].map((name) => cluster.worker(name, { flags: ["-j", "1"] })));
    await gate.reached(2);
    gate.open();
    const report = await project.json("wait");

    const { t1, t2, t3 } = report.task;
    expect(report).toMatchObject({ ok: true, cost: 0.04, task: { t1: { summary: "Wrote a.", worktree: null } } });
    expect(new Set([t1.worker, t2.worker])).toEqual(new Set(["east", "west"]));
    expect(project.read("both")).toBe(`${t1.worker}\n${t2.worker}\n`);
    expect(project.git("log", "-1", "--format=%an")).toBe("Test");
    expect((await project.pleach("status")).stdout).toContain(`both (new) (on ${t3.worker})`);
    expect((await project.pleach("why", "a:1")).stdout).toContain(`, on ${t1.worker}\n`);
    expect(await project.pleach("logs", "t1")).toMatchObject({
      stdout: expect.stringMatching(/> one[^]*\* bash[^]*Wrote a\.\n\nOutcome: done$/),
      stderr: `t1 was on ${t1.worker}.`,
    });
    expect((await project.pleach("logs", "t3")).stdout).toBe("joined");

    expect([cluster.refs(), branches(project)]).toEqual(["", ["main"]]);
    expect(project.git("for-each-ref", "refs/pleach/*/fetched/**")).toBe("");
    const keys = () => cluster.redis("keys", "*").split("\n");
    const lasting = () => keys().filter((key) => cluster.redis("pttl", key) === "-1");
    await expect.poll(() => lasting().filter((key) => !/:(meta|events|id|marker|stalled)$/.test(key))).toEqual([]);
  });

  test("can be watched, steered and answered", async () => {
    const gate = await createGate();
    const project = await createProject().model({
      work: [
        [write("draft", "so far\n"), bash(gate.command)],
        [callTeam({ action: "ask", text: "Which name?" }), bash("echo guarded")],
      ],
    });
    project.write({
      [`${project.env.PI_CODING_AGENT_DIR}/extensions/careful.js`]: `export default (pi) => pi.on("tool_call", async ({ input }, { ui }) =>
        input.command === "echo guarded" && !(await ui.confirm("Careful", "Run it?")) ? { block: true, reason: "refused" } : undefined);`,
    });
    const cluster = await createCluster(project);
    await cluster.worker("east");
    await cluster.run({ tasks: ["work"] }, "--detach");
    await gate.reached();

    await project.event({ task: "t1", text: "on east" });
    await expect.poll(async () => (await project.pleach("status")).stdout).toMatch(/t1 .* on east: bash/);
    await expect.poll(async () => (await project.pleach("logs", "t1")).stdout).toContain("* bash");
    await expect.poll(async () => (await project.pleach("diff", "t1")).stdout).toContain("+so far");
    expect((await project.pleach("send", "t1", "Ask me first.")).stdout).toBe("Sent to t1 on east.");
    gate.open();
    await project.event({ state: "waiting", text: "Which name?" });
    await project.pleach("send", "t1", "Ada");
    await project.event({ state: "waiting", text: "Careful Run it? (yes or no)" });
    expect(await project.pleach("send", "t1", "perhaps")).toMatchObject(refusal(/not one of the answers/));
    await project.pleach("send", "t1", "no");

    expect((await project.json("wait")).ok).toBe(true);
    expect(project.requests.slice(-2).map(lastResult)).toEqual(["Ada", "refused"]);
    expect(project.requests.at(-1).said).toEqual(["work", "Ask me first."]);
  });

  test("repairs in the same conversation on another worker, and can go back to a turn there", async () => {
    const gate = await createGate();
    const project = await createProject({ list: "base\n" }).model({
      work: [[write("early", ""), bash(`${gate.command}; echo mine > list`)], [write("list", "both\n")]],
    });
    const cluster = await createCluster(project);
    const east = await cluster.worker("east");
    await cluster.run({ tasks: ["work"] }, "--detach");
    await gate.reached();
    // It drains: the task that it has is finished there, and the repair is not taken.
    east.kill("SIGTERM");
    await east.says(/taking no more/);
    await cluster.worker("west");
    project.commit({ list: "theirs\n" });
    gate.open();

    expect((await project.json("wait")).task.t1).toMatchObject({
      state: "merged",
      worker: "west",
      repairs: 1,
      cost: 0.05,
    });
    expect(await east.exited).toBe(0);
    expect(project.requests.at(-1).said).toEqual([
      "work",
      expect.stringMatching(/conflict[^]*files have moved to .*west/),
    ]);
    expect(project.read("list")).toBe("both\n");

    await project.pleach("undo");
    expect((await project.json("retry", "t1", "Again.", "--from-turn", "1")).task.t1.state).toBe("merged");
    expect(project.requests.at(-1).said.slice(0, 2)).toEqual(["work", expect.stringMatching(/^Again/)]);
  });

  test("holds the budget across workers, and a stop saves the work so far", async () => {
    const gate = await createGate();
    const project = await createProject().model({
      slow: [[bash(`echo half > a; ${gate.command}`)]],
      endless: [Array.from({ length: 9 }, (_, turn) => write(`f${turn}`, ""))],
    });
    const cluster = await createCluster(project);
    await Promise.all(["east", "west"].map((name) => cluster.worker(name, { flags: ["-j", "1"] })));
    await cluster.run({ tasks: ["slow"], budget: 0.03 }, "--detach");
    await gate.reached();
    await project.pleach("add", "endless");
    await project.event({ task: "t2", state: "stopped" });
    await project.pleach("stop", "t1");

    const { task, cost } = await project.json("wait");
    expect([cost, project.requests.length]).toEqual([0.03, 3]);
    expect(task.t2).toMatchObject({ reason: "budget", files: ["f0", "f1"] });
    expect(project.git("show", `${task.t1.branch}:a`)).toBe("half");
    expect(project.processes().filter((line) => line.includes("/dev/tcp"))).toEqual([]);
  });

  test("forks a long conversation, starts from uncommitted work, and takes in what an agent's shell delegates", async () => {
    const project = await createProject().model(({ said, step }) => {
      if (said[1].startsWith("helper")) return step === 0 ? bash("cp draft copy") : say();
      return said.length === 2 && step === 0 ? bash(`node ${BIN} run helper`) : say();
    });
    const cluster = await createCluster(project);
    await cluster.worker("east");
    const [parent, history] = [join(project.scratch, "parent.jsonl"), `Remember ${"é🙂".repeat(300)}`];
    createSession(parent, { cwd: project.root }, [
      { type: "custom", customType: "bulk", data: "🙂".repeat(400_000) },
      { type: "message", message: { role: "user", content: history, timestamp: 0 } },
    ]);
    project.write({ draft: "uncommitted\n" });
    const report = await cluster.run({ tasks: ["lead"], maxDepth: 2 }, "--parent", parent, "--fork", "--with-changes");

    expect(report.states).toEqual({ t1: "done", "t1.t1": "merged" });
    expect(project.requests.every(({ said }) => said[0] === history)).toBe(true);
    expect(project.read(report.task.t1.session).includes("🙂".repeat(400_000))).toBe(true);
    expect([project.read("copy"), cluster.refs()]).toEqual(["uncommitted\n", ""]);
    expect(report.notices).toEqual([expect.stringContaining("pushed to the remote")]);
  });

  test("keeps a worker's pool warm, and says where files are that could not be saved", async () => {
    const project = createProject({ ".gitignore": "deps\n" });
    const cluster = await createCluster(project);
    await cluster.worker("east");
    const settings = { setup: "echo installed >> deps" };
    await cluster.run(plan({ first: "touch a" }, settings));
    const report = await cluster.run(plan({ second: "cp deps seen" }, settings));
    expect([report.ok, project.read("seen")]).toEqual([true, "installed\n"]);

    const { task } = await cluster.run(plan({ nested: "git init -q inner; echo precious > inner/file" }));
    expect([task.nested.reason, cluster.refs()]).toEqual(["save", ""]);
    const [, kept] = /^east:(.*)/.exec(task.nested.worktree);
    expect(readFileSync(join(kept, "inner/file"), "utf8")).toBe("precious\n");

    const broken = await cluster.run(plan({ any: "true" }, { setup: "echo no such package; false" }));
    expect(project.read(/Its log: (.*)/.exec(broken.error)[1])).toContain("no such package");
  });

  test("a worker's sandbox holds, on its own terms and not the run's", async () => {
    needs("bwrap");
    const project = await createProject().model({
      work: [[bash("cat ~/private > seen; touch ~/escaped ~/cache/allowed; git commit -qm own --allow-empty")]],
    });
    const cluster = await createCluster(project);
    const home = cluster.home("east");
    project.write({ [`${home}/private`]: "secret\n" });
    await cluster.worker("east", { flags: ["--sandbox", "--sandbox-write", "~/cache", "--sandbox-hide", "~/private"] });
    const report = await cluster.run({
      tasks: ["work"],
      sandbox: false,
      sandboxHide: "!~/private",
      sandboxWrite: home,
    });

    expect(report.task.t1).toMatchObject({ state: "merged", summary: "Done." });
    expect(["seen", `${home}/escaped`, `${home}/cache/allowed`].map((path) => project.read(path))).toEqual([
      "",
      null,
      "",
    ]);
    expect((await project.pleach("logs", "t1")).stdout).toContain("Read-only file system");
  });

  test("an ACP agent is started as its worker defines it, and goes on elsewhere", async () => {
    const project = await useAgent(createProject(), "gemini", () => say("Noted."));
    const cluster = await createCluster(project);
    for (const name of ["east", "west"]) {
      project.write({
        [`${cluster.home(name)}/.config/pleach/config.yaml`]: "agents: { mine: gemini --acp --skip-trust }",
        [`${cluster.home(name)}/.gemini/settings.json`]: project.read(`${project.home}/.gemini/settings.json`),
      });
    }
    const east = await cluster.worker("east");
    const first = await cluster.run({ tasks: ["Remember the heron."], agent: "mine", agents: { mine: "not-there" } });
    expect(first.task.t1).toMatchObject({ state: "done", summary: "Noted." });

    east.kill("SIGTERM");
    await Promise.all([east.exited, cluster.worker("west")]);
    expect((await project.json("retry", "t1", "Which bird?")).task.t1).toMatchObject({
      state: "done",
      worker: "west",
    });
    expect(JSON.stringify(project.requests.at(-1).body)).toMatch(/heron[^]*Which bird/);
  });

  test("`doctor` examines the server, its persistence, the workers and the remote", async () => {
    const project = createProject();
    const cluster = await createCluster(project);
    project.write({ "pleach.yaml": `cluster: ${cluster.url}\n` });
    const examine = async () => {
      const { ok, findings } = await project.json("doctor");
      return { ok, ...Object.fromEntries(findings.map(({ name, state }) => [name, state])) };
    };
    expect(await examine()).toMatchObject({ ok: true, cluster: "ok", persistence: "warning", workers: "warning" });

    cluster.redis("config", "set", "appendonly", "yes");
    await cluster.worker("east");
    project.git("remote", "remove", "origin");
    expect(await examine()).toMatchObject({ ok: false, persistence: "ok", workers: "ok", remote: "error" });
  });

  test("a server that may evict its keys is refused by a run, by a worker and by `doctor`", async () => {
    const project = createProject();
    const cluster = await createCluster(project, {
      config: (port) => ["--port", port, "--maxmemory-policy", "allkeys-lru"],
    });
    project.write({ "pleach.yaml": `cluster: ${cluster.url}\n` });
    for (const command of [["run", "go"], ["worker", cluster.url], ["doctor"]])
      expect(await project.pleach(...command, { all: true })).toMatchObject({
        failed: true,
        all: expect.stringContaining("maxmemory-policy noeviction"),
      });
  });

  test("what cannot work is refused before anything starts", async () => {
    needs("tmux");
    const project = createProject();
    const cluster = await createCluster(project);
    const nowhere = `redis://:hunter2@127.0.0.1:${await freePort()}`;
    for (const [flags, pattern] of [
      [["--cluster", nowhere], /cannot reach the cluster's server at redis:\/\/127.0.0.1:\d+: .*ECONNREFUSED/],
      [["--cluster", "redis://:hunter2/x@127.0.0.1"], /must have the form/],
      [["--cluster", `${cluster.url}?password=hunter2`], /must have the form/],
      [["--cluster", `${cluster.url}/99`], /DB index is out of range/],
      [["--cluster", cluster.url, "--remote", "upstream"], /"upstream" does not answer/],
      [["--cluster", cluster.url, "--remote", "https://hunter2@127.0.0.1/x"], /holds a credential/],
      [["--cluster", cluster.url, "--tmux"], /--tmux does not go with --cluster/],
    ]) {
      const result = await project.pleach("run", "-f", "-", ...flags, { input: "[command: touch a]" });
      expect(result).toMatchObject(refusal(pattern));
      expect(result.stderr).not.toContain("hunter2");
    }
    expect((await project.pleach("status", "--all")).stdout).toBe("This repository has no runs yet.");
    expect(await project.pleach("worker", nowhere)).toMatchObject(refusal(/cannot reach/));
    expect(await project.pleach("worker", cluster.url, "--name", "a:b")).toMatchObject(refusal(/--name takes/));
  });
});

describe("secrets", () => {
  beforeEach(() => needs("redis-server"));

  const PASSWORD = "s3cret/pass word";
  const guarded = (scheme, listens) => ({
    config: (port) => [
      ...listens(port),
      ..."--appendonly yes --appendfsync always --user default off --user ci on".split(" "),
      `>${PASSWORD}`,
      ..."~bull:pleach-* +@all -@dangerous +info".split(" "),
    ],
    url: (port) => `${scheme}://ci:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`,
  });
  const plain = guarded("redis", (port) => ["--port", port]);
  /** The files under these paths that hold the text. */
  const holding = (project, text, ...paths) => project.sh(`grep -rlaF ${text} ${paths.join(" ")} || test $? = 1`);

  test("over TLS and as an ACL user, no password, included file or private setting gets out", async () => {
    const gate = await createGate();
    const project = await createProject({ ".gitignore": ".env\n" }).model({
      work: [[bash(`env > agent-env; ls -A > files; ${gate.command}`)]],
    });
    project.sh(
      "cd ..; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt -subj /CN=test -addext subjectAltName=IP:127.0.0.1",
    );
    const [key, certificate] = ["tls.key", "tls.crt"].map((name) => join(project.scratch, name));
    const tls = ["--port", "0", "--tls-auth-clients", "no", "--tls-key-file", key, "--tls-cert-file", certificate];
    const cluster = await createCluster(
      project,
      guarded("rediss", (port) => [...tls, "--tls-port", port]),
    );
    expect(await project.pleach("worker", cluster.url)).toMatchObject(refusal(/certificate[^]*NODE_EXTRA_CA_CERTS/));

    Object.assign(project.env, { NODE_EXTRA_CA_CERTS: certificate, REDIS_URL: cluster.url });
    project.write({ ".env": "KEY=included-key\n" });
    const worker = await cluster.worker("east", { env: { PLEACH_CLUSTER_PASSWORD: PASSWORD } });
    const settings = { include: ".env", setup: "env", check: "env; test -f .env", notify: "env # private-hook" };
    await project.run({ ...settings, cluster: cluster.url, tasks: ["work"] }, "--detach");
    await gate.reached();
    expect(project.processes().join("\n")).not.toContain("s3cret");
    gate.open();
    const report = await project.json("wait");

    expect(report).toMatchObject({ ok: true, notices: [expect.stringContaining("workers do not get .env")] });
    expect([project.read("files"), project.read("agent-env")]).toEqual([
      expect.not.stringContaining(".env"),
      expect.stringContaining("MACHINE=east"),
    ]);
    expect(JSON.stringify(report) + worker.output()).not.toContain("s3cret");
    expect(holding(project, "s3cret", "..")).toBe("");
    // The append-only file has all that ever entered the server.
    expect(holding(project, "agent-env", "../redis")).not.toBe("");
    for (const text of ["included-key", "private-hook"])
      expect(holding(project, text, "../redis", "../machines")).toBe("");
    expect(project.git("-C", cluster.remote, "cat-file", "--batch-all-objects", "--batch")).not.toContain(
      "included-key",
    );
  });

  test("later commands get the password from the environment or the settings, and say so when they lack it", async () => {
    const project = createProject();
    const cluster = await createCluster(project, plain);
    await cluster.worker("east");
    await cluster.run(plan({ good: "echo mine > a", bad: "false" }), "--no-land");

    for (const command of [["resume"], ["retry", "bad"]])
      expect(await project.pleach(...command)).toMatchObject(
        refusal(/needs a password[^]*Set PLEACH_CLUSTER_PASSWORD/),
      );
    const given = (password) => ({ env: { PLEACH_CLUSTER_PASSWORD: password } });
    expect(await project.pleach("resume", given("wrong"))).toMatchObject(refusal(/refused the user or the password/));
    const failsThere = { state: "failed", worker: "east", error: expect.stringMatching(/^the command exited/) };
    expect((await project.json("retry", "bad", given(PASSWORD))).task.bad).toMatchObject(failsThere);
    expect((await project.json("resume", "--cluster", cluster.url)).state).toBe("finished");
    expect(holding(project, "s3cret", ".git")).toBe("");

    // Landing needs the cluster only for a repair.
    project.commit({ a: "the user's" });
    expect((await project.json("land")).error).toMatch(/needs a password/);
    project.write({ "pleach.yaml": `cluster: ${cluster.url}\n` });
    expect((await project.json("resume")).task.good.state).toBe("merged");
    expect(await project.pleach("run", "-f", "-", "--with-changes", { input: "[command: x]" })).toMatchObject(
      refusal(/would push them to the remote/),
    );
    expect(holding(project, "s3cret", ".git/pleach")).toBe("");
  });

  test("a named remote's credential stays on this machine", async () => {
    const project = createProject();
    const cluster = await createCluster(project, plain);
    // Git hands a URL of an unknown scheme to a helper, which here serves the bare repository.
    project.write({ "../bin/git-remote-vault": `#!/bin/sh\nexec git remote-ext "$1" "%S ${cluster.remote}"\n` });
    project.sh("chmod +x ../bin/*; git remote set-url origin vault://git:remote-token@host/repo");
    project.env.PATH += `:${project.scratch}/bin`;
    await cluster.worker("east");

    expect((await cluster.run(plan({ a: "git remote get-url origin > url" }))).ok).toBe(true);
    expect(project.read("url")).toBe("vault://git@host/repo\n");
    expect(holding(project, "remote-token", ".git/pleach", "../redis", "../machines")).toBe("");
  });
});
