// What a run leaves besides its commits, on the HTML report: branches, and a recipe's answer.

import { portableText } from "../../reports/account.ts";
import { markup } from "./html.ts";
import type { PageData, Section } from "./section.ts";
import { output } from "./text.ts";

export function branchesSection({ state, report }: PageData): Section | null {
  const rest = `pleach status ${report.run} --json`;
  const published = report.onReady.map(
    ({ branch, output: printed }) =>
      markup`<h4>What onReady printed for <code>${branch}</code></h4>${output(state, printed, rest)}`,
  );
  return published.length > 0 ? { title: "Branches", body: published } : null;
}

export function answerSection({ state, report: { answer } }: PageData): Section | null {
  if (!answer) return null;
  const body = markup`<h4>In an agent's words</h4><blockquote><div>${portableText(state, answer)}</div></blockquote>`;
  return { title: "The answer", body };
}
