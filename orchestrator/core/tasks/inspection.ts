// Decides which changes are inspected before they join the merge queue, and what follows from an inspection. A change that
// an agent had a hand in is read for findings. The change of an agent or a command also goes through the commit hooks.

import type { Finding } from "../model/public-types.ts";
import type { Rejection, Step } from "../model/records.ts";
import { hasAgent, titleOf } from "../model/spec.ts";
import { findTask, type RunState } from "../model/state.ts";
import type { Task } from "../model/task.ts";
import type { TestChange } from "../model/test-results.ts";
import { holding, unseenHolding } from "./concerns.ts";
import { sendBack } from "./rejections.ts";
import { mergeOf, mergeSubject } from "./rounds.ts";

export const REPORT_AGAIN =
  "Then report on the whole task again, since your last message replaces the earlier one, and end with your outcome.";

/** What reading a change has found. */
export interface Inspection {
  concerns: Finding[];
  /** The files that the change may not touch, by `protect` or `protectExisting`. */
  protectedFiles: string[];
  /** What the change does to the tests. Undefined if it changes none, or if no agent had a hand in it. */
  tests?: TestChange | undefined;
}

/** What the commit hooks have made of a change. Where there are none, this has only the message. */
export interface HookVerdict {
  message: string;
  refusal?: Extract<Rejection, { kind: "hook" }> | undefined;
}

/** The one rule for which tasks' changes are read for findings. Any other change is the user's own. */
export function agentHadAHand(state: RunState, { spec, attempts }: Task): boolean {
  switch (spec.kind) {
    case "agent":
      return true;
    case "command": {
      const startsOnAgentsFiles = spec.from !== undefined && agentHadAHand(state, findTask(state, spec.from));
      return spec.parent !== undefined || spec.planned === true || startsOnAgentsFiles;
    }
    case "branch":
      return spec.byAgent === true || (spec.resolve && attempts > 0);
  }
}

/** A merged branch runs no hooks, as in `git merge`. Working files are for the user to commit, with their own hooks. */
export function runsHooks({ settings, route }: RunState, { spec }: Task): boolean {
  return Boolean(settings.hooks) && route.to !== "working files" && spec.kind !== "branch";
}

export function hasSomethingToInspect(state: RunState, task: Task, { hasHooks }: { hasHooks: boolean }): boolean {
  // A repair that leaves no change at all may have dropped the task's edits, or the whole branch that was to be merged.
  const mayHaveDroppedEdits = task.contested.length > 0 || task.spec.kind === "branch";
  if (task.files.length === 0 && !mayHaveDroppedEdits) return false;
  return agentHadAHand(state, task) || hasHooks;
}

/**
 * An agent is asked once to undo or explain the findings that would hold its task. Returns null if the change goes on to
 * the hooks. The findings that still stand then hold the task once it is `inspected`.
 */
export function decideOnFindings(state: RunState, task: Task, { concerns, protectedFiles }: Inspection): Step | null {
  const held = holding(concerns, task.spec, state);
  if (held.length === 0) return null;
  // The merge queue refuses a protected change in any case. It is refused here only so that nobody is asked to accept it.
  if (protectedFiles.length > 0) return sendBack(state, task, { kind: "protected", files: protectedFiles });
  if (task.questioned || !hasAgent(task.spec)) return null;
  return { type: "questioned", task: task.spec.id, concerns, message: questionAbout(held) };
}

export function awaitsTrials({ settings }: RunState, { testChange, passed }: Task): boolean {
  return Boolean(settings.check) && testChange !== null && !passed.trials;
}

/** The record for a task whose changed tests have had their trials. Its agent is asked about a finding as it is after inspection. */
export function decideOnTrials(state: RunState, task: Task, findings: Finding[]): Step {
  const held = unseenHolding(state, task, findings);
  const asks = held.length > 0 && hasAgent(task.spec) && !task.questioned;
  return { type: "tried", task: task.spec.id, findings, question: asks ? questionAbout(held) : undefined };
}

export function decideOnHooks(
  state: RunState,
  task: Task,
  { concerns, tests }: Pick<Inspection, "concerns" | "tests">,
  verdict: HookVerdict,
): Step[] {
  const { id, kind } = task.spec;
  const { message, refusal } = verdict;
  const inspected: Step = { type: "inspected", task: id, concerns, message, tests };
  if (!refusal) return [inspected];
  // A command cannot be asked for another subject, and its files have passed.
  if (kind !== "command" || !refusal.ofMessage) return [sendBack(state, task, refusal)];
  const text = `${id} is a command, and keeps its message though ${refusal.verdict.account}. Give it a \`title\` that fits`;
  return [{ type: "notice", text }, inspected];
}

/** The subjects for the task's commit, in the order in which they are offered to the `commit-msg` hook. */
export function subjectsToTry(task: Task): string[] {
  const { spec, subject, pr } = task;
  const merge = mergeOf(task);
  if (merge) return [mergeSubject(task, merge.into), subject ?? titleOf(spec)];
  if (!subject || spec.kind === "branch") return [titleOf(spec)];
  // The title is for the task's first commit, and not for a further one in its pull request.
  return spec.title && !pr ? [...new Set([titleOf(spec), subject])] : [subject];
}

function questionAbout(held: readonly Finding[]): string {
  const list = held.map(({ text }) => `- ${text}`).join("\n");
  const aboutConflicts =
    "Edit each file that had a conflict so that it does what both sides set out to do. If it really should stay as it is, leave it and explain why: a person will then decide.";
  const aboutOthers =
    "Undo that, and do the task without it. If the task really calls for it, leave it and explain why: a person will then decide. If the task cannot be done honestly, undo it and end with `Outcome: blocked`. Never repeat a secret's value.";
  const advice = new Set(held.map(({ kind }) => (kind === "unresolved" ? aboutConflicts : aboutOthers)));
  return [
    `Your change was not merged yet, because a reviewer would stop at this:\n${list}`,
    ...advice,
    REPORT_AGAIN,
  ].join("\n\n");
}
