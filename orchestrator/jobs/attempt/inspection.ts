// Reads a finished task's change for findings, and runs the repository's commit hooks on it, before it may join the merge
// queue. core/tasks/inspection.ts decides what follows from each.

import { mergeBase, pathChanges } from "../../../worktrees/git/commits.ts";
import { trailersBetween } from "../../../worktrees/git/history.ts";
import { mergeChange } from "../../../worktrees/merge/merge.ts";
import { findHooks } from "../../../worktrees/private-git/hooks.ts";
import type { Step } from "../../core/model/records.ts";
import type { Task } from "../../core/model/task.ts";
import { findDroppedEdits } from "../../core/tasks/dropped-edits.ts";
import {
  agentHadAHand,
  decideOnFindings,
  decideOnHooks,
  type HookVerdict,
  type Inspection,
  runsHooks,
  subjectsToTry,
} from "../../core/tasks/inspection.ts";
import { inspectChange } from "../../findings/inspect-change.ts";
import type { Run } from "../../workspace/site.ts";
import { mergedByGit } from "../queue/base-merge.ts";
import { commitMessage, withOurTrailers } from "../queue/commit-message.ts";
import { runHooks } from "./hooks.ts";
import { editWork } from "./saving.ts";

/** The two commits between which a task's change lies. */
export interface Span {
  base: string;
  snapshot: string;
}

/** Returns the steps to write to the journal. */
export async function inspect(run: Run, task: Task, signal: AbortSignal): Promise<Step[]> {
  const { state } = run;
  const span = await spanOf(run, task);
  const inspection = await readAgentsWork(run, task, span, signal);
  const objection = decideOnFindings(state, task, inspection);
  if (objection) return [objection];
  const verdict = await prepareCommit(run, task, span, signal);

  // A hook may run code that the agent wrote, so a change that the hooks have rewritten is read again.
  const afterHooks = await spanOf(run, task);
  const wasRewritten = afterHooks.snapshot !== span.snapshot;
  const later = wasRewritten ? await readAgentsWork(run, task, afterHooks, signal) : inspection;
  const concerns = new Map([...inspection.concerns, ...later.concerns].map((finding) => [finding.text, finding]));
  return decideOnHooks(state, task, { concerns: [...concerns.values()], tests: later.tests }, verdict);
}

export async function spanOf({ repo, state }: Run, { change }: Task): Promise<Span> {
  const { tip } = state.result;
  const snapshot = change?.snapshot ?? tip;
  return { base: change?.base ?? (await mergeBase(repo, tip, snapshot)) ?? tip, snapshot };
}

async function readAgentsWork(run: Run, task: Task, span: Span, signal: AbortSignal): Promise<Inspection> {
  if (!agentHadAHand(run.state, task)) return { concerns: [], protectedFiles: [] };
  const { base, snapshot } = span;
  const before = await filesBeforeAgent(run, task, base);
  // What a pull request merges in from its base may well change protected files.
  const change = { base: task.pr ? before : base, before, after: snapshot, specs: [task.spec] };
  const found = await inspectChange(run, change, signal);
  if (task.contested.length === 0) return found;
  const dropped = findDroppedEdits(task.contested, await pathChanges(run.repo, base, snapshot));
  return { ...found, concerns: [...found.concerns, ...dropped] };
}

/**
 * Under `merge --resolve` the branch itself is the user's work, and only the repair is the agent's. So the repair is compared
 * with what git alone makes of the branch, conflict markers included. So is the repair of a pull request's conflict.
 */
async function filesBeforeAgent(run: Run, task: Task, base: string): Promise<string> {
  const { repo } = run;
  const { spec, landed } = task;
  const merged = await mergedByGit(run, task, base);
  if (merged) return merged;
  const holdsUsersBranch = spec.kind === "branch" && !spec.byAgent && landed.length === 0;
  return holdsUsersBranch ? (await mergeChange(repo, base, { base: null, snapshot: spec.commit })).tree : base;
}

/** Words the commit message and runs the hooks. What the hooks rewrite is added to the task's work. */
async function prepareCommit(run: Run, task: Task, span: Span, signal: AbortSignal): Promise<HookVerdict> {
  const { repo, state } = run;
  const { id, kind } = task.spec;
  const ofOthers = [span.base, ...(task.pr?.merging ? [task.pr.merging.commit] : [])];
  const trailers = kind === "agent" ? await trailersBetween(repo, ofOthers, span.snapshot) : [];
  const messages = subjectsToTry(task).map((subject) => commitMessage(state.header.id, task, subject, trailers));
  const hooks = runsHooks(state, task) && task.files.length > 0 ? await findHooks(repo) : null;
  const result = hooks ? await runHooks(run, task, { ...span, hooks, messages }, signal) : {};

  await editWork(run, task, result.edits ?? [], "Apply the changes that the hooks make");
  const message = result.message ?? messages[0] ?? "";
  return { message: withOurTrailers(message, state.header.id, id), refusal: result.refusal };
}
