// Starts a run, in two steps. `draftRun` tests everything that can be tested, and leaves no trace if it refuses.
// `startRun` then makes the run's folder and launches its supervisor.

import { copyFileSync, rmSync } from "node:fs";
import { toProblem, usageError } from "../../system/text/error.ts";
import { some } from "../../system/text/text.ts";
import { commitUncommitted } from "../../worktrees/files/snapshot.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { launchSupervisor } from "../client/client.ts";
import { FORMAT, type RecipeCall, type RunHeader, type Step } from "../core/model/records.ts";
import type { TaskSpec } from "../core/model/spec.ts";
import { worktreeOf } from "../journal/checkout.ts";
import { newRun, type RunFiles } from "../journal/files.ts";
import { detachPassword } from "../settings/credentials.ts";
import { layerSettings, type Settings } from "../settings/layers.ts";
import { readStandingSettings } from "../settings/read-plan.ts";
import { routeOf } from "../settings/route.ts";
import type { SettingsInput } from "../settings/schema.ts";
import { admitTasks } from "./admission.ts";
import { requireCheckToFix } from "./check-to-fix.ts";
import { requireFacilities } from "./facilities.ts";
import { chooseIncluded } from "./included.ts";
import { inheritSettings, type Parent } from "./inheritance.ts";
import { projectTrust } from "./recipes/find.ts";
import { findRecipe, loadRecipe, parseCall, recipePath } from "./recipes/load.ts";
import { remarksOn } from "./remarks.ts";
import { resolveTarget, type Target } from "./target.ts";

/** A run that has passed every test, and of which nothing exists yet. */
export interface Draft {
  header: Omit<RunHeader, "id">;
  steps: Step[];
}

/** What a run is to do: tasks, or a recipe that decides on them. */
export interface Workload {
  tasks: TaskSpec[];
  recipe: Omit<RecipeCall, "file"> | null;
  /** What to tell the user at the start. */
  notices: readonly string[];
}

export async function draftRun(
  repo: Repository,
  target: Target,
  settings: Settings,
  work: Workload,
  parent: Parent | null = null,
): Promise<Draft> {
  await requireFacilities(settings, [repo.root, repo.commonDir]);
  const limits = { ceiling: parent?.tools ?? null, trust: parent?.trusted ?? null };
  const { recipe, sample } = await resolveRecipe(repo, work, limits.trust);
  const expected = [...work.tasks, ...sample];
  const [{ specs, steps }, { named, included, remarks: aboutIncluded }] = await Promise.all([
    admitTasks(repo, { settings, header: limits }, expected, {
      greeting: parent?.greeting,
      sample: recipe !== null && !recipe.fixesCheck,
    }),
    chooseIncluded(repo, settings, expected),
  ]);
  const guessed = steps.find((step) => step.type === "guessed");
  if (recipe?.fixesCheck) requireCheckToFix(recipe.name, settings, { isGuessed: guessed !== undefined });
  const setup = settings.setup ?? guessed?.setup ?? undefined;
  const remarks = [
    ...work.notices,
    ...aboutIncluded,
    ...(await remarksOn(repo, target, { ...settings, setup }, expected, named)),
  ];
  return {
    header: {
      checkout: repo.root,
      worktree: worktreeOf(repo),
      folder: repo.folder,
      target: target.branch,
      github: target.onGitHub?.github,
      base: routeOf(settings).to === "working files" ? await commitChanges(repo, named) : target.commit,
      settings,
      included,
      parent: parent?.session ?? null,
      ...limits,
      tasks: specs.slice(0, work.tasks.length),
      recipe,
    },
    steps: [...steps, ...remarks.map((text): Step => ({ type: "notice", text }))],
  };
}

/** Drafts a run with the settings from the user's and the project's files. The plan's settings and the flags, `given`, win. */
export async function draftPlan(
  repo: Repository,
  given: readonly SettingsInput[],
  work: Workload,
  parent: Parent | null,
): Promise<Draft> {
  const layers = [...(await readStandingSettings(repo.root)), ...given];
  const settings = parent ? await inheritSettings(repo, parent, layers, work) : layerSettings(...layers);
  return draftRun(repo, await resolveTarget(repo, settings), settings, work, parent);
}

/** A recipe's tasks are not known yet. The `sample` stands for them, so that a missing agent or model is found out now. */
async function resolveRecipe(
  repo: Repository,
  { recipe: call }: Workload,
  trust: boolean | null,
): Promise<{ recipe: RecipeCall | null; sample: TaskSpec[] }> {
  if (!call) return { recipe: null, sample: [] };
  const file = await findRecipe(repo.root, call, projectTrust(repo.root, trust));
  const recipe = await loadRecipe(recipePath(file));
  const options = parseCall(recipe, call);
  const agents = (typeof recipe.agents === "function" ? recipe.agents(options) : recipe.agents) ?? true;
  const task = { id: call.name, after: [] };
  const resolved = { ...call, file, fixesCheck: recipe.fixesCheck || undefined };
  if (agents === false) return { recipe: resolved, sample: [{ ...task, kind: "command", command: "" }] };
  // Undefined stands for the run's own agent.
  const names = agents === true ? [undefined] : agents;
  return { recipe: resolved, sample: names.map((agent) => ({ ...task, kind: "agent", prompt: "", agent })) };
}

/** Returns once the run's supervisor is up. */
export async function startRun(repo: Repository, { header, steps }: Draft): Promise<RunFiles> {
  const { settings, password } = detachPassword(header.settings);
  const files = newRun(repo);
  if (header.parent?.fork && header.parent.file) copyFileSync(header.parent.file, files.forkSource);
  const created: Step = { type: "created", format: FORMAT, header: { id: files.id, ...header, settings } };
  await launchSupervisor(repo, files, { steps: [created, ...steps] }, password).catch((error: unknown) => {
    if (toProblem(error).kind === "usage") rmSync(files.folder, { recursive: true, force: true });
    throw error;
  });
  return files;
}

/** Commits the user's uncommitted work, on no branch, as the base of a run with `--with-changes`. */
async function commitChanges(repo: Repository, hidden: readonly string[]): Promise<string> {
  const { commit, snapshot } = await commitUncommitted(repo, { hidden, message: "Uncommitted work" });
  if (snapshot.unmerged.length > 0)
    throw usageError(
      `your checkout is in the middle of a conflict in ${some(snapshot.unmerged)}`,
      "Resolve it first, or leave out --with-changes.",
    );
  return commit;
}
