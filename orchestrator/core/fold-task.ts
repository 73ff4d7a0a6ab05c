// What each record about one task does to the state. A function that returns tasks returns those whose phase has changed.

import { beginReview, noteApproval, noteDecision, noteRefusal, noteReviewCost } from "./fold-review.ts";
import { applyToPullRequest } from "./landing/pull-requests.ts";
import { finishEmpty, forgetDestination } from "./landing/result.ts";
import type { Step, StepOf } from "./model/records.ts";
import { endedUnapproved, needsApproval } from "./model/reviewer.ts";
import { hasAgent } from "./model/spec.ts";
import type { RunState } from "./model/state.ts";
import { awaitsUser, hasMoreToDo, isIn, needsInspection, needsOwnCheck, type Task } from "./model/task.ts";
import { forgetFailedRuns } from "./queue/check-facts.ts";
import { clearSuspect, noteSentBack } from "./queue/suspects.ts";
import { beginBaseRepair, endBaseRepair, openBaseRepair } from "./tasks/base-repair.ts";
import { holding, unseenHolding, withMeasured } from "./tasks/concerns.ts";
import { noteTransientError } from "./tasks/error-streaks.ts";
import { requeue, setPhase } from "./tasks/phases.ts";
import { noteReply, raiseProviderLimit } from "./tasks/providers.ts";
import { renewEntry } from "./tasks/queue-entries.ts";
import { isOnlyMerging, mergeOf, queueReplies } from "./tasks/rounds.ts";
import { askForSync, noteSyncBegun, noteSyncPlaced } from "./tasks/syncs.ts";

export function applyToTask(state: RunState, task: Task, step: Extract<Step, { task: string }>): Task[] | void {
  switch (step.type) {
    case "started":
      return startAttempt(state, task, step);
    case "placed":
      task.lastWorktree = step.worktree;
      task.session = step.session;
      task.worker = step.worker ?? null;
      // Until setup is over, the worktree holds no work that could be saved or lost.
      if (step.inSetup) break;
      task.worktree = step.worktree;
      return noteSyncPlaced(state, task);
    case "sync asked":
      return askForSync(state, task);
    case "heard":
      task.rewind = null;
      task.inbox = task.inbox.filter(({ ids }) => !ids.some((id) => step.ids.includes(id)));
      break;
    case "used":
      state.spent += (step.cost ?? 0) - (task.cost ?? 0);
      task.cost = step.cost;
      task.used = { ...task.used, turns: step.turns, ms: step.ms };
      break;
    case "prompted":
      if (task.spec.kind === "agent") task.spec = { ...task.spec, prompt: step.prompt };
      break;
    case "handed over":
      task.drivenByUser = true;
      task.reminded = false;
      task.needs = "continue";
      return requeue(state, task);
    case "submitted":
      return takeFilesAsTheyAre(state, task);
    case "replied":
      return noteReply(state, task);
    case "asked": {
      const { question, byAgent } = step;
      // In a conversation, the limits apply to each stretch of work between two of the user's messages.
      if (task.drivenByUser) restartLimits(task);
      if (question === null) return setPhase(state, task, { is: "running" });
      return setPhase(state, task, { is: "waiting", question, askedAt: byAgent ? state.records : null });
    }
    case "checkpointed":
      task.checkpoints.set(step.entry, step.checkpoint);
      // An attempt's first turn has a checkpoint even if it has changed nothing.
      if (task.drivenByUser && step.checkpoint?.commit !== task.change?.snapshot) task.editingTurns.add(step.entry);
      break;
    case "saved":
      return noteSave(state, task, step);
    case "reminded":
      task.summary = step.said;
      task.reminded = true;
      task.subject ??= step.subject ?? null;
      return continueWith(state, task, step.message);
    case "finished":
      return finishAttempt(state, task, step);
    case "questioned":
      task.concerns = step.concerns;
      task.questioned = true;
      return continueWith(state, task, step.message);
    case "inspected":
      task.concerns = step.concerns;
      task.message = step.message;
      task.testChange = step.tests ?? null;
      task.passed.inspection = true;
      return submit(state, task);
    case "tried":
      return noteTrials(state, task, step);
    case "declined":
      return noteDecline(state, task);
    case "parked": {
      const entry = state.queue.entries.get(task);
      if (entry) entry.parked = true;
      break;
    }
    case "own check began":
      return setPhase(state, task, { is: "running" });
    case "own check passed":
      task.passed.ownCheck = task.change?.snapshot ?? null;
      for (const id of step.flaky ?? []) state.checks.tests.flaky.add(id);
      return submit(state, task);
    case "review began":
      return beginReview(state, task, step);
    case "review cost":
      return noteReviewCost(state, task, step);
    case "approved":
      return noteApproval(state, task, step);
    case "postponed": {
      if (step.transient) noteTransientError(state, task);
      // The wait may last hours. Work that has not begun is better done on the result's tip of that time.
      const hasBegun = task.files.length > 0 || task.rewind !== null || task.spec.from !== undefined;
      if (!hasBegun && task.needs !== "merge") task.needs = "rebase";
      return requeue(state, task);
    }
    case "ended":
      state.errorStreaks.delete(task);
      if (step.unsaved) task.needs = "save";
      if (step.ending.question !== undefined) queueReplies(state, task, [step.ending.question]);
      return setPhase(state, task, step.ending);
    case "returned":
      return noteReturn(state, task, step);
    case "cleared":
      return clearSuspect(state, task);
    case "combined":
      task.combined = step;
      break;
    case "left out":
      state.checks.leaveOutTries++;
      if (step.tip === state.result.tip) state.result.without.set(task, step.commit);
      break;
    case "decided":
      return noteDecision(state, task, step);
    default:
      return applyToPullRequest(state, task, step);
  }
}

export function retryTask(state: RunState, task: Task, step: StepOf<"retried">): Task[] {
  // Where the reviewer gave no verdict, only it has to try again, unless the agent is given more to do.
  const onlyNeedsVerdict = endedUnapproved(state, task) && task.needs === "merge";
  if (onlyNeedsVerdict && step.message === null && !step.rewind) return requeue(state, task);
  if (step.rewind) {
    // A turn on an older base is from before the repairs, so their conflicts are yet to come.
    if (step.rewind.base !== task.change?.base) task.contested = [];
    task.rewind = step.rewind;
    task.inbox = [];
    task.rejection = null;
    task.report = null;
    task.subject = null;
  }
  if (step.message !== null) addMessage(state, task, step.message);
  // A command that has succeeded, and whose files only could not be saved, is not run again.
  const onlyNeedsSaving = task.needs === "save" && !hasAgent(task.spec);
  const staysInPlace = step.inPlace && task.landed.length === 0 && task.rejection === null;
  if (!onlyNeedsSaving) task.needs = staysInPlace ? "continue" : "rebase";

  endBaseRepair(state, task);
  restartLimits(task);
  task.reminded = false;
  task.lastRejection = null;
  task.wasCalledDone = false;
  if (task.pr) task.pr.repairs = 0;
  task.drivenByUser = task.spec.interactive ?? false;
  // Neither a recipe's next message nor an answer to the task's question means that the model has failed.
  task.escalated ||= !step.call && !awaitsUser(task);
  return requeue(state, task);
}

/** Finished work that has not been merged goes back to its agent, to hear the message. */
export function receiveMessage(state: RunState, task: Task, { text, followUp, from }: StepOf<"sent">): Task[] {
  task.inbox.push({ ids: [state.records], text, followUp, optional: from !== undefined });
  if (task.needs === "merge") task.needs = "continue";
  if (from === undefined) endBaseRepair(state, task);
  return isIn(task, "ready", "held") ? requeue(state, task) : [];
}

function startAttempt(state: RunState, task: Task, step: StepOf<"started">): Task[] {
  task.attempts++;
  if (task.pr?.merging && isOnlyMerging(task)) task.pr.merging.inFiles = true;
  task.attempt = { since: state.updatedAt, model: step.model };
  task.change = { base: step.base, snapshot: step.start };
  const baseRepair = openBaseRepair(state, task);
  if (baseRepair) baseRepair.start ??= step.start;
  addConflicts(task, step.conflicts, step.contested);
  task.lastRejection = task.rejection ?? task.lastRejection;
  task.rejection = null;
  task.needs = "continue";
  task.delegated = [];
  if (step.synced) noteSyncBegun(state, task);
  // A sync that a crash has cut short is done again, and has the same to tell.
  const isToldAlready = step.synced && task.inbox.some(({ text }) => text === step.message);
  if (step.message !== null && !isToldAlready) {
    addMessage(state, task, step.message, step.quiet);
    // The first attempt's message is the prompt. That moves in front of any message that was sent before the task began.
    if (task.attempts === 1) task.inbox.unshift(...task.inbox.splice(-1));
  }
  forgetDestination(state);
  return setPhase(state, task, { is: "running" });
}

function noteSave(state: RunState, task: Task, step: StepOf<"saved">): void {
  // Someone has edited the files while they waited for the reviewer, perhaps with an agent in `pleach attach`.
  if (needsApproval(state, task) && step.snapshot !== task.change?.snapshot) task.passed.inspection = false;
  task.change = { base: step.base ?? task.change?.base ?? null, snapshot: step.snapshot };
  // The work may build on commits of the target that the result lacks.
  if (step.base !== undefined) state.result.isStale = true;
  addConflicts(task, step.unmerged, step.contested);
  task.files = step.files;
  task.added = step.added ?? [];
  task.findings = step.findings ?? task.findings;
  task.worktree = null;
  if (step.lost) {
    // Work that only had to be saved is gone with its worktree, and has to be finished again.
    if (task.needs === "save") task.needs = "continue";
    if (step.lost.message !== null) addMessage(state, task, step.lost.message);
  }
  renewEntry(state, task);
}

/** A file that is contested again keeps only its newest versions. */
function addConflicts(task: Task, paths: readonly string[], contested: Task["contested"] = []): void {
  if (paths.length > 0) task.conflicts = [...new Set([...task.conflicts, ...paths])];
  if (contested.length > 0)
    task.contested = [...new Map([...task.contested, ...contested].map((file) => [file.path, file])).values()];
}

function finishAttempt(state: RunState, task: Task, step: StepOf<"finished">): Task[] {
  task.summary = step.summary;
  if (task.pr?.toAnswer.length && step.summary) task.pr.answers.push(step.summary);
  task.reminded = false;
  task.drivenByUser = false;
  if (step.byPerson) task.wasCalledDone = true;
  // A conversation may have lasted for hours, so its work is checked on the user's latest commits from the start.
  if (step.byPerson && task.spec.interactive) state.result.isStale = true;
  if (step.asAccepted) task.passed.review = task.change;
  if (task.needs === "save") task.needs = "continue";
  if (hasMoreToDo(task)) return requeue(state, task);

  raiseProviderLimit(state, task);
  state.syncs.delete(task);
  keepWordsForCommit(task, step);
  task.needs = "merge";
  task.passed.inspection = !step.inspect;
  task.passed.trials = false;
  task.concerns = [];
  task.testChange = null;
  task.message = null;
  endBaseRepair(state, task);
  return submit(state, task);
}

function noteTrials(state: RunState, task: Task, { findings, question }: StepOf<"tried">): Task[] {
  task.concerns = withMeasured(task.concerns, findings);
  task.passed.trials = true;
  if (question !== undefined) {
    task.questioned = true;
    return continueWith(state, task, question);
  }
  if (unseenHolding(state, task, findings).length === 0) return [];
  // Whoever accepted the change has not seen this finding.
  task.passed.review = null;
  return requeue(state, task);
}

/** The task's files are as they were before the repair, so what its work had passed still holds. */
function noteDecline(state: RunState, task: Task): Task[] {
  if (state.baseRepair) state.baseRepair.stage = "declined";
  if (state.baseRepair?.wasAccepted) task.passed.review = task.change;
  task.reminded = false;
  task.needs = "merge";
  return submit(state, task);
}

/**
 * The commit describes the task, so it keeps what the agent said when it first finished, and not what it said about a
 * repair or a concern. A repair gives a new subject only if a hook has refused the commit message, or the user has
 * asked for more since.
 */
function keepWordsForCommit(task: Task, { summary, subject, exchanges = [] }: StepOf<"finished">): void {
  const { lastRejection, questioned } = task;
  const replacesSubject = lastRejection ? lastRejection.kind === "hook" && lastRejection.ofMessage : !questioned;
  const hasMoreWork = exchanges.length > task.exchanges.length;
  task.report ??= summary;
  task.exchanges = exchanges;
  if (subject !== undefined && (replacesSubject || hasMoreWork || task.subject === null)) task.subject = subject;
}

/** Sends finished work to the merge queue. While it still needs inspection or its own check, the attempt goes on. */
function submit(state: RunState, task: Task): Task[] {
  if (needsInspection(task) || needsOwnCheck(task)) return [];
  const addsHistory = task.spec.kind === "branch" || mergeOf(task) !== null;
  const changesNothing = task.needs === "merge" && task.files.length === 0 && !addsHistory;
  // A task can come to change nothing because its edit was lost in a conflict. It is then held like any other.
  const isHeld = holding(task.concerns, task.spec, state).length > 0;
  return changesNothing && !isHeld ? finishEmpty(state, task) : requeue(state, task);
}

function takeFilesAsTheyAre(state: RunState, task: Task): Task[] {
  task.needs = "save";
  task.inbox = [];
  task.rejection = null;
  task.rewind = null;
  task.drivenByUser = false;
  endBaseRepair(state, task);
  restartLimits(task);
  forgetFailedRuns(state);
  return requeue(state, task);
}

function noteReturn(state: RunState, task: Task, { rejection, ending }: StepOf<"returned">): Task[] {
  if (rejection.kind === "review") noteRefusal(task, rejection.said);
  task.rejection = rejection;
  task.needs = "rebase";
  task.escalated = true;
  if (task.branch) state.conflicts = null;
  noteSentBack(state, task);
  if (ending) return setPhase(state, task, ending);
  if (rejection.kind === "check" && rejection.onBase) beginBaseRepair(state, task);
  task.used = { ...task.used, repairs: task.used.repairs + 1 };
  if (rejection.kind === "conflict") task.repairing = rejection.files;
  return requeue(state, task);
}

function continueWith(state: RunState, task: Task, message: string): Task[] {
  addMessage(state, task, message);
  task.needs = "continue";
  return requeue(state, task);
}

/** A message's id is the number of the record that brought it. */
function addMessage(state: RunState, task: Task, text: string, quiet: boolean = false): void {
  task.inbox.push({ ids: [state.records], text, followUp: false, ...(quiet && { quiet, optional: true }) });
}

function restartLimits(task: Task): void {
  task.usedBefore = { ...task.used };
}
