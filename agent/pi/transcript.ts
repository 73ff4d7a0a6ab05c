import { REWIND_TYPE } from "./protocol.ts";
import { parseEntry } from "./session.ts";

/** One step of a conversation. The text is as it was written, escapes included. */
export interface Utterance {
  role: "user" | "assistant" | "call" | "result" | "error" | "note";
  text: string;
}

type Content = string | readonly { type: string; text?: string }[];

/** What one line of a session file says to a reader. */
export function toUtterances(line: string): Utterance[] {
  const entry = parseEntry(line);
  if (entry?.type === "compaction") return [{ role: "note", text: "The conversation so far was compacted." }];
  if (entry?.type === "custom" && entry.customType === REWIND_TYPE)
    return [{ role: "note", text: "The task goes back to an earlier turn here." }];
  if (entry?.type === "custom_message") return [{ role: "note", text: textOf(entry.content) }];
  if (entry?.type !== "message") return [];
  const { message } = entry;
  switch (message.role) {
    case "user":
      return [{ role: "user", text: textOf(message.content) }];
    case "toolResult":
      return [{ role: message.isError ? "error" : "result", text: textOf(message.content) }];
    case "assistant": {
      const parts = message.content.flatMap((part): Utterance[] => {
        if (part.type === "toolCall") return [{ role: "call", text: describeCall(part.name, part.arguments) }];
        return part.type === "text" && part.text.trim() ? [{ role: "assistant", text: part.text }] : [];
      });
      return message.errorMessage ? [...parts, { role: "error", text: message.errorMessage }] : parts;
    }
    default:
      return [];
  }
}

export function textOf(content: Content): string {
  return typeof content === "string"
    ? content
    : content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

/** "bash npm test", "edit src/date.ts". */
export function describeCall(tool: string, args: Record<string, unknown> | undefined): string {
  const subject = args?.["command"] ?? args?.["pattern"] ?? args?.["path"] ?? args ?? "";
  return `${tool} ${typeof subject === "string" ? subject : JSON.stringify(subject)}`;
}
