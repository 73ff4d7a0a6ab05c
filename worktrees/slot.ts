// A slot is one place in the pool: the worktree NAME, what we know of it in NAME.json, and NAME.lease while in use.
import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { listIfExists, readIfExists, replaceFile } from "../system/files.ts";
import { isGitlink } from "./commits.ts";
import { git, type Place } from "./git.ts";
import { readIndex } from "./index-file.ts";
import { type Checkout, type Repository, withRepositoryLock } from "./repository.ts";
import type { SetupStamp } from "./setup-stamp.ts";

export interface SlotFacts {
  gitDir: string;
  setup?: SetupStamp;
}

/** All else in a worktree's git folder is its last user's: a rebase, a lock, a reflog, sparse patterns. */
const KEPT_IN_GIT_DIR: ReadonlySet<string> = new Set(["HEAD", "commondir", "gitdir", "index", "modules"]);

export function readFacts(root: string): SlotFacts | null {
  return JSON.parse(readIfExists(`${root}.json`) || "null") as SlotFacts | null;
}

export function writeFacts(root: string, facts: SlotFacts): void {
  replaceFile(`${root}.json`, JSON.stringify(facts));
}

/** Makes the slot hold the commit's files on a detached HEAD. Of what was there, only ignored files stay. */
export async function resetSlot(repo: Repository, root: string, commit: string): Promise<Checkout> {
  const gitDir = readFacts(root)?.gitDir;
  if (gitDir && linkedGitDir(root) === gitDir && isRegistered(gitDir, root)) {
    try {
      return await checkOut({ root, gitDir }, commit);
    } catch {
      // Whatever its last user did to it, a new worktree is the cure.
    }
  }
  await removeSlot(repo, root);
  // Only this short step needs the lock. The files are written outside it.
  await withRepositoryLock(repo, () => git(repo, ["worktree", "add", "--no-checkout", "--detach", root, commit]));
  const checkout = await checkOut({ root, gitDir: linkedGitDir(root) ?? "" }, commit);
  writeFacts(root, { gitDir: checkout.gitDir });
  return checkout;
}

/** Removes this worktree alone. `git worktree prune` would also forget the user's own on an unmounted disk. */
export async function removeSlot(repo: Repository, root: string): Promise<void> {
  rmSync(`${root}.json`, { force: true });
  await rm(root, { recursive: true, force: true });
  await withRepositoryLock(repo, async () => {
    const folder = join(repo.commonDir, "worktrees");
    for (const name of listIfExists(folder)) {
      if (isRegistered(join(folder, name), root)) await rm(join(folder, name), { recursive: true, force: true });
    }
  });
}

async function checkOut(checkout: Checkout, commit: string): Promise<Checkout> {
  const { gitDir } = checkout;
  for (const name of listIfExists(gitDir)) {
    if (!KEPT_IN_GIT_DIR.has(name) && !name.startsWith("sharedindex."))
      rmSync(join(gitDir, name), { recursive: true, force: true });
  }
  if (existsSync(join(gitDir, "index"))) {
    const entries = [...(await readIndex(checkout)).values()];
    if (entries.some((entry) => entry.skipWorktree || entry.assumeUnchanged)) rmSync(join(gitDir, "index"));
  }
  await resetFiles(checkout, commit);
  // Git adds to a reflog that exists whatever the settings say, and this one will list the next user's commits alone.
  mkdirSync(join(gitDir, "logs"), { recursive: true });
  replaceFile(join(gitDir, "logs", "HEAD"), "");
  return checkout;
}

/** Submodules that are filled are reset too: at another commit, one would pass for the next user's change. */
async function resetFiles(place: Place, commit: string): Promise<void> {
  await git(place, ["checkout", "--quiet", "--force", "--detach", commit]);
  await git(place, ["clean", "--quiet", "-ffd"]);
  if (!existsSync(join(place.root, ".gitmodules"))) return;
  for (const [path, { blob }] of await readIndex(place)) {
    const root = join(place.root, path);
    if (!isGitlink(blob)) continue;
    if (existsSync(join(root, ".git"))) await resetFiles({ root }, blob.slice(blob.indexOf(" ") + 1));
    else for (const name of listIfExists(root)) rmSync(join(root, name), { recursive: true, force: true });
  }
}

function linkedGitDir(root: string): string | null {
  try {
    return realpathSync(resolve(root, readIfExists(join(root, ".git"))?.match(/^gitdir: (.*)/)?.[1] ?? "none"));
  } catch {
    return null;
  }
}

function isRegistered(gitDir: string, root: string): boolean {
  return dirname(resolve(gitDir, readIfExists(join(gitDir, "gitdir"))?.trim() ?? "")) === root;
}
