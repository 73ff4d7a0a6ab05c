// Reads and pushes the branches of the remote that has a run's pull requests. A fetch moves no ref, so that it cannot
// defeat the user's own `git push --force-with-lease`.

import { failure } from "../../system/text/error.ts";
import { oneLine } from "../../system/text/text.ts";
import { type GitResult, tryGit } from "../../worktrees/git/git.ts";
import { usesLfs } from "../../worktrees/git/lfs.ts";
import { type Repository, resolveCommit } from "../../worktrees/git/repository.ts";
import { type Transfer, type TransferCommand, tryTransfer } from "../../worktrees/git/transfer.ts";
import type { Proof } from "../core/model/jobs.ts";
import { withoutCredentials } from "../settings/credentials.ts";
import { Unavailable } from "./gh.ts";

/** What git prints for a login or a commit that the remote does not take. Any other failure may be the connection's. */
const REFUSAL =
  /\[remote rejected\](?! .*\b(internal|failure|unable|lock)\b)|denied|authentication failed|could not read (username|password)|not found|error: 40[134]|host key verification/i;
/** Where git names a branch. A name such as `fix-test-failure` must not pass for git's own words. */
const BRANCH_NAMES = /\S+ -> \S+|refs\/heads\/\S+/g;

/** The commits of the remote's branches that have these names, or lie under them. */
export async function remoteBranches(repo: Repository, remote: string, names: string[]): Promise<Map<string, string>> {
  const refs = names.flatMap((name) => [`refs/heads/${name}`, `refs/heads/${name}/*`]);
  const output = await transfer(repo, "ls-remote", { remote, refs });
  return new Map(
    [...output.matchAll(/^(\w+)\trefs\/heads\/(.+)/gm)].map(([, commit = "", name = ""]) => [name, commit]),
  );
}

/** The commit of the remote's branch, which is then in the repository. Null if the remote has no such branch. */
export async function fetchBranch(repo: Repository, remote: string, name: string): Promise<string | null> {
  const commit = (await remoteBranches(repo, remote, [name])).get(name) ?? null;
  if (commit) await fetchCommit(repo, remote, commit);
  return commit;
}

export async function fetchCommit(repo: Repository, remote: string, commit: string): Promise<void> {
  if (!(await resolveCommit(repo, commit))) await transfer(repo, "fetch", { remote, refs: [commit] });
}

/**
 * Pushes the commit if the branch is still at `over`, or with null does not exist. If it is elsewhere by now, this throws
 * `Unavailable`, so that the caller reads the remote again.
 */
export async function pushOver(
  repo: Repository,
  remote: string,
  { name, over }: { name: string; over: string | null },
  { commit }: Proof,
): Promise<void> {
  // The `pre-push` hook usually uploads these files. It has run already, and was told to leave them.
  if (await usesLfs(repo)) outputOf(await tryGit(repo, ["lfs", "push", remote, commit]), `git lfs push to ${remote}`);
  const ref = `refs/heads/${name}`;
  await transfer(repo, "push", {
    remote,
    refs: [`${commit}:${ref}`],
    flags: [`--force-with-lease=${ref}:${over ?? ""}`],
  });
}

/** Throws unless the remote lets this user push. Nothing is sent. */
export async function tryPush(repo: Repository, remote: string, commit: string): Promise<void> {
  await transfer(repo, "push", {
    remote,
    refs: [`${commit}:refs/heads/pleach-dry-run`],
    flags: ["--dry-run", "--force"],
  });
}

async function transfer(repo: Repository, command: TransferCommand, what: Transfer): Promise<string> {
  return outputOf(await tryTransfer(repo, command, what), `git ${command} on ${what.remote}`);
}

function outputOf({ code, stdout, stderr }: GitResult, what: string): string {
  if (code === 0) return stdout;
  const said = withoutCredentials(stderr);
  if (REFUSAL.test(said.replace(BRANCH_NAMES, ""))) throw failure(`${what} was refused: ${said.slice(-2000)}`);
  throw new Unavailable(`${what} failed: ${oneLine(said, 300)}`);
}
