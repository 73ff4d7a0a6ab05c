// npm run bench -- [CASE...] [--rounds N] [--chart FILE]. See docs/performance.md.
import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { agents } from "./cases/agents.ts";
import { fix } from "./cases/fix.ts";
import { landed } from "./cases/landed.ts";
import { lanes } from "./cases/lanes.ts";
import { ls } from "./cases/ls.ts";
import { pool } from "./cases/pool.ts";
import { queue } from "./cases/queue.ts";
import { refs } from "./cases/refs.ts";
import { scale } from "./cases/scale.ts";
import { setup } from "./cases/setup.ts";
import { status } from "./cases/status.ts";
import { streams } from "./cases/streams.ts";
import { subagents } from "./cases/subagents.ts";
import { workloads } from "./cases/workloads.ts";
import { toChart } from "./chart.ts";
import { type Case, type Reading, short, sumUp, toTable } from "./figures.ts";
import { Lab } from "./lab.ts";

const CASES: Readonly<Record<string, Case>> = {
  agents,
  setup,
  queue,
  lanes,
  workloads,
  fix,
  subagents,
  scale,
  status,
  landed,
  ls,
  streams,
  pool,
  refs,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "5" }, chart: { type: "string" } },
});
const readings: Reading[] = [];
for (const name of positionals.length > 0 ? positionals : Object.keys(CASES)) {
  const chosen = CASES[name];
  if (!chosen) throw new Error(`there is no case "${name}". The cases are: ${Object.keys(CASES).join(", ")}`);
  const lab = await Lab.open();
  try {
    const measure = await chosen.prepare(lab);
    for (let round = 1; round <= Math.min(Number(values.rounds), chosen.mostRounds ?? Infinity); round++) {
      const taken = await measure();
      readings.push(...taken);
      const shown = taken.map(
        ({ ours, beside, unit }) => `${short(ours)}${beside ? ` / ${short(beside)}` : ""} ${unit}`,
      );
      console.error(`${name} ${round}: ${shown.join(", ")}`);
    }
  } finally {
    await lab.close();
  }
}
const figures = sumUp(readings);
console.log(
  `${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.version}, a scripted model\n\n${toTable(figures)}`,
);
if (values.chart) writeFileSync(values.chart, toChart(figures));
