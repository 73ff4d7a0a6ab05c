// Tests all that a run's pull requests will need, and finds the commit that its tasks start from.

import { foldersOf } from "../../system/files/file-names.ts";
import { toProblem, usageError } from "../../system/text/error.ts";
import { count, shellWord } from "../../system/text/text.ts";
import { git } from "../../worktrees/git/git.ts";
import { branchTip, type Repository } from "../../worktrees/git/repository.ts";
import type { GitHubRepository } from "../core/model/pull-request.ts";
import { ghVersion } from "../github/gh.ts";
import { fetchCommit, remoteBranches, tryPush } from "../github/remote.ts";
import { findAddress, openOnGitHub } from "../github/repository.ts";
import type { Settings } from "../settings/layers.ts";

export interface OnGitHub {
  github: GitHubRepository;
  /** The commit of the remote's branch. */
  commit: string;
  remarks: string[];
}

/** The remote that the user has named for the pull requests. On a cluster, the setting is for the workers. */
export function remoteOf({ remote, cluster }: Settings): string | undefined {
  return cluster ? undefined : remote;
}

/** `sample` is a name such as the tasks' branches will have. Any failure is a usage error, since nothing has started. */
export async function requireGitHub(
  repo: Repository,
  branch: string,
  { remote, sample }: { remote: string | undefined; sample: string },
): Promise<OnGitHub> {
  try {
    await ghVersion();
    const github = await openOnGitHub(await findAddress(repo, branch, remote));
    const commit = await startOn(repo, github.remote, branch, sample);
    await tryPush(repo, github.remote, commit);
    return { github, commit, remarks: await aboutUnpushed(repo, github.remote, branch, commit) };
  } catch (error) {
    const { message, hints } = toProblem(error);
    const general =
      "Pull requests need gh's login, and git's right to push. Try `gh auth status` and `git push --dry-run`.";
    throw usageError(message, ...(hints.length > 0 ? hints : [general]));
  }
}

async function startOn(repo: Repository, remote: string, branch: string, sample: string): Promise<string> {
  const folders = foldersOf(sample);
  const branches = await remoteBranches(repo, remote, [branch, ...folders]);
  const commit = branches.get(branch);
  if (!commit)
    throw usageError(
      `${remote} has no branch ${branch} for the pull requests to go to`,
      `Name one that it has with --into BRANCH, or push yours: git push -u ${shellWord(remote)} ${shellWord(branch)}`,
    );
  const obstacle = folders.find((folder) => branches.has(folder));
  if (obstacle)
    throw usageError(
      `git cannot have a branch "${sample}" beside the branch "${obstacle}" of ${remote}`,
      "Give another template with --branch.",
    );
  await fetchCommit(repo, remote, commit);
  return commit;
}

async function aboutUnpushed(repo: Repository, remote: string, branch: string, commit: string): Promise<string[]> {
  const local = await branchTip(repo, branch);
  const ahead = local ? Number(await git(repo, ["rev-list", "--count", local, `^${commit}`])) : 0;
  if (ahead === 0) return [];
  return [`tasks start from ${remote}/${branch}, without the ${count(ahead, "commit")} that you have not pushed`];
}
