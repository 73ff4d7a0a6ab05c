// Resolves conflicts in changelogs, JSON objects and lockfiles, which need no model. The result still has to pass the
// check. Any other conflict goes to an agent.

import { fromBytes } from "../../../system/files/file-names.ts";
import { builtFile } from "../../../system/files/places.ts";
import { Threads } from "../../../system/process/threads.ts";
import { changedPaths } from "../../git/commits.ts";
import { git, gitLines } from "../../git/git.ts";
import { editTree } from "../../git/index-file.ts";
import type { Repository } from "../../git/repository.ts";
import type { ContentConflict } from "../conflicts.ts";
import { mergeDriversOf } from "../contested.ts";
import type { Merged } from "../merge.ts";
import { isLockfile, isManifestOf, undoesUpgrade } from "./lockfiles.ts";
import { ruleFor, type TextConflict } from "./text-rules.ts";

const MOST_FILES = 50;
const MOST_BYTES = 2_000_000;

/** The text rules run in a thread with limits, so that no file can stall the supervisor. */
const rules = new Threads<TextConflict, string | null>(builtFile("text-rules.js"), { ms: 20_000, heapMegabytes: 1024 });

/** Has the project's own tools bring these lockfiles up to date with the tree. Returns null if a tool fails. */
export type UpdateLockfiles = (tree: string, paths: string[]) => Promise<Map<string, Buffer> | null>;

/** Returns the tree with every conflict resolved, or null if any of them needs an agent. */
export async function autoMerge(
  repo: Repository,
  onto: string,
  { tree, contents }: Merged,
  updateLockfiles: UpdateLockfiles,
): Promise<string | null> {
  if (!contents || contents.length > MOST_FILES) return null;
  if (contents.some(({ binary }) => binary) || (await hasOwnDriver(repo, contents))) return null;
  const lockfiles = contents.filter(({ path }) => isLockfile(path));
  // A lockfile is made again from the manifests. If the task changed no manifest, that would drop the task's edit.
  const changed = lockfiles.length > 0 ? await changedPaths(repo, onto, tree) : [];
  const hasChangedManifest = ({ path }: ContentConflict): boolean => changed.some((other) => isManifestOf(path, other));
  if (!lockfiles.every(hasChangedManifest)) return null;

  const blobs = new Map<ContentConflict, string>();
  for (const conflict of contents) {
    const blob = lockfiles.includes(conflict) ? conflict.ours : await resolveFile(repo, conflict);
    if (!blob) return null;
    blobs.set(conflict, blob);
  }
  const resolved = await withBlobs(repo, tree, blobs);
  if (lockfiles.length === 0) return resolved;

  const updated = await updateLockfiles(
    resolved,
    lockfiles.map(({ path }) => path),
  );
  for (const conflict of lockfiles) {
    const content = updated?.get(conflict.path);
    if (!content) return null;
    const [base, theirs] = await Promise.all([readBlob(repo, conflict.base), readBlob(repo, conflict.theirs)]);
    const ours = fromBytes(content);
    if (undoesUpgrade({ base, ours, theirs })) return null;
    blobs.set(conflict, await git(repo, ["hash-object", "-w", "--stdin", `--path=${conflict.path}`], ours));
  }
  return withBlobs(repo, tree, blobs);
}

/** The conflicting files that `autoMerge` has a way to resolve. No lockfile's tool is run to make sure. */
export async function resolvableFiles(repo: Repository, { contents = [] }: Merged): Promise<Set<string>> {
  const resolvable = new Set<string>();
  for (const conflict of contents.length > MOST_FILES ? [] : contents) {
    if (conflict.binary || (await hasOwnDriver(repo, [conflict]))) continue;
    if (isLockfile(conflict.path) || (await resolveFile(repo, conflict))) resolvable.add(conflict.path);
  }
  return resolvable;
}

/** Whether the user has given one of the files a merge driver, or `-merge`. A conflict that comes of that is respected. */
async function hasOwnDriver(repo: Repository, conflicts: readonly ContentConflict[]): Promise<boolean> {
  const paths = conflicts.map(({ path }) => path);
  const drivers = await mergeDriversOf(repo, paths);
  return drivers.values().some((driver) => driver !== "text");
}

/** Returns the object id of the merged content, or null if no rule can merge the file. */
async function resolveFile(repo: Repository, conflict: ContentConflict): Promise<string | null> {
  const ids = [conflict.ours, conflict.theirs, ...(conflict.base ? [conflict.base] : [])];
  const sizes = await gitLines(repo, ["cat-file", "--batch-check=%(objectsize)"], ids);
  if (sizes.some((size) => Number(size) > MOST_BYTES)) return null;
  const read = (id: string | null): Promise<string> => readBlob(repo, id);
  const [base, ours, theirs] = await Promise.all([read(conflict.base), read(conflict.ours), read(conflict.theirs)]);
  const sides = { base, ours, theirs };
  const rule = ruleFor(conflict.path, conflict.mode, sides);
  if (!rule) return null;
  const result = await rules.call({ rule, sides });
  if (!("output" in result) || result.output === null) return null;
  return git(repo, ["hash-object", "-w", "--stdin"], result.output);
}

/** The content is empty for a file that does not exist. `--batch` keeps a last newline from being trimmed off. */
async function readBlob(repo: Repository, id: string | null): Promise<string> {
  return id ? (await git(repo, ["cat-file", "--batch=%(objecttype)"], `${id}\n`)).slice("blob\n".length) : "";
}

function withBlobs(repo: Repository, tree: string, blobs: ReadonlyMap<ContentConflict, string>): Promise<string> {
  return editTree(
    repo,
    tree,
    [...blobs].map(([{ path, mode }, id]) => [path, `${mode} ${id}`]),
  );
}
