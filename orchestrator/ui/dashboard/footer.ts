// The bottom of the dashboard: the details of the selected task, the prompt, and the keys that can be pressed.

import wrapAnsi from "wrap-ansi";
import { count, oneLine } from "../../../system/text/text.ts";
import { questionOf } from "../../core/model/task.ts";
import { offered } from "../../core/needs.ts";
import { runNeeds } from "../../core/run-needs.ts";
import { commandLines, detailOf } from "../../reports/advice.ts";
import { titleNow } from "../../reports/report.ts";
import type { Board, Prompt } from "./board.ts";
import { describeOverlaps, type Item, needOf } from "./rows.ts";

const FEWEST_LINES = 2;
const DETAIL_CHARACTERS = 10_000;

interface Detail {
  text: string;
  commands?: string[] | undefined;
}

/** The footer has two lines, and grows to `most` for a long question or a long input. */
export function footerLines(board: Board, item: Item | undefined, columns: number, most: number): string[] {
  const mostTyped = Math.max(FEWEST_LINES, Math.floor(most / 2));
  const typed = board.prompt ? wrap(promptLine(board.prompt, columns), columns).slice(-mostTyped) : [];

  const linesLeft = Math.max(most - typed.length, 0);
  const { text, commands = [] } = board.remark ? { text: board.remark } : detailToShow(board, item, columns);
  // The commands give way where they would leave too little of the reason.
  const wrapped = commands.flatMap((line) => wrap(line, columns));
  const next = wrapped.length + FEWEST_LINES <= linesLeft ? wrapped : [];
  const shown = lastLines(text ? wrap(text, columns) : [], linesLeft - next.length);

  const lines = [...shown, ...next, ...typed];
  while (lines.length < FEWEST_LINES) lines.push("");
  return lines;
}

export function keyHelp(board: Board, item: Item | undefined, { narrow }: { narrow: boolean }): string {
  const { prompt, review } = board;
  if (prompt) return prompt.editor ? "enter send  esc cancel" : "";
  if (review) {
    const unsent = board.commentsOn(item).length;
    const send = unsent > 0 ? `s send ${count(unsent, "comment")}` : "s send";
    const decide = board.isUnderReview(item) ? "y accept  n reject  " : "";
    return narrow ? `${decide}c ${send}  esc` : `${decide}c comment  ${send}  [ ] file  / search  esc back`;
  }
  const pager = board.pagerFor(item);
  if (narrow) return `↑↓ enter d s a x X r ${pager ? "/  esc back" : "n  q leave"}`;
  if (pager) return "↑↓ scroll  / search  d diff  s send  a attach  x stop  r retry  esc back";
  const doneOrRetry = item?.task.drivenByUser ? "y done" : "r retry";
  return `enter log  d diff  s send  a attach  x stop  X reject  ${doneOrRetry}  n new  q leave`;
}

function promptLine({ label, editor }: Prompt, columns: number): string {
  if (!editor) return label;
  const [before, after] = editor.halves;
  return `${label}${before.slice(-1000)}▌${after.slice(0, columns)}`;
}

/** A review hides the details. So does a prompt, unless the details are the question that it answers. */
function detailToShow({ prompt, review }: Board, item: Item | undefined, columns: number): Detail {
  if (!item || review || (prompt && questionOf(item.task) === null)) return { text: "" };
  const { text, commands } = describeItem(item, columns);
  return { text, commands: prompt ? [] : commands };
}

/** What the selected task needs, such as its whole question. If it needs nothing, its title and its run's latest news. */
function describeItem(item: Item, columns: number): Detail {
  const { state } = item.view;
  const need = needOf(item) ?? runNeeds(state).find(({ kind }) => kind !== "branches");
  if (need) {
    const detail = detailOf(state, need, DETAIL_CHARACTERS);
    const isHeld = offered(need, "accept") !== undefined;
    const keys = isHeld ? ["Here, d shows its diff, where y accepts it and n rejects it"] : [];
    return { text: detail ? `${need.why}: ${detail}` : need.why, commands: [...commandLines(need), ...keys] };
  }

  const hasUnseenPanes = state.supervisor && state.tmux?.detached && !process.env["TMUX"];
  const panes = hasUnseenPanes ? [`to see the agents: a, or pleach attach ${state.header.id}`] : [];
  const news = [describeOverlaps(item), ...panes, ...state.notices.slice(-1)].filter(Boolean).join(" · ");
  // The title keeps to one line, so that the list does not change its height as the selection moves.
  const [title] = wrap(`${item.task.spec.id}: ${titleNow(item.task)}`, columns);
  return { text: `${title}\n${oneLine(news, 160)}`.trimEnd() };
}

/** A text that is too long keeps its end, and its first line if there is room, which says whose it is. */
function lastLines(lines: readonly string[], most: number): string[] {
  if (lines.length <= most) return [...lines];
  if (most <= FEWEST_LINES) return lines.slice(lines.length - most);
  return [lines[0] ?? "", "… enter shows the rest", ...lines.slice(2 - most)];
}

function wrap(text: string, columns: number): string[] {
  return wrapAnsi(text.replaceAll("\t", " "), columns, { hard: true, trim: false }).split("\n");
}
