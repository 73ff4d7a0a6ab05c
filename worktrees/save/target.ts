// A worktree's copy of the target branch can follow the user's. A task may then rebase on that branch, or merge it. The
// commits that it gets in this way are no part of its change, so the change is measured from the newest of them.

import { isAncestor } from "../git/commits.ts";
import { gitLines, gitMaybe } from "../git/git.ts";
import type { Checkout } from "../git/repository.ts";
import { commitsCreated, type HeadLog, lastJump } from "./head-log.ts";
import { distance } from "./origin.ts";

export interface FollowedTarget {
  branch: string;
  /** Each commit at which the user's branch was found, the oldest first. */
  tips: string[];
}

/** The commit that the change is measured from now. `tree` has the files as they stand. */
export async function findBase(
  checkout: Checkout,
  { start, base, target }: { start: string; base: string; target?: FollowedTarget | undefined },
  log: HeadLog,
  tree: string,
): Promise<string> {
  const existing = ["rev-list", "--ignore-missing", "--no-walk=unsorted", "--stdin"];
  const tips = target ? await gitLines(checkout, existing, target.tips) : [];
  const newest = await newestTakenIn(checkout, start, log, tips, target?.tips.at(-1));
  if (!newest || newest === base || !(await isAncestor(checkout, base, newest))) return base;
  if (lastJump(log, start)?.name !== null) return newest;

  // After `reset --soft`, HEAD has commits that the files lack. The files then came from the commit that they are nearest to.
  let nearest = { commit: base, distance: await distance(checkout, base, tree) };
  for (const commit of new Set([...tips, newest])) {
    const isBetween = (await isAncestor(checkout, base, commit)) && (await isAncestor(checkout, commit, newest));
    const far = isBetween ? await distance(checkout, commit, tree) : Infinity;
    if (far < nearest.distance) nearest = { commit, distance: far };
  }
  return nearest.commit;
}

/** The newest of the target's commits that HEAD has. One that the user has since amended or dropped counts too. */
async function newestTakenIn(
  checkout: Checkout,
  start: string,
  log: HeadLog,
  tips: readonly string[],
  latest: string | undefined,
): Promise<string | null> {
  if (!log.head || !latest || tips.length === 0) return null;
  const ofAnyTip = await gitMaybe(checkout, ["merge-base", log.head, ...tips]);
  if (!ofAnyTip) return null;
  // If the user has merged the task's own commit and then dropped it, that work is still to land.
  const isOwn = commitsCreated(log).includes(ofAnyTip) || (await isAncestor(checkout, ofAnyTip, start));
  return isOwn ? gitMaybe(checkout, ["merge-base", log.head, latest]) : ofAnyTip;
}
