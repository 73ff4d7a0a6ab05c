import { appendFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Case, spread } from "../figures.ts";
import { ensure, type Lab, numbered, PLEACH, seconds } from "../lab.ts";

const OLD_RUNS = 500;
const STARTS = 9;

/** How long `pleach ls` takes in a repository with many old runs, each a copy of a real one. */
export const ls: Case = {
  async prepare(lab) {
    const plan = { check: "true", tasks: numbered(4, (file) => ({ prompt: `Write ${file}` })) };
    const landed = await withOldRuns(lab, plan, []);
    const waiting = await withOldRuns(lab, plan, ["--no-land"]);
    return async () => [
      { name: "pleach ls, 500 old runs that landed", unit: "ms", ours: await time(lab, landed, 0), goal: 500 },
      { name: "the same, with 2,004 tasks still open", unit: "ms", ours: await time(lab, waiting, 2004), goal: 500 },
    ];
  },
};

async function withOldRuns(lab: Lab, plan: object, flags: readonly string[]): Promise<string> {
  const root = await lab.repository(20);
  await lab.run(root, [...PLEACH, "run", "-f", "-", ...flags], JSON.stringify(plan));
  const runs = join(root, ".git/pleach/runs");
  const [real = ""] = readdirSync(runs);
  const files = readdirSync(join(runs, real), { withFileTypes: true }).filter((entry) => entry.isFile());
  const ids = Array.from({ length: OLD_RUNS }, (_, at) => `0101-${String(at).padStart(4, "0")}`);
  for (const id of ids) {
    mkdirSync(join(runs, id));
    for (const { name } of files)
      writeFileSync(join(runs, id, name), readFileSync(join(runs, real, name), "utf8").replaceAll(real, id));
  }
  appendFileSync(join(root, ".git/pleach/order"), `\n${ids.join("\n")}`);
  const branches = ids.map((id) => `create refs/heads/pleach/${id}/result pleach/${real}/result\n`);
  if (flags.length > 0) await lab.run(root, ["git", "update-ref", "--stdin"], branches.join(""));
  return root;
}

async function time(lab: Lab, root: string, open: number): Promise<number> {
  const { tasks } = JSON.parse(await lab.run(root, [...PLEACH, "ls", "--json"])) as { tasks: unknown[] };
  ensure(tasks.length === open, `${tasks.length} tasks are listed, and ${open} are open`);
  const times: number[] = [];
  while (times.length < STARTS) times.push(1000 * (await seconds(() => lab.run(root, [...PLEACH, "ls"]))));
  return spread(times).median;
}
