// The table of tasks on the HTML report. Each row opens to show the task's facts, its words and its diff.

import { count, duration } from "../../../system/text/text.ts";
import { hasAgent } from "../../core/model/spec.ts";
import type { RunState } from "../../core/model/state.ts";
import type { Task } from "../../core/model/task.ts";
import { checksOf, type Passage, passagesOf, portableText, priceOf, usageOf } from "../../reports/account.ts";
import { type TaskDiff, totalsOf } from "../../reports/diffs.ts";
import { type TaskReport, toTaskReport } from "../../reports/report.ts";
import { standingOf } from "../../reports/words.ts";
import { drawDiff, drawTotals } from "./diff.ts";
import { drawCommit } from "./header.ts";
import { type Html, markup, type Part } from "./html.ts";
import type { PageData, Section } from "./section.ts";
import { failure, output, quote, QUOTE_CHARACTERS, sentence, taskAnchor } from "./text.ts";

const DRAW_PASSAGE: Record<Passage["kind"], typeof quote> = {
  prompt: quote,
  command: output,
  error: failure,
  account: quote,
  output,
  review: quote,
};

export function tasksSection({ state, diffs }: PageData): Section | null {
  const tasks = [...state.tasks.values()];
  if (tasks.length === 0) return null;
  const totals = totalsOf([...diffs.values()]);
  const body = markup`<p class="toolbar"><span>In all ${drawTotals(totals)}</span>
<label><input type="checkbox" id="open-all"> Open all</label></p>
<div class="list">${tasks.map((task) => drawTask(state, task, diffs.get(task)))}</div>`;
  return { title: "Tasks", count: tasks.length, body };
}

/** A browser opens a `<details>` when a link leads into it. So the anchor is inside, and the style puts it at the top. */
function drawTask(state: RunState, task: Task, diff: TaskDiff | undefined): Html {
  const report = toTaskReport(state, task);
  const name = `${state.header.id}/${report.id}`;
  const changes = diff
    ? drawDiff(diff, `pleach diff ${name}`)
    : markup`<p class="dim">Git could not read its diff.</p>`;
  return markup`<details class="task"><summary>${drawRow(state, task, report, diff)}</summary>
<div class="body"><a class="anchor" id="${taskAnchor(task)}"></a>
<ul>${factsOf(state, task, report).map((fact) => markup`<li>${fact}</li>`)}</ul>
${passagesOf(state, task, report, QUOTE_CHARACTERS).map((passage) => drawPassage(state, passage))}${changes}</div></details>\n`;
}

function drawRow(state: RunState, task: Task, report: TaskReport, diff: TaskDiff | undefined): Html {
  const { id, title, findings, ms } = report;
  const flag = findings.length > 0 && markup` <span class="flag">${count(findings.length, "finding")}</span>`;
  return markup`<span class="title"><b>${id}</b> <bdi>${portableText(state, title)}</bdi>${flag}</span>
<span class="state ${report.state}">${standingOf(state, task)}</span>
<span class="figure">${diff && diff.files.length > 0 && drawTotals(diff)}</span>
<span class="figure dim">${priceOf(task)}</span>
<span class="figure dim">${duration(ms)}</span>`;
}

/** What pleach has measured, as opposed to what the agent says. */
function factsOf(state: RunState, task: Task, { findings, commit, branch, pr }: TaskReport): Part[] {
  const found = findings.map(({ kind, text }) => markup`<span class="flag">${kind}</span> ${sentence(state, text)}`);
  const place = commit ? markup`Commit ${drawCommit(commit)}` : branch && markup`Its work is on <code>${branch}</code>`;
  return [
    ...found,
    ...checksOf(state, task).map((words) => sentence(state, words)),
    place,
    pr && markup`Pull request <a href="${pr.url}">#${pr.number}</a>, ${pr.state}`,
    hasAgent(task.spec) && portableText(state, usageOf(task)),
  ].filter(Boolean);
}

function drawPassage(state: RunState, { kind, heading, text }: Passage): Html {
  return markup`<h4>${portableText(state, heading)}</h4>${text && DRAW_PASSAGE[kind](state, text)}`;
}
