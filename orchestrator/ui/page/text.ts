// The ways in which the HTML report shows text: pleach's own sentences, quotes, commands and links to tasks.

import type { RunState } from "../../core/model/state.ts";
import type { Task } from "../../core/model/task.ts";
import { portableText } from "../../reports/account.ts";
import { type Html, markup } from "./html.ts";

const QUOTE_CHARACTERS = 6000;

/** One of pleach's sentences, with what it has in backticks set as code. */
export function sentence(state: RunState, words: string): Html {
  const text = portableText(state, words);
  const parts = text.split(/(?<!\S)`([^`\n]+)`(?![^\s.,:;)])/);
  // A command may have backticks of its own, and then nothing tells them from pleach's.
  if (parts.some((part) => part.includes("`"))) return markup`${text}`;
  return markup`${parts.map((part, at) => (at % 2 === 1 ? markup`<code>${part}</code>` : part))}`;
}

/** An agent's or a user's words. `rest` is where the whole of a long text can be read. */
export function quote(state: RunState, words: string, rest: string): Html {
  return markup`<blockquote><div>${shortened(state, words, rest)}</div></blockquote>`;
}

/** What a program printed. */
export function output(state: RunState, printed: string, rest: string): Html {
  return markup`<blockquote class="output"><div>${shortened(state, printed, rest)}</div></blockquote>`;
}

/** A command for the reader to type. One click selects all of it. */
export function command(typed: string): Html {
  return markup`<code class="command">${typed}</code>`;
}

export function taskAnchor({ spec }: Task): string {
  return `task-${spec.id}`;
}

function shortened(state: RunState, words: string, rest: string): string {
  const text = words.trimEnd();
  const omitted = text.length - QUOTE_CHARACTERS;
  return portableText(state, omitted > 0 ? `… (the rest: ${rest})\n${text.slice(omitted)}` : text);
}
