// The plain text that the Markdown report and the HTML page share.

import { homedir } from "node:os";
import { hideSecrets } from "../../system/secrets/hide.ts";
import { keepEnd, keepFirstLineAndEnd } from "../../system/text/cut.ts";
import { clip, count, dollars, duration, printable } from "../../system/text/text.ts";
import { askedOf, hasAgent } from "../core/model/spec.ts";
import type { RunState } from "../core/model/state.ts";
import type { Task } from "../core/model/task.ts";
import { prove } from "../core/queue/proof.ts";
import { describeRejection } from "../core/tasks/rejections.ts";
import { costOf, type TaskReport } from "./report.ts";
import { describeReviews, reviewQuotes } from "./reviews.ts";

/** A quote that is shorter than this would say nothing. */
export const SHORTEST_QUOTE = 300;

/** Words that are not pleach's own, with the heading that says whose they are. */
export interface Passage {
  kind: "prompt" | "command" | "error" | "account" | "output" | "review";
  heading: string;
  /** Empty for a review that gave only its verdict. */
  text: string;
}

/**
 * What a task was asked, what went wrong, and what its agent, its command and its reviewer said. A text that is longer
 * than `max` keeps its end, and says where the rest is. The reviews share one such length.
 */
export function passagesOf(state: RunState, task: Task, report: TaskReport, max: number): Passage[] {
  const { id, title, error, question, summary } = report;
  const logs = `pleach logs ${state.header.id}/${id}`;
  const json = `pleach status ${state.header.id} --json`;
  function passage(kind: Passage["kind"], heading: string, words: string | null, rest?: string): Passage[] {
    const cut = kind === "account" || kind === "output" ? keepEnd : keepFirstLineAndEnd;
    return words?.trim() ? [{ kind, heading, text: cut(portableText(state, words).trimEnd(), max, rest) }] : [];
  }
  const reviews = reviewQuotes(task).map(({ heading, said }, _, { length }): Passage => {
    const share = Math.max(Math.floor(max / length), SHORTEST_QUOTE);
    return { kind: "review", heading, text: keepFirstLineAndEnd(portableText(state, said), share, json) };
  });

  const asked = askedOf(task.spec)?.trim() ?? "";
  const beyondTitle = title.includes(asked.replace(/\.$/, "")) ? null : asked;
  // A blocked task's error only repeats its question, which is the agent's last message.
  const wrong = passage("error", "What went wrong", question === null ? error : null, json);
  if (!hasAgent(task.spec)) {
    const printed = passage("output", "The end of its output", summary, logs);
    return [...passage("command", "The command", beyondTitle), ...wrong, ...printed, ...reviews];
  }
  const account = passage("account", "The agent's own account", summary ?? question, logs);
  return [...passage("prompt", "The task", beyondTitle, logs), ...wrong, ...account, ...reviews];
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

/** Empty for a task on which no model has worked. */
export function priceOf(task: Task): string {
  if (!hasAgent(task.spec) && task.reviews.length === 0) return "";
  const cost = costOf(task);
  return cost === null ? "unknown" : dollars(cost);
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
