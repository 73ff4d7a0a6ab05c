// Where a result lands: a branch, or with --with-changes the user's working files.

import { failure, toProblem } from "../../../system/text/error.ts";
import { shellWord } from "../../../system/text/text.ts";
import { commitUncommitted } from "../../../worktrees/files/snapshot.ts";
import { isAncestor, treeOf } from "../../../worktrees/git/commits.ts";
import { wasStopped } from "../../../worktrees/git/long-gits.ts";
import { branchFromRemote, findRemoteBranch } from "../../../worktrees/git/remote-branch.ts";
import { branchTip, currentBranch } from "../../../worktrees/git/repository.ts";
import { clearAfterCrash, moveBranch, moveFiles } from "../../../worktrees/land/land.ts";
import { InTheWay } from "../../../worktrees/land/obstacles.ts";
import type { Move } from "../../../worktrees/land/switch-plan.ts";
import { undelivered } from "../../core/landing/delivery.ts";
import { resultBranch } from "../../core/model/names.ts";
import type { GitHubRepository } from "../../core/model/pull-request.ts";
import { RunError } from "../../core/model/run-error.ts";
import { fetchBranch } from "../../github/remote.ts";
import { isStartingCheckout } from "../../journal/checkout.ts";
import type { Run } from "../../workspace/site.ts";

export type RunInRepository = Pick<Run, "repo" | "state">;

export interface Destination {
  /** What the destination holds now, as a commit. That is `expected` itself if nothing has changed. */
  current(expected: string): Promise<string>;
  /** Makes the move. Returns false, with nothing written, if what the move would replace has changed since `move.from` was read. */
  move(move: Move): Promise<boolean>;
  /** Whether a move that a crash cut short had reached its end. */
  hasMoved(move: Move): Promise<boolean>;
}

export function destinationOf(run: RunInRepository): Destination {
  const { header, route } = run.state;
  if (header.github) return branchOnGitHub(run, header.github);
  return route.to === "working files" ? workingFiles(run) : targetBranch(run);
}

/** Tasks catch up with this branch, and never with the user's own, which may have commits that are not to be published. */
function branchOnGitHub({ repo, state }: RunInRepository, { remote }: GitHubRepository): Destination {
  const refuse = (): Promise<never> => Promise.reject(failure("a run that opens pull requests lands nothing"));
  return {
    current: async (expected) => (await fetchBranch(repo, remote, state.header.target ?? "")) ?? expected,
    move: refuse,
    hasMoved: refuse,
  };
}

/** Runs `work` on the destination. An error is for the user to fix, and stops only this landing or undo, not the run. */
export async function atDestination(
  run: Run,
  purpose: "land" | "undo",
  work: (destination: Destination) => Promise<void>,
): Promise<void> {
  try {
    await work(destinationOf(run));
  } catch (error) {
    if (wasStopped(error)) throw error;
    const remedy = purpose === "land" && error instanceof RunError ? error.remedy : undefined;
    run.append(undelivered(run.state, purpose, toProblem(error), remedy));
  }
}

function targetBranch({ repo, state }: RunInRepository): Destination {
  const { header } = state;
  const { target } = header;
  const elsewhere = `To land the result on the branch that you are on: pleach merge ${resultBranch(header.id)}`;
  if (target === null) throw failure("the run was started on a detached HEAD, so it has no target", elsewhere);
  const current = async (expected: string): Promise<string> => {
    const tip = await branchTip(repo, target);
    if (tip) return tip;
    // pleach makes the branch only if `into` asked for it. Any other missing target has been renamed or deleted.
    const isStillToBeMade = header.settings.into !== undefined && state.landing.made.length === 0;
    if (isStillToBeMade) return (await findRemoteBranch(repo, target))?.commit ?? expected;
    throw new RunError(
      "it no longer exists",
      [elsewhere, `Or bring it back: git branch ${shellWord(target)} ${expected.slice(0, 12)}`],
      [{ command: "merge", args: [resultBranch(header.id)] }],
    );
  };
  return {
    current,
    async move(move): Promise<boolean> {
      if ((await current(move.from)) !== move.from) return false;
      const remote = (await branchTip(repo, target)) ? null : await findRemoteBranch(repo, target);
      if (remote) await branchFromRemote(repo, target, remote);
      return moveBranch(repo, target, move, `pleach: run ${header.id}`);
    },
    async hasMoved({ from, to }): Promise<boolean> {
      await clearAfterCrash(repo, target, { from, to });
      const now = await branchTip(repo, target);
      if (now === null || !(await isAncestor(repo, to, now))) return false;
      // A move backwards has happened only if `from` is gone from the branch.
      return !(await isAncestor(repo, to, from)) || !(await isAncestor(repo, from, now));
    },
  };
}

function workingFiles({ repo, state }: RunInRepository): Destination {
  const { header } = state;
  async function current(expected: string): Promise<string> {
    const branch = await currentBranch(repo);
    if (!isStartingCheckout(repo, header))
      throw failure(
        `their checkout, ${header.checkout}, is gone`,
        `To land the result on a branch instead: pleach merge ${resultBranch(header.id)}`,
        "Or bring that checkout back.",
      );
    if (branch !== header.target)
      throw failure(
        `the checkout is on ${branch ?? "a detached HEAD"} now`,
        `Switch back to ${header.target ?? "where you were"}.`,
      );
    // The last landing becomes a second parent, so that its commits stay on the result's branch.
    const also = state.landing.made.slice(-1).map(({ to }) => to);
    const { commit, snapshot } = await commitUncommitted(repo, {
      hidden: header.included,
      tracking: expected,
      message: "Uncommitted work",
      also,
    });
    return snapshot.tree === (await treeOf(repo, expected)) ? expected : commit;
  }
  return {
    current,
    async move(move): Promise<boolean> {
      try {
        await moveFiles(repo, move);
        return true;
      } catch (error) {
        // If the user's edit is in the way, the result is built again on it. That does not help with an ignored file, and
        // is too late once the move has begun.
        const isBlockedAtStart = error instanceof InTheWay && state.landing.stage.is !== "moving";
        if (isBlockedAtStart && (await current(move.from)) !== move.from) return false;
        throw error;
      }
    },
    // The move is simply made again, since to write files that are already there changes nothing.
    hasMoved: (): Promise<boolean> => Promise.resolve(false),
  };
}
