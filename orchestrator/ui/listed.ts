// Turns the open tasks into what `pleach ls` and `watch --all` draw.

import type { Repository } from "../../worktrees/git/repository.ts";
import type { OpenTask } from "../client/open-tasks.ts";
import type { Listed } from "../reports/task-list.ts";
import { describeNow } from "./activity.ts";

/** `here` is the repository in which the user stands, if any. */
export function toListed(tasks: readonly OpenTask[], here: Repository | null): (Listed & OpenTask)[] {
  const views = new Set(tasks.map(({ view }) => view));
  const runsById = Map.groupBy(views, ({ files }) => files.id);
  return tasks.map((open) => ({
    ...open,
    repository: open.repo.root,
    isElsewhere: open.repo.commonDir !== here?.commonDir,
    isAmbiguous: (runsById.get(open.view.files.id)?.length ?? 0) > 1,
    state: open.view.state,
    doing: open.need ? "" : describeNow(open.view, open.task),
  }));
}
