// Lists and measures the ignored files that are kept for tasks.

import { join } from "node:path";
import { listIfExists } from "../../system/files/files.ts";
import { fileSize } from "../../system/text/text.ts";
import { listKept } from "../../worktrees/files/kept-files.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { RunFiles } from "../journal/files.ts";

const LARGE_BYTES = 100 * 2 ** 20;

/** The folders of kept files, one for each task of the run that has any. */
export function keptFoldersOf(files: RunFiles): string[] {
  return listIfExists(files.ignored("")).map((task) => files.ignored(task));
}

/** A notice for the user. Null unless the kept files of all runs together have grown large. */
export async function remarkOnSize(repo: Repository): Promise<string | null> {
  // A cluster's worker has runs without journals, so the runs are found by their folders.
  const runs = listIfExists(join(repo.commonDir, "pleach", "runs")).map((id) => new RunFiles(repo, id));
  let bytes = 0;
  for (const folder of runs.flatMap(keptFoldersOf)) bytes += (await listKept(folder))?.bytes ?? 0;
  if (bytes < LARGE_BYTES) return null;
  return `the ignored files that are kept for tasks have grown large: ${fileSize(bytes)}. To see where they are: pleach clean --dry-run`;
}
