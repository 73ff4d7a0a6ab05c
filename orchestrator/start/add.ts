// Adds tasks to a run that exists, for `pleach add` and for a parent agent. A run that has ended goes on with its settings.

import { hideSecrets } from "../../system/secrets/hide.ts";
import { usageError } from "../../system/text/error.ts";
import { currentBranch, type Repository } from "../../worktrees/git/repository.ts";
import { submit } from "../client/client.ts";
import { RunView } from "../client/view.ts";
import type { TaskSpec } from "../core/model/spec.ts";
import type { RunState } from "../core/model/state.ts";
import { runStatus } from "../core/status.ts";
import { toSpecs } from "../core/tasks/graph.ts";
import { hasPausedTasks } from "../core/tasks/unfinished.ts";
import type { RunFiles } from "../journal/files.ts";
import { readState } from "../journal/journal.ts";
import type { Settings } from "../settings/layers.ts";
import { landsByItself } from "../settings/route.ts";
import type { TaskInput } from "../settings/schema.ts";
import { type Parent, requireMayAdd } from "./inheritance.ts";
import { draftRun, startRun } from "./start.ts";
import { resolveTarget } from "./target.ts";

export interface Added {
  files: RunFiles;
  tasks: string[];
  wasLive: boolean;
  /** The run that the tasks went to, as it was at about that time. */
  state: RunState;
  /** The run that was asked for, if the tasks went to a new one in its place. */
  inPlaceOf?: string;
}

interface Asker {
  /** Set if an agent asks. The tasks then get no tool that it lacks. */
  parent?: Parent;
  /** Where in a plan file a task was written, for error messages. */
  locateTask?: (position: number) => string | null;
}

export async function addToRun(
  repo: Repository,
  files: RunFiles,
  given: TaskInput[],
  { parent, locateTask }: Asker,
): Promise<Added> {
  const { state } = await RunView.glance(files);
  const wasLive = state.supervisor !== null;
  if (!wasLive) await requireUsable(repo, state);
  // An agent may not replace the run's reviewer.
  const inputs = parent && state.settings.reviewer ? given.map((task) => ({ ...task, reviewer: undefined })) : given;
  // The supervisor validates the tasks too, but only here can an error name its line in the plan file.
  const specs = toSpecs(inputs, state.ids, locateTask);
  if (parent) requireMayAdd(parent, state, specs);

  const followsOldTask = specs.some(({ after }) => after.some((id) => state.tasks.has(id)));
  if (!wasLive && wouldHoldBack(state) && !followsOldTask) return startBeside(repo, state, specs, parent);
  const params = { tasks: inputs, folder: repo.folder ?? "", byAgent: parent !== undefined };
  const { tasks } = await submit(repo, files, { method: "add", params });
  return { files, tasks, wasLive, state };
}

/** What the user should know beside the tasks' ids. */
export function describeAdded({ files, wasLive, state, inPlaceOf }: Added): string[] {
  if (wasLive) return [];
  const { check } = state.settings;
  const goesOn = inPlaceOf
    ? `Run ${inPlaceOf} stays as it is, and this new one has its settings.`
    : "That run had ended, and goes on with its settings.";
  return [
    `${goesOn} ${check ? `The check is: ${hideSecrets(check)}` : "It has no check."}`,
    ...(hasPausedTasks(state) ? [`Other tasks were interrupted. To have them go on: pleach resume ${files.id}`] : []),
  ];
}

async function requireUsable(repo: Repository, { header }: RunState): Promise<void> {
  const instead = 'Start a new run instead: pleach run "PROMPT"';
  const branch = await currentBranch(repo);
  if (header.target !== branch)
    throw usageError(
      `run ${header.id} has ended and was for ${header.target ?? "a detached HEAD"}, but you are on ${branch ?? "a detached HEAD"}`,
      instead,
    );
  // The check of such a run is a function of the program that called `mergeBranches`.
  if (header.cleanChecksOnly)
    throw usageError(`run ${header.id} has ended, and only its program can check it`, instead);
}

/** Whether new work in this run could land only together with work that the user has stopped, or taken back. */
function wouldHoldBack(state: RunState): boolean {
  const wasUndone = state.result.undone || (state.landing.when === "never" && landsByItself(state.route));
  return wasUndone || runStatus(state) === "interrupted";
}

async function startBeside(repo: Repository, old: RunState, tasks: TaskSpec[], parent?: Parent): Promise<Added> {
  const { guessed } = old.checks;
  // A guessed check is guessed again, since a guess also allows for tests that fail on the base.
  const settings: Settings = guessed
    ? { ...old.settings, check: undefined, setup: guessed.setup ? undefined : old.settings.setup }
    : old.settings;
  const work = { tasks, recipe: null, notices: [] };
  const draft = await draftRun(repo, await resolveTarget(repo, settings), settings, work, parent);
  const files = await startRun(repo, draft);
  return { files, tasks: tasks.map(({ id }) => id), wasLive: false, state: readState(files), inPlaceOf: old.header.id };
}
