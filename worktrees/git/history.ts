// Reads messages, statistics and patches from a repository's history.

import { toGlob } from "../../system/files/file-names.ts";
import { git, gitBytes, gitLines, gitList } from "./git.ts";
import type { Checkout } from "./repository.ts";

/** Arguments for `rev-list` that leave out the commits which pleach has landed. */
const NOT_OURS: readonly string[] = ["--no-commit-header", "--invert-grep", "--grep=^Pleach-Task: "];

export interface FileStat {
  path: string;
  /** Null for a binary file. */
  insertions: number | null;
  deletions: number | null;
}

/** The subjects of the newest commits that `to` has and `from` lacks, oldest first. */
export async function subjectsBetween(checkout: Checkout, from: string, to: string, max: number): Promise<string[]> {
  const flags = [`--max-count=${max}`, "--first-parent", "--no-commit-header", "--encoding=UTF-8", "--format=%s"];
  return (await gitLines(checkout, ["rev-list", ...flags, to, `^${from}`, "--"])).reverse();
}

/** How many commits `to` has and `from` lacks. */
export async function countBetween(checkout: Checkout, from: string, to: string): Promise<number> {
  return Number(await git(checkout, ["rev-list", "--count", to, `^${from}`, "--"]));
}

/** The whole messages of the newest commits that `to` has, `from` lacks, and that change these files. Oldest first. */
export async function messagesAbout(
  checkout: Checkout,
  { from, to }: Record<"from" | "to", string>,
  files: readonly string[],
  max: number,
): Promise<string[]> {
  const flags = [`--max-count=${max}`, "--no-commit-header", "--no-merges", "--encoding=UTF-8", "--format=%B%x00"];
  const paths = files.slice(0, 100).map((file) => `./${toGlob(file)}`);
  const messages = await gitList(checkout, ["--glob-pathspecs", "rev-list", ...flags, to, `^${from}`, "--", ...paths]);
  return messages.map((message) => message.trim()).reverse();
}

/** The newest subjects first. Merges and pleach's own commits are left out, as poor examples of the project's style. */
export async function recentSubjects(checkout: Checkout, commit: string, max: number): Promise<string[]> {
  return gitLines(checkout, ["rev-list", `--max-count=${max}`, "--no-merges", ...NOT_OURS, "--format=%s", commit]);
}

/** The trailers of the commits that `to` has and all of `from` lack, each once, and without pleach's own. */
export async function trailersBetween(checkout: Checkout, from: readonly string[], to: string): Promise<string[]> {
  const lines = await gitLines(checkout, [
    "rev-list",
    "--reverse",
    ...NOT_OURS,
    "--format=%(trailers:only,unfold)",
    to,
    ...from.map((commit) => `^${commit}`),
  ]);
  return [...new Set(lines)].filter((line) => !/^Pleach-/i.test(line));
}

export async function diffStat(checkout: Checkout, from: string, to: string): Promise<FileStat[]> {
  const lines = await gitList(checkout, ["diff-tree", "-r", "-z", "--numstat", "--no-renames", from, to]);
  const count = (field?: string): number | null => (field === "-" ? null : Number(field));
  return lines.map((line) => {
    const [insertions, deletions, ...path] = line.split("\t");
    return { path: path.join("\t"), insertions: count(insertions), deletions: count(deletions) };
  });
}

/** A patch that `git apply` takes, whatever the user's diff settings are. */
export async function patch(
  checkout: Checkout,
  from: string,
  to: string,
  { binary }: { binary: boolean },
): Promise<Buffer> {
  const args = ["diff-tree", "--patch", "--find-renames", ...(binary ? ["--binary"] : []), from, to];
  return gitBytes(checkout, args);
}
