import { checkoutOf } from "./checkouts.ts";
import { git } from "./git.ts";
import { dropStaleIndexLock, withIndexLock } from "./index-lock.ts";
import { branchTip, currentBranch, type Repository, withRepositoryLock } from "./repository.ts";
import { type Move, switchFiles } from "./switch-files.ts";

/** On a target that moves faster than the check runs, landing would never end. */
export const MOST_REBUILDS = 20;

/**
 * Moves a branch, or creates it, together with the files of the checkout that has it. Files go first and the ref
 * last, so a ref that has moved means that all is done. No merge setting or hook of the user's has a say.
 *
 * Returns false, with nothing changed, when the branch is not at `move.from`.
 */
export function moveBranch(repo: Repository, branch: string, move: Move, reason: string): Promise<boolean> {
  return withRepositoryLock(repo, async () => {
    const checkout = await checkoutOf(repo, branch);
    const moveWith = async (files: () => Promise<void> | void): Promise<boolean> => {
      const current = await branchTip(repo, branch);
      if (current !== null && current !== move.from) return false;
      await files();
      await git(checkout ?? repo, ["update-ref", "-m", reason, `refs/heads/${branch}`, move.to, current ?? ""]);
      return true;
    };
    if (!checkout) return moveWith(() => move.onStart?.());
    return withIndexLock(checkout, async () => {
      // Under the lock HEAD stands still, but it may have been switched just before.
      if ((await currentBranch(checkout)) !== branch) return false;
      return moveWith(async () => {
        // A ref that someone has locked must be found out before the files change.
        await git(checkout, ["update-ref", "--stdin"], `verify refs/heads/${branch} ${move.from}\n`);
        await switchFiles(checkout, move, { stage: true });
      });
    });
  });
}

/** Writes a move into the working files alone. HEAD and the index stay as they are. */
export function moveFiles(repo: Repository, move: Move): Promise<void> {
  return withRepositoryLock(repo, () => switchFiles(repo, move, { stage: false }));
}

/** Frees the branch's checkout of a lock that a crash left there. */
export function unlockAfterCrash(repo: Repository, branch: string): Promise<void> {
  return withRepositoryLock(repo, async () =>
    dropStaleIndexLock((await checkoutOf(repo, branch).catch(() => null)) ?? repo),
  );
}
