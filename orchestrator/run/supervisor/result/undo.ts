import { failure } from "../../../../system/error.ts";
import { some } from "../../../../system/text.ts";
import { findBranch, setBranch } from "../../../../worktrees/branches.ts";
import { commitTree, treeOf } from "../../../../worktrees/commits.ts";
import { git } from "../../../../worktrees/git.ts";
import { mergeChange } from "../../../../worktrees/merge.ts";
import type { Landing } from "../../state/state.ts";
import type { Run } from "../context.ts";
import { undoBranch } from "./branches.ts";
import { check } from "./checker.ts";
import { makeMove, orBlocked } from "./landing.ts";

/** Takes back the last landing: by moving the branch back if nobody can have built on it, else by a revert. */
export async function undoLanding(run: Run, landing: Landing): Promise<void> {
  await orBlocked(run, "undo", async (destination) => {
    const from = await destination.current(landing.to);
    const to = from === landing.to && !(await isPushed(run, landing)) ? landing.from : await revert(run, landing, from);
    // If the destination has moved meanwhile, the undo is still wanted, and is worked out again.
    await makeMove(run, destination, { purpose: "undo", from, to });
  });
}

async function isPushed({ repo }: Run, { links, to }: Landing): Promise<boolean> {
  return (await git(repo, ["for-each-ref", "--count=1", "--contains", links[0]?.commit ?? to, "refs/remotes"])) !== "";
}

async function revert(run: Run, landing: Landing, onto: string): Promise<string> {
  const {
    repo,
    state: { header },
  } = run;
  const { tree, conflicts } = await mergeChange(repo, onto, { base: landing.to, snapshot: landing.from });
  if (conflicts.length > 0)
    throw failure(
      `later changes to ${some(conflicts)} build on what landed`,
      "Take those back first, or revert by hand.",
    );
  if (tree === (await treeOf(repo, onto))) return onto;
  const reverted = landing.links.map(({ commit, task }) => `- ${commit} (${task.spec.id})`).join("\n");
  const commit = await commitTree(
    repo,
    tree,
    [onto],
    `Revert pleach run ${header.id}\n\nThis reverts:\n${reverted}\n\nPleach-Run: ${header.id}`,
  );
  if (header.destination === "files") return commit;

  const verdict = await check(run, commit);
  if (verdict.green) return commit;
  const branch = undoBranch(header.id);
  await setBranch(repo, branch, commit, await findBranch(repo, branch));
  throw failure(
    `with the run reverted, ${verdict.account}`,
    `The log: ${verdict.log}`,
    `The revert is on ${branch}. Merge it yourself, or mend what relies on the run's work.`,
  );
}
