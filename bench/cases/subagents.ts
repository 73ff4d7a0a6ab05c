import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import type { Reply } from "../../orchestrator/demo/scripted-model.ts";
import type { Case } from "../figures.ts";
import { ensure, type Lab, numbered, peak, PI, ROOT, seconds, writeOne } from "../lab.ts";

const PEER = { name: "pi-subagents", version: "0.88.1" };
const FILES = numbered(8, (file) => file);

/** A Pi package, and the tool call with which a parent has it start the eight. */
interface Contender {
  agentFolder: string;
  call: Reply;
  landsWork: boolean;
}

export const subagents: Case = {
  async prepare(lab) {
    const workflow = join(lab.newFolder(), "workflow.js");
    const runs = FILES.map((file) => ({ key: file, agent: "delegate", task: `Write ${file}`, worktree: true }));
    writeFileSync(workflow, `return (await runs.all(${JSON.stringify(runs)})).map((run) => run.ok);`);
    const theirs = {
      agentFolder: await withPackage(lab, await fetchPeer()),
      call: { tool: "subagent", args: { workflow, async: false } },
      landsWork: false,
    };
    const ours = {
      agentFolder: await withPackage(lab, ROOT),
      call: { tool: "pleach_run", args: { tasks: FILES.map((file) => ({ prompt: `Write ${file}` })) } },
      landsWork: true,
    };
    lab.env["XDG_CONFIG_HOME"] = lab.newFolder();
    await lab.run(lab.env["XDG_CONFIG_HOME"], ["sh", "-ec", "mkdir pleach; echo 'jobs: 8' > pleach/config.yaml"]);

    // Sampling takes time of its own, so memory has its own runs. They fill the compile caches too.
    const weigh = async (contender: Contender): Promise<number> =>
      peak(
        () => lab.megabytesInUse(),
        () => delegate(lab, contender),
      );
    return async () => {
      const memory = { beside: await weigh(theirs), ours: await weigh(ours) };
      const [peer, own] = [await delegate(lab, theirs), await delegate(lab, ours)];
      return [
        { name: "8 subagents, beside pi-subagents", unit: "s", ours: own.taken, beside: peer.taken, goal: 1 / 2.5 },
        { name: "their memory at its peak", unit: "MB", ...memory, goal: 0.5 },
        { name: "the parent's tool definitions", unit: "characters", ours: own.tools, beside: peer.tools, goal: 1 },
      ];
    };
  },
};

async function delegate(
  lab: Lab,
  { agentFolder, call, landsWork }: Contender,
): Promise<{ taken: number; tools: number }> {
  const root = await lab.repository(20);
  let [tools, done] = [0, 0];
  lab.env["PI_CODING_AGENT_DIR"] = agentFolder;
  lab.script = async (request) => {
    const { said, step, body } = request;
    if (said[0] !== "Delegate") {
      if (step === 1 && /wrote/i.test(JSON.stringify(body.messages.at(-1)))) done++;
      return writeOne(request);
    }
    const added = body.tools?.filter((tool) => !["read", "bash", "edit", "write"].includes(tool.function.name));
    tools = JSON.stringify(added).length;
    return step === 0 && said.length === 1 ? call : { text: "Done." };
  };
  const taken = await seconds(() => lab.run(root, [...PI, "-p", "Delegate"]));
  ensure(done === FILES.length, `${done} subagents wrote their file`);
  ensure(
    FILES.every((file) => existsSync(join(root, file)) === landsWork),
    "the work is not where it should be",
  );
  return { taken, tools };
}

/** A copy of the lab's Pi configuration, with the package installed. */
async function withPackage(lab: Lab, source: string): Promise<string> {
  const folder = lab.newFolder();
  cpSync(lab.env["PI_CODING_AGENT_DIR"] ?? "", folder, { recursive: true });
  await lab.run(lab.newFolder(), ["env", `PI_CODING_AGENT_DIR=${folder}`, ...PI, "install", source]);
  return folder;
}

/** Installed apart from our own dependencies. */
async function fetchPeer(): Promise<string> {
  const prefix = join(ROOT, ".cache", "peer");
  const flags = ["--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--prefer-offline"];
  await execa("npm", ["install", "--prefix", prefix, ...flags, `${PEER.name}@${PEER.version}`]);
  return join(prefix, "node_modules", PEER.name);
}
