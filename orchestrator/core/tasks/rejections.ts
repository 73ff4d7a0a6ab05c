// What becomes of a task whose work is not merged.

import { some } from "../../../system/text/text.ts";
import type { CommandResult } from "../model/check-run.ts";
import type { Ending, Rejection, Step, TaskCommit } from "../model/records.ts";
import { hasAgent } from "../model/spec.ts";
import { findTask, type RunState } from "../model/state.ts";
import type { ResultCommit, Task } from "../model/task.ts";
import { describeFailure, quoteFailure, whyNotLeftOut } from "./failing-tests.ts";
import { hasRepairsLeft } from "./limits.ts";

/** The record that returns a task for a repair, or fails it. A command can only be run again, which cures a conflict at most. */
export function sendBack(state: RunState, task: Task, rejection: Rejection): Step {
  const curable = hasAgent(task.spec) || (task.spec.kind === "command" && rejection.kind === "conflict");
  const ending = curable && hasRepairsLeft(state, task) ? null : toEnding(rejection);
  return { type: "returned", task: task.spec.id, rejection, ending };
}

/**
 * Sends back the task whose commit makes the check fail. If pleach has resolved conflicts in that commit, the fault may be
 * pleach's own, so the task is only given those conflicts to resolve.
 */
export function blame(state: RunState, made: TaskCommit | ResultCommit, verdict: CommandResult): Step {
  const { task, autoMerged: files } = made;
  const rejection: Rejection = files ? { kind: "conflict", files, tried: true } : { kind: "check", verdict };
  return sendBack(state, typeof task === "string" ? findTask(state, task) : task, rejection);
}

export function describeRejection(rejection: Rejection): string {
  switch (rejection.kind) {
    case "conflict": {
      const other = rejection.elsewhere ? "the commit that it started on" : "merged work";
      return `it conflicts with ${other} in ${some(rejection.files)}`;
    }
    case "markers":
      return `conflict markers are left in ${some(rejection.files)}`;
    case "protected":
      return `it changes the protected ${some(rejection.files)}`;
    case "links":
      return `it adds links to files that a fresh clone would not have: ${some(rejection.files)}`;
    case "review":
      return "its reviewer did not approve it";
    case "hook":
      return rejection.verdict.account;
    case "check": {
      const { verdict, own, onBase } = rejection;
      if (own) return describeFailure({ ...verdict, account: verdict.account.replace("the check", "its own check") });
      return `${onBase ? "with it and without it" : "with it"}, ${describeFailure(verdict)}`;
    }
  }
}

function toEnding(rejection: Rejection): Ending {
  const details = "verdict" in rejection ? detailsOf(rejection.verdict) : [];
  return { is: "failed", reason: reasonOf(rejection), error: [describeRejection(rejection), ...details].join("\n") };
}

function reasonOf({ kind }: Rejection): Ending["reason"] {
  if (kind === "markers") return "conflict";
  return kind === "links" ? "check" : kind;
}

function detailsOf(result: CommandResult): string[] {
  const { log, changedFiles } = result;
  const remedy = "Have the task commit what the check writes there, or stop the check from touching those files.";
  const lines = changedFiles ? [remedy] : [...quoteFailure(result), whyNotLeftOut(result)];
  return [...lines.filter((line) => line !== null), `The log: ${log}`];
}
