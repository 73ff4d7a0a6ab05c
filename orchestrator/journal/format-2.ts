// Converts the records of format 2 to those of the present format, as they are read. The file itself is never rewritten.

import type { CheckRun } from "../core/model/check-run.ts";
import type { JournalRecord, RunHeader } from "../core/model/records.ts";

/** Where a built-in recipe lies in any installation of pleach. */
const BUILT_IN_RECIPE = /(?<=^|\/)dist\/recipes\/(best-of|map|plan|research|review)\.js$/;

/** In format 2, one such record covered a run of the check, its retries, and its reruns after it had edited files. */
interface OldChecked {
  type: "checked";
  at: number;
  commit: string;
  tree: string;
  version: number;
  /** Format 1 had neither `clean` nor `alone`. */
  verdict: Omit<CheckRun, "clean" | "alone"> & { clean?: boolean; alone?: boolean; rewrite?: object };
  /** The check passed only when it was run again. */
  flaky: boolean;
  /** The check did not run, since its verdict on the tree was known. */
  reused?: true;
}

/** Each old record becomes exactly one new record, since a message's id is the number of its record. */
export function fromFormat2(record: JournalRecord, header: RunHeader | undefined): JournalRecord {
  if (record.type === "checked") return fromOldChecked(record as unknown as OldChecked);
  if (record.type === "created" && record.header) return { ...record, header: withPresentRecipe(record.header) };
  // The built-in recipes have changed since, so a replay must not compare their calls' arguments. What the old `review`
  // recipe was holding stays held, for the user to decide on.
  if ("call" in record && record.call && BUILT_IN_RECIPE.test(header?.recipe?.file ?? ""))
    return { ...record, call: { ...record.call, hash: "" } };
  return record;
}

/** Format 2 stored a built-in recipe's absolute path, in an installation that an upgrade may have removed. */
function withPresentRecipe(header: RunHeader): RunHeader {
  const { recipe } = header;
  const path = BUILT_IN_RECIPE.exec(recipe?.file ?? "")?.[0];
  return recipe && path ? { ...header, recipe: { ...recipe, file: path } } : header;
}

function fromOldChecked({ at, commit, tree, version, verdict, flaky, reused }: OldChecked): JournalRecord {
  if (reused) return { type: "found tree", at, commit, tree };
  const { green, account, output, log, ms, leftovers, names, alone = false, rewrite } = verdict;
  // The record does not say which of the check's edits may land, so such a run is no proof, and the check runs again.
  const clean = (verdict.clean ?? false) && rewrite === undefined;
  const run = { green, clean, alone, account, output, log, ms, leftovers, names };
  return { type: "checked", at, commit, tree, version, run, afterRetry: flaky };
}
