// Writes a task's commit message: a subject, what the task was asked, its agent's account, and the trailers.

import { hideSecrets } from "../../../system/secrets/hide.ts";
import { clip, indent, oneLine, printable } from "../../../system/text/text.ts";
import { askedOf, hasAgent, titleOf } from "../../core/model/spec.ts";
import type { Task } from "../../core/model/task.ts";
import { asWrittenBy, withoutKeywords } from "../../reports/keywords.ts";

const QUOTED_CHARACTERS = 2000;
/** Of each of a conversation's messages, at least this much is quoted. */
const SHORTEST_QUOTE = 200;
/** Matches where a long line is to be broken. With their indent, lines then have 72 columns, which some hooks require. */
const WRAPPED = /(?=.{69})(.{1,68}|\S+) +/g;
const MOST_TRAILERS = 20;

/** `chosen` is the task's title or its agent's subject. `trailers` are those of its agent's own commits. */
export function commitMessage(
  run: string,
  { spec, report, exchanges }: Task,
  chosen: string,
  trailers: readonly string[] = [],
): string {
  const subject = chosen === titleOf(spec) ? asWrittenBy(spec, chosen) : withoutKeywords(chosen);
  const asked = asWrittenBy(spec, printable(askedOf(spec) ?? "")).trim();
  const subjectSaysAll = subject.includes(asked.replace(/\.$/, ""));
  const plain = (text: string): string => withoutKeywords(printable(text));
  const start = (askedOf(spec) ?? "").slice(0, SHORTEST_QUOTE);
  const askedLater = exchanges
    .filter(({ prompt }, at) => at > 0 || !prompt.startsWith(start))
    .map(({ prompt }) => plain(prompt));
  const said = exchanges.length > 0 ? exchanges.map((exchange) => exchange.said) : [report ?? ""];
  const account = hasAgent(spec) ? said.map(plain) : [];
  const kept = trailers
    .filter((line) => !/^skip-checks\s*:/i.test(line))
    .slice(0, MOST_TRAILERS)
    .map((line) => withoutKeywords(oneLine(hideSecrets(line), 300)));
  return [
    subject,
    ...quote(
      spec.kind === "command" ? "The command" : "The task",
      subjectSaysAll && askedLater.length === 0 ? [] : [asked, ...askedLater],
    ),
    ...(spec.reverts ? [`This takes back task ${spec.reverts.task}.`] : []),
    ...quote("The agent's own account", account),
    [...kept, ourTrailers(run, spec.id)].join("\n"),
  ].join("\n\n");
}

/** The text is indented, so that git never takes a line of it for a trailer or a patch. Its parts share the room. */
function quote(heading: string, parts: readonly string[]): string[] {
  const share = Math.max(SHORTEST_QUOTE, Math.floor(QUOTED_CHARACTERS / parts.length));
  const clipped = parts.map((part) => clip(part.trim(), share)).filter(Boolean);
  const wrapped = clipped.join("\n\n").replace(WRAPPED, "$1\n");
  return wrapped ? [`${heading}:\n\n${indent(wrapped, "    ")}`] : [];
}

/** Makes sure that the message ends in pleach's trailers. A hook may have removed them, or put a paragraph below them. */
export function withOurTrailers(message: string, run: string, task: string): string {
  const ours = ourTrailers(run, task);
  return message.split("\n\n").at(-1)?.includes(ours) ? message : `${message.replace(ours, "").trim()}\n\n${ours}`;
}

function ourTrailers(run: string, task: string): string {
  return `Pleach-Run: ${run}\nPleach-Task: ${task}`;
}
