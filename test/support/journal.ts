import { readdirSync } from "node:fs";
import { join } from "node:path";

/** The records of the project's first run. */
export function journalOf(project) {
  const runs = join(project.root, ".git/pleach/runs");
  const lines = project.read(join(runs, readdirSync(runs)[0], "journal.jsonl")).split("\n");
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}
