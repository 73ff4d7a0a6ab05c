// Parses what `git merge-tree -z` prints about conflicts. As in git, "ours" is the work that has been merged so far, and
// "theirs" is the change that is being merged into it.

import type { Blob } from "../git/commits.ts";

export interface Conflicts {
  /** The paths that conflict. */
  conflicts: string[];
  /** Git's own description of each conflict. */
  notes: string[];
  /** The versions of each file that git has left unmerged. */
  unmerged?: UnmergedFile[] | undefined;
  /** Set only if every conflict is about the content of a plain file, and none about names, links or deletions. */
  contents?: ContentConflict[] | undefined;
  /** The commit ids that git has written after the conflict markers of each side. */
  labels?: Record<"ours" | "theirs", string> | undefined;
}

/** A version is null if that side has nothing at the path. */
export interface UnmergedFile {
  path: string;
  base: Blob;
  ours: Blob;
  theirs: Blob;
  /** The file got this made-up name, because something else has its real one. */
  isMovedAside: boolean;
}

/** The object ids of a plain file's three versions. `base` is null if both sides have added the file. */
export interface ContentConflict {
  path: string;
  mode: string;
  base: string | null;
  ours: string;
  theirs: string;
  /** Git takes the file for binary, by its content or by its attributes. */
  binary: boolean;
}

interface ConflictMessage {
  paths: string[];
  type: string;
  text: string;
}

/** Git renames a file to PATH~COMMIT when a folder, or a file of another type, has the same path. */
export const MOVED_ASIDE = /~[0-9a-f]{40,}$/;

const CONTENTS = "CONFLICT (contents)";
const BINARY = "CONFLICT (binary)";

/** `fields` are those after the tree's id: the unmerged index entries, an empty field, and then the messages. */
export function readConflicts(fields: readonly string[], commits: Record<"ours" | "theirs", string>): Conflicts {
  const divider = fields.indexOf("");
  const unmerged = readEntries(fields.slice(0, divider));
  const messages = readMessages(fields.slice(divider + 1));

  const binaryPaths = new Set(messages.filter(({ type }) => type === BINARY).flatMap(({ paths }) => paths));
  const contents = unmerged.flatMap((file) => toContentConflict(file, binaryPaths) ?? []);
  const isOnlyAboutContent =
    contents.length === unmerged.length && messages.every(({ type }) => type === CONTENTS || type === BINARY);
  // Some conflicts, such as a folder that was renamed in two ways, leave no unmerged file.
  const conflicts = unmerged.length > 0 ? unmerged.map(({ path }) => path) : messages.flatMap(({ paths }) => paths);
  return {
    conflicts: [...new Set(conflicts)],
    notes: messages.map(({ text }) =>
      text.replaceAll(commits.ours, "the merged work").replaceAll(commits.theirs, "this change"),
    ),
    unmerged,
    contents: isOnlyAboutContent ? contents : undefined,
    labels: commits,
  };
}

/** Each entry is `MODE ID STAGE`, a tab and the path. Stage 1 is the base, 2 is ours and 3 is theirs. */
function readEntries(entries: readonly string[]): UnmergedFile[] {
  const byPath = Map.groupBy(entries, (entry) => entry.slice(entry.indexOf("\t") + 1));
  return [...byPath].map(([path, stages]) => {
    const parsed = stages.map((entry) => entry.split(/[ \t]/, 3));
    const version = (stage: string): Blob =>
      parsed
        .find((parts) => parts[2] === stage)
        ?.slice(0, 2)
        .join(" ") ?? null;
    return { path, base: version("1"), ours: version("2"), theirs: version("3"), isMovedAside: MOVED_ASIDE.test(path) };
  });
}

/** Each message is a count, that many paths, a type and a text. Those that only report progress are left out. */
function readMessages(fields: readonly string[]): ConflictMessage[] {
  const messages: ConflictMessage[] = [];
  let at = 0;
  while (at < fields.length - 1) {
    const typeAt = at + 1 + Number(fields[at]);
    const [type = "", text = ""] = fields.slice(typeAt, typeAt + 2);
    if (type.startsWith("CONFLICT")) messages.push({ paths: fields.slice(at + 1, typeAt), type, text: text.trim() });
    at = typeAt + 2;
  }
  return messages;
}

function toContentConflict(file: UnmergedFile, binaryPaths: ReadonlySet<string>): ContentConflict | null {
  const { path } = file;
  const [baseMode, base = null] = file.base?.split(" ") ?? [];
  const [ourMode, ours] = file.ours?.split(" ") ?? [];
  const [theirMode, theirs] = file.theirs?.split(" ") ?? [];
  const mode = ourMode === baseMode ? theirMode : ourMode;
  const arePlainFiles = [baseMode, ourMode, theirMode].every((each) => each === undefined || each.startsWith("100"));
  if (!ours || !theirs || !mode || !arePlainFiles) return null;
  return { path, mode, base, ours, theirs, binary: binaryPaths.has(path) };
}
