// `pleach merge`: puts existing branches or worktrees through the merge queue, or only shows which of them conflict.

import { some } from "../../system/text/text.ts";
import { openRepository, type Repository } from "../../worktrees/git/repository.ts";
import { findOverlaps } from "../../worktrees/merge/overlaps.ts";
import { refuseFromTask } from "../client/nested-runs.ts";
import { listRuns } from "../journal/files.ts";
import { tryReadState } from "../journal/journal.ts";
import { layerSettings } from "../settings/layers.ts";
import { readStandingSettings } from "../settings/read-plan.ts";
import type { SettingsInput } from "../settings/schema.ts";
import {
  describeAgentsWork,
  describeUncommitted,
  findForeignWork,
  type ForeignWork,
  toBranchSpecs,
} from "../start/foreign.ts";
import { draftRun } from "../start/start.ts";
import { resolveTarget, type Target } from "../start/target.ts";
import { answer } from "../ui/print.ts";
import { settingsFromFlags } from "./input.ts";
import { startAndFollow, type StartOptions } from "./run.ts";

export default async function merge(
  sources: string[],
  options: StartOptions & { squash?: boolean; resolve?: boolean; dryRun?: boolean },
): Promise<number> {
  const { squash = false, resolve = false } = options;
  const flags = settingsFromFlags(options);
  const repo = await openRepository(".");
  if (!options.dryRun) await refuseFromTask(repo, "`pleach merge`");
  const settings = layerSettings(checkOfSources(repo, sources), ...(await readStandingSettings(repo.root)), flags, {
    withChanges: false,
    separate: false,
    pr: false,
  });
  const target = await resolveTarget(repo, settings);
  const works: ForeignWork[] = [];
  for (const source of new Set(sources)) works.push(await findForeignWork(repo, source, target, settings));
  const notices = works.flatMap((work) => [...describeUncommitted(work), ...describeAgentsWork(work)]);
  if (options.dryRun) {
    await showConflicts(repo, target, works, { notices, json: options.json });
    return 0;
  }
  const tasks = toBranchSpecs(works, { squash, resolve });
  const draft = await draftRun(repo, target, settings, { tasks, recipe: null, notices });
  return startAndFollow(repo, draft, options);
}

/** A branch that is named after an earlier run is held to the check that that run was given, unless something else sets one. */
function checkOfSources(repo: Repository, sources: readonly string[]): SettingsInput {
  const run = listRuns(repo).find(({ id }) => sources.some((source) => source.includes(id)));
  const state = run && tryReadState(run);
  if (!state?.settings.check || state.checks.guessed) return {};
  const { check, setup } = state.settings;
  return { check, setup };
}

async function showConflicts(
  repo: Repository,
  { branch, commit }: Target,
  works: ForeignWork[],
  { notices, json }: { notices: string[]; json: boolean | undefined },
): Promise<void> {
  const target = branch ?? "HEAD";
  const conflicts = await findOverlaps(repo, { name: target, commit }, works);
  const conflicting = new Set(conflicts.flatMap(({ between }) => between));
  const clean = works.map(({ name }) => name).filter((name) => !conflicting.has(name));
  const branches = works.map((work) => ({ name: work.name, commit: work.commit, uncommitted: work.uncommitted }));
  answer(json, { target, branches, conflicts }, [
    ...notices,
    ...conflicts.map(({ between: [a, b], files }) => `${a} conflicts with ${b} in ${some(files, 10)}`),
    ...(clean.length > 0 ? [`No conflicts: ${some(clean, 100)}`] : []),
    "Nothing was merged, and the check was not run.",
  ]);
}
