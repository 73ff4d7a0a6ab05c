import { existsSync, lstatSync } from "node:fs";
import { foldersOf } from "../../system/files/file-names.ts";
import { removeIn } from "../../system/files/file-tree.ts";
import type { SandboxView } from "../../system/sandbox/mounts.ts";
import { failure } from "../../system/text/error.ts";
import { copyIncluded, readIncluded } from "../files/include.ts";
import { forgetKept } from "../files/kept-files.ts";
import { snapshot } from "../files/snapshot.ts";
import { changedPaths, isAncestor, type PathChange, treeOf } from "../git/commits.ts";
import { tryGit } from "../git/git.ts";
import { readIndex } from "../git/index-file.ts";
import { headVersion, refsVersion } from "../git/ref-store.ts";
import { branchTip, type Checkout, type Repository } from "../git/repository.ts";
import {
  allowPush,
  conversionLines,
  guardSubmodules,
  hideUnpushed,
  type Publishable,
  withWorktree,
} from "../private-git/private-git.ts";
import { type Saved, saveWork } from "../save/save.ts";
import { hasUnsavedRefs, readOwnRefs, restoreOwnRefs } from "../save/saved-refs.ts";
import { peekAtBase, peekAtWork, type WorkInProgress } from "../save/work.ts";
import { readCheckOutputs } from "./check-outputs.ts";
import { type CheckStart, clearLeftovers, hideModulesAbove } from "./clean-start.ts";
import { installedFolderOf, isSandboxSlot } from "./layout.ts";
import {
  beginRelease,
  endLease,
  isKept,
  keepLease,
  type Lease,
  leaseFile,
  type Teardown,
  UNKNOWN_OWNER,
  writeLease,
} from "./lease.ts";
import { adaptOldWork, retireOldSlot } from "./migration.ts";
import { resetSlot, vacateSlot } from "./reset.ts";
import { readEdits } from "./rewrites.ts";
import { giveBack, setAside } from "./set-aside.ts";
import { isManifest } from "./setup-stamp.ts";
import { clearInstalled, ensureSetup, forgetSetup, type Setup } from "./setup.ts";
import {
  entryOf,
  isIntact,
  isVacant,
  readFacts,
  removeAllBeside,
  removeEmptyParent,
  removeSlot,
  seenGitDir,
  type Slot,
  slotCheckout,
  updateFacts,
} from "./slot.ts";

export interface Preparation {
  commit: string;
  /** Untracked files to copy from the user's checkout. */
  include: readonly string[];
  /** Patterns that only this worktree's git ignores. */
  excludes?: readonly string[];
  /** Given for a check's slot, and for no other. */
  check?: CheckStart | undefined;
  checkCommand?: string | undefined;
  /** Given for a sandboxed slot, and for no other. */
  sandboxView?: SandboxView | undefined;
  /** Whether `git push` works in the worktree. */
  push: boolean;
  /** Given if the work will be pushed, and so must not build on commits that the user has kept to themselves. */
  publishable?: Publishable | undefined;
  setup?: Setup | undefined;
  teardown?: Teardown | undefined;
  notice?: (text: string) => void;
}

export interface Prepared {
  /** Whether the worktree is as a fresh clone would be after setup. */
  clean: boolean;
  /** What earlier checks had left, whether or not it has been removed. */
  leftovers: string[];
}

/**
 * A leased worktree. A task's worktree goes through `prepare`, `handOver`, `save`, `tearDown`, `setAside` and `release`.
 * Each step is noted in the lease, so that another process can do the remaining ones after a crash.
 */
export class Worktree {
  readonly root: string;
  readonly repo: Repository;
  #lease: Lease;
  #saved: Saved | undefined;
  #setupRan: boolean = false;
  #editedBySetup: string[] = [];

  constructor(repo: Repository, root: string, lease: Lease) {
    this.repo = repo;
    this.root = root;
    this.#lease = lease;
  }

  get owner(): string {
    return this.#lease.owner;
  }

  /** Whether the worktree may hold work that is not saved. */
  get inUse(): boolean {
    if (!existsSync(this.root)) return false;
    return this.owner === UNKNOWN_OWNER ? !isVacant(this.root) : this.#lease.work !== undefined;
  }

  /** How pleach's own git reaches the worktree. */
  get checkout(): Checkout {
    return slotCheckout(this.#slot());
  }

  /** What the worktree's sandbox shows and hides, from `prepare` on. Null if it has none. */
  get sandboxView(): SandboxView | null {
    const sandboxView = this.#lease.room;
    if (!sandboxView) return null;
    const mounts = [...sandboxView.mounts, { kind: "write", path: installedFolderOf(this.root) } as const];
    return withWorktree({ ...sandboxView, mounts }, this.repo, this.root, entryOf(this.root));
  }

  get siblings(): readonly string[] {
    return this.#lease.siblings ?? [];
  }

  /** Whether the work is on its branch, and only the teardown or the release is left to do. */
  get isSaved(): boolean {
    return this.#lease.saved !== undefined;
  }

  /** Whether a person has been given the worktree's path. If so, it is not released when its work has been saved. */
  get isKept(): boolean {
    return isKept(this.root);
  }

  /** Keeps the worktree for a person. Returns false if it is being released already. */
  keep(): boolean {
    return keepLease(this.root, this.owner);
  }

  /** Rules out a later `keep`. Returns false if the worktree is kept already. */
  beginRelease(): boolean {
    return beginRelease(this.root);
  }

  /** Checks the commit out, copies the included files in, and runs setup if that is due. */
  async prepare(preparation: Preparation): Promise<Prepared> {
    const {
      commit,
      include,
      excludes = [],
      check,
      checkCommand,
      sandboxView,
      push,
      publishable,
      setup,
      teardown,
      notice,
    } = preparation;
    if (isSandboxSlot(this.root) !== (sandboxView !== undefined))
      throw failure(
        `${this.root} is the wrong kind of worktree for a run ${sandboxView ? "with" : "without"} a sandbox`,
      );
    if (sandboxView) this.updateLease({ room: sandboxView });
    await retireOldSlot(this.#slot(), notice);
    const checkout = await resetSlot(this.#slot(), { commit, push, excludes, keepsIgnored: check !== undefined });
    if (publishable) await hideUnpushed(checkout, publishable);
    if (check) hideModulesAbove(this.root, notice);
    const leftovers = check ? await clearLeftovers(checkout, check, this.siblings) : [];

    const index = setup || include.length > 0 ? await readIndex(checkout) : new Map();
    const hidden = include.filter((path) => ![...foldersOf(path), path].some((part) => index.has(part)));
    this.updateLease({ hidden, checkCommand, teardown, conversion: conversionLines(checkout.gitDir) });
    copyIncluded(this.repo.root, this.root, hidden);

    if (setup) this.#setupRan = await ensureSetup(checkout, setup, { commit, index, hidden, check });
    else await clearInstalled(this.root, check);
    if (check && this.#setupRan) this.#editedBySetup = (await readEdits(checkout, commit)).map(({ path }) => path);
    await guardSubmodules(checkout, seenGitDir(this.#slot()));
    const isUnused = leftovers.length === 0 && (!setup || this.#setupRan);
    return { clean: Boolean(check?.clean) || isUnused, leftovers };
  }

  /** What a check has done to the commit's files. Files that setup has edited are left out. */
  async editsOfCheck(commit: string): Promise<PathChange[]> {
    const bySetup = new Set(this.#editedBySetup);
    return (await readEdits(this.checkout, commit)).filter(({ path }) => !bySetup.has(path));
  }

  /**
   * Hands the worktree to a task: from now on its changes are work, and it is not reused before they are saved. The
   * task gets back the refs that it saved between `base` and `start`, and its ignored files from the folder `kept`.
   */
  async handOver(
    { start, base, branch }: { start: string; base: string; branch: string },
    kept: string,
  ): Promise<void> {
    const { checkout } = this;
    const afterSetup = this.#setupRan && (await snapshot(checkout, { start, hidden: this.#lease.hidden })).tree;
    const prepared = afterSetup && afterSetup !== (await treeOf(this.repo, start)) ? afterSetup : undefined;
    const included = readIncluded(this.root, this.#lease.hidden);
    this.updateLease({ included: [...included], isUnsorted: true });
    const restored = {
      refs: await restoreOwnRefs(this.repo, checkout, base, start),
      files: await giveBack(checkout, kept, included),
    };
    const versions = { head: headVersion(checkout.gitDir), refs: refsVersion(checkout.gitDir) };
    // Writing a file reads the disk's own clock, which is the one that dates the task's files.
    this.updateLease({});
    const at = lstatSync(leaseFile(this.root)).ctimeMs;
    this.updateLease({ work: { start, base, branch, prepared, at, versions, restored } });
  }

  /** The tree that `save` would give now. Null if the worktree was never handed over, or is gone. */
  async peek(): Promise<string | null> {
    const work = this.#work();
    return work && peekAtWork(work);
  }

  /** The base that `save` would give now. Null unless the worktree follows a target. */
  async peekBase(): Promise<string | null> {
    const work = this.#work();
    return work?.target ? peekAtBase(work) : null;
  }

  /** Moves the worktree's copy of the branch to where the user's is, unless the task has commits on it or has it checked out. */
  async follow(branch: string): Promise<void> {
    const work = this.#work();
    const tip = work && (await branchTip(this.repo, branch));
    if (!work || !tip || !this.#lease.work) return;
    const tips = work.target?.tips ?? [];
    if (tips.at(-1) === tip) return;
    // The lease comes first. After a crash, a moved branch that it does not know of would pass for the task's own.
    this.updateLease({ work: { ...this.#lease.work, target: { branch, tips: [...tips, tip] } } });
    const own = (await readOwnRefs(work)).refs.get(`refs/heads/${branch}`);
    if (own !== undefined && !(await isAncestor(work.checkout, own, tip))) return;
    // Git refuses this for a branch that is checked out or being rebased.
    await tryGit(work.checkout, ["branch", "--force", "--no-track", "--", branch, tip]);
  }

  async hasUnsavedRefs(saved: string): Promise<boolean> {
    const work = this.#work();
    return work !== null && hasUnsavedRefs(work, saved);
  }

  /** Commits the work to the branch. Null if the worktree was never handed over, or is gone. */
  async save(branch: string, message: string): Promise<Saved | null> {
    const work = this.#work();
    // A teardown makes a deleted folder again, and that empty folder must not pass for the task's work.
    if (!work && this.#lease.work) this.updateLease({ work: undefined });
    if (!work || this.#lease.saved) return this.#lease.saved ?? null;
    const saved = await saveWork({ ...work, branch }, branch, message).catch((error: unknown) => {
      // The folder is kept for the user, who may have to push a submodule's commit from it.
      allowPush(work.checkout);
      throw error;
    });
    // A task that changed a manifest may have installed packages for it, which the next task must not inherit.
    if (readFacts(this.root)?.setup && (await changedPaths(this.repo, work.start, saved.commit)).some(isManifest))
      forgetSetup(this.root);
    this.#saved = saved;
    if (this.#lease.teardown) this.updateLease({ saved });
    return saved;
  }

  /** For a worktree that stays leased after a save: further changes are work again. */
  continueAfter({ files }: Saved): void {
    const { work } = this.#lease;
    this.#saved = undefined;
    if (work) this.updateLease({ saved: undefined, work: { ...work, lastSaved: files } });
  }

  /** Has `run` carry out the teardown, unless that has happened. A teardown may undo setup, so setup runs again. */
  async tearDown(run: (teardown: Teardown) => Promise<void>): Promise<void> {
    const { teardown } = this.#lease;
    if (!teardown) return;
    forgetSetup(this.root);
    await run(teardown);
    this.updateLease({ teardown: undefined });
  }

  /** Moves the ignored files that the task wrote to the folder `kept`. */
  async setAside(kept: string): Promise<void> {
    const work = this.#work();
    if (!work) return;
    const { restored, start } = work;
    try {
      if (restored?.files.length) {
        await forgetKept(kept, restored.files);
        this.updateLease({ work: { ...this.#lease.work, start, restored: { ...restored, files: [] } } });
      }
      await setAside(work, {
        kept,
        checkOutputs: readCheckOutputs(this.repo, this.#lease.checkCommand),
        included: new Map(this.#lease.included),
        // Once a .gitignore has been moved, saving again after a crash would take the files beside it for work.
        onMoving: () => this.updateLease({ saved: this.#lease.saved ?? this.#saved }),
      });
      this.updateLease({ isUnsorted: false });
    } catch (error) {
      // The worktree stays leased, and someone may go on working in it.
      this.updateLease({ saved: undefined });
      throw error;
    }
  }

  /** Gives the slot back to the pool. Whatever was not saved will be overwritten. */
  async release(): Promise<void> {
    const { conversion, isUnsorted } = this.#lease;
    // The task's ignored files cannot be told from the caches, so none may stay for the next task.
    if (isUnsorted && isIntact(this.root)) updateFacts(this.root, { warm: [], setup: undefined });
    await this.#abandon();
    vacateSlot(this.root, conversion);
    endLease(this.root);
  }

  /** Removes the worktree with all that is in it, and ends the lease. */
  async remove(notice?: (text: string) => void): Promise<void> {
    try {
      await this.#abandon(notice);
      await removeSlot(this.repo, this.root);
      await removeAllBeside(this.root);
    } finally {
      endLease(this.root);
    }
    removeEmptyParent(this.root);
  }

  updateLease(changes: Partial<Lease>): void {
    const lease = { ...this.#lease, ...changes };
    writeLease(this.root, lease);
    this.#lease = lease;
  }

  async #abandon(notice?: (text: string) => void): Promise<void> {
    // After a crash from here on, nobody must try to save what is left of the worktree.
    if (this.#lease.work) this.updateLease({ work: undefined });
    for (const path of this.#lease.hidden) removeIn(this.root, path);
    await retireOldSlot(this.#slot(), notice);
  }

  #work(): WorkInProgress | null {
    const { work, hidden } = this.#lease;
    if (!work || !this.inUse) return null;
    const warm = readFacts(this.root)?.warm ?? [];
    return adaptOldWork({ base: work.start, ...work, repo: this.repo, checkout: this.checkout, hidden, warm });
  }

  #slot(): Slot {
    return { repo: this.repo, root: this.root, sandboxView: this.#lease.room };
  }
}
