// Pushes a task's checked commit, and opens its pull request if it has none. core/landing/push.ts decides what may be done.

import { failure } from "../../../system/text/error.ts";
import { deleteBranches, findBranch } from "../../../worktrees/land/branches.ts";
import { branchesBelow, isCurrent } from "../../core/landing/branches.ts";
import { decidePush, pastMerged, type PushFacts } from "../../core/landing/push.ts";
import type { Proof } from "../../core/model/jobs.ts";
import type { GitHubRepository, PullRequestFacts } from "../../core/model/pull-request.ts";
import type { CheckedBranch, Task } from "../../core/model/task.ts";
import { changeBase, findPullRequest, openPullRequest, readPullRequest } from "../../github/pull-requests.ts";
import { fetchCommit, pushOver, remoteBranches } from "../../github/remote.ts";
import { describeBranch } from "../../reports/markdown.ts";
import type { Run } from "../../workspace/site.ts";
import { holds } from "../queue/base-merge.ts";
import { freeName } from "../queue/separate.ts";
import { patiently } from "./patience.ts";
import { askPrePush } from "./pre-push.ts";

/** GitHub refuses a longer title. */
const TITLE_CHARACTERS = 256;

export interface Push {
  github: GitHubRepository;
  task: Task;
  branch: CheckedBranch;
  proof: Proof;
  signal: AbortSignal;
}

/** Afterwards the commit is in the task's pull request, or else the run has replaced this branch or taken it back. */
export async function deliverToPullRequest(run: Run, push: Push): Promise<void> {
  // The hook may take minutes, so the task and GitHub are both looked at after it.
  const refusal = await askPrePush(run, push);
  if (!isCurrent(push.branch)) return;
  if (refusal) throw refusal;
  await patiently(run, push.signal, async () => {
    if (push.task.branch === push.branch) await tryToDeliver(run, push);
  });
}

async function tryToDeliver(run: Run, push: Push): Promise<void> {
  const { repo, state } = run;
  const { github, task, branch, proof, signal } = push;
  const { name, replaces } = branch;
  const mark = `<!-- pleach ${state.header.id}/${task.spec.id} -->`;
  const found = task.pr
    ? await readPullRequest(github, task.pr.number, signal)
    : await findPullRequest(github, { branch: name, mark, commits: [proof.commit, ...replaces] }, signal);
  const facts = await readPushFacts(run, push, found?.facts ?? null);
  const decision = decidePush(branch, facts);
  if (decision.is === "rename") return rename(run, push);
  if (decision.is === "outdated") return run.append({ type: "pull request", task: task.spec.id, facts: decision.pr });
  if (decision.is === "branch is gone") throw failure(`${name} has been deleted from ${github.remote}`);

  if (!found) await noteMergesBelow(run, push);
  const base = pastMerged(state, found?.base ?? branch.into);
  // A change of the base starts no CI, so it comes before the push, which does.
  if (found?.facts.state === "open" && found.base !== base) await changeBase(github, found.facts.id, base, signal);
  if (decision.is === "push") await pushOver(repo, github.remote, { name, over: decision.over }, proof);

  const { title, body } = describeBranch(state, branch);
  const text = { title: title.slice(0, TITLE_CHARACTERS).toWellFormed(), body: `${body}\n${mark}` };
  const pr = found ?? (await openPullRequest(github, { branch: name, base, ...text }, signal));
  const head = decision.is === "push" ? proof.commit : (facts.tip ?? proof.commit);
  run.append({ type: "pull request", task: task.spec.id, facts: { ...pr.facts, head }, pushed: true });
}

async function readPushFacts({ repo }: Run, push: Push, pr: PullRequestFacts | null): Promise<PushFacts> {
  const { github, branch, proof } = push;
  const branches = await remoteBranches(repo, github.remote, [branch.name]);
  // What an ended pull request holds is settled, whatever has become of its branch.
  const tip = pr && pr.state !== "open" ? pr.head : (branches.get(branch.name) ?? null);
  if (tip) await fetchCommit(repo, github.remote, tip);
  return {
    pr,
    tip,
    hasBranchBelow: branches.keys().some((other) => other.startsWith(`${branch.name}/`)),
    tipHoldsCommit: tip !== null && (await holds(repo, tip, proof.commit)),
    commitHoldsTip: tip !== null && (await holds(repo, proof.commit, tip)),
  };
}

/** A lower pull request may have been merged while this task was still at work. */
async function noteMergesBelow(run: Run, { github, task, signal }: Omit<Push, "branch" | "proof">): Promise<void> {
  const below = branchesBelow(run.state, task).flatMap((branch) => branch.task ?? []);
  for (const lower of below) {
    if (lower.pr?.state !== "open") continue;
    const { facts } = await readPullRequest(github, lower.pr.number, signal);
    if (facts.state !== "merged") continue;
    run.append({ type: "pull request", task: lower.spec.id, facts });
    await noteMergesBelow(run, { github, task: lower, signal });
  }
}

async function rename(run: Run, { github, task, branch }: Push): Promise<void> {
  const { repo } = run;
  const { commit, parent, into, autoMerged } = branch;
  const isOnRemote = async (name: string): Promise<boolean> =>
    (await remoteBranches(repo, github.remote, [name])).size > 0;
  const name = await freeName(run, task.spec, isOnRemote);
  const local = await findBranch(repo, branch.name);
  if (local?.commit === commit) await deleteBranches(repo, [local]);
  // A task that has been retried meanwhile gets its name with its next commit.
  if (isCurrent(branch))
    run.append({ type: "branched", of: task.spec.id, branch: name, commit, parent, into, autoMerged });
}
