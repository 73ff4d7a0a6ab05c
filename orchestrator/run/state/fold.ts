import type { Ending, JournalRecord } from "../journal/records.ts";
import { layerSettings } from "../plan/settings.ts";
import { failedOffers, offer, offerAgain, serve } from "./offers.ts";
import { closeEmpty, extend, land, rewind, undo } from "./result.ts";
import { awaitingReview } from "./scheduler.ts";
import { runningTime, type RunState, type Task, taskOf, type TaskState } from "./state.ts";
import { addTasks, move, needsVetting, requeue } from "./tasks.ts";

export const INTERRUPTED: Ending = { state: "stopped", reason: null, error: "the run was interrupted", cut: "run" };

/** Applies one record. It depends on nothing but its arguments. Returns the tasks whose state changed. */
export function apply(state: RunState, record: JournalRecord): Task[] {
  state.records++;
  // A crash is written down by the next supervisor, however much later that comes.
  if (record.type !== "halted" || record.cause !== "crash") state.ms = runningTime(state, record.at);
  state.updatedAt = record.at;
  if (record.receipt) state.receipts.set(record.receipt.id, record.receipt.tasks);
  if ("call" in record && record.call) {
    const answer = record.type === "answered" ? { answered: true, value: record.value } : { answered: false };
    state.calls.set(record.call.key, { hash: record.call.hash, ...answer });
  }
  return ("task" in record ? applyToTask(state, taskOf(state, record.task), record) : applyToRun(state, record)) ?? [];
}

type TaskRecord = Extract<JournalRecord, { task: string }>;

function applyToRun(state: RunState, record: Exclude<JournalRecord, TaskRecord>): Task[] | void {
  const inState = (...states: TaskState[]): Task[] => states.flatMap((name) => [...state.byState[name]]);
  const pause = (...states: TaskState[]): Task[] =>
    inState(...states).flatMap((task) => move(state, task, "stopped", INTERRUPTED));

  switch (record.type) {
    case "created":
    case "answered":
      break;
    case "concluded":
      state.conclusion = { answer: record.answer, error: record.error };
      break;
    case "warned": {
      const [one, other] = [taskOf(state, record.tasks[0]), taskOf(state, record.tasks[1])];
      one.overlaps.set(other, record.files);
      other.overlaps.set(one, record.files);
      break;
    }
    case "opened":
      state.supervisor = { pid: record.pid, socket: record.socket };
      state.marks.push(record.mark);
      [state.halt, state.error, state.landAsked] = [null, null, false];
      // Whoever opens a run again may have mended what made a check fail, outside the tree.
      for (const [tree, { green }] of state.verdicts) if (!green) state.verdicts.delete(tree);
      break;
    case "halted":
      [state.halt, state.error] = [record.cause, record.error];
      return pause("queued");
    case "closed":
      if (state.halt !== "crash") state.marks = [];
      // A stop that came when all was done has interrupted nothing.
      if (state.halt === "stop" && isComplete(state)) state.halt = null;
      [state.supervisor, state.checking, state.outages] = [null, new Map(), new Map()];
      return pause("queued", "running", "waiting");
    case "notice":
      if (!state.notices.includes(record.text)) state.notices.push(record.text);
      break;
    case "probed":
      for (const model of record.models) state.models.add(model);
      [state.trusted, state.context] = [record.trusted, record.context];
      state.settings = layerSettings({ model: record.model ?? undefined }, state.settings);
      break;
    case "hosted":
      state.tmux = { socket: record.socket, detached: record.detached };
      break;

    case "added":
      return addTasks(state, record.tasks);
    case "resumed": {
      const { check, setup, timeout, maxTurns, onReady, land: lands } = record.settings;
      if (check !== undefined || setup !== undefined) [state.verdicts, state.baseChecked] = [new Map(), false];
      if (lands !== undefined) state.lands = lands;
      state.settings = layerSettings(state.settings, record.settings);
      offerAgain(state, onReady === undefined ? failedOffers(state) : [...state.offers.values()]);
      const cut = inState("stopped", "failed").filter((task) => task.ending?.cut);
      // A new limit is meant for the tasks that the old one stopped, even where that was their own.
      for (const task of cut) task.spec = { ...task.spec, ...(timeout && { timeout }), ...(maxTurns && { maxTurns }) };
      // Whether work waits for review may have changed too.
      return [...cut, ...inState("held", "ready")].flatMap((task) => requeue(state, task));
    }
    case "retried":
      return record.tasks.flatMap((id) => {
        const task = taskOf(state, id);
        if (record.rewind) [task.rewind, task.inbox, task.setback] = [record.rewind, [], null];
        if (record.message !== null) task.inbox.push({ ids: [state.records], text: record.message, followUp: false });
        const inPlace = record.inPlace && task.landed.length === 0 && task.setback === null;
        [task.usedBefore, task.next, task.finished] = [{ ...task.used }, inPlace ? "continue" : "rebase", false];
        return requeue(state, task);
      });
    case "sent": {
      const { text, followUp, from } = record;
      if (from !== undefined) taskOf(state, from).told++;
      return record.tasks.flatMap((id) => {
        const task = taskOf(state, id);
        task.inbox.push({ ids: [state.records], text, followUp, optional: from !== undefined });
        task.finished = false;
        return task.state === "ready" || task.state === "held" ? requeue(state, task) : [];
      });
    }
    case "wanted":
      state.error = null;
      state.undoWanted = record.action === "undo";
      if (record.action === "land") [state.lands, state.landAsked] = [true, true];
      break;

    case "reoffered":
      return offerAgain(
        state,
        record.branches.flatMap((branch) => state.offers.get(branch) ?? []),
      );

    case "outage":
      state.outages.set(record.provider, { why: record.why, until: record.until });
      break;
    case "recovered":
      state.outages.delete(record.provider);
      break;

    case "checking":
      state.checks++;
      state.checking.set(record.commit, record.at);
      break;
    case "checked":
      state.verdicts.set(record.tree, record.verdict);
      state.lastCheck = { ms: record.at - (state.checking.get(record.commit) ?? record.at), endedAt: record.at };
      state.checking.delete(record.commit);
      state.baseChecked = true;
      if (record.flaky) state.flaky++;
      break;
    case "merged":
      if (!state.moving) state.error = null;
      return extend(state, record);
    case "rewound":
      return rewind(state, record.keep, state.links[record.keep]?.parent ?? state.tip);
    case "rebuilt":
      [state.onto, state.undone] = [record.onto, false];
      return rewind(state, 0, record.onto);

    case "offered":
      return offer(state, record);
    case "served":
      return serve(state, record);
    case "compared":
      state.conflicts = record.conflicts;
      break;

    case "moving":
      state.moving = { purpose: record.purpose, from: record.from, to: record.to };
      break;
    case "moved":
      if (state.moving?.purpose === "land") land(state, state.moving.from, state.moving.to);
      else undo(state);
      [state.moving, state.landAsked] = [null, state.landAsked && state.undone];
      break;
    case "abandoned":
      // A landing that never happened is not there to take back.
      if (state.moving?.purpose === "land" && state.landings.length === 0) state.undoWanted = false;
      state.moving = null;
      break;
    case "blocked":
      state.error = record.error;
      state.undoWanted = false;
      break;
  }
}

function applyToTask(state: RunState, task: Task, record: TaskRecord): Task[] | void {
  switch (record.type) {
    case "started":
      task.attempts++;
      task.change = { base: record.base, snapshot: record.start };
      task.conflicts = [...new Set([...task.conflicts, ...record.conflicts])];
      [task.setback, task.next, task.delegated] = [null, "continue", []];
      if (record.message !== null) task.inbox.push({ ids: [state.records], text: record.message, followUp: false });
      // What the first attempt is told is the prompt, which comes before anything that was sent ahead of it.
      if (task.attempts === 1) task.inbox.unshift(...task.inbox.splice(-1));
      return move(state, task, "running");
    case "placed":
      [task.worktree, task.lastWorktree, task.session] = [record.worktree, record.worktree, record.session];
      task.worker = record.worker ?? null;
      break;
    case "checkpointed":
      task.checkpoints.set(record.entry, record.checkpoint);
      break;
    case "decided":
      if (!record.merge) return move(state, task, "discarded");
      task.holds = false;
      if (!record.call) task.accepted = task.change;
      return task.state === "held" || (task.state === "discarded" && !record.call) ? requeue(state, task) : [];
    case "delivered":
      task.rewind = null;
      task.inbox = task.inbox.filter(({ ids }) => !ids.some((id) => record.ids.includes(id)));
      break;
    case "used":
      state.spent += (record.cost ?? 0) - (task.cost ?? 0);
      task.cost = record.cost;
      task.used = { ...task.used, turns: record.turns, ms: record.ms };
      break;
    case "asked":
      [task.question, task.askedAt] = [record.question, record.byAgent ? state.records : null];
      return move(state, task, record.question === null ? "running" : "waiting");
    case "saved":
      task.change = { base: task.change?.base ?? null, snapshot: record.snapshot };
      task.conflicts = [...new Set([...task.conflicts, ...record.unmerged])];
      [task.files, task.findings, task.worktree] = [record.files, record.findings ?? task.findings, null];
      break;
    case "finished":
      [task.summary, task.awaitsSave, task.finishedAt] = [record.summary, false, record.at];
      // A message that came too late for this attempt gets another, and so do the results of what it delegated.
      task.finished = task.inbox.every(({ optional }) => optional) && task.delegated.length === 0;
      if (record.asAccepted) task.accepted = task.change;
      return needsVetting(task) ? [] : passOn(state, task);
    case "vetting":
      return move(state, task, "running");
    case "vetted":
      task.vetted = task.change?.snapshot ?? null;
      return passOn(state, task);
    case "postponed":
      // It may be hours, and work that has not begun is better done on the tip of that time.
      if (task.files.length === 0 && !task.rewind && task.spec.from === undefined) task.next = "rebase";
      return requeue(state, task);
    case "ended":
      task.awaitsSave ||= record.ending.awaitsSave ?? false;
      return move(state, task, record.ending.state, record.ending);
    case "returned":
      [task.setback, task.next, task.finished] = [record.setback, "rebase", false];
      if (record.ending) return move(state, task, record.ending.state, record.ending);
      task.used = { ...task.used, repairs: task.used.repairs + 1 };
      if (record.setback.kind === "conflict") task.contested = record.setback.files;
      return requeue(state, task);
  }
}

function passOn(state: RunState, task: Task): Task[] {
  const empty = task.finished && task.files.length === 0 && task.spec.kind !== "branch";
  return empty ? closeEmpty(state, task) : requeue(state, task);
}

function isComplete(state: RunState): boolean {
  const { byState, conclusion, links, due, conflicts, moving, undoWanted } = state;
  const unfinished = byState.ready.size + byState.queued.size + awaitingReview(state).length + links.length + due.size;
  return unfinished === 0 && conclusion !== null && conflicts !== null && !moving && !undoWanted;
}

/** What a reader makes of a run whose supervisor is gone. The next supervisor writes down the same. */
export function assumeCrashed(state: RunState): Task[] {
  const at = state.updatedAt;
  return [
    ...apply(state, { at, type: "halted", cause: "crash", error: null }),
    ...apply(state, { at, type: "closed" }),
  ];
}
