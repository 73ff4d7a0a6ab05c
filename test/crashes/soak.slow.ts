// npm run test:soak. Runs of each kind are resumed again and again, while their real processes are killed.
// A seed picks the kind, the moments and the victims. KILLS says how many there are to be, and SEED where to begin.
import { readFileSync, rmSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import * as fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { signal } from "../../system/process/sweep.ts";
import { createOrdeal, expectWhole, journalOf, KINDS } from "../support/ordeal.ts";
import { findMarked } from "../support/processes.ts";

const [KILLS, FIRST] = [Number(process.env.KILLS ?? 1000), Number(process.env.SEED ?? 1)];
const MOST_PER_RUN = 12;
const VICTIMS = {
  supervisor: /supervisor\.js$/,
  agent: /^pi\b|bridge\.mjs/,
  git: /^git /,
  shell: /^\/bin\/(ba)?sh -e?c /,
  everything: /./,
};

const tally = {
  runs: 0,
  "locks removed as told": 0,
  ...Object.fromEntries(Object.keys(VICTIMS).map((name) => [name, 0])),
};
const killed = () => Object.keys(VICTIMS).reduce((sum, name) => sum + tally[name], 0);
const pidsOf = (project, victim) =>
  findMarked(project.mark).processes.flatMap(({ pid }) => (VICTIMS[victim].test(commandOf(pid)) ? pid : []));

afterAll(() => {
  console.log(`${killed()} kills`, tally);
  expect(killed()).toBeGreaterThanOrEqual(KILLS);
});

test.for(Array.from({ length: KILLS }, (_, at) => FIRST + at))("seed %i", async (seed, { skip }) => {
  skip(killed() >= KILLS);
  const kind = Object.keys(KINDS)[seed % Object.keys(KINDS).length];
  const blow = fc.record({ ms: fc.nat(900), victim: fc.constantFrom(...Object.keys(VICTIMS)), which: fc.nat() });
  const { project, run } = await createOrdeal({ kind });
  await project.pleach(...run, "--detach");

  for (const { ms, victim, which } of await fc.sample(fc.noBias(blow), { seed, numRuns: MOST_PER_RUN })) {
    if (pidsOf(project, "supervisor").length === 0) await project.pleach("resume", "--detach");
    await delay(ms);
    // A git lives for a few milliseconds, so one has to lie in wait for it.
    let pids = pidsOf(project, victim);
    for (let look = 0; pids.length === 0 && look < 50; look++)
      pids = await delay(1).then(() => pidsOf(project, victim));
    if (pids.length === 0 && pidsOf(project, "supervisor").length === 0 && (await project.json("status")).ok) break;
    for (const pid of victim === "everything" || pids.length === 0 ? pids : [pids[which % pids.length]])
      signal(pid, "SIGKILL");
    tally[victim] += Number(pids.length > 0);
  }

  await project.pleach("wait");
  let report = await project.json("resume");
  // A lock that is still empty may be the user's own, so there it is they who decide.
  const [lock] = /\/\S+\/\.git\/refs\/heads\/main\.lock/.exec(report.error) ?? [];
  if (lock) {
    rmSync(lock);
    tally["locks removed as told"]++;
    report = await project.json("resume");
  }
  await expectWhole(project, report, { kind, inParts: true }).catch((error) => {
    for (const record of journalOf(project)) console.log(JSON.stringify(record).slice(0, 300));
    throw error;
  });
  tally.runs++;
});

function commandOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim();
  } catch {
    return "";
  }
}
