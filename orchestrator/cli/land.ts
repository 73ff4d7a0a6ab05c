import { readState } from "../run/journal/journal.ts";
import { taskOf } from "../run/state/state.ts";
import { standing } from "../run/state/tasks.ts";
import { submitAndFollow } from "./follow.ts";
import { type JsonOption, selectRun } from "./select.ts";

/** Succeeds when nothing is left to land, unless landing put a task out. Tasks that failed earlier do not count. */
export default async function land(run: string | undefined, { json }: JsonOption): Promise<number> {
  const { repo, files } = await selectRun(run);
  const merged = [...readState(files).byState.merged].map(({ spec }) => spec.id);
  const { status, view } = await submitAndFollow(
    repo,
    files,
    { method: "land", params: {} },
    { json, plain: true, untilReview: true },
  );
  const { state } = view;
  const allIn = merged.every((id) => standing(taskOf(state, id)) === "made");
  return state.links.length === 0 && state.error === null && !state.halt && allIn
    ? 0
    : state.halt === "stop"
      ? status
      : 1;
}
