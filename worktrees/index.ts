// The entry point `pleach/worktrees`.
import type * as Api from "../api/worktrees.d.ts";
import { failure, usageError } from "../system/error.ts";
import { applyChange } from "./apply.ts";
import { treeOf } from "./commits.ts";
import { MOST_REBUILDS, moveBranch } from "./land.ts";
import { Pool } from "./pool.ts";
import { buildChain, search } from "./queue.ts";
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

  const check = new Check(repo, options.check);
  for (let rebuilds = 0; rebuilds <= MOST_REBUILDS; rebuilds++) {
    const from = await branchTip(repo, target);
    if (!from) throw usageError(`there is no branch "${target}"`, "Name a local one as `into`.");
    const outcome = await drain(repo, from, entries, check, options.squash ?? false);
    const green = outcome.result === from || (await check.passes(outcome.result));
    if (!green || outcome.result === from || options.land === false) return { ...outcome, green, landed: false };
    if (await moveBranch(repo, target, { from, to: outcome.result }, "pleach: merge"))
      return { ...outcome, green, landed: true };
  }
  throw failure(`${target} moved again each time that the result had been checked`, "Try again when it stands still.");
};

/** Remembers its verdicts, by commit and by tree. */
class Check {
  readonly #known: Map<string, { green: boolean }> = new Map();
  readonly #repo: Repository;
  readonly #check: Api.MergeOptions["check"];

  constructor(repo: Repository, check: Api.MergeOptions["check"]) {
    [this.#repo, this.#check] = [repo, check];
  }

  readonly verdictOf = (commit: string): { green: boolean } | undefined => this.#known.get(commit);

  async passes(commit: string): Promise<boolean> {
    const tree = await treeOf(this.#repo, commit);
    const verdict =
      this.#known.get(tree) ??
      (await new Pool(this.#repo).borrow("check", async (worktree) => {
        await worktree.prepare({ commit, include: [], push: true });
        return { green: (await this.#check(worktree.root)) === true };
      }));
    this.#known.set(tree, verdict).set(commit, verdict);
    return verdict.green;
  }
}

async function drain(
  repo: Repository,
  base: string,
  entries: readonly Entry[],
  check: Check,
  squash: boolean,
): Promise<Omit<Api.MergeResult, "green" | "landed">> {
  const outcome: Omit<Api.MergeResult, "green" | "landed"> = { merged: [], rejected: [], result: base };
  for (const waiting = new Set(entries); waiting.size > 0;) {
    const { commits, empty, rejected } = await buildChain(outcome.result, [...waiting], (onto, { branch, commit }) => {
      const change = { base: null, snapshot: commit };
      return applyChange(repo, onto, {
        change,
        message: `Merge ${branch}`,
        merges: squash ? null : commit,
        protect: [],
        conflicts: [],
      });
    });
    let found;
    while ("check" in (found = search(commits, check.verdictOf, { excuseRedBase: true })))
      await check.passes(found.check);
    const settle = (entry: Entry): string => (waiting.delete(entry), entry.branch);
    outcome.result = found.accepted.at(-1)?.commit ?? outcome.result;
    outcome.merged.push(...[...found.accepted.map(({ task }) => task), ...empty].map(settle));
    for (const { task, rejection } of rejected)
      outcome.rejected.push({ branch: settle(task), reason: "conflict", files: rejection.files });
    if (found.culprit) outcome.rejected.push({ branch: settle(found.culprit.task), reason: "check", files: [] });
  }
  return outcome;
}
