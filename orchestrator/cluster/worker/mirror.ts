import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import PQueue from "p-queue";
import { deleteBranches, listBranches, unlockBranches } from "../../../worktrees/branches.ts";
import { git } from "../../../worktrees/git.ts";
import { Pool } from "../../../worktrees/pool.ts";
import { openRepository, type Repository, resolveCommit } from "../../../worktrees/repository.ts";
import { MIRROR_SETTING } from "../../run/enclosure.ts";
import { transfer } from "../transfer.ts";

/** The last start that was fetched. It tells the remote what need not be sent again. */
const LATEST = "mirror/latest";

/** A worker's copy of one remote, with its pool of worktrees. It has no files checked out itself. */
export class Mirror {
  readonly repo: Repository;
  readonly pool: Pool;
  readonly #remote: string;
  readonly #fetches: PQueue = new PQueue({ concurrency: 1 });

  private constructor(repo: Repository, pool: Pool, remote: string) {
    [this.repo, this.pool, this.#remote] = [repo, pool, remote];
  }

  /** The caller alone uses `home`, so whatever is leased or locked there is a dead worker's. */
  static async open(home: string, remote: string, objectFormat: "sha1" | "sha256"): Promise<Mirror> {
    const id = createHash("sha256").update(remote).digest("hex").slice(0, 10);
    const root = join(home, "mirrors", id, basename(remote, ".git").replace(/\W/g, "_").slice(0, 40) || "repository");
    mkdirSync(root, { recursive: true });
    await git({ root }, ["init", "--quiet", `--object-format=${objectFormat}`]);
    const repo = await openRepository(root);
    const settings = {
      [MIRROR_SETTING]: "true",
      // Relative URLs of submodules start from it.
      "remote.origin.url": remote,
      // What lands is committed by the supervisor, as its user.
      "user.name": "pleach",
      "user.email": "pleach@localhost",
      "commit.gpgSign": "false",
    };
    for (const setting of Object.entries(settings)) await git(repo, ["config", ...setting]);
    unlockBranches(repo, [LATEST]);
    const pool = new Pool(repo, home);
    for (const worktree of pool.leased()) worktree.release();
    await git(repo, ["-c", "gc.auto=6700", "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet"]);
    return new Mirror(repo, pool, remote);
  }

  fetch(ref: string, commit: string, patience: AbortSignal): Promise<void> {
    return this.#fetches.add(async () => {
      if ((await resolveCommit(this.repo, `refs/${LATEST}`)) === commit) return;
      const refs = [`+${ref}:refs/${LATEST}`];
      await transfer(this.repo, "fetch", { remote: this.#remote, refs, options: ["--update-shallow"], patience });
    });
  }

  /** Fails unless the ref is still at `from`. */
  async move(ref: string, { from, to }: { from: string; to: string }, patience: AbortSignal): Promise<void> {
    const options = [`--force-with-lease=${ref}:${from}`];
    await transfer(this.repo, "push", { remote: this.#remote, refs: [`${to}:${ref}`], options, patience });
  }

  async forget(branch: string): Promise<void> {
    unlockBranches(this.repo, [branch]);
    await deleteBranches(this.repo, await listBranches(this.repo, branch));
  }
}
