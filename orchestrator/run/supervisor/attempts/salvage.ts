import { changedPaths, mergeBase } from "../../../../worktrees/commits.ts";
import type { Ending } from "../../journal/records.ts";
import type { Salvage } from "../../runner/runner.ts";
import type { Task } from "../../state/state.ts";
import { readSaved } from "../../workspace/findings.ts";
import { latestSnapshot } from "../../workspace/task-files.ts";
import type { Run } from "../context.ts";

/**
 * Journals what became of a task's files, or returns the ending for files that could not be saved. With `adopt` it
 * also looks for commits on the task's branch that the journal has not heard of.
 */
export async function recordSalvage(
  run: Run,
  task: Task,
  salvage: Salvage,
  { adopt }: { adopt: boolean },
): Promise<Ending | null> {
  const { repo, state } = run;
  const { spec, change } = task;
  if (salvage && "error" in salvage) {
    if (task.worktree !== salvage.folder)
      run.append({
        type: "placed",
        task: spec.id,
        worktree: salvage.folder,
        session: task.session,
        worker: task.worker ?? undefined,
      });
    return { state: "failed", reason: "save", error: `its work could not be saved: ${salvage.error}`, cut: "task" };
  }
  const snapshot = salvage?.commit ?? (adopt ? await latestSnapshot(repo, state.header.id, task) : change?.snapshot);
  if (!change || !snapshot || (!salvage && snapshot === change.snapshot && task.worktree === null)) return null;
  // Its worktree may have been saved just before a crash, or by `attach`.
  const stored = salvage ?? readSaved(run.files, spec.id);
  const saved = stored?.commit === snapshot ? stored : null;
  const base = change.base ?? (await mergeBase(repo, state.tip, snapshot)) ?? state.tip;
  run.append({
    type: "saved",
    task: spec.id,
    snapshot,
    files: await changedPaths(repo, base, snapshot),
    unmerged: saved?.unmerged ?? [],
    ...(saved && saved.findings.length + task.findings.length > 0 && { findings: saved.findings }),
  });
  return null;
}
