// What each record of the journal does to the state. A function that returns tasks returns those whose phase has changed.

import { layerSettings } from "../settings/layers.ts";
import { landsByItself, routeOf } from "../settings/route.ts";
import type { SettingsInput } from "../settings/schema.ts";
import { applyToTask, receiveMessage, retryTask } from "./fold-task.ts";
import { addBranch, failedBranches, notePublished, publishAgain } from "./landing/branches.ts";
import {
  clearFailing,
  completeMove,
  dropCheckEdits,
  extendResult,
  forgetDestination,
  rewindResult,
  setTip,
} from "./landing/result.ts";
import { keepNewest } from "./model/keep-newest.ts";
import type { JournalRecord, Step, StepOf } from "./model/records.ts";
import { needsApproval } from "./model/reviewer.ts";
import { fixesCheck, findTask, runningTime, type RunState, tasksIn } from "./model/state.ts";
import { INTERRUPTED, isIn, type Task } from "./model/task.ts";
import { noteBuilds } from "./queue/chain.ts";
import { forgetAllRuns, forgetFailedRuns, noteCheckRun, noteCheckStart, noteFixes } from "./queue/check-facts.ts";
import { noteGuess, noteTriedGates, replaceGuess } from "./queue/gates.ts";
import { noteSuspects } from "./queue/suspects.ts";
import { keyOfMix } from "./queue/weakened.ts";
import { runStatus } from "./status.ts";
import { addTasks, requeue, setPhase } from "./tasks/phases.ts";
import { renewAllEntries } from "./tasks/queue-entries.ts";
import { noteCaughtUp } from "./tasks/syncs.ts";
import { interruptedTasks } from "./tasks/unfinished.ts";

/** A client repeats a request within seconds, or not at all, so old receipts are of no use. */
const MOST_RECEIPTS = 1000;

/** The records that stand for a supervisor's death. The next supervisor writes them, and until then readers assume them. */
export const CRASH: readonly Step[] = [{ type: "halted", cause: "crash", error: null }, { type: "closed" }];

export function apply(state: RunState, record: JournalRecord): Task[] {
  state.records++;
  // The next supervisor may write a crash down days later. That time was not spent running.
  const isCrash = record.type === "halted" && record.cause === "crash";
  if (!isCrash) state.ms = runningTime(state, record.at);
  state.updatedAt = record.at;

  if (record.receipt) {
    state.receipts.set(record.receipt.id, record.receipt.tasks);
    keepNewest(state.receipts, MOST_RECEIPTS);
  }
  if ("call" in record && record.call) {
    const answer = record.type === "answered" ? { answered: true, value: record.value } : { answered: false };
    state.calls.set(record.call.key, { hash: record.call.hash, ...answer });
  }
  if ("task" in record) return applyToTask(state, findTask(state, record.task), record) ?? [];
  return applyToRun(state, record) ?? [];
}

function applyToRun(state: RunState, step: Exclude<Step, { task: string }>): Task[] | void {
  const { checks, result, landing } = state;
  const named = (ids: readonly string[]): Task[] => ids.map((id) => findTask(state, id));

  switch (step.type) {
    // The run and its supervisors.
    case "created":
      // A second `created` is where an older journal goes on in the present format. Older formats took the check's edits
      // without inspecting them, so any that have not landed are dropped.
      return step.header ? undefined : dropCheckEdits(state);
    case "opened":
      return open(state, step);
    case "halted":
      return halt(state, step);
    case "closed":
      return close(state);
    case "notice":
      if (!state.notices.includes(step.text)) state.notices.push(step.text);
      break;
    case "probed":
      state.pi.trusted = step.trusted;
      state.pi.context = step.context;
      for (const model of step.models) state.pi.models.add(model);
      state.settings = layerSettings({ model: step.model ?? undefined }, state.settings);
      break;
    case "guessed":
      return noteGuess(state, step);
    case "trying gate":
      break;
    case "gates tried":
      return noteTriedGates(state, step);
    case "hosted":
      state.tmux = { socket: step.socket, detached: step.detached };
      break;
    case "answered":
      break;
    case "counted":
      state.failureCounts.push(step.failures);
      break;
    case "concluded":
      state.conclusion = { answer: step.answer, error: step.error };
      break;
    case "warned": {
      const one = findTask(state, step.tasks[0]);
      const other = findTask(state, step.tasks[1]);
      one.overlaps.set(other, step.files);
      other.overlaps.set(one, step.files);
      break;
    }
    case "outage":
    case "recovered":
      state.providers.set(step.provider, { limit: step.limit, outage: step.type === "outage" ? { ...step } : null });
      break;

    // Requests.
    case "added":
      return addTasks(state, step.tasks);
    case "resumed":
      return resume(state, step.settings);
    case "retried":
      if (!step.call) forgetFailedRuns(state);
      return named(step.tasks).flatMap((task) => retryTask(state, task, step));
    case "sent":
      if (step.from !== undefined) findTask(state, step.from).messagesSent++;
      return named(step.tasks).flatMap((task) => receiveMessage(state, task, step));
    case "wanted":
      landing.undo = step.action === "undo";
      landing.asked = [...result.commits.map(({ task }) => task), ...state.byPhase.ready];
      if (step.action === "land" && (landing.asked.length > 0 || landsByItself(state.route))) landing.when = "now";
      return forgetFailures(state);
    case "republish": {
      const branches = step.branches.flatMap((name) => state.branches.get(name) ?? []);
      return publishAgain(state, branches);
    }

    // The merge queue.
    case "built":
      return noteBuilds(state, step.builds);
    case "suspected":
      return noteSuspects(state, step);
    case "checking":
      return noteCheckStart(state, step);
    case "checked":
      return noteCheckRun(state, step);
    case "cancelled":
      checks.running.delete(step.commit);
      break;
    case "found tree":
      checks.trees.set(step.commit, step.tree);
      break;
    case "red base reported":
      checks.baseIsKnown = true;
      checks.redBaseNotice = step.text ?? null;
      break;
    case "known failures":
      checks.baseIsKnown = true;
      checks.tests.announced = step.tests;
      break;
    case "mixed":
      checks.mixes.set(keyOfMix(step.mix), step.commit);
      checks.trees.set(step.commit, step.tree);
      break;
    case "amended":
      checks.amended.set(step.of, step.commit);
      if (step.of === result.tip) setTip(state, step.commit);
      break;
    case "merged":
      return merge(state, step);
    case "rewound": {
      const tip = result.commits[step.keep]?.parent ?? result.tip;
      return rewindResult(state, step.keep, tip, state.tasks.get(step.last ?? ""));
    }
    case "rebuilt":
      if (step.onto !== result.base) result.origin = step.onto;
      result.base = step.onto;
      result.undone = false;
      if (step.toLand) landing.rebuilds++;
      return rewindResult(state, 0, step.onto);
    case "caught up":
      return noteCaughtUp(state);
    case "pointed":
      result.onBranch = step.commit;
      break;

    // Deliveries.
    case "branched":
      if (step.of !== null) noteFixes(state, findTask(state, step.of), step.commit);
      return [...addBranch(state, step), ...clearFailing(state)];
    case "published":
      return notePublished(state, step);
    case "compared":
      state.conflicts = step.conflicts;
      break;
    case "turn":
      landing.lock = step.turn;
      break;
    case "found unchanged":
      landing.stage = { is: "up to date" };
      break;
    case "found landed": {
      const landed = completeMove(state, { is: "moving", purpose: "land", from: result.base, to: result.tip });
      // The result may have been merged without a check, so its own failures are the old ones from here on.
      result.origin = result.tip;
      return landed;
    }
    case "undo planned":
      landing.stage = { is: "undo planned", from: step.from, to: step.to, reverts: step.reverts };
      break;
    case "moving":
      landing.stage = { is: "moving", purpose: step.purpose, from: step.from, to: step.to };
      break;
    case "moved":
      return completeMove(state, landing.stage);
    case "abandoned":
      // If the abandoned move was the run's only landing, there is nothing left to undo.
      if (landing.made.length === 0) landing.undo = false;
      landing.stage = { is: "idle" };
      break;
    case "undelivered":
      state.error = step.error;
      state.remedy = step.remedy ?? null;
      landing.undo = false;
      return forgetDestination(state);
  }
}

function merge(state: RunState, { commits, empty, failing }: StepOf<"merged">): Task[] {
  // New work may mend what kept the result from landing. The error of a move that has begun still holds.
  if (state.landing.stage.is !== "moving") state.error = null;
  const top = commits.at(-1);
  // The recipe's list of what is left is out of date once the user has let more work in.
  if (top && state.conclusion && fixesCheck(state)) state.conclusion = { answer: null, error: null };
  if (top) noteFixes(state, findTask(state, top.task), top.commit);
  const passingAgain = top && !failing ? clearFailing(state) : [];
  if (failing) for (const { task } of commits) state.result.failing.add(findTask(state, task));
  const emptyTasks = empty.map((id) => findTask(state, id));
  return [...passingAgain, ...extendResult(state, commits, emptyTasks)];
}

function open(state: RunState, { pid, socket, mark, cores = 1 }: StepOf<"opened">): void {
  state.supervisor = { pid, socket };
  state.marks.push(mark);
  state.halt = null;
  state.checks.cores = cores;
  // Someone may have moved the result's branch while no supervisor ran.
  state.result.onBranch = null;
  if (state.landing.when === "now") state.landing.when = "at the end";
  forgetFailures(state);
}

function halt(state: RunState, { cause, error, remedy }: StepOf<"halted">): Task[] {
  const earlierError = state.halt ? state.error : null;
  // Several jobs may meet the same error, each with a log of its own.
  const isRepeat = error !== null && earlierError?.includes(error.split("\n", 1)[0] ?? "");
  if (!isRepeat) state.error = earlierError && error ? `${earlierError}\nAlso: ${error}` : error;
  state.remedy = (earlierError && error ? state.remedy : remedy) ?? null;
  state.halt = cause;
  return interrupt(state, tasksIn(state, "queued"));
}

function close(state: RunState): Task[] {
  if (state.halt !== "crash") state.marks = [];
  // A stop that came when all was done has interrupted nothing.
  if (state.halt === "stop" && runStatus({ ...state, halt: null }) === "done") state.halt = null;
  state.supervisor = null;
  state.landing.lock = "none";
  state.checks.running.clear();
  // No ref keeps the merge queue's commits from git's garbage collection, so the next supervisor builds them again.
  renewAllEntries(state);
  state.checks.mixes.clear();
  // The next supervisor also gives every provider a new chance.
  state.providers.clear();
  state.errorStreaks.clear();
  state.answers.clear();
  // If nothing has halted the run, a task that is still queued waits for another one, which waits for the user.
  const queued = state.halt ? tasksIn(state, "queued") : [];
  return interrupt(state, [...queued, ...tasksIn(state, "running", "waiting")]);
}

function interrupt(state: RunState, tasks: readonly Task[]): Task[] {
  return tasks.flatMap((task) => setPhase(state, task, INTERRUPTED));
}

/** A user who asks for something again may have fixed a cause outside the tree, so what has failed is tried anew. */
function forgetFailures(state: RunState): void {
  state.error = null;
  state.landing.rebuilds = 0;
  state.checks.leaveOutTries = 0;
  state.result.without.clear();
  forgetFailedRuns(state);
  forgetDestination(state);
}

function resume(state: RunState, given: SettingsInput): Task[] {
  const { check, setup, knownFailures, timeout, maxTurns, onReady, land, reviewer } = given;
  // A new reviewer is meant for the work that the old one has not approved, even where that was a task's own reviewer.
  const unapproved =
    reviewer === undefined ? [] : [...state.tasks.values()].filter((task) => lacksApproval(state, task));
  for (const task of unapproved) task.spec = { ...task.spec, reviewer };
  // What was said about a red base, and about what may land on it, rested on these settings.
  if (check !== undefined || setup !== undefined || knownFailures !== undefined)
    state.notices = state.notices.filter((text) => text !== state.checks.redBaseNotice);
  const isNewCheck = check !== undefined && check !== state.settings.check;
  replaceGuess(state, given);
  state.settings = layerSettings(state.settings, given);
  state.route = routeOf(state.settings);
  forgetFailures(state);
  renewAllEntries(state);
  if (check !== undefined || setup !== undefined) forgetAllRuns(state, { isNewCheck });
  if (isNewCheck) state.baseRepair = null;

  if (land === false) state.landing.when = "never";
  if (land === true && state.landing.when === "never") state.landing.when = "at the end";
  publishAgain(state, onReady === undefined ? failedBranches(state) : [...state.branches.values()]);

  const interrupted = interruptedTasks(state);
  // A new limit is meant for the tasks that the old one stopped, even where that was a limit of their own.
  const newLimits = { ...(timeout && { timeout }), ...(maxTurns && { maxTurns }) };
  for (const task of interrupted) task.spec = { ...task.spec, ...newLimits };
  // The new settings may also change whether finished work is held, or needs a reviewer.
  const finished = tasksIn(state, "queued", "held", "ready").filter(({ needs }) => needs === "merge");
  const merged = state.landing.stage.is === "moving" ? [] : state.result.commits.map(({ task }) => task);
  const mergedUnapproved = merged.filter((task) => isIn(task, "merged") && needsApproval(state, task));
  return [...interrupted, ...finished, ...mergedUnapproved].flatMap((task) => requeue(state, task));
}

function lacksApproval(state: RunState, task: Task): boolean {
  return task.rejection?.kind === "review" || needsApproval(state, task);
}
