import { treeOf } from "./commits.ts";
import { git, gitFailure, type Place, tryGit } from "./git.ts";

/** The difference from `base` to `snapshot`, whatever the history around them. */
export interface Change {
  /** Null for a branch with a history of its own, in which git finds the base. */
  base: string | null;
  snapshot: string;
}

export interface Merged {
  /** With conflict markers where there are conflicts. */
  tree: string;
  conflicts: string[];
  /** Git's words for each conflict. */
  notes: string[];
}

/** Merges in memory: no file, index or ref is touched. */
export async function mergeChange(place: Place, onto: string, { base, snapshot }: Change): Promise<Merged> {
  if (base === onto) return { tree: await treeOf(place, snapshot), conflicts: [], notes: [] };
  // Squashed history would give git the wrong merge base, and before 2.40 it cannot be told the right one.
  const sides =
    base === null ? [onto, snapshot] : await Promise.all([onto, snapshot].map((side) => onBase(place, side, base)));
  const args = ["merge-tree", "--write-tree", "--name-only", "-z", ...sides];
  const result = await tryGit(place, args);
  const [tree = "", ...fields] = result.stdout.split("\0");
  if (result.code > 1 || tree === "") throw gitFailure(args, result);
  if (result.code === 0) return { tree, conflicts: [], notes: [] };

  const end = fields.indexOf("");
  const notes: string[] = [];
  const paths: string[] = [];
  // Each message is: a count, that many paths, a type, a text.
  for (let at = end + 1; at < fields.length - 1; at += Number(fields[at]) + 3) {
    const after = at + 1 + Number(fields[at]);
    if (!fields[after]?.startsWith("CONFLICT")) continue;
    paths.push(...fields.slice(at + 1, after));
    notes.push(
      (fields[after + 1] ?? "")
        .trim()
        .replaceAll(sides[0] ?? "", "the merged work")
        .replaceAll(sides[1] ?? "", "this change"),
    );
  }
  // Some conflicts, such as a folder renamed two ways, leave no unmerged file.
  return { tree, conflicts: end > 0 ? fields.slice(0, end) : [...new Set(paths)], notes };
}

function onBase(place: Place, commit: string, base: string): Promise<string> {
  return git(place, ["commit-tree", "-p", base, "-m", "merge side", `${commit}^{tree}`]);
}
