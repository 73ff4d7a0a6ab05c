// Reads what a run of the check did to tracked files, and finds the part of that which may land.

import { some } from "../../../system/text/text.ts";
import { changedPaths, type PathChange } from "../../../worktrees/git/commits.ts";
import { keepEdits } from "../../../worktrees/pool/rewrites.ts";
import type { Worktree } from "../../../worktrees/pool/worktree.ts";
import type { CheckEdits, CheckRun, Rewrite } from "../../core/model/check-run.ts";
import { tasksIn } from "../../core/model/state.ts";
import { baseOfChecks, changedOnBase } from "../../core/queue/judge.ts";
import { holding } from "../../core/tasks/concerns.ts";
import { inspectChange } from "../../findings/inspect-change.ts";
import type { Run } from "../../workspace/site.ts";

/** A reason not to take the check's edits to these files. */
interface Objection {
  files: string[];
  text: string;
}

interface CheckedWorktree {
  worktree: Worktree;
  /** What the worktree held before the check. */
  commit: string;
  signal: AbortSignal;
}

/** Undefined if the check changed no tracked file. */
export async function readCheckEdits(
  run: Run,
  checked: CheckedWorktree,
  { green, clean }: CheckRun,
): Promise<CheckEdits | undefined> {
  const { repo, state } = run;
  const { worktree, commit } = checked;
  const edits = await worktree.editsOfCheck(commit);
  if (edits.length === 0) return undefined;

  const changedByTasks = new Set(await changedPaths(repo, baseOfChecks(state), commit));
  const isExpected = (edit: PathChange): boolean => changedByTasks.has(edit.path) && leavesAFile(edit);
  const ignored = changedOnBase(state);
  const toTake = green && clean ? edits.filter((edit) => isExpected(edit) && !ignored.has(edit.path)) : [];
  return {
    files: edits.map(({ path }) => path),
    unexpected: edits.filter((edit) => !isExpected(edit)).map(({ path }) => path),
    rewrite: await inspectedRewrite(run, checked, toTake),
  };
}

/** A file that has become a link counts as deleted. */
function leavesAFile({ to }: PathChange): boolean {
  return to?.startsWith("100") ?? false;
}

/**
 * The check runs code that agents wrote, so its edits are inspected as theirs are. Edits that would not pass are left out.
 * That is always safe, since the check has passed on the commit without them.
 */
async function inspectedRewrite(
  run: Run,
  checked: CheckedWorktree,
  edits: readonly PathChange[],
): Promise<Rewrite | undefined> {
  if (edits.length === 0) return undefined;
  const tree = await keepEdits(run.repo, checked.worktree.checkout, checked.commit, edits);
  const objections = await findObjections(run, checked, tree, edits);
  for (const { text } of objections) run.notice(`some of the check's edits do not land, because ${text}`);

  const refused = new Set(objections.flatMap(({ files }) => files));
  const accepted = edits.filter(({ path }) => !refused.has(path));
  if (objections.length === 0) return { tree, files: edits.map(({ path }) => path) };
  return accepted.length < edits.length ? inspectedRewrite(run, checked, accepted) : undefined;
}

async function findObjections(
  run: Run,
  { commit, signal }: CheckedWorktree,
  tree: string,
  edits: readonly PathChange[],
): Promise<Objection[]> {
  const { state } = run;
  // Any of the tasks may be the cause of an edit, so what is protected from one of them is protected from the check.
  const tasks = [...state.result.commits.map(({ task }) => task), ...tasksIn(state, "ready")];
  const change = { base: baseOfChecks(state), before: commit, after: tree, specs: tasks.map(({ spec }) => spec) };
  const { concerns, protectedFiles } = await inspectChange(run, change, signal);

  const objections: Objection[] = holding(concerns, {}, state);
  // The other protected files were changed by tasks that are free to change them.
  const files = protectedFiles.filter((file) => edits.some(({ path }) => path === file));
  return files.length > 0 ? [...objections, { files, text: `it changes the protected ${some(files)}` }] : objections;
}
