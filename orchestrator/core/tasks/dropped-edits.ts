// Tells whether the repair of a conflict has lost the edit of either side.

import { some } from "../../../system/text/text.ts";
import type { Blob, PathChange } from "../../../worktrees/git/commits.ts";
import type { ContestedFile } from "../../../worktrees/merge/contested.ts";
import type { Finding } from "../model/public-types.ts";

/** The ways in which a contested file can come to lack one side's edit. Each text is followed by the files' names. */
const LOSSES = {
  untouched: {
    kind: "unresolved",
    text: "it left a conflict without markers as git left it, with the two sides not combined, in",
  },
  overwrote: {
    kind: "unresolved",
    text: "it resolved a conflict by taking its own version of the whole file, which also undoes merged edits that did not conflict, in",
  },
  keptOurs: {
    kind: "edit-dropped",
    text: "it resolved a conflict by keeping only the merged work's side, so its own edit is gone from",
  },
  keptTheirs: {
    kind: "edit-dropped",
    text: "it resolved a conflict by keeping only its own side, which replaces the merged work's edit to",
  },
  overruled: { kind: "edit-dropped", text: "your merge driver kept the merged work's side, so its edit is gone from" },
} as const satisfies Record<string, Pick<Finding, "kind" | "text">>;

type Loss = keyof typeof LOSSES;

/**
 * `changes` are the task's whole change after the repair. Choosing one side of a conflict is the agent's decision to make,
 * so that is only listed. An edit that is lost without such a choice makes the task `unresolved`, which holds it.
 */
export function findDroppedEdits(contested: readonly ContestedFile[], changes: readonly PathChange[]): Finding[] {
  const versions = new Map(changes.map(({ path, to }) => [path, to]));
  const written = new Set(versions.values());
  const byLoss = Map.groupBy(contested, (file) => lossIn(file, versions, written));
  return [...byLoss].flatMap(([loss, files]) => {
    const paths = files.map(({ path }) => path);
    return loss ? toFinding(loss, paths) : [];
  });
}

/** The finding for files in which the user's merge driver has dropped the task's edit without reporting a conflict. */
export function overruledEdits(files: string[]): Finding[] {
  return files.length > 0 ? [toFinding("overruled", files)] : [];
}

/** `versions` has the files that the task changes, by path. `written` has all of their contents. */
function lossIn(file: ContestedFile, versions: ReadonlyMap<string, Blob>, written: ReadonlySet<Blob>): Loss | null {
  const now = versions.has(file.path) ? versions.get(file.path) : file.before;
  if (now === file.left && file.how === "overruled") return "overruled";
  if (now === file.left && file.how === "unmarked") return "untouched";
  const wasRenamed = now === null && written.has(file.left);
  if (wasRenamed) return null;
  if (now === file.theirs) return file.hasMergedEdits ? "overwrote" : "keptTheirs";
  return now === file.before || now === file.ours ? "keptOurs" : null;
}

function toFinding(loss: Loss, files: string[]): Finding {
  const { kind, text } = LOSSES[loss];
  return { kind, files, text: `${text} ${some(files)}` };
}
