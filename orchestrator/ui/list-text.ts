// Lays out `pleach ls`: a paragraph for each need, a table of the other tasks, and the totals.

import { styleText } from "node:util";
import { clip, count, duration, oneLine, printable } from "../../system/text/text.ts";
import type { Need } from "../core/needs.ts";
import { commandLines, sentenceOf } from "../reports/advice.ts";
import { titleNow } from "../reports/report.ts";
import { oneOf, shellCommand } from "../reports/shell-command.ts";
import { alignColumns } from "../reports/task-table.ts";
import { standingOf } from "../reports/words.ts";
import { type Listed, needOfGroup } from "./listed.ts";

/** How many of the tasks that share one need are named. */
const MOST_SHARING = 10;
const INDENT = "  ";
/** A shorter gist would say nothing, so it takes a second line. */
const SHORTEST_GIST = 40;

type Screen = Record<"columns" | "rows", number>;

/**
 * The tasks must be in order of urgency. If they do not fit on the screen, each need gets its reason and its commands on a
 * line each, so that the most urgent does not scroll away so soon. The text is printable, apart from its own styles.
 */
export function describeList(tasks: readonly Listed[], now: number, screen: Screen): string {
  const { needing = [], others = [] } = Object.groupBy(tasks, ({ need }) => (need ? "needing" : "others"));
  const groups = [...Map.groupBy(needing, ({ need }) => need).values()].flatMap((group) => {
    const need = needOfGroup(group);
    return need ? { headings: headingsOf(group, now, screen), need } : [];
  });
  const totals = `${count(tasks.length, "open task")}, ${needing.length} ${needing.length === 1 ? "needs" : "need"} you.`;
  const joined = (paragraphs: string[][]): string[] =>
    [...paragraphs, tableOf(others, screen), [totals]]
      .filter(({ length }) => length > 0)
      .flatMap((lines) => ["", ...lines]);

  const full = joined(groups.map(({ headings, need }) => [...headings, ...inFull(need, screen)]));
  if (full.length < screen.rows) return full.slice(1).join("\n");
  const brief = joined([groups.flatMap(({ headings, need }) => [...headings, ...inBrief(need, screen)])]);
  return brief.slice(1).join("\n");
}

function inFull(need: Need, { columns }: Screen): string[] {
  const width = columns - INDENT.length;
  // A command is never broken, so that it can be copied.
  const commands = commandLines(need).flatMap((line) =>
    line.length > width && line.startsWith("Next:")
      ? need.decide.map((action, at) => `${at === 0 ? "Next:" : "   or"} ${shellCommand(action)}`)
      : line,
  );
  return [...wrapped(sentenceOf(need), width), ...commands].map((line) => INDENT + printable(line));
}

/** The choices after the first are named by their command alone, which takes the same task. */
function inBrief(need: Need, { columns }: Screen): string[] {
  const width = columns - INDENT.length;
  const [first, ...more] = need.decide;
  const verbs = [...new Set(more.map(({ command }) => command))].filter((verb) => verb !== first?.command);
  const steps = [need.look, first].flatMap((action) => (action ? shellCommand(action) : []));
  const otherwise = verbs.length > 0 ? ` (or ${oneOf(verbs).replace(", or ", ", ")})` : "";
  const together = steps.join(", then ") + otherwise;
  const commands =
    together.length <= width || steps.length < 2 ? [together] : [`${steps[0]}, then`, steps[1] + otherwise];
  const reason = sentenceOf(need, Math.max(width - need.why.length - ": ".length, SHORTEST_GIST));
  return [...wrapped(reason, width), ...commands].map((line) => INDENT + printable(line));
}

function headingsOf(group: readonly Listed[], now: number, { columns }: Screen): string[] {
  const headings = group.slice(0, MOST_SHARING).map((listed) => {
    const name = nameOf(listed);
    const facts = [ago(now - listed.state.createdAt), behindOf(listed), placeOf(listed), listed.task.pr?.url];
    const about = printable(`(${facts.filter(Boolean).join(", ")})`);
    const room = Math.max(columns - name.length - about.length - 2 * INDENT.length, SHORTEST_GIST);
    const title = clip(printable(titleNow(listed.task)), room);
    return `${styleText("bold", `${name}  ${title}`)}  ${styleText("dim", about)}`;
  });
  return group.length > MOST_SHARING
    ? [...headings, `and ${count(group.length - MOST_SHARING, "more task")}`]
    : headings;
}

function tableOf(tasks: readonly Listed[], { columns }: Screen): string[] {
  const rows = tasks.map((listed) => [
    nameOf(listed),
    standingOf(listed.state, listed.task),
    oneLine(titleNow(listed.task), 40),
    oneLine([listed.task.pr?.url, placeOf(listed), behindOf(listed), listed.doing].filter(Boolean).join(" · "), 500),
  ]);
  // A link that is cut is of no use.
  return alignColumns(rows).map((row, at) => (tasks[at]?.task.pr ? row : clip(row, columns)));
}

/** Breaks a line between words. */
function wrapped(line: string, width: number): string[] {
  if (line.length <= width) return [line];
  return line.match(new RegExp(String.raw`\S.{0,${Math.max(width - 1, 1)}}(?= |$)|\S+`, "gu")) ?? [];
}

function nameOf({ state, task }: Listed): string {
  return `${state.header.id}/${task.spec.id}`;
}

function placeOf({ repo, isElsewhere }: Listed): string {
  return isElsewhere ? `in ${oneLine(repo.root, 200)}` : "";
}

function behindOf({ state, behind }: Listed): string {
  return behind ? `${count(behind, "commit")} behind ${state.header.target}` : "";
}

function ago(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${duration(minutes * 60_000)} ago`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours}h ago` : `${Math.floor(hours / 24)} days ago`;
}
