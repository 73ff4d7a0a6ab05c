// Saves all that a task has left in a worktree as one commit: its files, commits, branches, tags, stash and inner
// worktrees.

import { basename, join } from "node:path";
import { readPlainFile } from "../../system/files/files.ts";
import { requireEncrypted } from "../files/encrypted.ts";
import { requireWhole } from "../files/snapshot.ts";
import { commitToKeep, treeOf } from "../git/commits.ts";
import { gitLines } from "../git/git.ts";
import { findBranch, setBranch } from "../land/branches.ts";
import { type ContestedFile, findContested } from "../merge/contested.ts";
import { exportObjects } from "../private-git/export-objects.ts";
import { commitsCreated } from "./head-log.ts";
import { type InnerWorktree, readInnerWorktrees } from "./inner-worktrees.ts";
import type { Origin } from "./origin.ts";
import { findIncomplete, type Pruned, rehashingIfNeeded } from "./pruned.ts";
import { type OwnRefs, readOwnRefs, toTrailers } from "./saved-refs.ts";
import { carryOver, ontoBranch, readProgress, tipsOfOthers, treesOf, type WorkInProgress } from "./work.ts";

export interface Saved {
  commit: string;
  /** Set if the worktree follows a target: the commit that its change is measured from. */
  base?: string | undefined;
  /** The tree of the worktree's own files. */
  files?: string;
  /** Paths that were left in the middle of a conflict. */
  unmerged: string[];
  /** Set if the task ended on another commit. Its changes there were applied to the base, with these conflicts. */
  origin: (Origin & { conflicts: string[] }) | null;
  /** The files in which applying those changes can have lost an edit. */
  contested?: ContestedFile[] | undefined;
  /** These three hold side work: it is among the commit's ancestors, but not in the commit's files. */
  branches: { name: string; commit: string }[];
  stash: string[];
  worktrees: { folder: string; commit: string }[];
  pruned?: Pruned | undefined;
  /** The worktree's files were removed from outside, so the commit lacks what had been done to them. */
  vanished?: boolean;
}

/** Puts the work on the branch, with every commit that was made there among its ancestors. */
export function saveWork(work: WorkInProgress, branch: string, message: string): Promise<Saved> {
  return rehashingIfNeeded((rehash) => saveOnce(work, branch, message, rehash));
}

async function saveOnce(work: WorkInProgress, branch: string, message: string, rehash: boolean): Promise<Saved> {
  const { repo, checkout, start } = work;
  const [progress, seen, own, inner] = await Promise.all([
    readProgress(work, { unlock: true, rehash }),
    findBranch(repo, branch),
    readOwnRefs(work),
    readInnerWorktrees(work),
  ]);
  const { taken, log, origin, cutOff, vanished } = progress;
  const nested = taken.nested.filter((path) => !inner.some(({ folder }) => folder === path));
  await requireWhole(checkout, origin?.tree ?? start, { ...taken, nested });
  await requireEncrypted(checkout, origin?.tree ?? start, taken.tree);

  // HEAD is the task's own commit, unless the task has only checked it out.
  const ownHead = log?.head && log.head !== origin?.commit ? [log.head] : [];
  const made = [
    ...ownHead,
    ...(log ? commitsCreated(log) : []),
    ...inner.flatMap(({ commits }) => commits),
    ...own.refs.values(),
    ...own.stash,
  ];
  const incomplete = new Set(await findIncomplete(checkout, start, made));
  const complete = made.filter((commit) => !incomplete.has(commit));
  const keepable = await findKeepable(work, complete);
  const lost = [...(cutOff ? ["HEAD"] : []), ...namesOf(own, incomplete)];
  await exportObjects(repo, checkout, start, [
    ...treesOf(progress),
    ...inner.flatMap(({ tree }) => tree ?? []),
    ...keepable,
  ]);
  const worktrees = await Promise.all(inner.map((worktree) => commitInner(work, worktree, keepable)));
  const refs = new Map([...own.refs].filter(([, commit]) => keepable.has(commit)));
  for (const { ref, commit } of worktrees) refs.set(ref, commit);
  const stash = own.stash.filter((commit) => keepable.has(commit));

  const carried = await carryOver(work, progress);
  const { tree: files, conflicts } = carried;
  const contested = origin
    ? await findContested(repo, progress.base, { base: origin.tree, snapshot: taken.tree }, carried)
    : undefined;
  const tree = await ontoBranch(work, files);
  const ancestors = new Set([start, ...keepable, ...refs.values(), seen?.commit ?? start]);
  if (origin && conflicts.length > 0) {
    // The repair shows the task's edit, so the version before that edit has to be kept too.
    const before = await commitToKeep(repo, origin.tree, [], "The files that the task had checked out");
    ancestors.add(await commitToKeep(repo, taken.tree, [before], "The files as they stood"));
  }
  const parents = ancestors.size > 1 ? await gitLines(repo, ["merge-base", "--independent", ...ancestors]) : [start];
  const [first = start] = parents;
  const needsTrailers = refs.size + stash.length > 0 || Boolean(work.restored?.refs);
  const fullMessage = needsTrailers ? `${message}\n\n${toTrailers({ refs, stash })}` : message;
  const isCommitted = parents.length === 1 && !needsTrailers && tree === (await treeOf(repo, first));
  const commit = isCommitted ? first : await commitToKeep(repo, tree, parents, fullMessage);
  await setBranch(repo, branch, commit, seen);

  const branches = [...refs].filter(([ref]) => ref.startsWith("refs/heads/"));
  const tips = branches.map(([, tip]) => tip);
  const aside = await findSideCommits(work, tips, log?.head ?? start);
  return {
    commit,
    base: work.target && progress.base,
    files,
    vanished,
    unmerged: [...taken.unmerged, ...conflicts],
    origin: origin && { ...origin, conflicts },
    contested,
    branches: branches
      .filter(([ref, tip]) => aside.has(tip) && !worktrees.some((worktree) => worktree.ref === ref))
      .map(([ref, tip]) => ({ name: ref.slice("refs/heads/".length), commit: tip })),
    stash,
    worktrees: worktrees.filter((worktree) => aside.has(worktree.commit)),
    pruned: lost.length > 0 ? { refs: lost, mixed: cutOff?.mixed ?? false } : undefined,
  };
}

/** The short names of the refs that are at these commits. */
function namesOf({ refs, stash }: OwnRefs, commits: ReadonlySet<string>): string[] {
  const names = [...refs].filter(([, commit]) => commits.has(commit)).map(([ref]) => ref.replace(/^refs\/\w+\//, ""));
  return stash.some((commit) => commits.has(commit)) ? [...names, "stash"] : names;
}

/** Commits the uncommitted files of an inner worktree on top of its HEAD. */
async function commitInner(
  { repo, start }: WorkInProgress,
  { folder, ref, commits: [head], tree }: InnerWorktree,
  keepable: ReadonlySet<string>,
): Promise<{ folder: string; ref: string; commit: string }> {
  const parent = head && keepable.has(head) ? head : start;
  const clean = tree === null || tree === (await treeOf(repo, parent));
  const message = `Save the worktree ${basename(folder)}`;
  return { folder, ref, commit: clean ? parent : await commitToKeep(repo, tree, [parent], message) };
}

/** Leaves out each commit whose history holds an included file, or is incomplete after a shallow fetch. */
async function findKeepable(
  { repo, checkout, start, hidden }: WorkInProgress,
  commits: readonly string[],
): Promise<Set<string>> {
  const keepable = new Set(commits);
  if (keepable.size === 0) return keepable;
  const shallow = readPlainFile(join(checkout.gitDir, "shallow"))?.content.toString().match(/\w+/g) ?? [];
  const known = shallow.length > 0 ? await gitLines(repo, ["cat-file", "--batch-check"], shallow) : [];
  const cut = new Set(known.flatMap((line) => /^(\w+) missing$/.exec(line)?.[1] ?? []));
  const history = (commit: string, paths: readonly string[]): Promise<string[]> =>
    gitLines(
      checkout,
      ["--literal-pathspecs", "rev-list", "--full-history", "--stdin"],
      [commit, `^${start}`, "--", ...paths],
    );
  for (const commit of keepable) {
    const holdsIncluded = hidden.length > 0 && (await history(commit, hidden)).length > 0;
    const isShallow = cut.size > 0 && (await history(commit, [])).some((id) => cut.has(id));
    if (holdsIncluded || isShallow) keepable.delete(commit);
  }
  return keepable;
}

/** The commits under these tips that neither HEAD nor any of the user's refs holds. */
async function findSideCommits(work: WorkInProgress, tips: readonly string[], head: string): Promise<Set<string>> {
  if (tips.every((tip) => tip === head)) return new Set();
  const known = [work.start, head, ...(await tipsOfOthers(work))].map((id) => `^${id}`);
  return new Set(await gitLines(work.repo, ["rev-list", "--ignore-missing", "--stdin"], [...tips, ...known]));
}
