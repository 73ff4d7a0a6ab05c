// Finds the run that a command means. If none is named, that is the live run, or else the latest.

import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { tryLock } from "../../system/files/lock.ts";
import { usageError } from "../../system/text/error.ts";
import { didYouMean, some } from "../../system/text/text.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { listRuns, type RunFiles } from "./files.ts";
import { tryReadState } from "./journal.ts";

/** A task that is named without its run is looked for in this many of the latest runs. */
const RUNS_SEARCHED = 50;

export function findRun(repo: Repository, id?: string): RunFiles {
  const runs = listRuns(repo);
  return id === undefined ? defaultRun(runs) : namedRun(runs, id);
}

/**
 * Finds the run that has this task. Older runs are searched only if the live runs, or else the latest run, lack the
 * task. If no run has it, this returns the usual run, whose caller then reports the unknown task.
 */
export function findRunWith(repo: Repository, task: string): RunFiles {
  const runs = listRuns(repo);
  const found = findUsualRunWith(repo, task) ?? onlyRunWith(runs.slice(-RUNS_SEARCHED), task);
  return found ?? usualRuns(runs).at(-1) ?? defaultRun(runs);
}

/** The live run that has this task, or with none live the latest run, if that has it. */
export function findUsualRunWith(repo: Repository, task: string): RunFiles | undefined {
  return onlyRunWith(usualRuns(listRuns(repo)), task);
}

/** With no run live, `resume` prefers a run that a crash or a reboot has cut short to later runs that ended. */
export function findRunToResume(repo: Repository): RunFiles {
  const runs = listRuns(repo);
  if (runs.some(isLive)) return defaultRun(runs);
  const crashed = runs.findLast((run) => !isClosed(run) && tryReadState(run)?.supervisor);
  return crashed ?? defaultRun(runs);
}

/** Whether a supervisor holds the run's lock. */
export function isLive(run: RunFiles): boolean {
  if (isClosed(run)) return false;
  const free = tryLock(run.lock);
  free?.release();
  return !free;
}

function usualRuns(runs: readonly RunFiles[]): RunFiles[] {
  const live = runs.filter(isLive);
  return live.length > 0 ? live : runs.slice(-1);
}

function onlyRunWith(runs: readonly RunFiles[], task: string): RunFiles | undefined {
  const found = runs.filter((run) => tryReadState(run)?.tasks.has(task));
  if (found.length <= 1) return found[0];
  const names = found.toReversed().map(({ id }) => `${id}/${task}`);
  throw usageError(
    `${found.length} runs have a task "${task}", so name one: ${some(names, 10)}`,
    "To see what each is: pleach status --all",
  );
}

function defaultRun(runs: readonly RunFiles[]): RunFiles {
  const live = runs.filter(isLive);
  if (live.length > 1) {
    const ids = live.map(({ id }) => id);
    throw usageError(
      `${live.length} runs are live, so name one: ${some(ids, 20)}`,
      "To see what each is: pleach status --all",
    );
  }
  const run = live[0] ?? runs.at(-1);
  if (!run) throw usageError("this repository has no runs yet", 'Start one: pleach run "your task"');
  return run;
}

function namedRun(runs: readonly RunFiles[], id: string): RunFiles {
  const run = runs.find((candidate) => candidate.id === id);
  if (run) return run;
  const ids = runs.map((other) => other.id);
  throw usageError(`there is no run "${id}"`, ...didYouMean(id, ids), "To list the runs: pleach status --all");
}

/** Whether the journal ends with a `closed` record, as most do. The run then has no supervisor. Only the end is read. */
export function isClosed({ journal }: RunFiles): boolean {
  const fd = openSync(journal, "r");
  const end = Buffer.alloc(50);
  try {
    readSync(fd, end, 0, end.length, Math.max(0, fstatSync(fd).size - end.length));
    return /\n\{"at":\d+,"type":"closed"\}\n$/.test(end.toString());
  } finally {
    closeSync(fd);
  }
}
