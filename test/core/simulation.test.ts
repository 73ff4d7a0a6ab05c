// Tests pleach's promises on thousands of simulated runs of the core. support/simulation/promises.ts lists them.

import { expect, test } from "vitest";
import * as core from "../support/simulation/core.ts";
import { FAULTS } from "../support/simulation/faults.ts";
import { deliverEverything, simulate } from "../support/simulation/user.ts";

const RUNS = Number(process.env.SIMULATIONS ?? 3000);
const seeds = (count) => Array.from({ length: count }, (_, at) => at + 1);

test(`in ${RUNS} runs only green and approved work is delivered, none twice, none is lost, and each run ends`, async () => {
  const types = new Set();
  for (const seed of seeds(RUNS)) for (const { record } of (await simulate(core, seed)).journal) types.add(record.type);

  // The simulation proves little unless it also reaches the records that are rare.
  const rare = [
    "abandoned",
    "amended",
    "cancelled",
    "cleared",
    "left out",
    "combined",
    "declined",
    "known failures",
    "parked",
    "tried",
    "found landed",
    "found tree",
    "questioned",
    "recovered",
    "reminded",
    "republish",
    "review began",
    "rewound",
    "undelivered",
  ];
  expect([...types]).toEqual(expect.arrayContaining(rare));
});

test("a run goes on to a valid end from each of its records", async () => {
  let cuts = 0;
  for (const seed of seeds(RUNS / 100)) {
    const whole = await simulate(core, seed);
    for (let records = 2; records <= whole.journal.length; records++, cuts++) {
      const run = whole.cutAt(records);
      run.crash();
      await deliverEverything(run).catch((error) =>
        expect.unreachable(`seed ${seed}, record ${records}: ${error.message}`),
      );
    }
  }
  expect(cuts).toBeGreaterThan(RUNS);
});

test.each(FAULTS)("it catches the fault that $name", async ({ parts, complaint }) => {
  const simulateAll = async () => {
    for (const seed of seeds(3000)) await simulate({ ...core, ...parts }, seed);
  };
  await expect(simulateAll()).rejects.toThrow(complaint);
});
