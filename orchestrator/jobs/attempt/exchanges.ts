// Reads what a conversation has done, for its commit. The agent's last reply speaks only of the last thing that it was asked.

import { activeBranch, readSession } from "../../../agent/session/session.ts";
import { toUtterances } from "../../../agent/session/transcript.ts";
import { hideSecrets } from "../../../system/secrets/hide.ts";
import { clip } from "../../../system/text/text.ts";
import type { Exchange } from "../../core/model/records.ts";
import type { Task } from "../../core/model/task.ts";
import { readLastMessage } from "./last-message.ts";

const KEPT_CHARACTERS = 2000;

/** The exchanges in which files changed, and the last subject that the agent has proposed since the first of them. */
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
  return {
    exchanges: editing.map(({ prompt, text }) => ({
      prompt: clip(hideSecrets(prompt), KEPT_CHARACTERS),
      said: clip(text, KEPT_CHARACTERS),
    })),
    subject: sinceFirstEdit.findLast(({ subject }) => subject)?.subject ?? null,
  };
}
