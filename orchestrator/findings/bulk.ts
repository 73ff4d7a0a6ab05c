// Makes the finding `large`, for what does not belong in git: large files, and folders of dependencies or build output.

import { posix } from "node:path";
import { foldersOf } from "../../system/files/file-names.ts";
import { fileSize, some } from "../../system/text/text.ts";
import { addedPaths, type ChangedFile } from "../../worktrees/git/file-diffs.ts";
import type { Place } from "../../worktrees/git/git.ts";
import type { Finding } from "../core/model/public-types.ts";

export const LARGE_BYTES = 10 * 2 ** 20;
const DEPENDENCY_FOLDER = /(^|\/)(node_modules|bower_components|\.pnpm-store|\.?venv|site-packages|\.tox)$/;
/** Tools put these files in the folders that they generate. */
const MARKER = /\/(CACHEDIR\.TAG|pyvenv\.cfg)$/;

export interface Bulk {
  findings: Finding[];
  /** The new files in folders of dependencies or build output. */
  generated: ChangedFile[];
  /** All other changed files. */
  others: ChangedFile[];
}

export async function findBulk(
  place: Place,
  base: string,
  snapshot: string,
  files: readonly ChangedFile[],
): Promise<Bulk> {
  const folders = await findGeneratedFolders(place, base, snapshot, files);
  const isInGeneratedFolder = (path: string): boolean => foldersOf(path).some((folder) => folders.has(folder));
  const isGenerated = ({ from, to }: ChangedFile): boolean => from === null && isInGeneratedFolder(to ?? "");
  const others = files.filter((file) => !isGenerated(file));
  const outermost = [...folders].filter((folder) => !isInGeneratedFolder(folder));

  // A large file that has only moved, or was copied from another changed file, adds nothing to the repository.
  const oldContents = new Set(files.map(({ old }) => old?.id));
  const large = others.filter(({ now }) => now !== null && now.bytes > LARGE_BYTES && !oldContents.has(now.id));
  const names = [
    ...large.map(({ to, now }) => `${to} (${fileSize(now?.bytes ?? 0)})`),
    ...outermost.map((folder) => `the ${DEPENDENCY_FOLDER.test(folder) ? "dependency" : "generated"} folder ${folder}`),
  ];
  const paths = [...large.flatMap(({ to }) => to ?? []), ...outermost];
  return {
    findings: paths.length > 0 ? [{ kind: "large", files: paths, text: `it adds ${some(names)}` }] : [],
    generated: files.filter(isGenerated),
    others,
  };
}

/**
 * A folder that gains a tool's marker is generated, even if it held tracked files before, such as a `.gitkeep`. A name such
 * as `node_modules` counts only for a new folder, since one that the project tracks already is the project's own choice.
 */
async function findGeneratedFolders(
  place: Place,
  base: string,
  snapshot: string,
  files: readonly ChangedFile[],
): Promise<Set<string>> {
  const added = files.flatMap(({ from, to }) => (from === null && to !== null ? to : []));
  const marked = new Set(added.filter((path) => MARKER.test(path)).map((path) => posix.dirname(path)));
  const named = new Set(added.flatMap(foldersOf).filter((folder) => DEPENDENCY_FOLDER.test(folder)));
  return named.size > 0 ? named.intersection(await addedPaths(place, base, snapshot)).union(marked) : marked;
}
