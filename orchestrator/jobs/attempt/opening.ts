// Works out which files a task's next attempt starts on, and what its agent is told first. This serves first attempts,
// repairs, retries and resumes alike.

import { commitTree, mergeBase, treeOf } from "../../../worktrees/git/commits.ts";
import { messagesAbout, subjectsBetween } from "../../../worktrees/git/history.ts";
import { type ContestedFile, findContested } from "../../../worktrees/merge/contested.ts";
import { separateCases } from "../../../worktrees/merge/letter-case.ts";
import { nameMarkers } from "../../../worktrees/merge/marker-names.ts";
import { type Change, mergeChange } from "../../../worktrees/merge/merge.ts";
import type { Ending, Rewind } from "../../core/model/records.ts";
import { isReadOnly } from "../../core/model/spec.ts";
import { findTask, type RunState } from "../../core/model/state.ts";
import type { Task } from "../../core/model/task.ts";
import { hasPullRequest, isOnlyMerging, mergeOf, type TaskWithPullRequest } from "../../core/tasks/rounds.ts";
import { opensWithSync } from "../../core/tasks/syncs.ts";
import type { Run } from "../../workspace/site.ts";
import { baseToMerge } from "../queue/base-merge.ts";
import { baseOf } from "../queue/build.ts";
import { firstMessage, REWOUND } from "./briefing.ts";
import { returnMessage, syncMessage } from "./repair-messages.ts";
import { describeUnmarked } from "./unmarked-conflicts.ts";

const MOST_SUBJECTS = 30;
const MOST_RIVALS = 5;

export interface Opening {
  /** The commit that the task's change is measured from. */
  base: string;
  /** The commit whose files the attempt starts on. */
  start: string;
  /** False if those files hold earlier work of the task's. */
  fresh: boolean;
  /** The files that are in conflict there. */
  conflicts: string[];
  /** The versions of those files, by which the inspection tells whether the repair has dropped an edit. */
  contested?: ContestedFile[] | undefined;
  message: string | null;
  /** The attempt carries out a sync. A `quiet` message only tells of that, and asks for no reply. */
  synced?: boolean | undefined;
  quiet?: boolean | undefined;
}

/** Returns an ending if there is nothing to start on, because the branches that the task comes after conflict. */
export async function openAttempt(run: Run, task: Task): Promise<Opening | Ending> {
  const { state } = run;
  const { spec, change, rewind } = task;
  const below = await baseOf(run, task);
  if ("error" in below) return below;
  const tip = below.commit;
  const synced = opensWithSync(state, task) || undefined;

  const inherited = onFilesOfOtherTask(state, task);
  if (inherited) return inherited;
  if (rewind && change) return atEarlierTurn(run, task, rewind, change);
  if (spec.kind === "command" && hasPullRequest(task) && change) return startingOverForPullRequest(run, task, change);
  if (spec.kind === "command") return startingOver(run, change, tip);
  if (isOnlyMerging(task) && change) return mergedWithBase(run, task, change, tip);
  if (!change)
    return { base: tip, start: tip, fresh: true, conflicts: [], message: promptIfFirst(state, task), synced };
  if (task.needs === "continue" && change.base !== null && !synced) {
    const { base, snapshot: start } = change;
    return { base, start, fresh: start === base, conflicts: [], message: null };
  }
  return mergedOntoTip(run, task, change, tip, { synced });
}

/** A recipe can start a task `from` the files of another, as long as those have not been merged. */
function onFilesOfOtherTask(state: RunState, task: Task): Opening | null {
  const { spec, attempts } = task;
  const hasFilesOfItsOwn = attempts > 0 && spec.kind !== "command";
  if (spec.from === undefined || hasFilesOfItsOwn) return null;
  const { change, onResult, landed, conflicts, contested } = findTask(state, spec.from);
  if (!change?.base || onResult || landed.length > 0) return null;

  const start = change.snapshot;
  const message = spec.kind === "command" ? null : (promptIfFirst(state, task) ?? "");
  // A task that only reads has no change of its own, and must not take over the change that it looks at.
  if (isReadOnly(spec, state.settings)) return { base: start, start, fresh: false, conflicts, message };
  return { base: change.base, start, fresh: false, conflicts, contested, message };
}

async function atEarlierTurn({ repo }: Run, task: Task, rewind: Rewind, change: Change): Promise<Opening> {
  const tree = await treeOf(repo, rewind.commit);
  const start = await commitTree(repo, tree, [change.snapshot], "Go back to an earlier turn");
  const isToldAlready = task.inbox.some(({ text }) => text === REWOUND);
  return { base: rewind.base, start, fresh: false, conflicts: [], message: isToldAlready ? null : REWOUND };
}

/** A command cannot merge or continue half-done work. Its earlier work stays among the ancestors, so it is not lost. */
async function startingOver({ repo }: Run, change: Change | null, tip: string): Promise<Opening> {
  const hasEarlierWork = change !== null && change.snapshot !== change.base;
  const start = hasEarlierWork
    ? await commitTree(repo, await treeOf(repo, tip), [tip, change.snapshot], "Start over")
    : tip;
  return { base: tip, start, fresh: true, conflicts: [], message: null };
}

/** The command runs on the base's files again, and the difference becomes a further commit. That must not undo others' edits. */
async function startingOverForPullRequest(
  run: Run,
  task: TaskWithPullRequest,
  change: Change,
): Promise<Opening | Ending> {
  const { head, pushed, isShared, number } = task.pr;
  const base = mergeOf(task)?.commit;
  if (isShared && base)
    return {
      is: "failed",
      reason: "conflict",
      error: `#${number} conflicts with its base, and has commits of others that running the command again would undo`,
    };
  if (isShared) return startingOver(run, change, head);
  const from = base ?? pushed.parent;
  const start = await commitTree(run.repo, await treeOf(run.repo, from), [head, from, change.snapshot], "Start over");
  return { base: head, start, fresh: true, conflicts: [], message: null };
}

/** The pull request's `head` is merged into its base as any task's work is. The change is still measured from that head. */
async function mergedWithBase(run: Run, task: Task, change: Change, head: string): Promise<Opening> {
  const { repo } = run;
  const base = (await baseToMerge(run, task)) ?? head;
  const opening = await mergedOntoTip(run, task, { base: null, snapshot: head }, base, {});
  const tree = await treeOf(repo, opening.start);
  const start = await commitTree(repo, tree, [opening.start, change.snapshot], "Go on with the pull request");
  return {
    ...opening,
    base: head,
    start,
    contested: opening.contested?.map((file) => ({ ...file, before: file.theirs })),
  };
}

/**
 * The agent gets the merged files as a commit, conflict markers included. It is not given a merge in progress, because it
 * could abort that, and so drop the work on the tip.
 */
async function mergedOntoTip(
  { repo, state }: Run,
  task: Task,
  change: Change,
  tip: string,
  { synced }: Pick<Opening, "synced">,
): Promise<Opening> {
  const separated = await separateCases(repo, tip, await mergeChange(repo, tip, change));
  const merged = await nameMarkers(repo, tip, separated, {
    ours: "the work merged meanwhile",
    theirs: `the work of task ${task.spec.id}`,
  });
  const { conflicts } = merged;
  const contested = await findContested(repo, tip, change, merged);
  const isUpToDate = change.base === tip && conflicts.length === 0;
  const start = isUpToDate
    ? change.snapshot
    : await commitTree(repo, merged.tree, [tip, change.snapshot], "Bring in the work merged meanwhile");

  const ownLast = task.landed.at(-1)?.commit ?? (change.base === change.snapshot ? task.pr?.pushed.commit : null);
  const since = ownLast ?? change.base ?? (await mergeBase(repo, tip, change.snapshot)) ?? tip;
  const rebase = {
    merged,
    tip,
    snapshot: change.snapshot,
    subjects: since === tip ? [] : await subjectsBetween(repo, since, tip, MOST_SUBJECTS),
    rivals: conflicts.length > 0 ? await messagesAbout(repo, { from: since, to: tip }, conflicts, MOST_RIVALS) : [],
    hasMarkers: contested.some(({ how }) => how === "marked"),
    unmarked: await describeUnmarked(repo, [...contestedByCarryOver(task), ...contested]),
  };
  const files = { base: tip, start, fresh: false, conflicts, contested, synced };
  const isOnlySync = synced && !task.rejection && task.delegated.length === 0 && task.attempts > 0;
  if (isOnlySync)
    return { ...files, message: isUpToDate ? null : syncMessage(state, task, rebase), quiet: task.drivenByUser };
  // An agent that the user is driving waits for them, unless it has something to repair.
  const waitsForUser = task.drivenByUser && !task.rejection && conflicts.length === 0;
  const parts = [promptIfFirst(state, task), waitsForUser ? null : returnMessage(state, task, rebase)];
  const message = parts.filter(Boolean).join("\n\n") || null;
  return { ...files, message };
}

/** The conflicts for which the task is back, if those came of carrying its work over from another commit. */
function contestedByCarryOver({ rejection, contested }: Task): ContestedFile[] {
  const files = rejection?.kind === "conflict" && rejection.elsewhere ? rejection.files : [];
  return contested.filter(({ path }) => files.includes(path));
}

function promptIfFirst(state: RunState, { spec, attempts }: Task): string | null {
  return (attempts === 0 && firstMessage(state, spec)) || null;
}
