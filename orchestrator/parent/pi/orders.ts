// Turns what a user types after /pleach into the arguments of a command, which the CLI then parses.

import { usageError } from "../../../system/text/error.ts";
import { EXAMPLES } from "../../ui/examples.ts";

export const FORMS = "/pleach WHAT, or a command, as in /pleach status, /pleach diff TASK or /pleach send TASK TEXT";

/** How many words each command takes before its message or prompt, which needs no quotes. */
const WORDS_BEFORE_TEXT: Readonly<Record<string, number>> = { run: 0, add: 0, new: 1, retry: 1, send: 1 };
/** These commands would follow their run to its end, so they get `--detach`. */
const DETACHED = ["run", "new", "merge", "resume", "retry"];
const NEED_A_TERMINAL = ["watch", "attach", "wait", "mcp", "worker", "demo"];
/** A request for work may start with one of these words too, as in "stop the parser from crashing". */
const ALSO_VERBS = ["stop", "resume", "land", "diff", "accept", "reject", "status", "sync"];

/** Returns null if the text is not a command but a request for work, which the model is to split into tasks. */
export function toArguments(typed: string): string[] | null {
  const text = typed.trim() || "status";
  const [first, ...words] = text.matchAll(/"([^"]*)"|'([^']*)'|\S+/g);
  const name = first?.[0].toLowerCase() ?? "";
  if (!Object.hasOwn(EXAMPLES, name) && name !== "help") {
    // A single unknown word is probably a misspelt command, which must not start agents.
    if (words.length === 0) throw usageError(`"/pleach ${text}" is not complete, or is misspelt`, `Type ${FORMS}`);
    return null;
  }
  const flags = words.map(([word]) => word).filter((word) => word.startsWith("-"));
  const namesTasks = words.every(([word]) => /^\d{4}-\w{4}\/\S+$/.test(word));
  const readsAsSentence = ALSO_VERBS.includes(name) && words.length > 1 && flags.length === 0 && !namesTasks;
  if (readsAsSentence) return null;
  const followsLogs = name === "logs" && (flags.includes("-f") || flags.includes("--follow"));
  if (NEED_A_TERMINAL.includes(name) || followsLogs)
    throw usageError(
      `\`pleach ${name}\` would hold up this conversation`,
      `Run it in a terminal of its own: pleach ${text}`,
    );
  return [name, ...(DETACHED.includes(name) ? ["--detach"] : []), ...argumentsAfterName(name, words, text)];
}

/** A message or a prompt is one argument, from its first word to the end of the `text`. */
function argumentsAfterName(name: string, words: readonly RegExpExecArray[], text: string): string[] {
  const unquoted = words.map(([word, double, single]) => double ?? single ?? word);
  const at = WORDS_BEFORE_TEXT[name] ?? Infinity;
  const start = words[at];
  const beginsWithFlag = words[0]?.[0].startsWith("-");
  if (!start || beginsWithFlag) return unquoted;
  const rest = text.slice(start.index);
  // A message to an agent goes as it was typed, even if it starts with a dash or a quote.
  if (name === "send") return ["--", ...unquoted.slice(0, at), rest];
  return /^["'-]/.test(rest) ? unquoted : [...unquoted.slice(0, at), rest];
}
