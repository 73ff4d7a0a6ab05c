// The summary's table, with one row for each task.

import { clip, count, dollars, duration, some } from "../../system/text/text.ts";
import { findTask, type RunState } from "../core/model/state.ts";
import type { TaskReport } from "./report.ts";
import { standingOf } from "./words.ts";

const TITLE_CHARACTERS = 40;

/** Given a task's id, says what the task is doing, if it is running. */
export type Doing = (task: string) => string | undefined;

export function taskTable(state: RunState, tasks: readonly TaskReport[], doing: Doing, mostFiles: number): string[] {
  const rows = tasks.map((task) => [
    task.id,
    standingOf(state, findTask(state, task.id)),
    task.cost === null ? "-" : dollars(task.cost),
    duration(task.ms),
    clip(task.title, TITLE_CHARACTERS),
    doing(task.id) ?? describeWork(state, task, mostFiles),
  ]);
  return alignColumns(rows).map((row) => `  ${row}`);
}

/** Pads each cell to the width of its column. */
export function alignColumns(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const padded = rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)));
  return padded.map((row) => row.join("  ").trimEnd());
}

function describeWork(state: RunState, { id, files, repairs, models, worker }: TaskReport, mostFiles: number): string {
  const { spec, added } = findTask(state, id);
  const chosenModel = spec.model ?? state.settings.model;
  const usedOtherModel = models.some((model) => model !== chosenModel);
  const parts = [
    some(markNew(files, added), mostFiles),
    repairs > 0 && `(${count(repairs, "repair")})`,
    usedOtherModel && `(by ${models.join(", then ")})`,
    worker && `(on ${worker})`,
  ];
  return parts.filter(Boolean).join(" ");
}

/** New files come first, so that a file which was added by mistake is not cut off the list. */
function markNew(files: readonly string[], added: readonly string[]): string[] {
  const newFiles = new Set(added);
  return [
    ...files.filter((file) => newFiles.has(file)).map((file) => `${file} (new)`),
    ...files.filter((file) => !newFiles.has(file)),
  ];
}
