import { statSync } from "node:fs";
import { join } from "node:path";
import type { Report } from "../../orchestrator/reports/public-types.ts";
import type { Case } from "../figures.ts";
import { ensure, type Lab, megabytes, numbered, peak, PLEACH } from "../lab.ts";

const AGENTS = 64;
const lines = (bytes: number): string => `yes "a line of a build's output, which goes on and on" | head -c ${bytes}`;

/** Whether what agents print stays out of the supervisor's memory and the journal. */
export const streams: Case = {
  mostRounds: 3,
  prepare: async (lab) => async () => {
    const [quiet, loud] = [await stream(lab, 1, 1), await stream(lab, 1e6, 1e9)];
    return [
      { name: "the supervisor, with 64 agents streaming", unit: "MB", ours: loud.memory, goal: 150 },
      {
        name: "the journal of 64 agents streaming, beside a quiet run's",
        unit: "KB",
        ours: loud.journal,
        beside: quiet.journal,
      },
    ];
  },
};

/** Once all are up, each Pi prints `usual` bytes and the first `most`. So does a command, straight into the supervisor. */
async function stream(lab: Lab, usual: number, most: number): Promise<{ memory: number; journal: number }> {
  const root = await lab.repository(20);
  const { promise: allUp, resolve } = Promise.withResolvers<void>();
  let up = 0;
  lab.script = async ({ said, step }) => {
    if (step > 0) return { text: "Done." };
    if (++up === AGENTS) resolve();
    await allUp;
    const first = said[0] === "file-0";
    return { tool: "bash", args: { command: first ? `touch ${lab.folder}/go; ${lines(most)}` : lines(usual) } };
  };
  const command = `until rm ${lab.folder}/go 2>/dev/null; do sleep 1; done; ${lines(most)}`;
  const plan = JSON.stringify({ jobs: AGENTS + 1, tasks: [...numbered(AGENTS, (file) => file), { command }] });
  const { pid, run } = JSON.parse(
    await lab.run(root, [...PLEACH, "run", "-f", "-", "--detach", "--json"], plan),
  ) as Report;
  const memory = await peak(
    () => megabytes(pid ?? 0, "status", "VmHWM"),
    () => lab.run(root, [...PLEACH, "wait"]),
  );
  ensure(memory > 0, "the supervisor's memory could not be read");
  return { memory, journal: statSync(join(root, ".git/pleach/runs", run, "journal.jsonl")).size / 1024 };
}
