import { findTask } from "../run/core/state.ts";
import { outcomeOf } from "../run/core/task.ts";
import { readState } from "../run/journal/journal.ts";
import { submitAndFollow } from "./follow.ts";
import { type JsonOption, selectRun } from "./select.ts";

/** Succeeds when nothing is left to land, unless landing put a task out. Tasks that failed earlier do not count. */
export default async function land(run: string | undefined, { json }: JsonOption): Promise<number> {
  const { repo, files } = await selectRun(run);
  const merged = [...readState(files).byPhase.merged].map(({ spec }) => spec.id);
  const { status, view } = await submitAndFollow(
    repo,
    files,
    { method: "land", params: {} },
    { json, plain: true, untilReview: true },
  );
  const { state } = view;
  const allIn = merged.every((id) => outcomeOf(findTask(state, id)) === "succeeded");
  return state.result.commits.length === 0 && state.error === null && !state.halt && allIn
    ? 0
    : state.halt === "stop"
      ? status
      : 1;
}
