// Finds the files that a change takes out of a compiler's or a linter's sight.

import { posix } from "node:path";
import { filesIn } from "../../worktrees/git/commits.ts";
import type { ChangedFile, FileDiff } from "../../worktrees/git/file-diffs.ts";
import { gitList } from "../../worktrees/git/git.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { isTestPath } from "./test-paths.ts";

const IGNORE_FILE = /(^|\/)\.(git)?ignore$/;
const MOST_PATTERNS = 200;

/** The files of `snapshot` that the change's new ignore patterns match. Many linters pass over those, tracked or not. */
export async function newlyIgnored(repo: Repository, snapshot: string, diffs: readonly FileDiff[]): Promise<string[]> {
  const patterns = diffs.flatMap(({ to, added }) => (to && IGNORE_FILE.test(to) ? patternsFromRoot(to, added) : []));
  if (patterns.length === 0) return [];
  const excludes = patterns.slice(0, MOST_PATTERNS).map((pattern) => `--exclude=${pattern}`);
  const matched = await gitList(repo, [
    "ls-files",
    "-z",
    "--cached",
    "--ignored",
    `--with-tree=${snapshot}`,
    ...excludes,
  ]);
  // That list also has the files of the user's index, which the change may have deleted.
  const kept = matched.length > 0 ? await filesIn(repo, snapshot) : [];
  return [...new Set(matched).intersection(new Set(kept))];
}

/** The deleted or renamed files that one of these prompts names. A test file has a finding of its own. */
export function deletedOf(files: readonly ChangedFile[], prompts: readonly string[]): string[] {
  const words = new Set(prompts.flatMap((prompt) => prompt.match(/[^\s:(]+/g) ?? []));
  return files.flatMap(({ from, to }) =>
    from !== null && from !== to && words.has(from) && !isTestPath(from) ? from : [],
  );
}

/** A pattern with a slash before its end starts in the folder of its file, and any other matches at any depth below that. */
function patternsFromRoot(file: string, lines: readonly string[]): string[] {
  const folder = posix.dirname(file);
  const patterns = lines
    .map((line) => line.replace(/^\ufeff/, "").trimEnd())
    .filter((line) => /^[^#\0]{1,500}$/.test(line));
  if (folder === ".") return patterns;
  return patterns.map((line) =>
    line.replace(/^(!?)\/?/, (_, not: string) => `${not}${folder}/${/\/./.test(line) ? "" : "**/"}`),
  );
}
