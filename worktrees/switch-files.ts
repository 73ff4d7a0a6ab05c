import { lstatSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { PleachError } from "../system/error.ts";
import { unlessMissing } from "../system/files.ts";
import { some } from "../system/text.ts";
import { type Blob, isGitlink, type PathChange, pathChanges } from "./commits.ts";
import { git, nulTerminated, type Place } from "./git.ts";
import { type IndexCopy, readIndex, withIndexCopy, writeEntries } from "./index-file.ts";
import type { Checkout } from "./repository.ts";

export interface Move {
  from: string;
  to: string;
  /** An earlier try was cut short, so a path that already holds the new content, or nothing, is ours. */
  unfinished?: boolean;
  /** Called once nothing is in the way, before the first write. */
  onStart?: () => void;
}

/** The user's own content lies where a move would write. Nothing was written. */
export class InTheWay extends PleachError {
  constructor(files: readonly string[]) {
    super("failed", `your uncommitted ${some(files, 10)} would be overwritten`, ["Commit or move your change."]);
  }
}

const INDEX_COPY = "pleach-move-";

/**
 * Turns the paths that differ between two commits into the second one's, and with `stage` their index entries too.
 * Callers hold the repository lock.
 */
export async function switchFiles(checkout: Checkout, move: Move, { stage }: { stage: boolean }): Promise<void> {
  const changes = await pathChanges(checkout, move.from, move.to);
  for (const name of readdirSync(checkout.gitDir)) {
    if (name.startsWith(INDEX_COPY)) rmSync(join(checkout.gitDir, name), { force: true });
  }
  const write = async (place: IndexCopy): Promise<void> => {
    const obstacles = await findObstacles(place, changes, move, stage);
    if (obstacles.length > 0) throw new InTheWay(obstacles);
    move.onStart?.();
    // Unstaged, a path outside a sparse checkout would be written nowhere at all.
    await git(place, [
      ...(stage ? [] : ["-c", "core.sparseCheckout=false"]),
      "read-tree",
      "-m",
      "-u",
      move.from,
      move.to,
    ]);
    if (stage) renameSync(place.index, join(checkout.gitDir, "index"));
  };
  await withIndexCopy(checkout, write, INDEX_COPY);
}

/** Also leaves the changed paths' entries in `place.index` as the files are now, which read-tree requires. */
async function findObstacles(
  place: Place,
  changes: readonly PathChange[],
  move: Move,
  stage: boolean,
): Promise<string[]> {
  const expected = ({ from, to }: PathChange, blob: Blob): boolean =>
    blob === from || (blob === to && (to === null || Boolean(move.unfinished)));
  const changed = new Set(changes.map(({ path }) => path));
  const staged = await readIndex(place, changed);
  const obstacles = new Set<string>();
  const seeds: [string, Blob][] = [];
  const files: PathChange[] = [];

  for (const change of changes) {
    const { path, from, to } = change;
    const entry = staged.get(path);
    if (stage && (entry?.unmerged || !expected(change, entry?.blob ?? null))) obstacles.add(path);
    const found = look(place.root, path);
    if (found.kind === "file") {
      seeds.push([path, from]);
      files.push(change);
    } else if (isGitlink(from) || (entry?.skipWorktree && found.kind === "absent")) {
      if (!stage) seeds.push([path, from]);
    } else if (move.unfinished && found.kind === "absent" && to !== null) {
      // Git removes a file before it runs the filters for the new one, which is where a kill most often finds it.
      seeds.push([path, from]);
    } else {
      seeds.push([path, null]);
      if (!expected(change, null)) obstacles.add(path);
      const blockers = to === null || isGitlink(to) ? [] : found.blockers();
      for (const blocker of blockers) if (!changed.has(blocker)) obstacles.add(blocker);
    }
  }

  // Git hashes the files, ignored ones too, since only it knows the filters and line endings that apply.
  await writeEntries(place, seeds, move.from);
  await git(
    place,
    ["update-index", "--add", "--replace", "-z", "--stdin"],
    nulTerminated(files.map(({ path }) => path)),
  );
  const onDisk = await readIndex(place, changed);
  for (const change of files) if (!expected(change, onDisk.get(change.path)?.blob ?? null)) obstacles.add(change.path);
  return [...obstacles].sort();
}

/** `blockers` are the files that would have to go for a file to be written at the path. */
type Found = { kind: "file" } | { kind: "absent" | "other"; blockers(): string[] };

function look(root: string, path: string): Found {
  let reached = "";
  for (const part of path.split("/")) {
    reached = join(reached, part);
    const stat = unlessMissing(() => lstatSync(join(root, reached)), null);
    if (!stat) return { kind: "absent", blockers: () => [] };
    if (!stat.isDirectory()) return reached === path ? { kind: "file" } : { kind: "other", blockers: () => [reached] };
  }
  return {
    kind: "other",
    blockers: () =>
      readdirSync(join(root, path), { recursive: true, withFileTypes: true })
        .filter((entry) => !entry.isDirectory())
        .map((entry) => relative(root, join(entry.parentPath, entry.name))),
  };
}
