// Finds the branch that a run's result is for, and the commit that the run starts from.

import { foldersOf } from "../../system/files/file-names.ts";
import { isInside, poolsFolder, realPath } from "../../system/files/places.ts";
import { usageError } from "../../system/text/error.ts";
import { gitLines } from "../../worktrees/git/git.ts";
import { findRemoteBranch, type RemoteBranch } from "../../worktrees/git/remote-branch.ts";
import {
  branchTip,
  currentBranch,
  isBranchName,
  type Repository,
  requireGitVersion,
  requireWritable,
  resolveCommit,
} from "../../worktrees/git/repository.ts";
import { branchName } from "../core/model/names.ts";
import type { Settings } from "../settings/layers.ts";
import { isSeparate, onReadyOf, opensPullRequests, requireOneRoute, routeOf } from "../settings/route.ts";
import { type OnGitHub, remoteOf, requireGitHub } from "./github.ts";

export interface Target {
  branch: string | null;
  /** The commit that the target is at, or will be made from. */
  commit: string;
  exists: boolean;
  /** The remote's branch that the target will be made from, if there is no local one. */
  remote?: RemoteBranch;
  /** Set for a run that opens pull requests. Its `commit` is then that of the branch on GitHub. */
  onGitHub?: OnGitHub;
}

/** Finds what a run would land on. Throws a usage error if a run cannot start here. */
export async function resolveTarget(repo: Repository, settings: Settings): Promise<Target> {
  const [, head, branch] = await Promise.all([requireGitVersion(), resolveCommit(repo, "HEAD"), currentBranch(repo)]);
  if (!head)
    throw usageError(
      "this branch has no commit yet, and agents start from one",
      'Make one: git add -A && git commit --allow-empty -m "First commit"',
    );
  await requireWritable(repo);
  const home = poolsFolder();
  if (isInside(realPath(home), repo.root)) {
    throw usageError(
      `worktrees would go to ${home}, inside this checkout, where each would find the other's files`,
      "Set PLEACH_HOME to a folder outside it.",
    );
  }

  await requireWorkable(repo, settings);
  const { into } = settings;
  const route = routeOf(settings);
  if (opensPullRequests(route)) {
    const name = into ?? branch ?? (await branchOfDetachedHead(repo, head));
    const onGitHub = await requireGitHub(repo, name, { remote: remoteOf(settings), sample: sampleName(settings) });
    return { branch: name, commit: onGitHub.commit, exists: true, onGitHub };
  }
  if (into === undefined && !branch && onReadyOf(route))
    return { branch: await branchOfDetachedHead(repo, head), commit: head, exists: true };
  if (into === undefined) {
    if (branch || route.to !== "target") return { branch, commit: head, exists: true };
    throw usageError(
      "HEAD is detached, so there is no branch to land on",
      "Switch to a branch, name one with --into BRANCH, or pass --no-land.",
    );
  }
  if (route.to === "working files" && into !== branch)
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
  if (tip) return { branch: into, commit: tip, exists: true };
  if (await resolveCommit(repo, into))
    throw usageError(
      `"${into}" is not a local branch`,
      "Make a branch from it with `git branch`, or choose a new name.",
    );
  const remote = await findRemoteBranch(repo, into);
  if (remote) return { branch: into, commit: remote.commit, exists: false, remote };
  return { branch: into, commit: head, exists: false };
}

/** CI checks out a commit, and a pull request has to name the branch that it is for. */
async function branchOfDetachedHead(repo: Repository, head: string): Promise<string> {
  const { GITHUB_SHA, GITHUB_REF, CI_COMMIT_SHA, CI_COMMIT_BRANCH } = process.env;
  const onGitHub = /^refs\/heads\/(.+)/.exec(GITHUB_REF ?? "")?.[1];
  if (onGitHub && GITHUB_SHA === head) return onGitHub;
  if (CI_COMMIT_BRANCH && CI_COMMIT_SHA === head) return CI_COMMIT_BRANCH;

  // Otherwise it is the branch that is at this commit, if there is only one.
  const refs = await gitLines(repo, [
    "for-each-ref",
    "--format=%(refname)",
    `--points-at=${head}`,
    "refs/heads",
    "refs/remotes",
  ]);
  // For a pull request, GitHub's checkout puts its merge commit on refs/remotes/pull/N/merge.
  const names = refs.flatMap(
    (ref) => /^refs\/(?:heads|remotes\/(?!pull\/)[^/]+)\/(?!HEAD$|pleach\/)(.+)/.exec(ref)?.[1] ?? [],
  );
  const [only, second] = new Set(names);
  if (only && !second) return only;
  throw usageError("HEAD is detached, so it is not known which branch the work is for", "Name it with --into BRANCH.");
}

function sampleName({ branch }: Settings): string {
  return branchName(branch, "RUN", { id: "ID", title: "TITLE", after: [], kind: "agent", prompt: "" });
}

/** Throws if the settings contradict each other, or name branches that git cannot make. */
export async function requireWorkable(repo: Repository, settings: Settings): Promise<void> {
  requireOneRoute(settings);
  if (!isSeparate(routeOf(settings))) return;
  const sample = sampleName(settings);
  if (!(await isBranchName(repo, sample)) || sample.startsWith("pleach/RUN/"))
    throw usageError(
      `the template "${settings.branch}" makes names such as "${sample}", which cannot be a task's branch`,
      "Give one like agents/{id}, without spaces and not under pleach/{run}/.",
    );
  for (const folder of foldersOf(sample))
    if (await branchTip(repo, folder))
      throw usageError(
        `git cannot have a branch "${sample}" beside your branch "${folder}"`,
        "Give another template with --branch.",
      );
}
