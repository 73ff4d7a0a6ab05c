// Lays out the summary of a run, for a terminal or for a parent agent, within a limit on its length.
// What pleach measured comes first. What agents said is set apart as quotes.

import { keepFirstLineAndEnd } from "../../system/text/cut.ts";
import { clip, indent, printable } from "../../system/text/text.ts";
import { hasAgent } from "../core/model/spec.ts";
import { findTask, type RunState } from "../core/model/state.ts";
import { needOfTask } from "../core/needs.ts";
import { describeConflicts } from "../core/run-needs.ts";
import { hasPullRequest } from "../core/tasks/rounds.ts";
import { runAdvice, taskAdvice } from "./advice.ts";
import { facts, headline } from "./headline.ts";
import type { Report, TaskReport } from "./report.ts";
import { alignColumns, type Doing, taskTable } from "./task-table.ts";
import { testLines } from "./tests.ts";

export interface SummaryLimits {
  /** The most characters in the whole summary, however many tasks there are. */
  total: number;
  /** The most characters that are quoted from one agent. */
  quote: number;
  /** How many of a task's files are named. */
  files: number;
  /** The width at which the rows of the table are cut. */
  columns?: number | undefined;
}

export const IN_FULL: SummaryLimits = { total: Infinity, quote: Infinity, files: Infinity };
const ON_SCREEN: SummaryLimits = { total: Infinity, quote: 2000, files: 3 };
/** A quote that is shorter than this would say nothing. */
const SHORTEST_QUOTE = 400;
/** The characters that each part keeps free for its "… and 12 more". */
const RESERVED = 40;

interface Parts {
  /** The headline, the run's check, cost and time, and its notices. */
  head: string;
  /** The table, what `onReady` printed, and the findings. */
  measured: string;
  /** What each task needs. */
  advice: string;
  /** The agents' own accounts. */
  said: string;
  /** What the recipe returned. */
  answer: string;
  /** What the run as a whole needs. */
  next: string;
}

export function summarize(state: RunState, report: Report, limits: SummaryLimits, doing?: Doing): string {
  const { head, measured, advice, said, answer, next } = partsOf(state, report, limits, doing);
  return paragraphs(head, measured, advice, said, answer, next);
}

/**
 * In a summary that is longer than one screen, the advice follows the prose, so that the last screen says what to do. On a
 * `terminal`, only the agents that changed no files are then quoted, since their words are all of their work.
 */
export function summarizeForScreen(
  state: RunState,
  report: Report,
  doing: Doing,
  terminal: Record<"columns" | "rows", number> | null,
): string {
  const limits = { ...ON_SCREEN, columns: terminal?.columns || undefined };
  const { head, measured, advice, said, answer, next } = partsOf(state, report, limits, doing);
  const screen = { columns: terminal?.columns || 80, rows: terminal?.rows || 24 };
  const whole = paragraphs(head, measured, advice, said, answer, next);
  if (fitsOn(screen, whole)) return whole;
  if (!terminal) return paragraphs(head, measured, said, answer, advice, next);

  const withoutFiles = report.tasks.filter(({ files }) => files.length === 0);
  const quoted = said && quotes(state, withoutFiles, limits.quote, Infinity).join("\n\n");
  const body = paragraphs(
    measured,
    quoted,
    answer,
    said && `For all that the agents said: pleach report ${report.run}`,
  );
  const shortened = paragraphs(head, body, advice, next);
  // At the top, the headline would scroll off the screen.
  return fitsOn(screen, shortened) ? shortened : paragraphs(body, advice, head, next);
}

/** Two rows are kept for the command that was typed and for the next prompt. */
function fitsOn({ columns, rows }: Record<"columns" | "rows", number>, text: string): boolean {
  const used = text.split("\n").reduce((sum, line) => sum + Math.max(1, Math.ceil(line.length / columns)), 0);
  return used + 2 <= rows;
}

function paragraphs(...parts: string[]): string {
  return printable(parts.filter(Boolean).join("\n\n"));
}

/** The parts take their share of the total length in order of importance, which is not the order in which they are shown. */
function partsOf(state: RunState, report: Report, limits: SummaryLimits, doing: Doing = () => undefined): Parts {
  let charactersLeft = limits.total;
  function take(share: number, blocks: readonly string[], separator: string = "\n"): string {
    const text = joinWithin(Math.floor(charactersLeft * share) - RESERVED, blocks, separator);
    charactersLeft -= text.length + "\n\n".length;
    return text;
  }
  const { tasks, notices, onReady } = report;

  const head = take(0.15, [
    headline(state, report),
    ...testLines(state, report),
    facts(state, report),
    ...notices.map((notice) => `note: ${notice}`),
  ]);
  const next = take(0.2, runAdvice(state, report), "\n\n");

  // A skipped task only follows from another's failure, so skipped tasks are the first to be left out.
  const skippedLast = tasks.toSorted((a, b) => Number(a.state === "skipped") - Number(b.state === "skipped"));
  const adviceBlocks = skippedLast.map((task) => taskAdvice(state, task)).filter(Boolean);
  const advice = take(0.4, adviceBlocks, "\n\n");

  // The advice on a held task gives the findings in its change.
  const findingLines = tasks.flatMap(({ id, findings: all }) => {
    const task = findTask(state, id);
    const isAdvised = task.phase.is === "held" && needOfTask(state, task) !== null;
    return all.filter((found) => !isAdvised || !task.concerns.includes(found)).map(({ text }) => `${id}: ${text}`);
  });
  const findings = take(0.3, findingLines);

  const outputs = onReady.map(({ branch, output }) => `onReady for ${branch}:\n${indent(output, "  | ")}`);
  const published = take(0.4, [...pullRequestLines(state), ...outputs]);

  const rows = taskTable(state, tasks, doing, limits.files).map((row) => clip(row, limits.columns ?? Infinity));
  const table = take(0.5, rows);

  // A recipe's answer is drawn from what its tasks said, so it replaces their quotes, except in the full text.
  const answerBlocks =
    report.answer === null ? [] : [`The answer, in an agent's words:\n${indent(report.answer, "> ")}`];
  const answer = take(1, answerBlocks);
  // Pi shows the summary as Markdown, where only an empty line ends a quote.
  const said = answer && limits !== IN_FULL ? "" : take(1, quotes(state, tasks, limits.quote, charactersLeft), "\n\n");
  return { head, measured: paragraphs(table, published, findings), advice, said, answer, next };
}

/** The link of each pull request, and which of the open ones conflict. */
function pullRequestLines(state: RunState): string[] {
  const tasks = [...state.pullRequests].filter(hasPullRequest);
  const rows = tasks.map(({ spec, pr }) => {
    const below = state.branches.get(pr.pushed.into ?? "")?.task?.pr;
    return [`  ${spec.id}`, pr.state, below?.state === "open" ? `${pr.url}  (stacked on #${below.number})` : pr.url];
  });
  const open = tasks.flatMap(({ pr, branch }) => (pr.state === "open" && branch ? branch.name : []));
  return rows.length > 0 ? ["Pull requests:", ...alignColumns(rows), ...describeConflicts(state, new Set(open))] : [];
}

/** Joins as many whole blocks as fit in `most` characters, and says how many were left out. */
function joinWithin(most: number, blocks: readonly string[], separator: string): string {
  const kept: string[] = [];
  let length = 0;
  for (const block of blocks) {
    const cut = keepFirstLineAndEnd(block, most);
    if (length + cut.length > most) break;
    kept.push(cut);
    length += cut.length + separator.length;
  }
  if (kept.length < blocks.length) kept.push(`… and ${blocks.length - kept.length} more`);
  return kept.join(separator);
}

/** Quotes the agents, which share `total` characters evenly. A discarded task is quoted only in the full text. */
function quotes(state: RunState, tasks: readonly TaskReport[], mostEach: number, total: number): string[] {
  const isFullText = mostEach === Infinity;
  const speakers = tasks
    .filter((task) => isFullText || task.state !== "discarded")
    .flatMap((task) => speakersOf(state, task));
  if (speakers.length === 0) return [];
  const evenShare = Math.floor((total - 100) / speakers.length) - 2;
  const length = Math.min(mostEach, Math.max(SHORTEST_QUOTE, evenShare));
  const said = speakers.map(({ name, words, rest }) => {
    const cut = keepFirstLineAndEnd(indent(printable(words), "  > "), length - name.length - RESERVED, rest);
    return `  ${name}\n${cut.replace(/^(?! {2}>)/gm, "  > ")}`;
  });
  return [`In the agents' own words:\n${said[0]}`, ...said.slice(1)];
}

/** The task's agent, and its reviewer if that has approved with remarks. A refusal is quoted where the task has failed on it. */
function speakersOf(
  state: RunState,
  { id, summary, reviews }: TaskReport,
): Record<"name" | "words" | "rest", string>[] {
  const run = state.header.id;
  const review = reviews.at(-1);
  const remarks = review?.approved ? review.said : "";
  return [
    { name: id, words: (hasAgent(findTask(state, id).spec) && summary) || "", rest: `pleach logs ${run}/${id}` },
    { name: `the reviewer of ${id}, which approved`, words: remarks, rest: `pleach report ${run}` },
  ].filter(({ words }) => words !== "");
}
