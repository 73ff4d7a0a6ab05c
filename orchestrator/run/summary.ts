// A run's account in words. What pleach measured comes first. What agents said stands apart, quoted.
import { clip, count, dollars, duration, indent, printable, some } from "../../system/text.ts";
import { resultBranch } from "./journal/files.ts";
import type { Setback } from "./journal/records.ts";
import { hasAgent } from "./plan/spec.ts";
import type { Report, TaskReport } from "./report.ts";
import { type RunState, TASK_STATES, taskOf } from "./state/state.ts";

const QUOTE_CHARACTERS = 2000;
const ERROR_LINES = 12;

/** `doing` says what a live task is doing. */
export function summarize(
  state: RunState,
  report: Report,
  doing: (task: string) => string | undefined = () => undefined,
): string {
  const sections = [
    [headline(state, report), facts(state, report), ...report.notices.map((notice) => `note: ${notice}`)],
    table(report.tasks, doing),
    ...report.tasks.map((task) => trouble(state, task)),
    quotes(state, report.tasks),
    nextSteps(state, report),
  ];
  return printable(
    sections
      .filter((lines) => lines.length > 0)
      .map((lines) => lines.join("\n"))
      .join("\n\n"),
  );
}

export function destinationName({ header }: RunState): string {
  return header.destination === "files" ? "your working files" : (header.target ?? "a detached HEAD");
}

export function tally({ byState }: RunState): string {
  return TASK_STATES.flatMap((name) => (byState[name].size > 0 ? [`${byState[name].size} ${name}`] : [])).join(", ");
}

export function describeSetback(setback: Setback): string {
  switch (setback.kind) {
    case "conflict":
      return `it conflicts with merged work in ${some(setback.files)}`;
    case "markers":
      return `conflict markers are left in ${some(setback.files)}`;
    case "protected":
      return `it changes the protected ${some(setback.files)}`;
    case "check":
      return `with it, ${setback.verdict.account}`;
  }
}

export function headline(state: RunState, report: Report): string {
  const commits = state.landings.reduce((sum, { links }) => sum + links.length, 0);
  const landed =
    commits > 0
      ? `${count(commits, "commit")} landed ${state.header.destination === "files" ? "in" : "on"} ${destinationName(state)}`
      : null;
  const waiting =
    state.links.length > 0
      ? `${count(state.links.length, "commit")} ${state.undone ? "taken back" : "not landed"}`
      : null;
  const landing =
    [landed, waiting].filter(Boolean).join(", ") || (report.state === "running" ? null : "nothing landed");
  return `Run ${report.run} ${report.state === "running" ? "is running" : report.state}: ${[tally(state), landing].filter(Boolean).join("; ")}.`;
}

function facts(state: RunState, { check, checks, flaky, cost, ms, tasks }: Report): string {
  const flakiness = flaky > 0 ? `; flaky: ${count(flaky, "tree")} passed only when run again` : "";
  const unpriced = tasks.some((task) => task.cost === null && hasAgent(taskOf(state, task.id).spec));
  const spent = cost === null ? "unknown" : `${unpriced ? "at least " : ""}${dollars(cost)}`;
  const paid = [...state.tasks.values()].some((task) => hasAgent(task.spec));
  return [
    check === null
      ? "The result is unchecked: no check is set."
      : `The check \`${clip(check, 80)}\` ran ${count(checks, "time")}${flakiness}.`,
    ...(paid ? [`Cost ${spent}${state.settings.budget ? ` of ${dollars(state.settings.budget)}` : ""}.`] : []),
    `Time ${duration(ms)}.`,
  ].join(" ");
}

function table(tasks: readonly TaskReport[], doing: (task: string) => string | undefined): string[] {
  const rows = tasks.map((task) => [
    task.id,
    task.state,
    task.cost === null ? "-" : dollars(task.cost),
    duration(task.ms),
    doing(task.id) ??
      [some(task.files, 3), task.repairs > 0 ? `(${count(task.repairs, "repair")})` : ""].filter(Boolean).join(" "),
  ]);
  const widths = [0, 1, 2, 3].map((column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  return rows.map((row) => `  ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ")}`.trimEnd());
}

function trouble(state: RunState, task: TaskReport): string[] {
  const name = `${state.header.id}/${task.id}`;
  if (task.question !== null) return [`${task.id} is waiting: ${task.question}`, `  pleach send ${name} ANSWER`];
  const { ending, spec } = taskOf(state, task.id);
  if (task.state === "skipped") return [`${task.id} was skipped: ${task.error}.`];
  if (!ending || (ending.cut === "run" && !task.worktree)) return [];
  const [first, ...rest] = ending.error.split("\n");
  const again =
    spec.kind === "branch" && !spec.resolve ? `pleach merge --resolve ${task.branch}` : `pleach retry ${name}`;
  const raise = { budget: "--budget DOLLARS", timeout: "--timeout DURATION", turns: "--max-turns N" }[
    task.reason as string
  ];
  return [
    `${task.id} ${task.state === "failed" ? "failed" : "was stopped"}: ${first}`,
    ...(rest.length > ERROR_LINES ? ["…", ...rest.slice(-ERROR_LINES)] : rest).map((line) => `  ${clip(line, 300)}`),
    ...(task.worktree
      ? [`  Its files are kept in ${task.worktree}`]
      : task.branch
        ? [`  Its work is on ${task.branch}`]
        : []),
    `  Next: ${raise ? `pleach resume ${state.header.id} ${raise}` : again}${task.session || spec.kind === "command" ? `   (or read: pleach logs ${name})` : ""}`,
  ];
}

function quotes(state: RunState, tasks: readonly TaskReport[]): string[] {
  const said = tasks.flatMap(({ id, summary }) =>
    summary && hasAgent(taskOf(state, id).spec)
      ? [`  ${id}`, indent(clip(printable(summary), QUOTE_CHARACTERS), "  > ")]
      : [],
  );
  return said.length > 0 ? ["In the agents' own words:", ...said] : [];
}

function nextSteps(state: RunState, report: Report): string[] {
  const { run, error } = report;
  const [first, ...rest] = error?.split("\n") ?? [];
  const problem = error ? [`error: ${first}`, ...rest.map((line) => `  ${line}`)] : [];
  if (report.state === "running") return [`To follow it: pleach watch ${run}`];
  if (report.state === "interrupted") return [...problem, `Nothing is lost. To go on: pleach resume ${run}`];
  if (error || state.links.length === 0) return problem;
  const land =
    state.header.target === null && state.header.destination === "branch" ? "" : ` To land it: pleach land ${run}`;
  return [`The result is on ${resultBranch(run)}.${land}`];
}
