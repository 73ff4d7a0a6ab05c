// The open tasks as they are to a user who stands in some folder. `pleach ls` and `watch --all` draw these.

import type { Repository } from "../../worktrees/git/repository.ts";
import type { OpenTask } from "../client/open-tasks.ts";
import type { Action } from "../core/model/action.ts";
import type { TaskState } from "../core/model/public-types.ts";
import { type RunState, shownState } from "../core/model/state.ts";
import { type Need, narrowed } from "../core/needs.ts";
import { sentenceOf } from "../reports/advice.ts";
import { type TaskReport, titleNow } from "../reports/report.ts";
import { shellCommand } from "../reports/shell-command.ts";
import { describeNow } from "./activity.ts";

export interface Listed extends OpenTask {
  state: RunState;
  /** Whether the task is in another repository than the one in which the user stands. */
  isElsewhere: boolean;
  /** Whether another repository in the list has a run with the same id, as a copy of a project has. */
  isAmbiguous: boolean;
  /** What a task that needs nothing is doing, or what it waits for. */
  doing: string;
  /** How many of the target's commits the task lacks, if any. */
  behind?: number;
}

/** `here` is the repository in which the user stands, if any. */
export function toListed(tasks: readonly OpenTask[], here: Repository | null): Listed[] {
  const views = new Set(tasks.map(({ view }) => view));
  const runsById = Map.groupBy(views, ({ files }) => files.id);
  return tasks.map((open) => ({
    ...open,
    state: open.view.state,
    isElsewhere: open.repo.commonDir !== here?.commonDir,
    isAmbiguous: (runsById.get(open.view.files.id)?.length ?? 0) > 1,
    doing: open.need ? "" : describeNow(open.view, open.task),
  }));
}

/** The need that these tasks share, with commands that act on them alone and work from where the user stands. */
export function needOfGroup(group: readonly Listed[]): Need | null {
  const [first] = group;
  if (!first?.need) return null;
  const { repo, isElsewhere, isAmbiguous, state } = first;
  const tasks = group.map(({ task }) => task);
  const need = narrowed(state, first.need, tasks);
  // A run's id leads to its repository from anywhere. A branch's name does not.
  const fromHere = ({ command, args }: Action): Action => {
    const needsFolder = isElsewhere && (isAmbiguous || command === "merge");
    return { command, args: needsFolder ? [...args, "-C", repo.root] : args };
  };
  return { ...need, look: need.look && fromHere(need.look), decide: need.decide.map(fromHere) };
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
  const { repo, state, task } = listed;
  const need = needOfGroup([listed]);
  return {
    repository: repo.root,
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
