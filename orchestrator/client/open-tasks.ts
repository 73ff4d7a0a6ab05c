// The open tasks of some repositories, across their runs. `pleach ls` prints this list, and `watch --all` follows it.

import { digest } from "../../system/text/digest.ts";
import { isCopiedTo } from "../../worktrees/git/copied-work.ts";
import { gitLines } from "../../worktrees/git/git.ts";
import { type Repository, resolveCommit } from "../../worktrees/git/repository.ts";
import { resultBranch, taskBranch } from "../core/model/names.ts";
import type { RunState } from "../core/model/state.ts";
import { endingOf, isIn, type Task } from "../core/model/task.ts";
import { type Need, needsByTask, urgencyOf } from "../core/needs.ts";
import { openTasks, skippedAfter } from "../core/open.ts";
import { keysOfTask } from "../core/replaced.ts";
import { listRuns, type RunFiles } from "../journal/files.ts";
import { knownRepositories } from "../journal/repositories.ts";
import { noteIfSettled, readSettled, type Replacing, replacingOf } from "../journal/settled.ts";
import { FollowedRuns } from "./followed-runs.ts";
import type { RunView } from "./view.ts";

export interface OpenTask {
  repo: Repository;
  view: RunView;
  task: Task;
  /** The task's own need, or the need of its run that holds it up. */
  need: Need | null;
}

/** A run, with what it replaces if it is settled. Only the other runs have their journals read. */
interface ListedRun {
  repo: Repository;
  files: RunFiles;
  settled: Replacing | null;
}

/** The tasks that are open now: in this repository, or with null in all. */
export async function readOpenTasks(repo: Repository | null): Promise<OpenTask[]> {
  const open = new OpenTasks(async () => (repo ? [repo] : knownRepositories(null)));
  await open.refresh();
  open.close();
  return open.list();
}

export class OpenTasks extends FollowedRuns {
  readonly #repos: () => Promise<Repository[]>;
  /** Within a repository, the newest run is first. */
  #runs: ListedRun[] = [];
  /** The tasks of ended runs that are open by their own journal, but have been replaced or merged with git since. */
  #closed: Set<Task> = new Set();

  constructor(repos: () => Promise<Repository[]>) {
    super(() => this.#unsettledRuns());
    this.#repos = repos;
  }

  /** The tasks that need the user come first, by urgency. Among equals, those of the newest run are first. */
  list(): OpenTask[] {
    const entries = this.#followed().flatMap(({ repo, view }) => {
      const needs = needsByTask(view.state);
      const tasks = openTasks(view.state).filter((task) => !this.#closed.has(task));
      return tasks.map((task) => ({ repo, view, task, need: needs.get(task) ?? null }));
    });
    return entries.sort(
      (a, b) => urgencyOf(a.need) - urgencyOf(b.need) || b.view.state.createdAt - a.view.state.createdAt,
    );
  }

  protected override onEnded(view: RunView, bytes: number): void {
    noteIfSettled(view.files, view.state, bytes);
  }

  protected override async examine(): Promise<boolean> {
    const ended = this.#followed().filter(({ view }) => !view.peer);
    const merged = await Promise.all(
      Map.groupBy(ended, ({ repo }) => repo)
        .entries()
        .map(([repo, runs]) =>
          mergedWithGit(
            repo,
            runs.map(({ view }) => view.state),
          ),
        ),
    );
    const replaced = this.#replaced();
    const closed = new Set([...merged.flat(), ...replaced, ...skippedAfter(replaced)]);
    const hasChanged = closed.symmetricDifference(this.#closed).size > 0;
    this.#closed = closed;
    return hasChanged;
  }

  async #unsettledRuns(): Promise<RunFiles[]> {
    this.#runs = (await this.#repos()).flatMap((repo) =>
      listRuns(repo)
        .reverse()
        .map((files) => ({ repo, files, settled: readSettled(files) })),
    );
    return this.#runs.filter(({ settled }) => !settled).map(({ files }) => files);
  }

  #followed(): { repo: Repository; view: RunView }[] {
    return this.#runs.flatMap(({ repo, files }) => {
      const view = this.viewOf(files);
      return view ? { repo, view } : [];
    });
  }

  #replaced(): Task[] {
    const replaced: Task[] = [];
    for (const runs of Map.groupBy(this.#runs, ({ repo }) => repo).values()) {
      // For each key, when the newest run that has it began. Work that the task has done since then is not replaced.
      const replacedAt = new Map<string, number>();
      const isReplaced = (task: Task, key: string): boolean => task.attempt.since < (replacedAt.get(digest(key)) ?? 0);
      for (const { files, settled } of runs) {
        const state = this.viewOf(files)?.state;
        // A live run is still working on its tasks, unless they have ended.
        const idle = state ? openTasks(state).filter((task) => !state.supervisor || endingOf(task)) : [];
        for (const task of idle)
          if (state && keysOfTask(state, task).some((key) => isReplaced(task, key))) replaced.push(task);
        const { createdAt = 0, replaces = [] } = (state ? replacingOf(state) : settled) ?? {};
        for (const key of replaces) if (!replacedAt.has(key)) replacedAt.set(key, createdAt);
      }
    }
    return replaced;
  }
}

/** The tasks whose branch the user has merged, squashed or rebased into its target without pleach, or has deleted. */
async function mergedWithGit(repo: Repository, runs: readonly RunState[]): Promise<Task[]> {
  const waiting = runs.flatMap((state) =>
    openTasks(state).flatMap((task) => {
      const branch = waitingBranch(state, task);
      return branch ? { task, branch, target: state.header.target } : [];
    }),
  );
  const merged: Task[] = [];
  for (const [target, tasks] of Map.groupBy(waiting, (one) => one.target)) {
    const targetTip = await resolveCommit(repo, target === null ? "HEAD" : `refs/heads/${target}`);
    // If the target is gone, nothing has been merged into it.
    if (targetTip === null) continue;
    const list = ["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", `--no-merged=${targetTip}`];
    const lines = await gitLines(repo, [...list, "refs/heads"]);
    const unmerged = new Map(lines.map((line) => line.split(" ") as [string, string]));
    for (const { task, branch } of tasks) {
      const tip = unmerged.get(branch);
      if (tip === undefined || (await isCopiedTo(repo, tip, targetTip))) merged.push(task);
    }
  }
  return merged;
}

/** The branch that is known to hold the task's work, if merging it is all that is left to do. */
function waitingBranch({ header, result, unpublished }: RunState, task: Task): string | null {
  const { spec, branch, onResult } = task;
  if (isIn(task, "done") && branch) return branch.error || unpublished.has(branch) ? null : branch.name;
  // Work that was taken back is still in the target's history.
  if (onResult) return result.undone || result.onBranch !== result.tip ? null : resultBranch(header.id);
  return spec.kind === "branch" && !spec.reverts && endingOf(task) ? taskBranch(header.id, spec.id) : null;
}
