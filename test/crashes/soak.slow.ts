// npm run test:soak. Runs of each kind are resumed again and again, while their real processes are killed.
// A seed picks the kind, the moments and the victims. KILLS says how many there are to be, and SEED where to begin.
// KIND may list the kinds to pick from.
// @module-tag full

import { readFileSync, rmSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import * as fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { signal } from "../../system/process/sweep.ts";
import { createOrdeal, expectWhole, journalOf, KINDS } from "../support/ordeal.ts";
import { findMarked } from "../support/processes.ts";
import { chosenKinds, showJournalOnFailure } from "./selection.ts";

const [KILLS, FIRST] = [Number(process.env.KILLS ?? 1000), Number(process.env.SEED ?? 1)];
const CHOSEN = chosenKinds(Object.keys(KINDS));
const MOST_PER_RUN = 12;
const VICTIMS = {
  supervisor: /supervisor\.js$/,
  agent: /^pi\b|bridge\.mjs/,
  "git or gh": /^(git|gh) /,
  "shell or test runner": /^\/bin\/(ba)?sh -e?c |^\S*node --test$/,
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
  const kind = CHOSEN[seed % CHOSEN.length];
  // Moments are counted in records first, so that the kills reach the end of a run on a slow machine too.
  const blow = fc.record({
    records: fc.nat(16),
    ms: fc.nat(300),
    victim: fc.constantFrom(...Object.keys(VICTIMS)),
    which: fc.nat(),
  });
  const { project, run } = await createOrdeal({ kind });
  showJournalOnFailure(project);
  await project.pleach(...run, "--detach");

  for (const { records, ms, victim, which } of await fc.sample(fc.noBias(blow), { seed, numRuns: MOST_PER_RUN })) {
    if (pidsOf(project, "supervisor").length === 0) await project.pleach("resume", "--detach");
    await letItWork(project, records);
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

  await letItWork(project, Infinity);
  let report = await project.json("resume");
  // A lock that is still empty may be the user's own, so there it is they who decide.
  const [lock] = /\/\S+\/\.git\/refs\/heads\/main\.lock/.exec(report.error) ?? [];
  if (lock) {
    rmSync(lock);
    tally["locks removed as told"]++;
    report = await project.json("resume");
  }
  await expectWhole(project, report, { kind, inParts: true });
  tally.runs++;
});

/**
 * Waits until the journal has so many more records, or the supervisor has gone. A run that follows pull requests does not end
 * when a kill has cost it a task or a push, so there the user resumes it while it runs.
 */
async function letItWork(project, records) {
  const goal = journalOf(project).length + records;
  for (let journal = journalOf(project); journal.length < goal; journal = await delay(50, project).then(journalOf)) {
    if (!VICTIMS.supervisor.test(commandOf(journal.findLast(({ type }) => type === "opened").pid))) return;
    const sinceResume = journal.slice(journal.findLastIndex(({ type }) => type === "resumed") + 1);
    if (project.hub && sinceResume.some(isLoss)) await project.pleach("resume", "--detach");
  }
}

function isLoss({ type, ending, error }) {
  return type === "published" ? error !== null : ending?.interruption === "task";
}

function commandOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim();
  } catch {
    return "";
  }
}
