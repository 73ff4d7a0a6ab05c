// Finds the branches and worktrees that `pleach merge` is given, which were made by hand or by another tool.

import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fromProblem, toProblem, usageError } from "../../system/text/error.ts";
import { didYouMean, printable, some } from "../../system/text/text.ts";
import { findIncluded } from "../../worktrees/files/include.ts";
import { commitUncommitted, requireWhole } from "../../worktrees/files/snapshot.ts";
import { checkedOutBranches } from "../../worktrees/git/checkouts.ts";
import { changedPaths, mergeBase } from "../../worktrees/git/commits.ts";
import { git, gitLines } from "../../worktrees/git/git.ts";
import {
  currentBranch,
  openCheckout,
  openRepository,
  readStatus,
  type Repository,
  resolveCommit,
  withRepositoryLock,
} from "../../worktrees/git/repository.ts";
import { exportObjects } from "../../worktrees/private-git/export-objects.ts";
import type { TaskSpec } from "../core/model/spec.ts";
import { withoutKeywords } from "../reports/keywords.ts";
import type { Settings } from "../settings/layers.ts";
import { findAgentsRules, type TaskRules } from "./agents-work.ts";
import type { Target } from "./target.ts";

/** An id may have 64 characters, and this leaves room for a number behind it. */
const LONGEST_ID = 56;

export interface ForeignWork {
  name: string;
  commit: string;
  /** The commit's subject, if the work is just one commit. */
  subject: string | null;
  /** For a worktree: its uncommitted files, which are taken too. */
  uncommitted: string[];
  /** For a branch that is checked out: that folder, and the uncommitted files there, which are not taken. */
  leftOut?: { folder: string; files: string[] };
  /** Set if an agent of an earlier run had a hand in the work. These are the rules of that agent's task. */
  agentsRules?: TaskRules | null;
}

/** `worktree` is the folder that the work was taken from, if the source is one. */
type Source = Omit<ForeignWork, "subject" | "agentsRules"> & { worktree?: string };

/** `source` names a worktree of this repository, or else a branch or any other commit. The source itself is not changed. */
export async function findForeignWork(
  repo: Repository,
  source: string,
  target: Target,
  settings: Settings,
): Promise<ForeignWork> {
  const { worktree, ...found } = await readSource(repo, source, target, settings);
  if (!(await mergeBase(repo, target.commit, found.commit))) {
    throw usageError(
      `${source} has no history in common with the branch to land on`,
      "In a shallow clone, fetch more of it: git fetch --unshallow",
    );
  }
  const range = [found.commit, `^${target.commit}`];
  const subjects = await git(repo, ["rev-list", "--max-count=2", "--no-commit-header", "--format=%s", ...range]);
  const isOneCommit = subjects !== "" && !subjects.includes("\n") && found.uncommitted.length === 0;
  const agentsRules = await findAgentsRules(repo, { commit: found.commit, target: target.commit, folder: worktree });
  // The reviewer that the user has chosen for this merge, or turned off, replaces the task's.
  if (agentsRules && settings.reviewer !== undefined) agentsRules.reviewer = undefined;
  return { ...found, subject: isOneCommit ? subjects : null, agentsRules };
}

export function toBranchSpecs(
  sources: readonly ForeignWork[],
  options: { squash: boolean; resolve: boolean },
): TaskSpec[] {
  const taken = new Set<string>();
  return sources.map(({ name, commit, subject, agentsRules }) => {
    const stem = toId(name);
    let id = stem;
    for (let number = 2; taken.has(id.toLowerCase()); number++) id = `${stem}-${number}`;
    taken.add(id.toLowerCase());
    const spec: TaskSpec = { kind: "branch", id, after: [], name, commit, ...options };
    if (!agentsRules) return { ...spec, ...(options.squash && subject && { title: subject }) };
    // Only the files of an agent's work are inspected, so its commits and their messages must not land with them.
    const title = subject && withoutKeywords(printable(subject));
    return { ...spec, ...agentsRules, byAgent: true, squash: true, ...(title && { title }) };
  });
}

export function describeAgentsWork({ name, agentsRules }: ForeignWork): string[] {
  return agentsRules
    ? [`${name} holds an agent's work, so it is inspected as a task's is, and lands as one commit`]
    : [];
}

export function describeUncommitted({ name, uncommitted, leftOut }: ForeignWork): string[] {
  if (leftOut)
    return [
      `${name} is taken without its uncommitted ${some(leftOut.files)}. To take those too, name ${leftOut.folder}`,
    ];
  return uncommitted.length > 0 ? [`${name} is taken with its uncommitted files: ${some(uncommitted, 50)}`] : [];
}

async function readSource(repo: Repository, source: string, target: Target, settings: Settings): Promise<Source> {
  const commit = await resolveCommit(repo, source);
  const folder = existsSync(join(source, ".git")) ? await openRepository(source) : null;
  if (folder?.commonDir === repo.commonDir) {
    const worktree = await openCheckout(source);
    if (commit && commit !== (await resolveCommit(worktree, "HEAD")))
      throw usageError(
        `"${source}" is both a branch and a worktree on another commit`,
        `Write ./${source} for the worktree, or refs/heads/${source} for the branch.`,
      );
    if (target.branch !== null && (await currentBranch(worktree)) === target.branch)
      throw usageError(
        `${worktree.root} is where ${target.branch} is checked out, and that is the branch to land on`,
        "Commit your work there, or name another target with --into BRANCH.",
      );
    return readWorktree(repo, worktree, settings);
  }

  if (commit) return { name: source, commit, uncommitted: [], ...(await findLeftOut(repo, source)) };
  if (folder)
    throw usageError(
      `${source} is another repository, and not a worktree of this one`,
      "Fetch its branch first, then name that.",
    );
  const branches = await gitLines(repo, ["for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes"]);
  throw usageError(
    `"${source}" is neither a branch nor a worktree`,
    ...didYouMean(source, branches),
    "To see them: git branch --all; git worktree list",
  );
}

async function readWorktree(repo: Repository, worktree: Repository, settings: Settings): Promise<Source> {
  const name = (await currentBranch(worktree)) ?? basename(resolve(worktree.root));
  const hidden = [...(await findIncluded(worktree, settings.include ?? [])).keys()];
  const { head, commit, snapshot } = await commitUncommitted(worktree, {
    hidden,
    message: `Uncommitted work on ${name}`,
  });
  if (snapshot.unmerged.length > 0)
    throw usageError(
      `${worktree.root} is in the middle of a conflict in ${some(snapshot.unmerged)}`,
      "Resolve or abort that first.",
    );
  await requireWhole(worktree, head, snapshot).catch((error: unknown) => {
    throw fromProblem({ ...toProblem(error), kind: "usage" });
  });
  // A worktree of pleach's pool has its own git folder, from which the commit has to be copied.
  if (worktree.commonDir !== repo.commonDir)
    await exportObjects(repo, { ...worktree, gitDir: worktree.commonDir }, null, [commit]);
  return { name, commit, uncommitted: await changedPaths(worktree, head, commit), worktree: worktree.root };
}

async function findLeftOut(repo: Repository, branch: string): Promise<Pick<ForeignWork, "leftOut">> {
  const checkouts = await withRepositoryLock(repo, () => checkedOutBranches(repo));
  const folder = checkouts.get(branch);
  if (folder === undefined || !existsSync(join(folder, ".git"))) return {};
  const status = await readStatus({ root: folder });
  return status.length > 0 ? { leftOut: { folder, files: status.map((line) => line.slice(3)) } } : {};
}

/** A long name keeps its end, since branches often share their start. An id starts with a letter or a digit. */
function toId(name: string): string {
  const dashed = name.replace(/[^\w-]+/g, "-").replace(/-+$/, "");
  return dashed.slice(-LONGEST_ID).replace(/^[_-]+/, "") || "branch";
}
