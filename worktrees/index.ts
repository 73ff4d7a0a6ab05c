// The entry point `pleach/worktrees`.
import type * as Api from "../api/worktrees.d.ts";
import { failure, usageError } from "../system/error.ts";
import { treeOf } from "./commits.ts";
import { MOST_REBUILDS, moveBranch } from "./land.ts";
import { link, type Refusal } from "./link.ts";
import { Pool } from "./pool.ts";
import { playRound } from "./queue.ts";
import {
  branchTip,
  currentBranch,
  openCheckout,
  type Repository,
  requireGitVersion,
  resolveCommit,
} from "./repository.ts";

interface Entry {
  branch: string;
  commit: string;
}

export const mergeBranches: typeof Api.mergeBranches = async (options) => {
  const [repo] = await Promise.all([openCheckout(options.cwd ?? "."), requireGitVersion()]);
  const target = options.into ?? (await currentBranch(repo));
  if (target === null) throw usageError("HEAD is detached, so there is no branch to land on", "Name one as `into`.");
  const entries: Entry[] = [];
  for (const branch of options.branches) {
    const commit = await resolveCommit(repo, branch);
    if (!commit) throw usageError(`there is no branch "${branch}"`, "To see them: git branch --all");
    entries.push({ branch, commit });
  }

  const check = rememberingCheck(repo, options.check);
  for (let rebuilds = 0; rebuilds <= MOST_REBUILDS; rebuilds++) {
    const from = await branchTip(repo, target);
    if (!from) throw usageError(`there is no branch "${target}"`, "Name a local one as `into`.");
    const outcome = await drain(repo, from, entries, check, options.squash ?? false);
    const green = outcome.result === from || (await check(outcome.result)).green;
    if (!green || outcome.result === from || options.land === false) return { ...outcome, green, landed: false };
    if (await moveBranch(repo, target, { from, to: outcome.result }, "pleach: merge"))
      return { ...outcome, green, landed: true };
  }
  throw failure(`${target} moved again each time that the result had been checked`, "Try again when it stands still.");
};

type Check = (commit: string) => Promise<{ green: boolean }>;

async function drain(
  repo: Repository,
  base: string,
  entries: readonly Entry[],
  check: Check,
  squash: boolean,
): Promise<Omit<Api.MergeResult, "green" | "landed">> {
  const outcome: Omit<Api.MergeResult, "green" | "landed"> = { merged: [], rejected: [], result: base };
  for (const waiting = new Set(entries); waiting.size > 0;) {
    const { accepted, empty, refused, culprit } = await playRound<Entry, Refusal, { green: boolean }>(
      outcome.result,
      [...waiting],
      {
        apply: (onto, { branch, commit }) =>
          link(repo, onto, {
            change: { base: null, snapshot: commit },
            message: `Merge ${branch}`,
            merges: squash ? null : commit,
            protect: [],
            conflicts: [],
          }),
        check,
        needs: () => false,
      },
    );
    const settle = (entry: Entry): string => (waiting.delete(entry), entry.branch);
    outcome.result = accepted.at(-1)?.commit ?? outcome.result;
    outcome.merged.push(...[...accepted.map(({ entry }) => entry), ...empty].map(settle));
    for (const { entry, refusal } of refused)
      outcome.rejected.push({ branch: settle(entry), reason: "conflict", files: refusal.files });
    if (culprit) outcome.rejected.push({ branch: settle(culprit.entry), reason: "check", files: [] });
  }
  return outcome;
}

function rememberingCheck(repo: Repository, check: Api.MergeOptions["check"]): Check {
  const verdicts = new Map<string, boolean>();
  return async (commit) => {
    const tree = await treeOf(repo, commit);
    if (!verdicts.has(tree)) {
      await new Pool(repo).borrow("check", async (worktree) => {
        await worktree.prepare({ commit, include: [], push: true });
        verdicts.set(tree, await check(worktree.root));
      });
    }
    return { green: verdicts.get(tree) === true };
  };
}
