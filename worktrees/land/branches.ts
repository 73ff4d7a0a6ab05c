// Makes, moves and deletes pleach's own branches. A branch whose work has landed is shelved: it moves from
// refs/heads/NAME to refs/NAME. There `git branch` does not list it, but the name resolves and the commits stay.

import { rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { statIn, versionOf } from "../../system/files/file-tree.ts";
import { listIfExists } from "../../system/files/files.ts";
import { removeAllSync } from "../../system/files/removal.ts";
import { failure } from "../../system/text/error.ts";
import { checkedOutBranches } from "../git/checkouts.ts";
import { isAncestor, writeCommit } from "../git/commits.ts";
import { git } from "../git/git.ts";
import { branchTip, type Repository, resolveCommit, withRepositoryLock } from "../git/repository.ts";
import { moveBranch } from "./land.ts";

const STALE_LOCK_MS = 10_000;

export interface Branch {
  name: string;
  commit: string;
  shelved: boolean;
}

/** The branches with this name, or under it, shelved ones included. */
export async function listBranches(repo: Repository, name: string): Promise<Branch[]> {
  const output = await git(repo, [
    "for-each-ref",
    "--format=%(objectname) %(refname)",
    `refs/heads/${name}`,
    `refs/${name}`,
  ]);
  return (output.match(/.+/g) ?? []).map((line) => {
    const [commit = "", ref = ""] = line.split(" ");
    return { name: ref.replace(/^refs\/(heads\/)?/, ""), commit, shelved: !ref.startsWith("refs/heads/") };
  });
}

export async function findBranch(repo: Repository, name: string): Promise<Branch | undefined> {
  return (await listBranches(repo, name)).find((branch) => branch.name === name);
}

export async function isOnBranch(repo: Repository, commit: string, branch: string | null): Promise<boolean> {
  const tip = branch === null ? null : await branchTip(repo, branch);
  return tip !== null && isAncestor(repo, commit, tip);
}

/** Moves a branch from where it was `seen`, or makes it. If someone has it checked out, their files move with it. */
export async function setBranch(
  repo: Repository,
  name: string,
  commit: string,
  seen: Branch | undefined,
): Promise<void> {
  if (!seen || seen.shelved) {
    await updateRefs(repo, [
      `create refs/heads/${name} ${commit}`,
      ...(seen ? [`delete ${refOf(seen)} ${seen.commit}`] : []),
    ]);
  } else if (seen.commit !== commit && !(await moveBranch(repo, name, { from: seen.commit, to: commit }, "pleach"))) {
    throw failure(`${name} was moved by someone else`, "It stays where they put it. Try again.");
  }
}

/** Commits a tree on `parent`, unsigned, under a shelved name. The name's previous commit stays reachable too. */
export async function keepTree(repo: Repository, name: string, tree: string, parent: string): Promise<string> {
  const before = await resolveCommit(repo, `refs/${name}`);
  const commit = await writeCommit(repo, tree, before ? [parent, before] : [parent], "Checkpoint", []);
  await git(repo, ["update-ref", `refs/${name}`, commit, before ?? ""]);
  return commit;
}

export function shelveBranches(repo: Repository, branches: readonly Branch[]): Promise<Branch[]> {
  return changeUnused(
    repo,
    branches.filter(({ shelved }) => !shelved),
    ({ name, commit }) => [`update refs/${name} ${commit}`, `delete refs/heads/${name} ${commit}`],
  );
}

export function deleteBranches(repo: Repository, branches: readonly Branch[]): Promise<Branch[]> {
  return changeUnused(repo, branches, (branch) => [`delete ${refOf(branch)} ${branch.commit}`]);
}

/**
 * Removes the locks on the whole ref store that a git, killed some time after `since`, may have left. Git holds these
 * locks only for moments, so one that has not changed for ten seconds is stale.
 */
export async function unlockRefStore(repo: Repository, since: number): Promise<void> {
  for (const name of ["packed-refs.lock", "reftable/tables.list.lock"]) {
    const lock = statIn(repo.commonDir, name);
    if (!lock || lock.mtimeMs < since) continue;
    const untilStale = lock.mtimeMs + STALE_LOCK_MS - Date.now();
    await delay(Math.min(Math.max(untilStale, 0), STALE_LOCK_MS));
    if (versionOf(statIn(repo.commonDir, name)) === versionOf(lock))
      rmSync(join(repo.commonDir, name), { force: true });
  }
}

/** Removes the lock files that a killed git has left on these refs. No live process may be moving them. */
export function unlockBranches(repo: Repository, names: readonly string[]): void {
  // A run may have thousands of refs in a few folders, so each folder is listed once.
  for (const [parent, siblings] of Map.groupBy(names, (name) => dirname(name))) {
    for (const store of ["refs/heads", "refs"]) {
      const folder = join(repo.commonDir, store, parent);
      const locks = listIfExists(folder).filter((file) => file.endsWith(".lock"));
      for (const lock of locks)
        if (siblings.includes(join(parent, basename(lock, ".lock")))) removeAllSync(join(folder, lock));
    }
  }
}

/** Runs the `update-ref` commands for each branch that is not checked out, and returns those branches. */
function changeUnused(
  repo: Repository,
  branches: readonly Branch[],
  commands: (branch: Branch) => string[],
): Promise<Branch[]> {
  return withRepositoryLock(repo, async () => {
    const inUse = await checkedOutBranches(repo);
    const unused = branches.filter(({ name }) => !inUse.has(name));
    await updateRefs(repo, unused.flatMap(commands));
    return unused;
  });
}

async function updateRefs(repo: Repository, commands: readonly string[]): Promise<void> {
  if (commands.length > 0) await git(repo, ["update-ref", "--stdin"], `${commands.join("\n")}\n`);
}

function refOf({ name, shelved }: Branch): string {
  return shelved ? `refs/${name}` : `refs/heads/${name}`;
}
