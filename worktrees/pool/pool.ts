import { existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { listIfExists } from "../../system/files/files.ts";
import { homeFolder, poolsFolder, realPath } from "../../system/files/places.ts";
import { digest } from "../../system/text/digest.ts";
import { linkSiblings } from "../files/siblings.ts";
import type { Repository } from "../git/repository.ts";
import { listEntries, rootOf } from "./entry.ts";
import { kindOf, listSlots, poolOf, SLOT_KINDS, type SlotKind, slotRoot } from "./layout.ts";
import { claimLease, isLeased, readLease } from "./lease.ts";
import { oldPoolsFolder } from "./migration.ts";
import { followMove, hasMoved } from "./moved-repository.ts";
import { readFacts } from "./slot.ts";
import { Worktree } from "./worktree.ts";

/** How many idle worktrees of each kind `trim` keeps for a repository. */
export const POOL_CAP: Readonly<Record<SlotKind, number>> = {
  work: 16,
  check: 4,
  "sandbox-work": 16,
  "sandbox-check": 4,
};

/** A repository's reusable worktrees. All pleach processes share them, and take a lease on each one that they use. */
export class Pool {
  readonly folder: string;
  readonly #repo: Repository;
  /** The folders in which the pools of all repositories lie. */
  readonly #poolsFolders: string[];

  constructor(repo: Repository, home: string = homeFolder()) {
    const name = basename(basename(repo.commonDir) === ".git" ? dirname(repo.commonDir) : repo.commonDir);
    const safeName = name.replace(/^\.|[^\w.-]/g, "_").slice(0, 40);
    mkdirSync(poolsFolder(), { recursive: true, mode: 0o700 });
    this.folder = join(realPath(poolsFolder()), `${safeName}-${digest(repo.commonDir)}`);
    this.#poolsFolders = [...new Set([dirname(this.folder), oldPoolsFolder(home)])];
    this.#repo = repo;
  }

  /** Leases the preferred slot if it is free, and else the free one with the lowest number, which is the most used. */
  acquire(kind: SlotKind, owner: string, preferred: string | null = null): Worktree {
    const fits = preferred !== null && this.#isInPlace(preferred) && kindOf(preferred) === kind;
    let worktree = fits ? this.#claim(preferred, owner) : null;
    for (let number = 1; !worktree; number++) worktree = this.#claim(slotRoot(this.folder, `${kind}-${number}`), owner);
    return worktree;
  }

  /** The worktrees that are in use, or were in use when their owner crashed. */
  leased(): Worktree[] {
    const displaced = this.#displaced();
    const roots = new Set([...listSlots(this.folder), ...displaced.keys()]);
    return [...roots].flatMap((root) => {
      const lease = readLease(root);
      if (!lease) return [];
      const entry = displaced.get(root);
      if (entry && hasMoved(entry)) followMove({ repo: this.#repo, root, sandboxView: lease.room }, entry);
      return new Worktree(this.#repo, root, lease);
    });
  }

  /** The slots that nobody has leased. That includes those whose folder is gone, but which git still lists. */
  idle(): string[] {
    const listedByGit = listEntries(this.#repo)
      .map(rootOf)
      .filter((root) => this.#isInPlace(root));
    const roots = new Set([...listSlots(this.folder), ...listedByGit, ...this.#displaced().keys()]);
    return [...roots].filter((root) => !isLeased(root));
  }

  /** Links these folders, which lie beside the user's checkout, beside the worktree too. */
  showSiblings(worktree: Worktree, siblings: readonly string[]): void {
    if (siblings.length > 0) worktree.updateLease({ siblings });
    const parent = dirname(worktree.root);
    const neighbours = (): Worktree[] => this.leased().filter(({ root }) => dirname(root) === parent);
    linkSiblings(parent, siblings, () => neighbours().flatMap((other) => other.siblings));
  }

  /** The idle worktrees of repositories that have been moved or deleted, which nothing else would ever remove. */
  orphans(): string[] {
    const ours = this.#displaced();
    const hasLostRepository = (root: string): boolean => !existsSync(readFacts(root)?.gitDir ?? root);
    return this.#poolsFolders
      .flatMap((folder) => listIfExists(folder).map((name) => join(folder, name)))
      .flatMap((pool) => (pool === this.folder ? [] : listSlots(pool).filter((root) => poolOf(root) === pool)))
      .filter((root) => !isLeased(root) && hasLostRepository(root) && !ours.has(root));
  }

  /** Removes the idle worktrees beyond the cap, and the displaced ones, which no run will use again. */
  async trim(owner: string, notice?: (text: string) => void): Promise<void> {
    for (const root of this.#displaced().keys()) await this.removeIdle(root, owner, notice);
    const idle = listSlots(this.folder).filter((root) => !isLeased(root));
    for (const kind of SLOT_KINDS) {
      const surplus = idle.filter((root) => kindOf(root) === kind).slice(POOL_CAP[kind]);
      for (const root of surplus) await this.removeIdle(root, owner, notice);
    }
  }

  /** Does nothing if the slot is leased. */
  async removeIdle(root: string, owner: string, notice?: (text: string) => void): Promise<void> {
    await this.#claim(root, owner)?.remove(notice);
  }

  /** Whether this pool would put a slot of that name at that path. */
  #isInPlace(root: string): boolean {
    return kindOf(root) !== undefined && root === slotRoot(this.folder, basename(root));
  }

  /**
   * This repository's slots that are not in place, each with its entry in .git/worktrees. An earlier release has made
   * them, or the repository has been moved since, which changes the name of its pool.
   */
  #displaced(): Map<string, string> {
    const displaced = new Map<string, string>();
    for (const entry of listEntries(this.#repo)) {
      const root = rootOf(entry);
      if (this.#isInPlace(root) || !this.#poolsFolders.includes(dirname(poolOf(root)))) continue;
      // A copy of a repository lists the original's slots, which are not the copy's to touch.
      if (readFacts(root)?.gitDir === entry || hasMoved(entry)) displaced.set(root, entry);
    }
    return displaced;
  }

  #claim(root: string, owner: string): Worktree | null {
    const lease = claimLease(root, owner);
    return lease && new Worktree(this.#repo, root, lease);
  }
}
