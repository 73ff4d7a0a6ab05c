// Markdown for a pull request or a CI summary: of a whole run, or of one branch for `onReady`.

import { hideSecrets } from "../../system/secrets/hide.ts";
import { keepFirstLineAndEnd } from "../../system/text/cut.ts";
import { count, duration, oneLine, some } from "../../system/text/text.ts";
import { askedOf, titleOf } from "../core/model/spec.ts";
import type { RunState } from "../core/model/state.ts";
import { type CheckedBranch, outcomeOf, type Task } from "../core/model/task.ts";
import { type Action, type Need, needsOf } from "../core/needs.ts";
import { runsOn } from "../core/queue/test-facts.ts";
import { nameTests } from "../core/tasks/failing-tests.ts";
import { checksOf, passagesOf, portableText, priceOf, SHORTEST_QUOTE, usageOf } from "./account.ts";
import { detailOf } from "./advice.ts";
import { facts, headline } from "./headline.ts";
import { asWrittenBy, withoutKeywords } from "./keywords.ts";
import { type Report, titleNow, toTaskReport } from "./report.ts";
import { oneOf, shellCommand } from "./shell-command.ts";
import { testLines } from "./tests.ts";
import { standingOf } from "./words.ts";

/** GitHub allows 65,536 characters in the body of a pull request. */
const MOST_CHARACTERS = 60_000;
/** The needs, the table and the answer together stay within that, so that only the tasks' own sections can be left out. */
const MOST = { needs: 30, charactersOfNeeds: 12_000, charactersOfNeed: 1500, rows: 100, answer: 20_000, files: 30 };

export function toMarkdown(state: RunState, report: Report): string {
  const tasks = [...state.tasks.values()];
  const notes = report.notices.map((notice) => `- ${inline(state, notice.split("\n", 1)[0] ?? "")}`);
  const published = report.onReady.map(({ branch, output }) => `${code(branch)}:\n\n${quote(state, output)}`);
  const answer = report.answer && keepFirstLineAndEnd(report.answer, MOST.answer, `pleach status ${report.run} --json`);
  return joinBlocks([
    `## ${inline(state, headline(state, report))}`,
    ...testLines(state, report).map((line) => inline(state, line)),
    facts(state, report, code),
    notes.join("\n"),
    tabulateTasks(state, tasks),
    ...section("Needs you", describeNeeds(state)),
    ...section("The answer, in an agent's words", answer ? [quote(state, answer)] : []),
    ...section("What onReady printed", published),
    ...describeTasks(state, tasks, { withState: true }),
  ]);
}

/** The title and body of a pull request for one task's branch, or for the branch of the run's result. */
export function describeBranch(state: RunState, branch: CheckedBranch): { title: string; body: string } {
  const tasks = branch.task ? [branch.task] : state.result.commits.map(({ task }) => task);
  const [first = "", ...more] = tasks.map(
    ({ spec, message }) => message?.split("\n", 1)[0] ?? asWrittenBy(spec, titleOf(spec)),
  );
  const missing = branch.task ? [] : [...state.tasks.values()].filter((task) => outcomeOf(task) !== "succeeded");
  const names = missing.map((task) => `${task.spec.id} (${standingOf(state, task)})`);
  const { check } = state.settings;
  const stillFailing = runsOn(state.checks, branch.commit).findLast(({ green }) => green)?.tests?.failed ?? [];
  const known = inline(state, nameTests(stillFailing.map(({ id }) => id)));
  const without = known && `, without the tests that fail on the base too: ${known}`;
  const checked = check ? `This passed: ${code(hideSecrets(check))}${without}` : "The run has no check.";
  const body = joinBlocks([
    `Made by pleach in run ${state.header.id}. ${checked}`,
    names.length > 0 ? `Left out: ${inline(state, some(names, 20))}.` : "",
    ...new Set(tasks.flatMap(closingLines)),
    // A squash may take this text for its commit message, where a file's name in backticks counts like any word.
    ...describeTasks(state, tasks, { withState: false }).map(withoutKeywords),
  ]);
  return { title: more.length > 0 ? `${first}, and ${count(more.length, "more task")}` : first, body };
}

/** A line of the user's own prompt that says only "Closes #12" is meant for the pull request. */
function closingLines({ spec }: Task): string[] {
  const prompt = spec.kind === "agent" ? asWrittenBy(spec, askedOf(spec) ?? "") : "";
  return prompt.match(/^(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?) (?:[\w.-]+\/[\w.-]+)?#\d+(?=\.?\s*$)/gim) ?? [];
}

/** An agent's reply to a reviewer. It is posted under the user's name, and as a quote it commands no bot. */
export function describeAnswer(state: RunState, answer: string): string {
  const said = quote(state, keepFirstLineAndEnd(answer.trim() || "(no words)", MOST_CHARACTERS / 6));
  return `The agent's answer, posted by pleach:\n\n${said}`;
}

function section(title: string, blocks: readonly string[]): string[] {
  return blocks.length > 0 ? [`### ${title}`, ...blocks] : [];
}

function tabulateTasks(state: RunState, tasks: readonly Task[]): string {
  if (tasks.length === 0) return "";
  const rows = tasks.slice(0, MOST.rows).map((task) => {
    const cells = [task.spec.id, titleNow(task), standingOf(state, task), priceOf(task), duration(task.used.ms)];
    return `| ${cells.map((cell) => inline(state, cell)).join(" | ")} |`;
  });
  const more = tasks.length > MOST.rows ? [`\nAnd ${count(tasks.length - MOST.rows, "more task")}.`] : [];
  return ["| Task | Title | State | Cost | Time |", "|---|---|---|--:|--:|", ...rows, ...more].join("\n");
}

function describeNeeds(state: RunState): string[] {
  const needs = needsOf(state);
  const shown = needs.slice(0, MOST.needs);
  const length = Math.min(MOST.charactersOfNeed, Math.floor(MOST.charactersOfNeeds / shown.length));
  const more = needs.length > shown.length ? [`And ${needs.length - shown.length} more: ${code("pleach ls")}`] : [];
  return [...shown.map((need) => describeNeed(state, need, length)), ...more];
}

function describeNeed(state: RunState, need: Need, length: number): string {
  const detail = detailOf(state, need, length);
  // A command that was cut short would not work.
  const typed = (action: Action): string => code(shellCommand(action), Infinity);
  const commands = [
    need.look && `- To look: ${typed(need.look)}`,
    need.decide.length > 0 && `- Next: ${oneOf(need.decide.map(typed))}`,
  ];
  const blocks = [
    `**${inline(state, need.why)}.**`,
    detail && quote(state, detail),
    commands.filter(Boolean).join("\n"),
  ];
  return blocks.filter(Boolean).join("\n\n");
}

function describeTasks(state: RunState, tasks: readonly Task[], { withState }: { withState: boolean }): string[] {
  const quoteLength = Math.max(SHORTEST_QUOTE, Math.floor(MOST_CHARACTERS / 4 / tasks.length));
  return tasks.map((task) => {
    const report = toTaskReport(state, task);
    const { id, title, files, findings, commit, error } = report;
    const usage = inline(state, usageOf(task));
    const asCommit = commit ? `, as ${commit.slice(0, 7)}` : "";
    const list = [
      withState ? `**${standingOf(state, task)}**${asCommit}; ${usage}` : usage,
      ...(task.phase.is === "skipped" ? [`Why: ${inline(state, error ?? "")}`] : []),
      ...(withState && task.pr ? [`Pull request, ${task.pr.state}: ${inline(state, task.pr.url)}`] : []),
      ...(files.length > 0 ? [`Files: ${listFiles(files)}`] : []),
      ...checksOf(state, task).map((sentence) => inline(state, sentence)),
      ...findings.map(({ kind, text }) => `Finding ${code(kind)}: ${inline(state, text)}`),
    ];
    const blocks = [`### ${inline(state, `${id}: ${title}`)}`, list.map((item) => `- ${item}`).join("\n")];

    // The needs have the errors, and a command's output is of use only there.
    for (const { kind, heading, text } of passagesOf(state, task, report, quoteLength)) {
      if (kind === "error" || kind === "output") continue;
      blocks.push(inline(state, kind === "review" ? heading : `${heading}:`));
      if (text) blocks.push(quote(state, text));
    }
    return blocks.join("\n\n");
  });
}

function listFiles(files: readonly string[]): string {
  const named = files
    .slice(0, MOST.files)
    .map((file) => code(file))
    .join(", ");
  return files.length > MOST.files ? `${named} and ${files.length - MOST.files} more` : named;
}

/** Joins whole blocks up to the size limit, and says how many were left out. */
function joinBlocks(blocks: readonly string[]): string {
  const all = blocks.filter(Boolean);
  const kept: string[] = [];
  let length = 0;
  for (const block of all) {
    length += block.length + "\n\n".length;
    if (length > MOST_CHARACTERS) break;
    kept.push(block);
  }
  const omitted = all.length - kept.length;
  if (omitted > 0) kept.push(`${count(omitted, "more part")} did not fit. For all: \`pleach report --html\``);
  return `${kept.join("\n\n")}\n`;
}

function quote(state: RunState, text: string): string {
  const lines = withoutKeywords(portableText(state, text))
    .trim()
    .split("\n")
    .map((line) => line.trim());
  const quoted = lines.map((line, at) => {
    if (line === "") return ">";
    // Markdown joins the lines of a paragraph, unless a line ends with two spaces.
    const lineBreak = lines[at + 1] ? "  " : "";
    return `> ${escape(line)}${lineBreak}`;
  });
  return quoted.join("\n");
}

function inline(state: RunState, text: string): string {
  return escape(withoutKeywords(oneLine(portableText(state, text), 1000)));
}

/**
 * Makes a line render as plain text, except that URLs stay links. The last step puts an invisible word joiner into
 * `@name`, `#12` and `GH-12`, so that the text mentions no person and closes no issue.
 */
function escape(line: string): string {
  return line
    .replace(/[\\`*[\]|~]|\$(?=.*\$)|(?<![\p{L}\d])_|_(?![\p{L}\d])/gu, "\\$&")
    .replace(/&(?=#?\w+;)/g, "&amp;")
    .replaceAll("<", "&lt;")
    .replace(/^[#>+=-]|(?<=^\d+)[.)](?!\S)/, "\\$&")
    .replace(/(?<![\w/])[@#](?=\w)|(?<=\w)#(?=\d)|(?<=\bGH)-(?=\d)/gi, "$&\u2060");
}

/** A code span, whose fence is longer than any run of backticks in the text. */
function code(text: string, max: number = 300): string {
  const line = oneLine(text, max);
  const longestRun = Math.max(0, ...(line.match(/`+/g) ?? []).map(({ length }) => length));
  const fence = "`".repeat(longestRun + 1);
  return longestRun > 0 ? `${fence} ${line} ${fence}` : `${fence}${line}${fence}`;
}
