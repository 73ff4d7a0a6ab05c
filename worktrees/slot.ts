// A slot is one place in the pool: the worktree NAME, what we know of it in NAME.json, and NAME.lease while in use.
// A sandboxed one also has NAME.git.
import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { failure } from "../system/error.ts";
import { listIfExists, readIfExists, replaceFile } from "../system/files.ts";
import { isInside, realPath } from "../system/places.ts";
import { removeAll, unlockFolder } from "../system/removal.ts";
import { confineBriefly } from "../system/sandbox/bubblewrap.ts";
import type { Room } from "../system/sandbox/mounts.ts";
import { isGitlink } from "./commits.ts";
import { git, gitList, type Place, within } from "./git.ts";
import { readOddEntries } from "./index-file.ts";
import { fillPrivateGitDir, privateGitDir, withWorktree } from "./private-git.ts";
import { type Checkout, type Repository, withRepositoryLock } from "./repository.ts";
import type { SetupStamp } from "./setup-stamp.ts";

export interface SlotFacts {
  gitDir: string;
  setup?: SetupStamp;
}

/** All else in a worktree's git folder is its last user's: a rebase, a lock, a reflog, sparse patterns. */
const KEPT: RegExp = /^(index|sharedindex\..*|modules)$/;
/** These make it a linked worktree. A private git folder is made anew. */
const LINKING: RegExp = /^(HEAD|commondir|gitdir)$/;

const CHECK_OUT: readonly string[] = ["checkout", "--quiet", "--force", "--detach"];

export function readFacts(root: string): SlotFacts | null {
  return JSON.parse(readIfExists(`${root}.json`) || "null") as SlotFacts | null;
}

export function writeFacts(root: string, facts: SlotFacts): void {
  replaceFile(`${root}.json`, JSON.stringify(facts));
}

/** How our own git reaches a slot's files. With a room, that is from inside a sandbox. */
export function slotCheckout(repo: Repository, root: string, gitDir: string, room: Room | undefined): Checkout {
  if (!room) return { root, gitDir };
  return { root, gitDir: privateGitDir(root), confine: confineBriefly(withWorktree(room, repo, root, gitDir)) };
}

/** Makes the slot hold the commit's files on a detached HEAD. Of what was there, only ignored files stay. */
export async function resetSlot(repo: Repository, root: string, commit: string, room?: Room): Promise<Checkout> {
  const known = readFacts(root)?.gitDir;
  if (known && linkedGitDir(root) === known && isRegistered(known, root)) {
    try {
      return await checkOut(repo, slotCheckout(repo, root, known, room), commit);
    } catch {
      // Whatever its last user did to it, a new worktree is the cure.
    }
  }
  await removeSlot(repo, root);
  // Only this short step needs the lock. The files are written outside it.
  await withRepositoryLock(repo, () => git(repo, ["worktree", "add", "--no-checkout", "--detach", root, commit]));
  const gitDir = linkedGitDir(root) ?? "";
  const checkout = await checkOut(repo, slotCheckout(repo, root, gitDir, room), commit);
  writeFacts(root, { gitDir });
  return checkout;
}

/** Removes this worktree alone. `git worktree prune` would also forget the user's own on an unmounted disk. */
export async function removeSlot(repo: Repository, root: string): Promise<void> {
  rmSync(`${root}.json`, { force: true });
  for (const folder of [root, privateGitDir(root)]) await removeAll(folder);
  await withRepositoryLock(repo, async () => {
    const folder = join(repo.commonDir, "worktrees");
    for (const name of listIfExists(folder)) {
      if (isRegistered(join(folder, name), root)) await removeAll(join(folder, name));
    }
  });
}

async function checkOut(repo: Repository, checkout: Checkout, commit: string): Promise<Checkout> {
  const { gitDir, confine } = checkout;
  for (const name of listIfExists(gitDir)) {
    if (!KEPT.test(name) && (confine || !LINKING.test(name)))
      rmSync(join(gitDir, name), { recursive: true, force: true });
  }
  if (confine) await fillPrivateGitDir(repo, gitDir, commit);
  if (existsSync(join(gitDir, "index"))) {
    const entries = [...(await readOddEntries(checkout, commit)).values()];
    if (entries.some((entry) => entry.skipWorktree || entry.assumeUnchanged)) rmSync(join(gitDir, "index"));
  }
  if (listIfExists(checkout.root).length <= 1) {
    // Only its `.git` is there, so nothing needs clearing away.
    await git(checkout, [...CHECK_OUT, commit]);
  } else {
    const listing = ["ls-tree", "-rdz", "--full-tree", "--name-only", commit];
    const [folders] = await Promise.all([gitList(repo, listing), resetFiles(checkout, commit)]);
    unlockFolders(checkout.root, folders);
  }
  // Git adds to a reflog that exists whatever the settings say, and this one will list the next user's commits alone.
  rmSync(join(gitDir, "logs"), { recursive: true, force: true });
  mkdirSync(join(gitDir, "logs"));
  replaceFile(join(gitDir, "logs", "HEAD"), "");
  return checkout;
}

/** Git tracks no modes of folders, so one that was left read-only would be so for the next user. */
function unlockFolders(root: string, outermostFirst: readonly string[]): void {
  const reached = new Set(unlockFolder(root) ? ["."] : []);
  for (const folder of outermostFirst) {
    const inside = reached.has(dirname(folder)) && basename(folder) !== "..";
    if (inside && unlockFolder(join(root, folder))) reached.add(folder);
  }
}

/** Submodules that are filled are reset too: at another commit, one would pass for the next user's change. */
async function resetFiles(place: Place, commit: string): Promise<void> {
  await git(place, [...CHECK_OUT, commit]);
  await git(place, ["clean", "--quiet", "-ffd"]);
  if (!existsSync(join(place.root, ".gitmodules"))) return;
  for (const [path, { blob }] of await readOddEntries(place, commit)) {
    if (!isGitlink(blob)) continue;
    const submodule = within(place, path);
    const { root } = submodule;
    if (!isInside(realPath(root), place.root)) throw failure(`${root} leads out of its worktree`);
    if (existsSync(join(root, ".git"))) await resetFiles(submodule, blob.slice(blob.indexOf(" ") + 1));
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
