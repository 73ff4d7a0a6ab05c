// What `pleach ls` says of the open tasks, as text and as JSON.

import { count, duration, oneLine } from "../../system/text/text.ts";
import type { Action } from "../core/model/action.ts";
import type { TaskState } from "../core/model/public-types.ts";
import { type RunState, shownState } from "../core/model/state.ts";
import type { Task } from "../core/model/task.ts";
import { type Need, narrowed } from "../core/needs.ts";
import { commandLines, sentenceOf } from "./advice.ts";
import { type TaskReport, titleNow } from "./report.ts";
import { shellCommand } from "./shell-command.ts";
import { alignColumns } from "./task-table.ts";
import { countStandings, standingOf } from "./words.ts";

/** How many of the tasks that share one need are named. */
const MOST_SHARING = 10;

export interface Listed {
  /** The root of a checkout of the task's repository. */
  repository: string;
  /** Whether that is another repository than the one in which the user stands. */
  isElsewhere: boolean;
  /** Whether another repository in the list has a run with the same id, as a copy of a project has. */
  isAmbiguous: boolean;
  state: RunState;
  task: Task;
  need: Need | null;
  /** What a task that needs nothing is doing, or what it waits for. */
  doing: string;
  /** How many of the target's commits the task lacks, if any. */
  behind?: number;
}

interface ListedJson {
  repository: string;
  run: string;
  id: string;
  title: string;
  state: TaskState;
  needs: string | null;
  next: string[];
  behind?: number | undefined;
  pr?: NonNullable<TaskReport["pr"]>;
}

export function toListedJson(listed: Listed): ListedJson {
  const { repository, state, task } = listed;
  const need = needOfGroup([listed]);
  return {
    repository,
    run: state.header.id,
    id: task.spec.id,
    title: titleNow(task),
    state: shownState(state, task),
    needs: need && sentenceOf(need),
    next: need ? [...(need.look ? [need.look] : []), ...need.decide].map(shellCommand) : [],
    behind: listed.behind,
    ...(task.pr && { pr: { number: task.pr.number, url: task.pr.url, state: task.pr.state } }),
  };
}

/** A paragraph for each need, a table of the other tasks, and the totals. The tasks must be in order of urgency. */
export function describeList(tasks: readonly Listed[], now: number, columns: number): string {
  const { needing = [], others = [] } = Object.groupBy(tasks, ({ need }) => (need ? "needing" : "others"));
  const groups = [...Map.groupBy(needing, ({ need }) => need).values()];
  const rows = others.map((listed) => [
    nameOf(listed),
    standingOf(listed.state, listed.task),
    oneLine(titleNow(listed.task), 40),
    [listed.task.pr?.url, placeOf(listed), behindOf(listed), listed.doing].filter(Boolean).join("  "),
  ]);
  // A link that is cut is of no use.
  const fitted = (row: string, at: number): string =>
    row.length > columns && !others[at]?.task.pr ? `${row.slice(0, columns - 1)}…` : row;
  const table = alignColumns(rows).map(fitted);
  return [...groups.map((group) => describeGroup(group, now)), table.join("\n"), totalsOf(tasks)]
    .filter(Boolean)
    .join("\n\n");
}

/** For example: "3 open tasks, of which 2 need you: 1 failed, 1 stopped by you, 1 running". */
export function totalsOf(tasks: readonly Pick<Listed, "state" | "task" | "need">[]): string {
  const needing = tasks.filter(({ need }) => need).length;
  const standings = countStandings(tasks.map(({ state, task }) => standingOf(state, task)));
  return `${count(tasks.length, "open task")}, ${needing} ${needing === 1 ? "needs" : "need"} you: ${standings}`;
}

/** The need that these tasks share, with commands that act on them alone and work from where the user stands. */
export function needOfGroup(group: readonly Listed[]): Need | null {
  const [first] = group;
  if (!first?.need) return null;
  const { repository, isElsewhere, isAmbiguous, state } = first;
  const tasks = group.map(({ task }) => task);
  const need = narrowed(state, first.need, tasks);
  // A run's id leads to its repository from anywhere. A branch's name does not.
  const fromHere = ({ command, args }: Action): Action => {
    const needsFolder = isElsewhere && (isAmbiguous || command === "merge");
    return { command, args: needsFolder ? [...args, "-C", repository] : args };
  };
  return { ...need, look: need.look && fromHere(need.look), decide: need.decide.map(fromHere) };
}

function describeGroup(group: readonly Listed[], now: number): string {
  const [first] = group;
  const need = needOfGroup(group);
  if (!first || !need) return "";
  const headings = group.slice(0, MOST_SHARING).map((listed) => {
    const about = [`started ${ago(now - listed.state.createdAt)}`, behindOf(listed), placeOf(listed)]
      .filter(Boolean)
      .join(", ");
    return `${nameOf(listed)}  ${titleNow(listed.task)}  (${about})  ${listed.task.pr?.url ?? ""}`.trimEnd();
  });
  const more = group.length > MOST_SHARING ? [`and ${count(group.length - MOST_SHARING, "more task")}`] : [];
  const advice = [sentenceOf(need), ...commandLines(need)];
  return [...headings, ...more, ...advice.map((line) => `  ${line}`)].join("\n");
}

function nameOf({ state, task }: Listed): string {
  return `${state.header.id}/${task.spec.id}`;
}

function placeOf({ repository, isElsewhere }: Listed): string {
  return isElsewhere ? `in ${oneLine(repository, 200)}` : "";
}

function behindOf({ state, behind }: Listed): string {
  return behind ? `${count(behind, "commit")} behind ${state.header.target}` : "";
}

function ago(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "just now";
  return minutes < 48 * 60 ? `${duration(minutes * 60_000)} ago` : `${Math.floor(minutes / (24 * 60))} days ago`;
}
