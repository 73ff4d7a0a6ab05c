import { usageError } from "../../system/error.ts";
import { didYouMean, some } from "../../system/text.ts";
import type { RunState, Task } from "./state/state.ts";

export function findTask({ tasks, header }: RunState, id: string): Task {
  const task = tasks.get(id);
  if (task) return task;
  const ids = [...tasks.keys()];
  throw usageError(
    `run ${header.id} has no task "${id}"`,
    ...didYouMean(id, ids),
    `Its tasks are: ${some(ids, 20)}. Name another run's task as RUN/id.`,
  );
}
