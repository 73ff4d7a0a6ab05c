// Recognises work that has reached a branch as other commits: through a squash, a rebase or cherry-picks.

import { RecentMap } from "../../system/text/recent-map.ts";
import { changedPaths, mergeBase } from "./commits.ts";
import { git, gitLines, type Place } from "./git.ts";

/** No context, since the lines around a change may have changed before it was copied. */
const PATCHES: readonly string[] = ["diff-tree", "--stdin", "--patch", "--unified=0", "--full-index", "--no-renames"];

/** The answer for two commits never changes, and a dashboard asks again and again. */
const answers = new RecentMap<string, boolean>(1000);
/** Only the first commits that touch the work's files are read, so that an old branch costs little. */
const MOST_CANDIDATES = 200;

/**
 * Whether `target` has gained the patch of all the work up to `tip`, or else that of each of its commits. Later edits on
 * `target` do not matter. Patches are compared as `git cherry` compares them, which is too loose for deleting anything.
 */
export async function isCopiedTo(place: Place, tip: string, target: string): Promise<boolean> {
  const key = `${tip} ${target}`;
  // A partial clone that is offline may lack the files to compare.
  const answer = answers.get(key) ?? (await comparePatches(place, tip, target).catch(() => false));
  answers.set(key, answer);
  return answer;
}

async function comparePatches(place: Place, tip: string, target: string): Promise<boolean> {
  const base = await mergeBase(place, tip, target);
  if (base === null || base === target) return false;
  const files = await changedPaths(place, base, tip);
  if (files.length === 0) return false;
  // A line of `--stdin` cannot hold a path with a line break.
  const paths = files.filter((file) => !file.includes("\n")).map((file) => `:(top,literal)${file}`);
  const list = ["rev-list", "--no-merges", "--stdin"];
  const candidates = await gitLines(place, list, [target, `^${tip}`, "--", ...paths]);
  if (candidates.length === 0) return false;

  const gained = new Set(await patchIds(place, candidates.slice(-MOST_CANDIDATES)));
  const areGained = (ids: readonly string[]): boolean => ids.length > 0 && ids.every((id) => gained.has(id));
  if (areGained(await patchIds(place, [`${tip} ${base}`]))) return true;
  return areGained(await patchIds(place, await gitLines(place, list, [tip, `^${target}`])));
}

/** Each of `commits` may be followed by the commit to compare it with, in place of its parent. */
async function patchIds(place: Place, commits: readonly string[]): Promise<string[]> {
  const patches = await git(place, PATCHES, `${commits.join("\n")}\n`);
  return (await git(place, ["patch-id", "--stable"], `${patches}\n`)).match(/^\w+/gm) ?? [];
}
