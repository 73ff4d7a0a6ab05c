// npm run test:crashes. For each kind of run, the supervisor is killed at its first record, its second, and so on.
// To run less, set KIND to some kinds, FROM and TO to the first and the last record, and STEP to take only every nth.
// @module-tag full

import { describe, expect, inject, test } from "vitest";
import { crashing } from "../support/commands.ts";
import { createOrdeal, expectWhole, journalOf, KINDS } from "../support/ordeal.ts";
import { chosenKinds, showJournalOnFailure } from "./selection.ts";

const MOST_RECORDS = 300;
const { FROM = 1, TO = MOST_RECORDS, STEP = 1 } = process.env;
const CHOSEN = Array.from({ length: (TO - FROM) / STEP + 1 }, (_, at) => Number(FROM) + at * STEP);
const RECORDS = CHOSEN.filter((_, at) => at % inject("parts") === inject("part"));

describe.each(chosenKinds(Object.keys(KINDS).filter((kind) => kind !== "plain")))("%s", (kind) => {
  // A journal's length varies from run to run, so one run that ends before its kill is not yet the end of the matrix.
  let unkilledInARow = 0;

  test.for(RECORDS)("record %i", async (record, { skip }) => {
    skip(unkilledInARow >= 2);
    const { project, run } = await createOrdeal({ kind });
    showJournalOnFailure(project);
    await project.pleach(...run, crashing({ CRASH_AT: String(record) }));
    const { length } = journalOf(project);
    expect(length, "the supervisor was not killed").toBeLessThanOrEqual(record);
    expect(length, "the matrix is too short for this kind").toBeLessThan(MOST_RECORDS);
    unkilledInARow = length < record ? unkilledInARow + 1 : 0;

    await expectWhole(project, await project.json("resume"), { kind });
    // Only a run that was killed is counted.
    skip(length < record);
  });
});
