// A worktree's copy of the target branch can follow the user's. A task may then rebase on that branch, or merge it. The
// commits that it gets in this way are no part of its change, so the change is measured from the newest of them.

import { isAncestor, mergeBase } from "../git/commits.ts";
import type { Checkout } from "../git/repository.ts";
import { type HeadLog, lastJump } from "./head-log.ts";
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
  const tip = target?.tips.at(-1);
  const newest = tip && log.head && (await mergeBase(checkout, tip, log.head));
  if (!target || !newest || newest === base || !(await isAncestor(checkout, base, newest))) return base;
  if (lastJump(log, start)?.name !== null) return newest;

  // After `reset --soft`, HEAD has commits that the files lack. The files then came from the commit that they are nearest to.
  let nearest = { commit: base, distance: await distance(checkout, base, tree) };
  for (const commit of new Set([...target.tips, newest])) {
    const isBetween = (await isAncestor(checkout, base, commit)) && (await isAncestor(checkout, commit, newest));
    const far = isBetween ? await distance(checkout, commit, tree) : Infinity;
    if (far < nearest.distance) nearest = { commit, distance: far };
  }
  return nearest.commit;
}
