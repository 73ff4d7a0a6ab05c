// Journals as a release wrote them, each with the report that it gave. They are never edited: a new format gets a new folder.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FORMAT } from "../orchestrator/core/model/records.ts";
import { RunFiles } from "../orchestrator/journal/files.ts";
import { isClosed } from "../orchestrator/journal/lookup.ts";
import { createProject } from "./support/project.ts";

const FOLDER = join(import.meta.dirname, "fixtures");
const JOURNALS = globSync("format-*/*.jsonl", { cwd: FOLDER });
const read = (name) => readFileSync(join(FOLDER, name), "utf8");

/** Where a release's report was wrong. After `resume --check`, 9d16f60 counted the old check's runs as the new one's. */
const CORRECTIONS = { "format-2/undo.jsonl": { checks: 6 } };

function withJournal(run, journal) {
  const project = createProject();
  project.write({ ".git/pleach/order": run, [`.git/pleach/runs/${run}/journal.jsonl`]: journal });
  return project;
}

test.each(JOURNALS)("%s opens whole", async (name) => {
  const { session, ...report } = JSON.parse(read(name.replace(".jsonl", ".report.json")));
  const project = withJournal(report.run, read(name));

  expect(await project.json("status")).toMatchObject({
    ...report,
    ...CORRECTIONS[name],
    session: session.replace("/scratch", project.scratch),
  });
  const events = (await project.pleach("watch", "--json")).stdout.split("\n").map((line) => JSON.parse(line));
  const last = new Map(events.filter(({ type }) => type === "task").map(({ task, state }) => [task, state]));
  expect(Object.fromEntries(last)).toEqual(Object.fromEntries(report.tasks.map(({ id, state }) => [id, state])));
});

test("the present format has its journals, and a later one is refused by name", async () => {
  expect(JOURNALS.filter((name) => name.startsWith(`format-${FORMAT}/`))).not.toEqual([]);
  const newer = read(JOURNALS[0]).replace(/"format":\d+/, `"format":${FORMAT + 1}`);
  expect((await withJournal("0101-abcd", newer).pleach("status")).stderr).toContain("written by a newer pleach");
});

test("only a whole `closed` record at the journal's end says that a run has no supervisor", () => {
  const endsClosed = (journal) =>
    isClosed(new RunFiles({ commonDir: join(withJournal("0101-abcd", journal).root, ".git") }, "0101-abcd"));
  const closed = read(JOURNALS[0]);
  const recipesValue = JSON.stringify({ at: 1, type: "answered", value: { type: "closed" } });
  expect([closed, closed.trimEnd(), `${closed}${recipesValue}\n`].map(endsClosed)).toEqual([true, false, false]);
});
