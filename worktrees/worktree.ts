import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { failure } from "../system/error.ts";
import { readPlainFile, replaceFile } from "../system/files.ts";
import type { Room } from "../system/sandbox/mounts.ts";
import { findBranch, setBranch } from "./branches.ts";
import { changedPaths, commitTree, treeOf } from "./commits.ts";
import { git, gitList } from "./git.ts";
import { copyIncluded, removeIncluded } from "./include.ts";
import { readIndex } from "./index-file.ts";
import { foldersOf } from "./paths.ts";
import { exportObjects, withWorktree } from "./private-git.ts";
import { reflogOf, restoreStash, stashedCommits, withStashTrailers } from "./private-stash.ts";
import { type Checkout, type Repository, resolveCommit } from "./repository.ts";
import { isManifest, setupInputs, stillHolds } from "./setup-stamp.ts";
import { readFacts, resetSlot, slotCheckout, writeFacts } from "./slot.ts";
import { requireWhole, snapshot } from "./snapshot.ts";

/** A durable claim on a slot. It outlives a crash, and so keeps others away from work that is not saved yet. */
export interface Lease {
  owner: string;
  /** The included files: never saved, and removed on release. */
  hidden: string[];
  /** Its sandbox, which also holds whoever reads or saves its files later. */
  room?: Room;
  /** Set once the worktree is handed over. Until then nothing in it is anyone's work. */
  work?: { start: string; prepared?: string };
}

export interface Preparation {
  commit: string;
  /** Untracked files to copy from the user's checkout. */
  include: readonly string[];
  /** For a sandboxed slot, and for no other. */
  room?: Room | undefined;
  /** `run` is called unless the command has already run here on the same manifests. It says if it succeeded. */
  setup?: { command: string; run(): Promise<boolean> } | undefined;
}

export interface Saved {
  commit: string;
  /** Paths that were left in the middle of a conflict. */
  unmerged: string[];
}

/** A leased worktree. Its life is: prepare, (someone works), save, release. */
export class Worktree {
  readonly root: string;
  readonly repo: Repository;
  #lease: Lease;
  #setupRan: boolean = false;

  constructor(repo: Repository, root: string, lease: Lease) {
    this.repo = repo;
    this.root = root;
    this.#lease = lease;
  }

  get owner(): string {
    return this.#lease.owner;
  }

  /** Whether it may hold work that is not saved. */
  get inUse(): boolean {
    return this.#lease.work !== undefined && existsSync(this.root);
  }

  /** What a sandbox around it shows and hides, once it is being prepared. Null if it has none. */
  get room(): Room | null {
    const { room } = this.#lease;
    return room ? withWorktree(room, this.repo, this.root, this.#gitDir()) : null;
  }

  /** The tree of its files as they stand. Nothing is saved, and whoever works there notices nothing. */
  async peek(): Promise<string | null> {
    const { work, hidden } = this.#lease;
    if (!work || !this.inUse) return null;
    const checkout = this.#checkout();
    const { tree } = await snapshot(checkout, { ...work, hidden });
    if (checkout.confine) await exportObjects(this.repo, checkout, work.start, [tree]);
    return tree;
  }

  /** Afterwards its tracked files are exactly the commit's, whatever setup did. */
  async prepare({ commit, include, room, setup }: Preparation): Promise<void> {
    if (basename(this.root).startsWith("sandbox-") !== (room !== undefined))
      throw failure(`${this.root} is the wrong kind of worktree for a run ${room ? "with" : "without"} a sandbox`);
    if (room) this.#record({ ...this.#lease, room });
    const checkout = await resetSlot(this.repo, this.root, commit, room);
    if (room) await restoreStash(this.repo, checkout, commit);
    const index = setup || include.length > 0 ? await readIndex(checkout) : new Map();
    const hidden = include.filter((path) => ![...foldersOf(path), path].some((part) => index.has(part)));
    if (hidden.length > 0) this.#record({ ...this.#lease, hidden });
    copyIncluded(this.repo.root, this.root, hidden);
    if (!setup) return;

    const inputs = setupInputs(setup.command, index);
    if (stillHolds(readFacts(this.root)?.setup, inputs, this.root)) return;
    const gitDir = this.#gitDir();
    writeFacts(this.root, { gitDir });
    const succeeded = await setup.run();
    await git(checkout, ["reset", "--quiet", "--hard", commit]);
    const outputs = await gitList(checkout, ["ls-files", "-z", "--others", "--directory"]);
    if (succeeded) writeFacts(this.root, { gitDir, setup: { inputs, outputs } });
    this.#setupRan = true;
  }

  /** From now on what changes here is work, and the worktree is not reused before that is saved. */
  async handOver(start: string): Promise<void> {
    const prepared = this.#setupRan
      ? (await snapshot(this.#checkout(), { start, hidden: this.#lease.hidden })).tree
      : undefined;
    const changed = prepared !== undefined && prepared !== (await treeOf(this.repo, start));
    this.#record({ ...this.#lease, work: changed ? { start, prepared } : { start } });
  }

  /**
   * Puts the files as they stand on the branch, with every commit made here among their ancestors. Null when the
   * worktree was never handed over, or is gone.
   */
  async save(branch: string, message: string): Promise<Saved | null> {
    const { work, hidden } = this.#lease;
    if (!work || !this.inUse) return null;
    const checkout = this.#checkout();
    const [taken, seen, made, stashed] = await Promise.all([
      snapshot(checkout, { ...work, hidden, unlock: true }),
      findBranch(this.repo, branch),
      this.#commitsMade(work.start),
      this.#withoutIncluded(stashedCommits(checkout), work.start),
    ]);
    await requireWhole(checkout, work.start, taken);
    if (checkout.confine) await exportObjects(this.repo, checkout, work.start, [taken.tree, ...made, ...stashed]);

    const known = [...new Set([work.start, ...made, ...(seen ? [seen.commit] : [])])];
    const heads =
      known.length > 1 ? (await git(this.repo, ["merge-base", "--independent", ...known])).split("\n") : known;
    const [head = work.start] = heads;
    const parents = [...new Set([...heads, ...stashed])];
    const committed = parents.length === 1 && taken.tree === (await treeOf(this.repo, head));
    const commit = committed
      ? head
      : await commitTree(this.repo, taken.tree, parents, withStashTrailers(message, stashed));
    await setBranch(this.repo, branch, commit, seen);
    // Whoever changed a manifest may have installed for it, which the next user must not inherit.
    if (readFacts(this.root)?.setup && (await changedPaths(this.repo, work.start, commit)).some(isManifest)) {
      writeFacts(this.root, { gitDir: this.#gitDir() });
    }
    return { commit, unmerged: taken.unmerged };
  }

  /** Gives the slot back to the pool. What was not saved will be overwritten. */
  release(): void {
    removeIncluded(this.root, this.#lease.hidden);
    rmSync(`${this.root}.lease`, { force: true });
  }

  /** Commits that HEAD has been at, so those that a reset or a half-done rebase has abandoned too. */
  async #commitsMade(start: string): Promise<string[]> {
    const checkout = this.#checkout();
    const unmoved = readPlainFile(join(checkout.gitDir, "HEAD"))?.content.toString().trim() === start;
    const head = unmoved ? start : await resolveCommit(checkout, "HEAD");
    const commits = [...new Set([head, ...reflogOf(checkout.gitDir, "HEAD")])].filter(
      (id): id is string => id !== null && id !== start && !/^0+$/.test(id),
    );
    return this.#withoutIncluded(commits, start);
  }

  /** A commit that holds an included file is left behind. */
  async #withoutIncluded(commits: string[], start: string): Promise<string[]> {
    if (this.#lease.hidden.length === 0) return commits;
    const checkout = this.#checkout();
    const safe: string[] = [];
    for (const commit of commits) {
      const input = [commit, `^${start}`, "--", ...this.#lease.hidden].join("\n");
      if (
        (await git(checkout, ["--literal-pathspecs", "rev-list", "-1", "--full-history", "--stdin"], `${input}\n`)) ===
        ""
      )
        safe.push(commit);
    }
    return safe;
  }

  #checkout(): Checkout {
    return slotCheckout(this.repo, this.root, this.#gitDir(), this.#lease.room);
  }

  #gitDir(): string {
    return readFacts(this.root)?.gitDir ?? join(this.root, ".git");
  }

  #record(lease: Lease): void {
    replaceFile(`${this.root}.lease`, JSON.stringify(lease));
    this.#lease = lease;
  }
}
