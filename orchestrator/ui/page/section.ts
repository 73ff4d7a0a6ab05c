// What the parts of the HTML report are drawn from, and what each gives back.

import type { Repository } from "../../../worktrees/git/repository.ts";
import type { RunState } from "../../core/model/state.ts";
import type { Task } from "../../core/model/task.ts";
import type { TaskDiff } from "../../reports/diffs.ts";
import type { Report } from "../../reports/report.ts";
import type { Timeline } from "../../reports/timeline.ts";
import type { Part } from "./html.ts";

export interface PageData {
  repo: Repository;
  state: RunState;
  report: Report;
  timeline: Timeline;
  diffs: Map<Task, TaskDiff>;
}

/** A part of the page with a heading, to which the top of the page links. */
export interface Section {
  title: string;
  /** How many things the section lists. */
  count?: number;
  body: Part;
}
