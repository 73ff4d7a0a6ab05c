// Reads the diffs of all of a run's tasks, and cuts them down to what one page can hold.

import PQueue from "p-queue";
import type { Repository } from "../../worktrees/git/repository.ts";
import type { RunState } from "../core/model/state.ts";
import type { Task } from "../core/model/task.ts";
import { taskPatch } from "./changes.ts";
import { type LineEndings, lineEndings, type PatchFile, patchFiles } from "./patch.ts";

const MOST = { linesInAll: 60_000, linesOfFile: 1500, filesOfTask: 300 };

/** A file with as many of its lines as fit. Its totals and its line endings are those of all its lines. */
export interface ShownFile extends PatchFile {
  omittedLines: number;
  endings: LineEndings;
}

export interface TaskDiff {
  files: ShownFile[];
  omittedFiles: number;
  /** The totals of all the task's files, with the omitted ones. */
  added: number;
  removed: number;
}

/** A task is missing from the result if its commits cannot be read, as when git has pruned those of an old run. */
export async function readDiffs(repo: Repository, state: RunState): Promise<Map<Task, TaskDiff>> {
  const reads = [...state.tasks.values()].map((task) => async (): Promise<[Task, TaskDiff][]> => {
    const patch = await taskPatch(repo, state, task).catch(() => null);
    return patch === null ? [] : [[task, toDiff(patch)]];
  });
  const diffs = new Map((await new PQueue({ concurrency: 4 }).addAll(reads)).flat());
  fitLines([...diffs.values()], MOST.linesInAll);
  return diffs;
}

export function toDiff(patch: string): TaskDiff {
  const all = patchFiles(patch);
  const files = all
    .slice(0, MOST.filesOfTask)
    .map((file) => ({ ...file, omittedLines: 0, endings: lineEndings(file) }));
  for (const file of files) keepLines(file, MOST.linesOfFile);
  return { files, omittedFiles: all.length - files.length, ...totalsOf(all) };
}

/** Cuts the diffs to `budget` lines in all. The tasks share the budget, and each task's files share its part. */
export function fitLines(diffs: readonly TaskDiff[], budget: number): void {
  const linesOf = ({ lines }: ShownFile): number => lines.length;
  for (const [{ files }, ofTask] of share(budget, diffs, (diff) => sum(diff.files.map(linesOf))))
    for (const [file, ofFile] of share(ofTask, files, linesOf)) keepLines(file, ofFile);
}

export function totalsOf(parts: readonly Pick<PatchFile, "added" | "removed">[]): Record<"added" | "removed", number> {
  return { added: sum(parts.map(({ added }) => added)), removed: sum(parts.map(({ removed }) => removed)) };
}

/** Gives each item an even share of the budget. What a small item does not need goes to the larger ones. */
function share<Item>(budget: number, items: readonly Item[], sizeOf: (item: Item) => number): Map<Item, number> {
  const smallestFirst = items.map((item) => ({ item, size: sizeOf(item) })).sort((a, b) => a.size - b.size);
  const shares = new Map<Item, number>();
  let left = budget;
  for (const { item, size } of smallestFirst) {
    const given = Math.min(size, Math.floor(left / (items.length - shares.size)));
    shares.set(item, given);
    left -= given;
  }
  return shares;
}

function keepLines(file: ShownFile, most: number): void {
  file.omittedLines += file.lines.splice(most).length;
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
