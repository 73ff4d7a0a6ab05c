// The plain text that the Markdown report and the HTML page share.

import { homedir } from "node:os";
import { hideSecrets } from "../../system/secrets/hide.ts";
import { clip, count, dollars, duration, printable } from "../../system/text/text.ts";
import { hasAgent } from "../core/model/spec.ts";
import type { RunState } from "../core/model/state.ts";
import type { Task } from "../core/model/task.ts";
import type { Need } from "../core/needs.ts";
import { prove } from "../core/queue/proof.ts";
import { describeRejection } from "../core/tasks/rejections.ts";
import { describeReviews } from "./reviews.ts";

/** The detail of a need, for a quote. */
export function quoteOf({ detail }: Need): string | null {
  return detail || null;
}

/** One sentence for each check that the task's work has been through. */
export function checksOf(state: RunState, task: Task): string[] {
  const { spec, passed, landed, branch, onResult, lastRejection, used } = task;
  const commit = branch?.commit ?? (onResult && state.result.tip);
  const isProved = commit ? prove(state, commit) !== null : landed.length > 0;
  const sentences: string[] = [];
  if (spec.check !== undefined && passed.ownCheck !== null)
    sentences.push(`Its own check passed: ${clip(hideSecrets(spec.check), 200)}`);
  if (isProved) sentences.push(state.settings.check ? "The run's check passed with it." : "It is unchecked.");
  const reviewed = describeReviews(task);
  if (reviewed) sentences.push(reviewed);
  if (lastRejection)
    sentences.push(`${count(used.repairs, "repair")}. Why it last came back: ${describeRejection(lastRejection)}.`);
  return sentences;
}

/** The task's models, cost, turns and time. A task with no agent has only its time. */
export function usageOf({ spec, cost, used, models }: Task): string {
  const price = cost === null ? "cost unknown" : dollars(cost);
  const ofAgent = hasAgent(spec) ? [...models, price, count(used.turns, "turn")] : [];
  return [...ofAgent, duration(used.ms)].join(", ");
}

/** A report is read on other machines, so paths in the checkout become relative, and the home folder becomes `~`. */
export function portableText({ header }: RunState, text: string): string {
  const home = homedir();
  const relative = printable(text).replaceAll(`${header.checkout}/`, "");
  return home.length > 1 ? relative.replaceAll(`${home}/`, "~/") : relative;
}
