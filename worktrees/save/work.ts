// Reads what a task has done in its worktree so far, for a checkpoint or for a save.

import { join } from "node:path";
import { statIn } from "../../system/files/file-tree.ts";
import type { Warm } from "../files/ignored.ts";
import { type Snapshot, snapshot } from "../files/snapshot.ts";
import { headVersion, listRefs } from "../git/ref-store.ts";
import type { Checkout, Repository } from "../git/repository.ts";
import { findBranch } from "../land/branches.ts";
import { type Merged, mergeTrees } from "../merge/merge.ts";
import { exportObjects } from "../private-git/export-objects.ts";
import { BASELINE } from "../private-git/private-git.ts";
import { type HeadLog, readHeadLog } from "./head-log.ts";
import { findOrigin, type Origin } from "./origin.ts";
import { isHeadCutOff, mayHaveLeft, type Pruned, rehashingIfNeeded } from "./pruned.ts";
import { findBase, type FollowedTarget } from "./target.ts";
import { hasVanished, withWritesOnly } from "./vanished.ts";

/** The state of a worktree when a task got it. A lease stores this, and an older or a rebuilt one lacks most fields. */
export interface HandOver {
  start: string;
  /** The commit that the change is measured from. The task's earlier attempts lie between it and `start`. */
  base?: string;
  /** The branch that the work is to be saved on. */
  branch?: string;
  /** The tree as setup left it, if that differs from the tree of `start`. */
  prepared?: string | undefined;
  /** The time of the hand-over, by the clock of the worktree's disk. */
  at?: number;
  /** While `headVersion` and `refsVersion` still give these, there is no need to ask git what has moved. */
  versions?: { head: string; refs: string };
  /** What the task got back from an earlier attempt: whether any refs, and which ignored files. */
  restored?: { refs: boolean; files: string[] };
  /** The tree of the files at the last save, if the worktree has stayed leased since. */
  lastSaved?: string;
  /** Set if the worktree's copy of a branch follows the user's. */
  target?: FollowedTarget;
}

/** A worktree that a task has been given, and whose changes are not saved yet. */
export interface WorkInProgress extends HandOver {
  base: string;
  repo: Repository;
  checkout: Checkout;
  /** The included files. */
  hidden: readonly string[];
  /** The ignored paths that were there before the task. */
  warm: Warm;
}

export interface Progress {
  taken: Snapshot;
  /** The commit that the change is measured from. If the task has taken in commits of the target, it is the newest of those. */
  base: string;
  /** Null if HEAD has not moved. */
  log: HeadLog | null;
  origin: Origin | null;
  /** Set if HEAD's history has been pruned. There is no `log` then. */
  cutOff?: Pick<Pruned, "mixed">;
  /** Whether the files were removed from outside. `taken` then has the files that the task got, and any written since. */
  vanished: boolean;
}

/** The tree that saving would give, or null if the files have vanished. The files, index and refs are not touched. */
export function peekAtWork(work: WorkInProgress): Promise<string | null> {
  return rehashingIfNeeded(async (rehash) => {
    const progress = await readProgress(work, { unlock: false, rehash });
    if (progress.vanished) return null;
    await exportObjects(work.repo, work.checkout, work.start, treesOf(progress));
    return ontoBranch(work, (await carryOver(work, progress)).tree);
  });
}

/** The base that saving would give. The files are read only if HEAD has moved. */
export async function peekAtBase(work: WorkInProgress): Promise<string> {
  if (!hasHeadMoved(work)) return work.base;
  return (await rehashingIfNeeded((rehash) => readProgress(work, { unlock: false, rehash }))).base;
}

function hasHeadMoved({ versions, checkout }: WorkInProgress): boolean {
  return versions?.head !== headVersion(checkout.gitDir);
}

/**
 * Merges what has changed since the worktree's last save into the branch's files. The branch may have got other
 * commits meanwhile, such as one with a hook's edits. On a conflict, the worktree's files win.
 */
export async function ontoBranch({ repo, branch, lastSaved }: WorkInProgress, tree: string): Promise<string> {
  const tip = lastSaved && branch && (await findBranch(repo, branch));
  if (!tip) return tree;
  const merged = await mergeTrees(repo, lastSaved, tip.commit, tree);
  return merged.conflicts.length > 0 ? tree : merged.tree;
}

export async function readProgress(
  work: WorkInProgress,
  reading: { unlock: boolean; rehash: boolean },
): Promise<Progress> {
  const { checkout, start, prepared, hidden, at = 0 } = work;
  const headHasMoved = hasHeadMoved(work);
  const taken = await snapshot(checkout, {
    start,
    hidden,
    prepared,
    warm: { paths: work.warm, before: at },
    ...reading,
  });
  const given = work.lastSaved ?? start;
  const vanished = await hasVanished(work.repo, checkout.root, given);
  if (vanished) taken.tree = await withWritesOnly(checkout, given, given, taken.tree);
  if (headHasMoved && (await isHeadCutOff(checkout, start))) {
    const mixed = !vanished && mayHaveLeft(checkout, start);
    return { taken, base: work.base, log: null, origin: null, vanished, cutOff: { mixed } };
  }
  const log = headHasMoved ? await readHeadLog(checkout, start, at) : null;
  const base = log && !vanished ? await findBase(checkout, work, log, taken.tree) : work.base;
  const others = (): Promise<string[]> => tipsOfOthers(work);
  const origin = log && !vanished ? await findOrigin(checkout, { start, base, log, tree: taken.tree, others }) : null;
  return { taken, base, log, origin, vanished };
}

/** The trees that must be exported to the repository before `carryOver`. */
export function treesOf({ taken, origin }: Progress): string[] {
  return origin ? [taken.tree, origin.tree] : [taken.tree];
}

/** The files as they stand. If they came from another commit, the task's changes to them are applied to the base. */
export async function carryOver({ repo }: WorkInProgress, { taken, base, origin }: Progress): Promise<Merged> {
  return origin ? mergeTrees(repo, origin.tree, base, taken.tree) : { tree: taken.tree, conflicts: [], notes: [] };
}

/** The user's refs as they were at the hand-over. Null if no copy of them exists. */
export function readBaseline({ checkout }: WorkInProgress): Promise<Map<string, string>> | null {
  const gitDir = join(checkout.gitDir, BASELINE);
  const known = statIn(checkout.gitDir, BASELINE)?.isDirectory();
  return known ? listRefs({ root: gitDir, gitDir, confine: checkout.confine }) : null;
}

/** The commits that the user's refs point to, apart from the task's own branch. */
export async function tipsOfOthers(work: WorkInProgress): Promise<string[]> {
  const refs = await (readBaseline(work) ?? listRefs(work.repo));
  refs.delete(`refs/heads/${work.branch}`);
  return [...new Set([...refs.values(), ...(work.target?.tips ?? [])])];
}
