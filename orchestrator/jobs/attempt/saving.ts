// Records in the journal what has become of a task's files.

import { type Blob, commitTree, isAncestor, mergeBase, pathChanges } from "../../../worktrees/git/commits.ts";
import { editTree } from "../../../worktrees/git/index-file.ts";
import type { Repository } from "../../../worktrees/git/repository.ts";
import { findBranch, setBranch } from "../../../worktrees/land/branches.ts";
import { taskBranch } from "../../core/model/names.ts";
import type { Ending, Step } from "../../core/model/records.ts";
import { hasAgent } from "../../core/model/spec.ts";
import type { Task } from "../../core/model/task.ts";
import { readSaved } from "../../workspace/findings.ts";
import { hasLostWorktree, lossMessage, restoreCheckpoint, wasRestoredForUser } from "../../workspace/lost-worktree.ts";
import type { SaveResult } from "../../workspace/runner/runner.ts";
import type { Run } from "../../workspace/site.ts";
import { isBaseFromFolder, latestSnapshot } from "../../workspace/task-files.ts";

const LOST_WHILE_RUNNING =
  "its worktree was removed while it worked\nIts files up to the last checkpoint are saved. To go on from there: pleach resume";

/**
 * Journals a save. Returns the task's ending if its files could not be saved, or must not be merged as they are. `adopt`
 * is for when no attempt has just ended: commits on the task's branch that the journal lacks are then taken too.
 */
export async function recordSave(
  run: Run,
  task: Task,
  save: SaveResult,
  { adopt }: { adopt: boolean },
): Promise<Ending | null> {
  const { repo, state } = run;
  const { spec, change } = task;
  if (save && "error" in save) {
    if (task.worktree !== save.folder)
      run.append({
        type: "placed",
        task: spec.id,
        worktree: save.folder,
        session: task.session,
        worker: task.worker ?? undefined,
      });
    return { is: "failed", reason: "save", error: `its work could not be saved: ${save.error}`, interruption: "task" };
  }
  // If an attempt has crashed before it got its files, a folder that is kept for the user still has the ones from before.
  const isOutdated = adopt && save && change && (await isAncestor(repo, save.commit, change.snapshot));
  const found = isOutdated ? change.snapshot : save?.commit;
  const snapshot = found ?? (adopt ? await latestSnapshot(repo, state.header.id, task) : change?.snapshot);
  if (!change || !snapshot) return null;
  const hadWorktree = task.worktree !== null;
  const isNothingSaved = !save && snapshot === change.snapshot;
  if (isNothingSaved && !hadWorktree) return null;

  // The worktree may have been saved just before a crash, or by `attach`.
  const stored = save ?? readSaved(run.files, spec.id);
  const saved = stored?.commit === snapshot ? stored : null;
  const hasVanished = hadWorktree && saved?.vanished === true;
  const isLost = hasVanished || (!save && hasLostWorktree(task, snapshot));
  const hasNewBase = saved?.base !== change.base && !isLost && isBaseFromFolder(state, task);
  const newBase = hasNewBase ? saved?.base : undefined;
  const base = newBase ?? change.base ?? (await mergeBase(repo, state.result.tip, snapshot)) ?? state.result.tip;
  const commit = isLost ? await restoreCheckpoint(repo, task, change.snapshot, snapshot) : snapshot;
  const wasRestored = isLost || (hadWorktree && wasRestoredForUser(run.files, task));
  const lost = wasRestored && { message: hasAgent(spec) ? await lossMessage(repo, base, commit) : null };
  run.append({
    ...(await savedStep(repo, task, base, commit)),
    base: newBase,
    unmerged: saved?.unmerged ?? [],
    contested: saved?.contested,
    ...(saved && saved.findings.length + task.findings.length > 0 && { findings: saved.findings }),
    ...(lost && { lost }),
  });
  // The journal comes first here. A branch that is ahead of it would pass for an ordinary save after another crash.
  if (commit !== snapshot) await moveTaskBranch(run, task, commit);

  if (isLost && !adopt) return { is: "failed", reason: "save", error: LOST_WHILE_RUNNING, interruption: "task" };
  if (wasRestored && hasAgent(spec))
    run.notice(`the worktree of ${spec.id} was lost, so it goes on from its last checkpoint`);
  // A doubt is raised only once, so that a person can then take the files as they are.
  return hadWorktree && saved?.doubt ? { is: "failed", reason: "save", error: saved.doubt } : null;
}

/** Puts a commit of pleach's own on top of the task's work, with these files changed. */
export async function editWork(
  run: Run,
  task: Task,
  edits: readonly (readonly [string, Blob])[],
  why: string,
): Promise<void> {
  const { repo } = run;
  if (!task.change?.base || edits.length === 0) return;
  const { base, snapshot } = task.change;
  const commit = await commitTree(repo, await editTree(repo, snapshot, edits), [snapshot], why);
  await moveTaskBranch(run, task, commit);
  run.append(await savedStep(repo, task, base, commit));
}

/** Puts the task's files back as they were in the commit `earlier`. The edits since then stay in the branch's history. */
export async function takeBackEdits(run: Run, task: Task, earlier: string): Promise<void> {
  const latest = task.change?.snapshot ?? earlier;
  const edits = (await pathChanges(run.repo, latest, earlier)).map(({ path, to }) => [path, to] as const);
  if (edits.length === 0) return;
  await editWork(run, task, edits, "Take back a repair that was given up");
  run.notice(
    `${task.spec.id} gave up its repair, so those edits do not land. They are in commit ${latest.slice(0, 12)}`,
  );
}

async function moveTaskBranch({ repo, files }: Run, { spec }: Task, commit: string): Promise<void> {
  const branch = taskBranch(files.id, spec.id);
  await setBranch(repo, branch, commit, await findBranch(repo, branch));
}

export async function savedStep(
  repo: Repository,
  { spec }: Task,
  base: string,
  snapshot: string,
): Promise<Extract<Step, { type: "saved" }>> {
  const changes = await pathChanges(repo, base, snapshot);
  const added = changes.flatMap(({ path, from }) => (from === null ? path : []));
  return { type: "saved", task: spec.id, snapshot, files: changes.map(({ path }) => path), added, unmerged: [] };
}
