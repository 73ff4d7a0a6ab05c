// Gives a worktree the refs, and the `pre-push` hook the arguments and input, that `git push` would.

import { git, gitLines, gitVersion } from "../git/git.ts";
import type { Checkout, Repository } from "../git/repository.ts";

export interface PlannedPush {
  remote: string;
  /** The branch's name, here and on the remote. */
  name: string;
  commit: string;
  /** Where the remote's branch is now. Null if it is new. */
  over: string | null;
  /** The remote's branch that this one builds on, and the commit of it that this one holds. */
  into: string | null;
  parent: string;
}

const INPUT = '"$(git rev-parse --absolute-git-dir)/pleach-push"';
const ARGUMENTS = '"$PLEACH_PUSH_REMOTE" "$PLEACH_PUSH_URL"';

/** The checkout is at the commit. Returns the shell command that runs the hook there, and the variables that it needs. */
export async function preparePrePush(
  repo: Repository,
  checkout: Checkout,
  { remote, name, commit, over, into, parent }: PlannedPush,
): Promise<{ command: string; env: NodeJS.ProcessEnv }> {
  const ref = `refs/heads/${name}`;
  // A hook tells the new commits by the remote's branches, and the user may not have fetched those for a long time.
  const updates = [
    `update ${ref} ${commit}`,
    ...(into ? [`update refs/remotes/${remote}/${into} ${parent}`] : []),
    ...(over ? [`update refs/remotes/${remote}/${name} ${over}`] : []),
  ];
  await gitLines(checkout, ["update-ref", "--stdin"], updates);
  await git(checkout, ["symbolic-ref", "HEAD", ref]);

  // `git hook run` also knows the hooks that are set in config, but can give a hook input only since git 2.40.
  const runHook = /^2\.3[89]\./.test(await gitVersion())
    ? `"$(git rev-parse --git-path hooks/pre-push)" ${ARGUMENTS} <${INPUT}`
    : `git hook run --to-stdin=${INPUT} pre-push -- ${ARGUMENTS}`;
  return {
    command: `printf '%s\\n' "$PLEACH_PUSH_REFS" >${INPUT} && ${runHook}`,
    env: {
      PLEACH_PUSH_REMOTE: remote,
      PLEACH_PUSH_URL: await git(repo, ["remote", "get-url", "--push", "--", remote]),
      PLEACH_PUSH_REFS: `${ref} ${commit} ${ref} ${over ?? "0".repeat(commit.length)}`,
      // Git LFS uploads files from this hook. They must stay here until the whole hook has passed.
      GIT_LFS_SKIP_PUSH: "1",
    },
  };
}
