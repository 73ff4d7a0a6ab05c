import { submitAndFollow } from "./follow.ts";
import { type JsonOption, selectRun } from "./select.ts";

export default async function undo(run: string | undefined, { json }: JsonOption): Promise<number> {
  const { repo, files } = await selectRun(run);
  const { status, view } = await submitAndFollow(
    repo,
    files,
    { method: "undo", params: {} },
    { json, plain: true, untilReview: true },
  );
  if (view.state.halt) return status;
  return view.state.error === null ? 0 : 1;
}
