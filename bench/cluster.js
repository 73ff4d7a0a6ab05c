// What a cluster run costs its supervisor and its server: npm run build && node bench/cluster.js [AGENTS]
// The supervisor, Redis and git are real. The agents are simulated: they speak a worker's protocol, and commit straight
// into the remote. All go through each phase together, and CPU time is read from /proc between phases, so Linux only.
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { execa } from "execa";
import { attemptRef } from "../orchestrator/cluster/protocol.ts";
import { connect } from "../orchestrator/cluster/server.ts";
import { Intake } from "../orchestrator/cluster/worker/intake.ts";
import { openPeer } from "../system/rpc.ts";

const AGENTS = Number(process.argv[2] ?? 200);
const FILES = 1000;
const IDLE_SECONDS = 20;
const [READING_TURNS, WRITING_TURNS] = [10, 3];
/** Each agent waits up to this long before a turn, so that turns do not come in step. */
const [READING_PAUSE_MS, WRITING_PAUSE_MS] = [4000, 40_000];
const ENTRY = `${JSON.stringify({ type: "custom", data: "x".repeat(2000) })}\n`;
const TICK_MS = 10;

const scratch = mkdtempSync(join(tmpdir(), "pleach-bench-"));
const [repo, remote] = [join(scratch, "repo"), join(scratch, "remote.git")];
const env = { PATH: process.env.PATH, HOME: scratch, GIT_CONFIG_NOSYSTEM: "1", PI_OFFLINE: "1" };
const sh = execa({ env, extendEnv: false });
const pleach = (args, options) =>
  sh(process.execPath, [join(import.meta.dirname, "../bin/pleach.js"), "-C", repo, ...args, "--json"], options);

const server = { url: `redis://127.0.0.1:${await freePort()}` };
const serverOptions = ["--bind", "127.0.0.1", "--port", new URL(server.url).port, "--dir", scratch];
const redisServer = sh("redis-server", [...serverOptions, "--appendonly", "yes"], { reject: false });
const redis = connect(server);
try {
  await Promise.all([makeRepository(), redis.ping()]);
  await measure();
} finally {
  redisServer.kill();
  await redisServer;
  rmSync(scratch, { recursive: true, force: true });
}
process.exit(0);

async function measure() {
  const ids = Array.from({ length: AGENTS }, (_, at) => `t${at}`);
  // The last task starts once all others are merged, and keeps the supervisor there to be measured.
  const tasks = [...ids.map((id) => ({ id, prompt: `Task ${id}` })), { id: "last", prompt: "Wait", after: ids }];
  const input = JSON.stringify({ tasks, jobs: AGENTS, check: "true", cluster: server.url, remote });
  const { pid, run } = JSON.parse((await pleach(["run", "-f", "-", "--detach"], { input })).stdout);

  const agents = [];
  const [allPlaced, allMerged] = [Promise.withResolvers(), Promise.withResolvers()];
  async function attend(line) {
    const agent = await simulate(line);
    if (agent.id === "last") allMerged.resolve(agent);
    else if (agents.push(agent) === AGENTS) allPlaced.resolve();
    await agent.closed;
  }
  const intake = new Intake(server, AGENTS, attend, () => {});

  const rows = {};
  let before = { supervisor: 0, git: 0, server: 0, sent: 0, journal: 0 };
  async function phase(name, times, work) {
    await work;
    const now = await readCounters(pid, run);
    const each = (key, unit = 1) => Number(((now[key] - before[key]) / times / unit).toPrecision(2));
    rows[name] = {
      "supervisor ms": each("supervisor"),
      "its git ms": each("git"),
      "server ms": each("server"),
      "server KB": each("sent", 1000),
      "journal KB": each("journal", 1000),
    };
    before = now;
  }
  const everyone = (turns, act) =>
    Promise.all(
      agents.map(async (agent) => {
        for (let turn = 0; turn < turns; turn++) await act(agent);
      }),
    );

  await phase("start a task", AGENTS, allPlaced.promise);
  await phase("an idle agent, each second", AGENTS * IDLE_SECONDS, delay(IDLE_SECONDS * 1000));
  await phase(
    "a turn that reads",
    AGENTS * READING_TURNS,
    everyone(READING_TURNS, (agent) => agent.turn(false)),
  );
  await phase(
    "a turn that writes",
    AGENTS * WRITING_TURNS,
    everyone(WRITING_TURNS, (agent) => agent.turn(true)),
  );
  for (const agent of agents) agent.finish();
  await phase("collect and merge a task", AGENTS, allMerged.promise);
  const memory = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1000;
  const serverMemory = /used_memory_peak:(\d+)/.exec(await redis.info())[1] / 1e6;

  (await allMerged.promise).finish();
  const report = JSON.parse((await pleach(["wait"])).stdout);
  await intake.drain();
  console.table(rows);
  console.log(`Peak memory: the supervisor ${Math.round(memory)} MB, the server ${Math.round(serverMemory)} MB.`);
  console.log(`${report.tasks.filter(({ state }) => state === "merged").length} of ${AGENTS} tasks landed.`);
}

async function simulate(line) {
  const peer = openPeer(line, { append() {}, send() {}, warn() {}, stop() {} });
  const { terms, spec, attempt, start } = (await peer.call("claim", { worker: "simulated" })).brief;
  const ref = attemptRef(terms.run, spec.id, attempt);
  const opening = await peer.call("placed", { folder: "/nowhere" });
  let turns = 0;

  async function commit() {
    const data = (text) => `data ${text.length}\n${text}\n`;
    const input = `commit ${ref}\ncommitter a <a@b> 0 +0000\n${data("Checkpoint")}from ${start}\nM 644 inline ${spec.id}\n${data(`turn ${turns}\n`.repeat(200))}`;
    await sh("git", ["-C", remote, "fast-import", "--quiet", "--force"], { input });
    return (await sh("git", ["-C", remote, "rev-parse", `${ref}^{tree}`])).stdout;
  }
  return {
    id: spec.id,
    closed: peer.closed,
    /** The eight messages of a turn with one tool call. */
    async turn(writes) {
      peer.notify("active", { doing: "thinking", context: 10 });
      peer.notify("spent", { cost: turns * 0.01 });
      if (!(await peer.call("permit", { turn: true }))) throw new Error(`${spec.id} was stopped`);
      await delay(Math.random() * (writes ? WRITING_PAUSE_MS : READING_PAUSE_MS));
      peer.notify("spent", { cost: ++turns * 0.01 });
      peer.notify("append", { file: "session", text: ENTRY });
      peer.notify("active", { doing: "bash npm test" });
      const tree = writes ? await commit() : null;
      peer.notify("append", { file: "session", text: ENTRY });
      await peer.call("turned", { entry: `e${turns}`, tree });
    },
    finish() {
      peer.notify("delivered", { ids: opening.ids });
      peer.notify("finished", { outcome: { kind: "done", summary: "Done." }, unmerged: [], leaving: false });
    },
  };
}

async function readCounters(pid, run) {
  // The fields of proc(5), from the third on.
  const fields = readFileSync(`/proc/${pid}/stat`, "latin1").split(") ")[1].split(" ").map(Number);
  const info = await redis.info();
  const sum = (...names) => names.reduce((total, name) => total + Number(info.match(`\n${name}:(.*)`)[1]), 0);
  return {
    supervisor: (fields[11] + fields[12]) * TICK_MS,
    git: (fields[13] + fields[14]) * TICK_MS,
    server: sum("used_cpu_user", "used_cpu_sys") * 1000,
    sent: sum("total_net_input_bytes", "total_net_output_bytes"),
    journal: statSync(join(repo, ".git/pleach/runs", run, "journal.jsonl")).size,
  };
}

async function makeRepository() {
  writeFileSync(join(scratch, ".gitconfig"), "[user]\nname = Bench\nemail = bench@example.invalid\n");
  mkdirSync(join(repo, "src"), { recursive: true });
  for (let file = 0; file < FILES; file++) writeFileSync(join(repo, "src", `${file}.txt`), `${file}\n`.repeat(200));
  for (const args of [
    ["init", "-b", "main"],
    ["add", "."],
    ["commit", "-m", "Start"],
    ["clone", "--bare", ".", remote],
  ])
    await sh("git", args, { cwd: repo });
}

async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}
