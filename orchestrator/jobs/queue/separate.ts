// The branches that `separate` gives to tasks: their names, and their conflicts.

import { branchTip } from "../../../worktrees/git/repository.ts";
import { listBranches } from "../../../worktrees/land/branches.ts";
import { findOverlaps } from "../../../worktrees/merge/overlaps.ts";
import { currentBranches } from "../../core/landing/branches.ts";
import type { JobOf } from "../../core/model/jobs.ts";
import { branchName } from "../../core/model/names.ts";
import type { TaskSpec } from "../../core/model/spec.ts";
import { isCurrentEntry } from "../../core/tasks/queue-entries.ts";
import { fetchBranch } from "../../github/remote.ts";
import type { Run } from "../../workspace/site.ts";

/** 200 branches that all add to one changelog make 20,000 pairs. */
const MOST_CONFLICTS = 500;

/** A task gets its branch's name only after its check, so that another run has next to no time to take that name. */
export async function nameBranch(run: Run, { entry, made, into }: JobOf<"name">): Promise<void> {
  const branch = entry.task.branch?.name ?? (await freeName(run, entry.task.spec));
  const { task, commit, parent, autoMerged } = made;
  if (isCurrentEntry(run.state, entry))
    run.append({ type: "branched", of: task, branch, commit, parent, into, autoMerged });
}

export async function freeName(
  { repo, state }: Run,
  spec: TaskSpec,
  isTakenElsewhere?: (name: string) => Promise<boolean>,
): Promise<string> {
  const wanted = branchName(state.settings.branch, state.header.id, spec);
  for (let number = 1; ; number++) {
    const name = number === 1 ? wanted : `${wanted}-${number}`;
    // Git cannot have a branch `a` beside a branch `a/b`, so a branch below the name also takes it.
    const isTaken = state.branches.has(name) || (await listBranches(repo, name)).length > 0;
    if (!isTaken && !(await isTakenElsewhere?.(name))) return name;
  }
}

/** Finds which branches conflict with each other, or with the target as it is by now. */
export async function compareBranches(run: Run, signal: AbortSignal): Promise<void> {
  const { repo, state } = run;
  const { target } = state.header;
  const branches = currentBranches(state).filter(({ task }) => (task?.pr?.state ?? "open") === "open");
  const commit = (branches.length > 0 && (await tipOfTarget(run))) || state.result.tip;
  const enough = (found: number): boolean => found >= MOST_CONFLICTS || signal.aborted;
  const conflicts = await findOverlaps(repo, { name: target ?? "HEAD", commit }, branches, enough);
  signal.throwIfAborted();
  if (conflicts.length >= MOST_CONFLICTS)
    run.notice(`the search for conflicts among the branches ended at ${MOST_CONFLICTS}, and there may be more`);
  run.append({ type: "compared", conflicts });
}

async function tipOfTarget({ repo, state }: Run): Promise<string | null> {
  const { target, github } = state.header;
  if (target === null) return null;
  return github ? fetchBranch(repo, github.remote, target).catch(() => null) : branchTip(repo, target);
}
