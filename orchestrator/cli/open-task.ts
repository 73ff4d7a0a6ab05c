// Opens a task for the user to talk to, for `pleach new` and for the dashboard.

import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { listPanes } from "../../agent/tmux/tmux.ts";
import { withLock } from "../../system/files/lock.ts";
import { type PleachError, failure } from "../../system/text/error.ts";
import { currentBranch, type Repository } from "../../worktrees/git/repository.ts";
import { submit } from "../client/client.ts";
import { RunView } from "../client/view.ts";
import { endingOf, outcomeOf } from "../core/model/task.ts";
import { toSpecs } from "../core/tasks/graph.ts";
import { listRuns, type RunFiles } from "../journal/files.ts";
import { readState } from "../journal/journal.ts";
import { isLive } from "../journal/lookup.ts";
import type { SettingsInput, TaskInput } from "../settings/schema.ts";
import type { Key } from "../settings/table.ts";
import { draftPlan, startRun } from "../start/start.ts";

interface Opened {
  files: RunFiles;
  task: string;
  /** The notices of the run, if a new run was started for the task. */
  notices: string[];
}

/**
 * Adds the task to `run`, or else to a live run of conversations that fits, or else starts a run for it. Returns once
 * the task has its pane, on the tmux server at `socket`.
 */
export async function openTask(
  repo: Repository,
  input: TaskInput,
  settings: SettingsInput,
  run?: RunFiles,
): Promise<Opened & { socket: string }> {
  // The lock keeps two commands at the same time from starting a run each.
  const opened = await withLock(join(repo.commonDir, "pleach", "new.lock"), async () => {
    const files = run ?? (await findOpenRun(repo, settings));
    if (!files) return start(repo, input, settings);
    const params = { tasks: [input], folder: repo.folder ?? "", interactive: true as const };
    const { tasks } = await submit(repo, files, { method: "add", params });
    return { files, task: tasks.join(), notices: [] };
  });
  return { ...opened, socket: await waitForPane(opened.files, opened.task) };
}

/** The latest live run that has conversations, lands on the same branch, and has the given settings. */
async function findOpenRun(repo: Repository, settings: SettingsInput): Promise<RunFiles | undefined> {
  const target = settings.into ?? (await currentBranch(repo));
  return listRuns(repo)
    .filter(isLive)
    .findLast((run) => {
      const state = readState(run);
      const hasSettings = Object.entries(settings).every(([key, value]) =>
        isDeepStrictEqual(state.settings[key as Key], value),
      );
      return state.interactive.size > 0 && !state.halt && state.header.target === target && hasSettings;
    });
}

async function start(repo: Repository, input: TaskInput, settings: SettingsInput): Promise<Opened> {
  const tasks = toSpecs([input]).map((spec) => ({ ...spec, interactive: true as const }));
  const layers = [{ landEach: true, deferCheck: false }, settings, { tmux: true, cluster: false as const }];
  const draft = await draftPlan(repo, layers, { tasks, recipe: null, notices: [] }, null);
  const notices = draft.steps.flatMap((step) => (step.type === "notice" ? step.text : []));
  return { files: await startRun(repo, draft), task: tasks[0]?.id ?? "", notices };
}

/** Returns the socket of the tmux server that has the task's pane. */
async function waitForPane(files: RunFiles, id: string): Promise<string> {
  const view = await RunView.open(files);
  const notOpened = (): PleachError => {
    const task = view.state.tasks.get(id);
    const why = view.state.error ?? (task && endingOf(task)?.error) ?? "its run has ended";
    return failure(`${id} did not open: ${why}`, `To see more: pleach status ${files.id}`);
  };
  try {
    const socket = await view.until(async () => {
      const { tmux, tasks } = view.state;
      const task = tasks.get(id);
      const panes = tmux && task?.lastWorktree ? await listPanes({ socket: tmux.socket, env: process.env }) : [];
      if (tmux && panes.some(({ key }) => key === `${files.id}/${id}`)) return tmux.socket;
      if (task && outcomeOf(task) !== "pending") throw notOpened();
      return null;
    });
    if (socket === null) throw notOpened();
    return socket;
  } finally {
    view.close();
  }
}
