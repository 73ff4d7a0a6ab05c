// Tells whether the work given to `pleach merge` was made by the agent of an earlier run. A side branch that a summary offers
// has never been inspected, and the branch of a held or failed task has not passed its inspection.

import { gitLines } from "../../worktrees/git/git.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { Pool } from "../../worktrees/pool/pool.ts";
import { listSavedRefs } from "../../worktrees/save/saved-refs.ts";
import { protectionOf, type TaskSpec } from "../core/model/spec.ts";
import type { RunState } from "../core/model/state.ts";
import type { Task } from "../core/model/task.ts";
import { agentHadAHand } from "../core/tasks/inspection.ts";
import { RunFiles } from "../journal/files.ts";
import { tryReadState } from "../journal/journal.ts";

/** Once a task's work has landed, its branch moves from refs/heads/pleach/ to refs/pleach/. */
const TASK_BRANCH = /^refs\/(?:heads\/)?pleach\/([^/]+)\/task\/(.+)$/;
/** Makes `git rev-list` leave out the commits that the user's own branches and tags hold. */
const NOT_THE_USERS: readonly string[] = ["--not", "--exclude=pleach/*", "--branches", "--tags", "--remotes"];

/** The rules that the agent's task was held to, which still apply when its work comes in by another way. */
export type TaskRules = Pick<TaskSpec, "protect" | "protectExisting" | "allow" | "reviewer">;

interface Author {
  state: RunState;
  task: Task;
}

/**
 * Returns null if no agent had a hand in the commits that `commit` would add to `target`. `folder` is the root of the
 * worktree that the work was taken from, if it was.
 */
export async function findAgentsRules(
  repo: Repository,
  { commit, target, folder }: { commit: string; target: string; folder: string | undefined },
): Promise<TaskRules | null> {
  const authors = [...authorsOfFolder(repo, folder), ...(await authorsOfCommits(repo, commit, target))];
  if (authors.length === 0) return null;
  const protections = authors.map(({ state, task }) => protectionOf(task.spec, state.settings));
  const allowances = authors.map(({ state, task }) => [...(state.settings.allow ?? []), ...(task.spec.allow ?? [])]);
  return {
    protect: [...new Set(protections.flatMap(({ all }) => all))],
    protectExisting: [...new Set(protections.flatMap(({ existing }) => existing))],
    allow: allowances.reduce((common, allowed) => common.filter((kind) => allowed.includes(kind))),
    reviewer: authors.map(({ state, task }) => task.spec.reviewer ?? state.settings.reviewer).find(Boolean),
  };
}

/** A task's worktree may hold work that is in no commit yet. */
function authorsOfFolder(repo: Repository, folder: string | undefined): Author[] {
  if (folder === undefined) return [];
  const worktree = new Pool(repo).leased().find(({ root }) => root === folder);
  const [run = "", task = ""] = worktree?.owner.split("/") ?? [];
  return worktree ? authorIfAgent(repo, run, task) : [];
}

/** Every commit that an agent made stays among the ancestors of its task's branch, until `pleach clean` removes that. */
async function authorsOfCommits(repo: Repository, commit: string, target: string): Promise<Author[]> {
  const history = await gitLines(repo, ["rev-list", "--parents", commit, `^${target}`]);
  const parentsOf = new Map(history.map((line) => line.split(" ")).map(([id = "", ...parents]) => [id, parents]));
  const incoming = new Set(parentsOf.keys());
  // A branch that holds any of the incoming commits also holds one of the oldest.
  const oldest = [...incoming].filter((id) => !parentsOf.get(id)?.some((parent) => incoming.has(parent)));
  if (oldest.length === 0) return [];
  const filters = oldest.map((id) => `--contains=${id}`);
  const format = "--format=%(objectname) %(refname)";
  const branches = await gitLines(repo, ["for-each-ref", format, ...filters, "refs/heads/pleach/", "refs/pleach/"]);

  const authors: Author[] = [];
  for (const [tip = "", ref = ""] of branches.map((line) => line.split(" "))) {
    const [, run, task] = TASK_BRANCH.exec(ref) ?? [];
    const [author] = run && task ? authorIfAgent(repo, run, task) : [];
    if (author && !(await commitsMadeBy(repo, author, tip)).isDisjointFrom(incoming)) authors.push(author);
  }
  return authors;
}

/**
 * A task's branch also holds commits that are not the task's: those of the run's result, and any of the user's that its
 * agent has merged. The tips that the task has left count as its own even if the user has since given one a name.
 */
async function commitsMadeBy(repo: Repository, { state, task }: Author, tip: string): Promise<Set<string>> {
  const { header, result, branches } = state;
  const given = task.spec.kind === "branch" && !task.spec.byAgent ? [task.spec.commit] : [];
  const checked = [...branches.values()].map(({ commit }) => commit);
  const range = [tip, ...[header.base, ...result.tips, ...checked, ...given].map((id) => `^${id}`)];
  const list = ["rev-list", "--ignore-missing", "--stdin"];
  const inTask = new Set(await gitLines(repo, list, range));
  const nowhereElse = new Set(await gitLines(repo, [...list, ...NOT_THE_USERS], range));
  // A branch that the agent only pointed at a commit of the user's is saved too, but no finding offers it.
  const isOffered = (commit: string): boolean => task.findings.some(({ text }) => text.includes(commit.slice(0, 12)));
  const sideTips = (await listSavedRefs(repo, header.base, tip)).map(({ commit }) => commit).filter(isOffered);
  return nowhereElse.union(inTask.intersection(new Set([tip, ...sideTips])));
}

function authorIfAgent(repo: Repository, run: string, id: string): Author[] {
  const state = tryReadState(new RunFiles(repo, run));
  const task = state?.tasks.get(id);
  return state && task && agentHadAHand(state, task) ? [{ state, task }] : [];
}
