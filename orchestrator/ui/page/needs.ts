// What needs the user, on the HTML report: the reason, a command to look, and the commands that decide.

import type { RunState } from "../../core/model/state.ts";
import { type Need, needsOf } from "../../core/needs.ts";
import { detailOf, isInAgentsWords } from "../../reports/advice.ts";
import { shellCommand } from "../../reports/shell-command.ts";
import { type Html, markup } from "./html.ts";
import type { PageData, Section } from "./section.ts";
import { command, failure, output, quote, sentence, taskAnchor } from "./text.ts";

/** The needs after these are folded away, so that they do not push the tasks far down the page. */
const MOST_UNFOLDED = 5;
const DETAIL_CHARACTERS = 2000;

export function needsSection({ state }: PageData): Section | null {
  const needs = needsOf(state).map((need) => drawNeed(state, need));
  if (needs.length === 0) return null;
  const folded = needs.slice(MOST_UNFOLDED);
  const more = folded.length > 0 && markup`<details><summary>And ${folded.length} more</summary>${folded}</details>`;
  return { title: "Needs you", count: needs.length, body: [needs.slice(0, MOST_UNFOLDED), more] };
}

function drawNeed(state: RunState, need: Need): Html {
  const { kind, task, look, decide } = need;
  const why = sentence(state, need.why);
  const choices = decide.map((action, at) => [at > 0 && " or ", command(shellCommand(action))]);
  return markup`<article class="need ${kind}"><h3>${task ? markup`<a href="#${taskAnchor(task)}">${why}</a>` : why}</h3>
${drawDetail(state, need)}<dl class="pairs">
${look && markup`<dt>To look</dt><dd>${command(shellCommand(look))}</dd>`}
${choices.length > 0 && markup`<dt>Next</dt><dd>${choices}</dd>`}</dl></article>\n`;
}

function drawDetail(state: RunState, need: Need): Html | null {
  const detail = detailOf(state, need, DETAIL_CHARACTERS);
  if (!detail) return null;
  if (isInAgentsWords(need)) return quote(state, detail);
  return need.kind === "branches" ? output(state, detail) : failure(state, detail);
}
