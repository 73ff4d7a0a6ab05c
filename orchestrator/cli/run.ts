import { openRepository, type Repository } from "../../worktrees/repository.ts";
import { toSpecs } from "../run/plan/graph.ts";
import { type Draft, draftPlan, startRun } from "../run/start.ts";
import { answer } from "../ui/print.ts";
import { catchInterrupt, follow } from "./follow.ts";
import { readWork, type SettingFlags, settingsFromFlags } from "./input.ts";
import { delegateFromShell, enclosingRun, findParent } from "./origin.ts";
import type { JsonOption } from "./select.ts";

export type StartOptions = SettingFlags & JsonOption & { detach?: boolean };

export default async function run(
  prompts: string[],
  options: StartOptions & { file?: string; parent?: string; fork?: boolean },
): Promise<number> {
  const flags = settingsFromFlags(options);
  const repo = await openRepository(".");
  const work = await readWork("run", prompts, options.file);
  const tasks = toSpecs(work.tasks, [], work.locateTask);
  const enclosing = await enclosingRun(repo);
  if (enclosing) {
    const text = await delegateFromShell(enclosing, work.tasks, { ...work.settings, ...flags });
    answer(options.json, { run: enclosing, delegated: true, text }, [text]);
    return 0;
  }
  return startAndFollow(
    repo,
    await draftPlan(repo, [work.settings, flags], tasks, work.warnings, findParent(options)),
    options,
  );
}

export async function startAndFollow(repo: Repository, draft: Draft, { json, detach }: StartOptions): Promise<number> {
  const interrupt = catchInterrupt();
  return (await follow(repo, await startRun(repo, draft), { json, detach, since: 0, interrupt })).status;
}
