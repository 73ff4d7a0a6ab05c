// Keeps a run's own branches in step with its journal.

import { failure } from "../../../system/text/error.ts";
import { findBranch, isOnBranch, listBranches, setBranch, shelveBranches } from "../../../worktrees/land/branches.ts";
import { resultBranch, runBranches, taskBranch, undoBranch } from "../../core/model/names.ts";
import { outcomeOf } from "../../core/model/task.ts";
import { toTaskReport } from "../../reports/report.ts";
import type { Run } from "../../workspace/site.ts";

export async function pointResultBranch(run: Run, commit: string): Promise<void> {
  const { header, result } = run.state;
  const name = resultBranch(header.id);
  const seen = await findBranch(run.repo, name);
  if (seen && !result.tips.has(seen.commit) && !(await isOnBranch(run.repo, seen.commit, header.target))) {
    throw failure(
      `${name} has commits that pleach did not make, and they would be lost`,
      `To land them too: pleach merge ${name}`,
      `Or set them aside: git branch -m ${name} NEW-NAME`,
    );
  }
  await setBranch(run.repo, name, commit, seen);
  run.append({ type: "pointed", commit });
}

/** Work that was made elsewhere gets a task's branch too, so that a repair never moves the user's own branch. */
export async function branchForeignWork({ repo, state }: Run): Promise<void> {
  const specs = [...state.tasks.values()].filter(({ landed }) => landed.length === 0).map(({ spec }) => spec);
  const foreign = specs.filter((spec) => spec.kind === "branch");
  if (foreign.length === 0) return;
  const existing = new Set((await listBranches(repo, runBranches(state.header.id))).map(({ name }) => name));
  for (const { id, commit } of foreign) {
    const name = taskBranch(state.header.id, id);
    if (!existing.has(name)) await setBranch(repo, name, commit, undefined);
  }
}

/** Moves the run's branches that hold no unlanded work to hidden refs, so that `git branch` no longer lists them. */
export async function shelveLanded({ repo, state }: Run): Promise<void> {
  const { header, route, result, landing } = state;
  const { id } = header;
  // Each branch that may go, with the commit that it must be at. At any other commit, it has work of the user's.
  const needless = new Map<string, string | undefined>();
  for (const task of state.tasks.values()) {
    const unpublished = task.branch && (task.branch.error !== null || state.unpublished.has(task.branch));
    const hasUnpushedWork = task.pr !== null && task.files.length > 0;
    const delivered = outcomeOf(task) === "succeeded" && !task.onResult && !unpublished && !hasUnpushedWork;
    if (delivered || toTaskReport(state, task).branch === null)
      needless.set(taskBranch(id, task.spec.id), task.change?.snapshot);
  }
  // After landing in working files, the result branch is the only home of the tasks' commits.
  if (result.commits.length === 0 && (route.to !== "working files" || landing.made.length === 0))
    needless.set(resultBranch(id), result.tip);
  const branches = await listBranches(repo, runBranches(id));
  const isUsedRevert = (name: string): boolean => result.undone && name === undoBranch(id);
  const toShelve = branches.filter(({ name, commit }) => needless.get(name) === commit || isUsedRevert(name));
  await shelveBranches(repo, toShelve);
}
