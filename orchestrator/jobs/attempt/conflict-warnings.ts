// Finds conflicts while agents are still at work, by merging their checkpoints in memory, so that they can be warned.

import PQueue from "p-queue";
import { changedPaths } from "../../../worktrees/git/commits.ts";
import { resolvableFiles } from "../../../worktrees/merge/auto-merge/auto-merge.ts";
import { mergeChange } from "../../../worktrees/merge/merge.ts";
import { isIn, type Task } from "../../core/model/task.ts";
import { isSeparate } from "../../settings/route.ts";
import type { Run } from "../../workspace/site.ts";
import { autoMerges } from "../queue/build.ts";

/** A task's work so far, which is the difference from `base` to `commit`. */
interface WorkSoFar {
  base: string;
  commit: string;
  files: Set<string>;
}

/** Only tasks that have changed the same file are compared, and each pair is warned once. */
export class ConflictWarnings {
  readonly #run: Run;
  readonly #latest: Map<Task, WorkSoFar> = new Map();
  /** Comparisons run one at a time, so that the later of two checkpoints always sees the earlier one. */
  readonly #queue: PQueue = new PQueue({ concurrency: 1 });

  constructor(run: Run) {
    this.#run = run;
  }

  /** Compares a new checkpoint with the other tasks' and with the result. */
  track(task: Task, base: string, commit: string): Promise<void> {
    // Work that a recipe holds may never be merged. Rival attempts at one prompt are meant to overlap.
    if (!task.passed.recipe) return Promise.resolve();
    return this.#scan(async () => {
      const own = { base, commit, files: new Set(await changedPaths(this.#run.repo, base, commit)) };
      this.#latest.set(task, own);
      for (const [other, work] of this.#atWork())
        if (other !== task) await this.#compare(task, own, other, work.commit, work.files);
      await this.#againstResult(task, own);
    });
  }

  /** Call when the result has grown. */
  compareWithResult(): Promise<void> {
    return this.#scan(async () => {
      for (const [task, work] of this.#atWork()) await this.#againstResult(task, work);
    });
  }

  #scan(compare: () => Promise<void>): Promise<void> {
    const { settings, route } = this.#run.state;
    if (!settings.radar || isSeparate(route)) return Promise.resolve();
    // A missed warning costs a repair later, which is no reason to fail anything.
    return this.#queue.add(compare).catch((error: unknown) => console.error(error));
  }

  /** Forgets the work of tasks that have ended or have moved to another base, and returns the rest. */
  #atWork(): [Task, WorkSoFar][] {
    for (const [task, { base }] of this.#latest) {
      if (!isIn(task, "running", "waiting", "ready") || task.change?.base !== base) this.#latest.delete(task);
    }
    return [...this.#latest];
  }

  async #againstResult(task: Task, own: WorkSoFar): Promise<void> {
    const { commits, tip } = this.#run.state.result;
    const mergedSinceBase = commits.slice(commits.findLastIndex(({ commit }) => commit === own.base) + 1);
    for (const { task: other, files } of mergedSinceBase)
      if (other !== task && !isIn(task, "ready")) await this.#compare(task, own, other, tip, new Set(files));
  }

  async #compare(task: Task, own: WorkSoFar, other: Task, onto: string, theirs: ReadonlySet<string>): Promise<void> {
    const run = this.#run;
    if (task.overlaps.has(other) || own.files.isDisjointFrom(theirs)) return;
    const merged = await mergeChange(run.repo, onto, { base: own.base, snapshot: own.commit });
    const resolvable = autoMerges(run.state, task) ? await resolvableFiles(run.repo, merged) : new Set<string>();
    // The two tasks may have different bases. A conflict in a file that only one of them changed comes from that.
    const files = merged.conflicts.filter((file) => own.files.has(file) && theirs.has(file) && !resolvable.has(file));
    if (files.length > 0 && run.state.supervisor)
      run.append({ type: "warned", tasks: [task.spec.id, other.spec.id], files });
  }
}
