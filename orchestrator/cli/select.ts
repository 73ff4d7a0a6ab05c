// Finds the run or task that a command's arguments name. A name that `pleach ls` has given works from any folder.
// In a task's folder, a command that names nothing means that task, or its run.

import { PleachError, usageError } from "../../system/text/error.ts";
import { some } from "../../system/text/text.ts";
import { openRepository, type Repository } from "../../worktrees/git/repository.ts";
import { taskOfFolder } from "../client/nested-runs.ts";
import { readOpenTasks } from "../client/open-tasks.ts";
import { isIn } from "../core/model/task.ts";
import { listRuns, type RunFiles } from "../journal/files.ts";
import { findRun, findRunWith, findUsualRunWith } from "../journal/lookup.ts";
import { knownRepositories } from "../journal/repositories.ts";

/** Only a name of this form is looked for among the runs of other repositories. */
const RUN_ID = /^\d{4}-\w{4}$/;

export interface Selected {
  repo: Repository;
  files: RunFiles;
}

export type SelectedTask = Selected & { task: string };

type WithOpenTask = Selected & { isHeld: boolean };

/** What a command does with its task. It can `steer` or `reject` only an open one, but can `change` one that has landed too. */
export type Purpose = "look" | "steer" | "change" | "reject";

export interface JsonOption {
  json?: boolean;
}

/** Null if the command runs outside a repository. */
export function repositoryHere(): Promise<Repository | null> {
  return openRepository(".").catch((error: unknown) => {
    if (error instanceof PleachError) return null;
    throw error;
  });
}

/** The task, as `RUN/id`, in whose folder the command runs. */
export async function taskHere(): Promise<string | undefined> {
  const here = await repositoryHere();
  return here ? taskOfFolder(here) : undefined;
}

/** For a command that needs a task. `usage` is shown if there is none. */
export async function selectTaskOrHere(
  name: string | undefined,
  usage: string,
  purpose?: Purpose,
): Promise<SelectedTask> {
  const meant = name ?? (await taskHere());
  if (meant === undefined) throw usageError("which task?", usage);
  return selectTask(meant, purpose);
}

/** Without a name, this selects the live run, or else the latest. A task's name `RUN/id` stands for its run. */
export async function selectRun(name: string | undefined): Promise<Selected> {
  const here = await repositoryHere();
  const run = (name ?? (here && taskOfFolder(here)))?.split("/", 1)[0];
  const found = run === undefined ? null : await findRunAnywhere(here, run);
  if (found) return found;
  const repo = here ?? (await openRepository("."));
  return { repo, files: findRun(repo, run) };
}

/** A task's name is `RUN/id`, or an id. If several runs have that id, `purpose` says which of them it can mean. */
export async function selectTask(name: string, purpose: Purpose = "look"): Promise<SelectedTask> {
  const slash = name.indexOf("/");
  if (slash >= 0) return { ...(await selectRun(name)), task: name.slice(slash + 1) };
  const here = await repositoryHere();
  const own = here && taskOfFolder(here);
  if (own?.endsWith(`/${name}`)) return selectTask(own);
  const files = here && findUsualRunWith(here, name);
  const usual = here && files && { repo: here, files };
  if (usual && purpose === "look") return { ...usual, task: name };

  const chosen = theOnly(mayBeMeant(purpose, usual ?? null, await findOpen(here, name)), name);
  if (chosen) return { repo: chosen.repo, files: chosen.files, task: name };
  const repo = here ?? (await openRepository("."));
  return { repo, files: findRunWith(repo, name), task: name };
}

/** `usual` is the live run, or else the latest, if it has a task with the id. `open` are the runs in which that is open. */
function mayBeMeant(purpose: Purpose, usual: Selected | null, open: readonly WithOpenTask[]): readonly Selected[] {
  const usualIfOpen = open.find(({ files }) => files.folder === usual?.files.folder);
  // A held task has asked for a verdict. Any other is no more likely to be rejected than an older one.
  if (usualIfOpen && (purpose !== "reject" || usualIfOpen.isHeld)) return [usualIfOpen];
  return usual && purpose === "change" ? [usual, ...open] : open;
}

/** `name` is a run's id or a task's name. Without one, this selects the live run, or else the latest. */
export async function selectEither(
  name: string | undefined,
  purpose?: Purpose,
): Promise<Selected & { task: string | undefined }> {
  if (name === undefined) {
    const own = await taskHere();
    return own ? selectTask(own) : { ...(await selectRun(name)), task: undefined };
  }
  const run = await findRunAnywhere(await repositoryHere(), name);
  return run ? { ...run, task: undefined } : selectTask(name, purpose);
}

/** Looks in the repository where the user stands, and then in the others that they have had runs in. */
async function findRunAnywhere(here: Repository | null, id: string): Promise<Selected | null> {
  const withRun = (repo: Repository): Selected[] =>
    listRuns(repo).flatMap((files) => (files.id === id ? { repo, files } : []));
  const [own] = here ? withRun(here) : [];
  if (own || !RUN_ID.test(id)) return own ?? null;
  const [found, ...more] = (await knownRepositories(null)).flatMap(withRun);
  if (!found || more.length === 0) return found ?? null;
  const folders = [found, ...more].map(({ repo }) => repo.root);
  throw usageError(`${folders.length} repositories have a run ${id}: ${some(folders)}`, "Name one with -C DIR.");
}

/** The runs that have an open task with this id: in this repository, or outside one in all. */
async function findOpen(here: Repository | null, id: string): Promise<WithOpenTask[]> {
  const open = await readOpenTasks(here);
  return open.flatMap(({ repo, view, task }) =>
    task.spec.id === id ? { repo, files: view.files, isHeld: isIn(task, "held") } : [],
  );
}

function theOnly(runs: readonly Selected[], id: string): Selected | undefined {
  if (runs.length <= 1) return runs[0];
  const names = runs.map(({ files }) => `${files.id}/${id}`);
  throw usageError(
    `${runs.length} runs have a task "${id}", so name one: ${some(names, 10)}`,
    "To see what each is: pleach ls",
  );
}
