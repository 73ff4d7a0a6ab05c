// A note beside the journal of an ended run that has no open task, which spares `pleach ls` reading that journal. The
// note holds only while the journal has the size that it names, so a retry or an undo makes it void.

import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../system/files/files.ts";
import { digest } from "../../system/text/digest.ts";
import type { RunState } from "../core/model/state.ts";
import { openTasks } from "../core/open.ts";
import { replacedBy } from "../core/replaced.ts";
import type { RunFiles } from "./files.ts";

/** What the list needs to know of a run, to tell which tasks of earlier runs it has replaced. */
export interface Replacing {
  createdAt: number;
  /** The digests of the keys that `replacedBy` gives for the run. */
  replaces: string[];
}

type Note = Replacing & { bytes: number };

export function replacingOf(state: RunState): Replacing {
  return { createdAt: state.createdAt, replaces: replacedBy(state).map((key) => digest(key)) };
}

/** Null if the run may have open tasks. */
export function readSettled(files: RunFiles): Note | null {
  try {
    const note = JSON.parse(readFileSync(noteFile(files), "utf8")) as Note;
    return note.bytes === statSync(files.journal).size ? note : null;
  } catch {
    // Without the note, the journal is read.
    return null;
  }
}

/** Writes the note if the run is settled. `state` is what the first `bytes` of the journal give. */
export function noteIfSettled(files: RunFiles, state: RunState, bytes: number): void {
  if (state.supervisor || openTasks(state).length > 0) return;
  try {
    replaceFile(noteFile(files), JSON.stringify({ bytes, ...replacingOf(state) } satisfies Note));
  } catch {
    // The note only saves time, and the disk may be full or read-only.
  }
}

function noteFile({ folder }: RunFiles): string {
  return join(folder, "settled.json");
}
