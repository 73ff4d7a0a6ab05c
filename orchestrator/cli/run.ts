import { openRepository, type Repository } from "../../worktrees/repository.ts";
import { toSpecs } from "../run/plan/graph.ts";
import { readStandingSettings } from "../run/plan/read.ts";
import { layerSettings } from "../run/plan/settings.ts";
import { aimRun, type Draft, draftRun, startRun } from "../run/start.ts";
import { catchInterrupt, follow } from "./follow.ts";
import { readWork, type SettingFlags, settingsFromFlags } from "./input.ts";
import type { JsonOption } from "./select.ts";

export type StartOptions = SettingFlags & JsonOption & { detach?: boolean };

export default async function run(prompts: string[], options: StartOptions & { file?: string }): Promise<number> {
  const flags = settingsFromFlags(options);
  const repo = await openRepository(".");
  const work = await readWork("run", prompts, options.file);
  const tasks = toSpecs(work.tasks, [], work.locateTask);
  const settings = layerSettings(...(await readStandingSettings(repo.root)), work.settings, flags);
  return startAndFollow(
    repo,
    await draftRun(repo, await aimRun(repo, settings), settings, tasks, work.warnings),
    options,
  );
}

export async function startAndFollow(repo: Repository, draft: Draft, { json, detach }: StartOptions): Promise<number> {
  const interrupt = catchInterrupt();
  return (await follow(repo, await startRun(repo, draft), { json, detach, since: 0, interrupt })).status;
}
