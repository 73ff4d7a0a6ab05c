// A sandboxed worktree's stash goes with its git folder, and a task can be cut short between `stash` and `pop`.
// So the commit that saves its files has the stash's entries as further parents, and names them in trailers.
import { join } from "node:path";
import { readPlainFile } from "../system/files.ts";
import { git, tryGit } from "./git.ts";
import type { Checkout, Repository } from "./repository.ts";

const TRAILER = "Pleach-Stash";

/** Oldest first. */
export function stashedCommits({ gitDir, confine }: Checkout): string[] {
  return confine ? reflogOf(gitDir, "refs/stash") : [];
}

/** The commits that a ref has been at, oldest first. No git is asked, so it is safe in a folder that a task wrote. */
export function reflogOf(gitDir: string, ref: string): string[] {
  const log = readPlainFile(join(gitDir, "logs", ref))?.content.toString();
  return log?.match(/(?<=^\w+ )\w+/gm) ?? [];
}

export function withStashTrailers(message: string, stashed: readonly string[]): string {
  return stashed.length === 0 ? message : [message, "", ...stashed.map((id) => `${TRAILER}: ${id}`)].join("\n");
}

/** Fills the stash with what was in it when the commit was saved. */
export async function restoreStash(repo: Repository, checkout: Checkout, commit: string): Promise<void> {
  const named = await git(repo, ["rev-list", "-1", `--format=%(trailers:key=${TRAILER})`, commit]);
  for (const id of named.match(/(?<=: )[0-9a-f]{40,64}$/gm) ?? []) {
    // Anyone can write such a trailer, so it may name nothing.
    const { code, stdout } = await tryGit(repo, ["rev-list", "-1", "--no-commit-header", "--format=%s", id]);
    if (code === 0) await tryGit(checkout, ["stash", "store", `--message=${stdout}`, id]);
  }
}
