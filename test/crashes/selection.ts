// What the matrix and the soak share: which kinds they run, and what they show of a run that is not whole.
import { onTestFailed, onTestFinished } from "vitest";
import { journalOf, KINDS } from "../support/ordeal.ts";

/** The kinds that KIND lists, with commas between them, or else those that are given. */
export function chosenKinds(usual) {
  const kinds = process.env.KIND?.split(",") ?? usual;
  const unknown = kinds.find((kind) => !Object.hasOwn(KINDS, kind));
  if (unknown !== undefined)
    throw new Error(`"${unknown}" is no kind of run. KIND takes: ${Object.keys(KINDS).join()}`);
  return kinds;
}

/** If the test fails, prints the run's journal, which is removed with the project. */
export function showJournalOnFailure(project) {
  let journal = [];
  onTestFinished(() => void (journal = journalOf(project)));
  onTestFailed(() => console.log(journal.map((record) => JSON.stringify(record).slice(0, 400)).join("\n")));
}
