// Reads what a conversation has done, for its commit. The agent's last reply speaks only of the last thing that it was asked.

import { activeBranch, readSession } from "../../../agent/session/session.ts";
import { toUtterances } from "../../../agent/session/transcript.ts";
import { hideSecrets } from "../../../system/secrets/hide.ts";
import { clip } from "../../../system/text/text.ts";
import type { Exchange } from "../../core/model/records.ts";
import type { Task } from "../../core/model/task.ts";
import { readLastMessage } from "./last-message.ts";

const KEPT_CHARACTERS = 2000;
const SUBJECT_CHARACTERS = 72;

/** The exchanges in which files changed, and a subject for them all. */
export function readExchanges({ session, editingTurns }: Task): { exchanges: Exchange[]; subject: string | null } {
  const entries = session && editingTurns.size > 0 ? activeBranch(readSession(session)) : [];
  const all: { prompt: string; reply: string; edits: boolean }[] = [];
  for (const entry of entries) {
    for (const { role, text } of toUtterances(entry)) {
      const current = all.at(-1);
      if (role === "user") all.push({ prompt: text, reply: "", edits: false });
      else if (role === "assistant" && current) current.reply = text;
    }
    const current = all.at(-1);
    if (current && editingTurns.has(entry.id)) current.edits = true;
  }

  const read = all.map((exchange) => ({ ...exchange, ...readLastMessage(hideSecrets(exchange.reply)) }));
  const editing = read.filter(({ edits }) => edits);
  const sinceFirstEdit = editing[0] ? read.slice(read.indexOf(editing[0])) : [];
  const latest = sinceFirstEdit.findLast(({ subject }) => subject)?.subject ?? null;
  const proposed = editing.flatMap(({ subject }) => subject ?? []);
  // A subject that the agent has changed without changing a file is one that the user has asked for.
  const wasReworded = latest !== proposed.at(-1);
  return {
    exchanges: editing.map(({ prompt, text }) => ({
      prompt: clip(hideSecrets(prompt), KEPT_CHARACTERS),
      said: clip(text, KEPT_CHARACTERS),
    })),
    subject: wasReworded ? latest : subjectForAll(proposed),
  };
}

/**
 * The agent is asked each time for a subject for all of its work, but may name only its latest change. A last subject that
 * has no word in common with the first is taken for such a one. The first then leads, followed by as many others as fit.
 */
export function subjectForAll(proposed: readonly string[]): string | null {
  const [first, ...later] = new Set(proposed);
  const last = proposed.at(-1);
  if (first === undefined || last === undefined) return null;
  if (!wordsOf(first).isDisjointFrom(wordsOf(last))) return last;
  const joinIfItFits = (joined: string, next: string): string =>
    joined.length + next.length + "; ".length <= SUBJECT_CHARACTERS ? `${joined}; ${next}` : joined;
  return later.reduce(joinIfItFits, first);
}

function wordsOf(subject: string): Set<string> {
  return new Set(subject.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu)).difference(new Set(["the", "and", "for", "with"]));
}
