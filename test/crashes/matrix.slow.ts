// npm run test:crashes. For each kind of run, the supervisor is killed at its first record, its second, and so on.
import { describe, test } from "vitest";
import { crashing } from "../support/commands.ts";
import { createOrdeal, expectWhole, journalOf, KINDS } from "../support/ordeal.ts";

const RECORDS = Array.from({ length: 200 }, (_, at) => at + 1);

describe.each(Object.keys(KINDS).filter((kind) => kind !== "plain"))("%s", (kind) => {
  // A journal's length varies by a few records from run to run.
  let pastTheEnd = 0;

  test.for(RECORDS)("record %i", async (record, { skip }) => {
    skip(pastTheEnd >= 3);
    const { project, run } = await createOrdeal({ kind });
    await project.pleach(...run, crashing({ CRASH_AT: String(record) }));
    if (journalOf(project).length < record) skip(++pastTheEnd > 0);
    await expectWhole(project, await project.json("resume"), { kind });
  });
});
