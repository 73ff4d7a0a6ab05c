// Keeps a run's branches in step with its journal.
import { failure } from "../../../../system/error.ts";
import { findBranch, isOnBranch, listBranches, setBranch, shelveBranches } from "../../../../worktrees/branches.ts";
import { resultBranch, runBranches, taskBranch } from "../../journal/files.ts";
import { toTaskReport } from "../../reports/report.ts";
import type { Run } from "../context.ts";

/** Holds a revert that the check turned down. */
export function undoBranch(run: string): string {
  return `${runBranches(run)}/undo`;
}

export async function publishResult({ repo, state }: Run): Promise<void> {
  const name = resultBranch(state.header.id);
  const seen = await findBranch(repo, name);
  if (seen && !state.tips.has(seen.commit) && !(await isOnBranch(repo, seen.commit, state.header.target))) {
    throw failure(
      `${name} has commits that pleach did not make, and they would be lost`,
      `To land them too: pleach merge ${name}`,
      `Or set them aside: git branch -m ${name} NEW-NAME`,
    );
  }
  await setBranch(repo, name, state.tip, seen);
}

/** Work that was made elsewhere gets a branch of ours too, which is where repairs go. */
export async function publishForeignWork({ repo, state }: Run): Promise<void> {
  const existing = new Set((await listBranches(repo, runBranches(state.header.id))).map(({ name }) => name));
  for (const { spec, landed } of state.tasks.values()) {
    const name = taskBranch(state.header.id, spec.id);
    if (spec.kind === "branch" && landed.length === 0 && !existing.has(name))
      await setBranch(repo, name, spec.commit, undefined);
  }
}

/** Takes the branches that hold nothing unlanded out of `git branch`. */
export async function shelveLanded({ repo, state }: Run): Promise<void> {
  const { id, destination } = state.header;
  const spent = new Map<string, string | undefined>();
  for (const task of state.tasks.values()) {
    const unplaced = task.offer && (task.offer.error !== null || state.due.has(task.offer));
    const made = !task.link && !unplaced && (task.state === "merged" || task.state === "done");
    if (made || toTaskReport(state, task).branch === null)
      spent.set(taskBranch(id, task.spec.id), task.change?.snapshot);
  }
  // After landing in working files, the result branch is the only home of the tasks' commits.
  if (state.links.length === 0 && (destination === "branch" || state.landings.length === 0))
    spent.set(resultBranch(id), state.tip);
  const branches = await listBranches(repo, runBranches(id));
  await shelveBranches(
    repo,
    branches.filter(({ name, commit }) => spent.get(name) === commit || (state.undone && name === undoBranch(id))),
  );
}
