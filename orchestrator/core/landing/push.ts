// Decides what is done with a checked commit that is meant for a pull request. All of it goes by what the remote and GitHub
// hold now, so it is right after a crash at any point.

import type { PullRequestFacts } from "../model/pull-request.ts";
import type { RunState } from "../model/state.ts";
import type { CheckedBranch, Task } from "../model/task.ts";

export interface PushFacts {
  /** The task's pull request, also if the journal has not heard of it. */
  pr: PullRequestFacts | null;
  /** The commit of the remote's branch with this name. */
  tip: string | null;
  /** The remote has a branch under the name, as `a/b` is under `a`. */
  hasBranchBelow: boolean;
  /** The tip is the checked commit, or is on top of it. */
  tipHoldsCommit: boolean;
  /** The checked commit is on top of the tip. */
  commitHoldsTip: boolean;
}

export type PushDecision =
  /** The push must fail unless the remote's branch is still at `over`. */
  | { is: "push"; over: string | null }
  | { is: "pushed already" }
  /** The name is somebody else's. */
  | { is: "rename" }
  /** The commit is not pushed, because the pull request has ended, or its branch has moved on. */
  | { is: "outdated"; pr: PullRequestFacts }
  | { is: "branch is gone" };

export function decidePush({ replaces }: CheckedBranch, facts: PushFacts): PushDecision {
  const { pr, tip, hasBranchBelow, tipHoldsCommit, commitHoldsTip } = facts;
  if (tipHoldsCommit) return { is: "pushed already" };
  if (!pr) {
    // A commit of pleach's own that got no pull request is the only thing that is ever replaced.
    const isFree = tip === null ? !hasBranchBelow : replaces.includes(tip);
    return isFree ? { is: "push", over: tip } : { is: "rename" };
  }
  if (pr.state !== "open") return { is: "outdated", pr };
  if (tip === null) return { is: "branch is gone" };
  return commitHoldsTip ? { is: "push", over: tip } : { is: "outdated", pr: { ...pr, head: tip } };
}

/** The branch that a pull request for the branch `name` has to go to: that one, or what it has been merged into. */
export function pastMerged(state: RunState, name: string | null): string {
  if (name === null) return state.header.target ?? "";
  const lower = state.branches.get(name);
  return lower?.task?.pr?.state === "merged" ? pastMerged(state, lower.into) : name;
}

/** The task whose pull request was closed unmerged, and on whose branch this task's open pull request is stacked. */
export function closedBelow(state: RunState, { pr }: Task): Task | null {
  const lower = pr?.state === "open" ? state.branches.get(pastMerged(state, pr.pushed.into))?.task : null;
  return lower?.pr?.state === "closed" ? lower : null;
}
