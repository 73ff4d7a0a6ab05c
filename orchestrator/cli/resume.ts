// `pleach resume`: goes on with a run after a stop, a limit or a crash, perhaps with other settings.

import { openRepository } from "../../worktrees/git/repository.ts";
import { findRunToResume } from "../journal/lookup.ts";
import { submitAndFollow } from "./follow.ts";
import { settingsFromFlags } from "./input.ts";
import type { StartOptions } from "./run.ts";
import { type Selected, selectRun, taskHere } from "./select.ts";

export default async function resume(run: string | undefined, options: StartOptions): Promise<number> {
  const settings = settingsFromFlags(options);
  const named = run ?? (await taskHere());
  const { repo, files } = await (named === undefined ? selectToResume() : selectRun(named));
  const { json, detach } = options;
  const { status } = await submitAndFollow(repo, files, { method: "resume", params: { settings } }, { json, detach });
  return status;
}

async function selectToResume(): Promise<Selected> {
  const repo = await openRepository(".");
  return { repo, files: findRunToResume(repo) };
}
