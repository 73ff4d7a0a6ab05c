// `pleach wait`: waits for the end of a run, and prints its summary.

import { countRecords } from "../journal/journal.ts";
import { follow } from "./follow.ts";
import { type JsonOption, selectRun } from "./select.ts";

export default async function wait(run: string | undefined, { json }: JsonOption): Promise<number> {
  const { repo, files } = await selectRun(run);
  const { status } = await follow(repo, files, { json, plain: true, since: countRecords(files) });
  return status;
}
