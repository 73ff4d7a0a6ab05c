// The ways in which the HTML report shows text: pleach's own sentences, quotes, commands and links to tasks.

import type { RunState } from "../../core/model/state.ts";
import type { Task } from "../../core/model/task.ts";
import { portableText } from "../../reports/account.ts";
import { type Html, markup } from "./html.ts";

/** The longest text that the page quotes whole. */
export const QUOTE_CHARACTERS = 6000;

/** One of pleach's sentences, with what it has in backticks set as code. */
export function sentence(state: RunState, words: string): Html {
  const text = portableText(state, words);
  const parts = text.split(/(?<!\S)`([^`\n]+)`(?![^\s.,:;)])/);
  // A command may have backticks of its own, and then nothing tells them from pleach's.
  if (parts.some((part) => part.includes("`"))) return markup`${text}`;
  return markup`${parts.map((part, at) => (at % 2 === 1 ? markup`<code>${part}</code>` : part))}`;
}

/** An agent's or a user's words. */
export function quote(state: RunState, words: string): Html {
  return markup`<blockquote><div>${portableText(state, words)}</div></blockquote>`;
}

/** What a program printed. */
export function output(state: RunState, printed: string): Html {
  return markup`<blockquote class="output"><div>${portableText(state, printed)}</div></blockquote>`;
}

/** The first line of an error is pleach's sentence on what failed. The lines after it are mostly a program's output. */
export function failure(state: RunState, error: string): Html {
  const [first = "", ...lines] = error.split("\n");
  return markup`<p>${sentence(state, first)}</p>${lines.length > 0 && output(state, lines.join("\n"))}`;
}

/** A command for the reader to type. One click selects all of it. */
export function command(typed: string): Html {
  return markup`<code class="command">${typed}</code>`;
}

export function taskAnchor({ spec }: Task): string {
  return `task-${spec.id}`;
}
