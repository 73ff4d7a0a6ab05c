// What a run leaves besides its commits, on the HTML report: what `onReady` printed, and a recipe's answer.

import { markup } from "./html.ts";
import type { PageData, Section } from "./section.ts";
import { output, quote } from "./text.ts";

export function publishedSection({ state, report }: PageData): Section | null {
  const published = report.onReady.map(
    ({ branch, output: printed }) => markup`<h4><code>${branch}</code></h4>${output(state, printed)}`,
  );
  return published.length > 0 ? { title: "What onReady printed", body: published } : null;
}

export function answerSection({ state, report: { answer } }: PageData): Section | null {
  if (!answer) return null;
  const body = markup`<h4>In an agent's words</h4>${quote(state, answer)}`;
  return { title: "The answer", body };
}
