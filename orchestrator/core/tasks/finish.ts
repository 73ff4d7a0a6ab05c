// Decides what becomes of a task whose agent has written its last message, or whose command has succeeded.

import { keepEnd } from "../../../system/text/cut.ts";
import { some } from "../../../system/text/text.ts";
import type { Exchange, Step } from "../model/records.ts";
import { isReadOnly } from "../model/spec.ts";
import type { RunState } from "../model/state.ts";
import { blocked, hasMoreToDo, type Task } from "../model/task.ts";
import { endStep } from "./attempt-end.ts";
import { openBaseRepair } from "./base-repair.ts";
import { hasSomethingToInspect } from "./inspection.ts";
import { sendBack } from "./rejections.ts";

const QUESTION_CHARACTERS = 6000;

const REMINDER =
  "Your last message gave no outcome, so nothing has been merged. If there is work left that you can do, do it now. Then give your report, and end it with a line of its own: `Outcome: done` only if the task is finished, or else `Outcome: blocked`.";

export interface FinishFacts {
  /** What the agent said of its work, or null if it said neither. A command and a person always count as `done`. */
  claim: "done" | "blocked" | null;
  summary: string | null;
  /** The subject that the agent has proposed for its commit. */
  subject: string | undefined;
  /** The user has called the work done. */
  byPerson?: boolean | undefined;
  /** What a conversation has done. */
  exchanges?: Exchange[] | undefined;
  /** The task worked on another commit than it was given, and carrying that work over has left these files in conflict. */
  conflicts: string[];
  /** The change is the one that a person has accepted before, though it may stand on newer work. */
  isAsAccepted: boolean;
  /** The repository has commit hooks that would run on the change. */
  hasHooks: boolean;
}

/**
 * If the agent has declined to fix the base, the commit whose files its task has to go back to. An agent declines by saying
 * that it is blocked, or by changing nothing.
 */
export function declinedFrom(state: RunState, task: Task, { claim }: Pick<FinishFacts, "claim">): string | null {
  const start = openBaseRepair(state, task)?.start ?? null;
  const declines = claim === "blocked" || task.change?.snapshot === start;
  return declines && !hasMoreToDo(task) ? start : null;
}

export function decideFinish(state: RunState, task: Task, facts: FinishFacts): Step {
  const { spec, files } = task;
  const { claim, summary, subject, conflicts } = facts;
  // A message that the agent has not heard yet may be just what it lacked, so it is not stuck while one is waiting.
  if (claim !== "done" && !hasMoreToDo(task)) return decideUnfinished(state, task, facts);
  if (conflicts.length > 0) return sendBack(state, task, { kind: "conflict", files: conflicts, elsewhere: true });
  if (isReadOnly(spec, state.settings) && files.length > 0)
    return endStep(task, { is: "failed", reason: "protected", error: `it may only read, and changed ${some(files)}` });

  const asAccepted = facts.isAsAccepted || undefined;
  const inspect = hasSomethingToInspect(state, task, facts) || undefined;
  const { byPerson, exchanges } = facts;
  return { type: "finished", task: spec.id, summary, subject, byPerson, exchanges, asAccepted, inspect };
}

/** An agent that gives no outcome is reminded once. An interactive task that is stuck goes back to its user. */
function decideUnfinished(state: RunState, task: Task, { claim, summary, subject }: FinishFacts): Step {
  const { id, interactive } = task.spec;
  if (claim === null && !task.reminded)
    return { type: "reminded", task: id, said: summary, subject, message: REMINDER };
  if (interactive) return { type: "handed over", task: id };
  const end = (words: string, max: number): string => keepEnd(words, max, `pleach logs ${state.header.id}/${id}`);
  if (claim === "blocked") return endStep(task, blocked(end(summary ?? "It gave no reason.", QUESTION_CHARACTERS)));

  const lastWords = summary ? `Its last words: ${end(summary, 1000)}` : "It said nothing.";
  const error = `it stopped twice without saying that it is done\n${lastWords}`;
  return endStep(task, { is: "failed", reason: "agent", error });
}
