import { usageError } from "../../system/error.ts";
import { homeFolder, isInside, realPath } from "../../system/places.ts";
import {
  branchTip,
  currentBranch,
  isBranchName,
  type Repository,
  requireGitVersion,
  requireWritable,
  resolveCommit,
} from "../../worktrees/repository.ts";
import type { Settings } from "./plan/settings.ts";

export interface Aim {
  target: string | null;
  /** The commit that the target is at, or will be made from. */
  commit: string;
  exists: boolean;
}

/** Finds what a run would land on. Throws a usage error if a run cannot start here. */
export async function aimRun(repo: Repository, settings: Settings): Promise<Aim> {
  const [, head, branch] = await Promise.all([requireGitVersion(), resolveCommit(repo, "HEAD"), currentBranch(repo)]);
  if (!head)
    throw usageError(
      "this branch has no commit yet, and agents start from one",
      'Make one: git add -A && git commit --allow-empty -m "First commit"',
    );
  await requireWritable(repo);
  const home = homeFolder();
  if (isInside(realPath(home), repo.root)) {
    throw usageError(
      `worktrees would go to ${home}, inside this checkout, where each would find the other's files`,
      "Set PLEACH_HOME to a folder outside it.",
    );
  }

  const { into, land, withChanges } = settings;
  if (into === undefined) {
    if (branch || withChanges || !land) return { target: branch, commit: head, exists: true };
    throw usageError(
      "HEAD is detached, so there is no branch to land on",
      "Switch to a branch, name one with --into BRANCH, or pass --no-land.",
    );
  }
  if (withChanges && into !== branch)
    throw usageError(
      "--with-changes returns the result to your working files, and --into to a branch",
      "Use one of them.",
    );
  if (!(await isBranchName(repo, into)) || into.split("/")[0] === "pleach")
    throw usageError(
      `"${into}" cannot be the branch to land on`,
      "Give a valid branch name that does not start with pleach/.",
    );
  const tip = await branchTip(repo, into);
  const alike = tip ? null : await resolveCommit(repo, into);
  if (alike)
    throw usageError(
      `"${into}" is not a local branch`,
      "Make a branch from it with `git branch`, or choose a new name.",
    );
  return { target: into, commit: tip ?? head, exists: tip !== null };
}
