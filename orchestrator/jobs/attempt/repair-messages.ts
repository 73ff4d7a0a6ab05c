// Words the message for an agent whose task has come back to it: why it is back, and what has happened to its files.

import { clip, indent, oneLine, some } from "../../../system/text/text.ts";
import type { Merged } from "../../../worktrees/merge/merge.ts";
import type { CommandResult } from "../../core/model/check-run.ts";
import { destinationName } from "../../core/model/names.ts";
import type { Rejection } from "../../core/model/records.ts";
import type { RunState } from "../../core/model/state.ts";
import { isHeldBy, type Task } from "../../core/model/task.ts";
import {
  describeFailure,
  evidenceOf,
  failingTestsOf,
  listFailures,
  MOST_FOR_AN_AGENT,
  nameTests,
} from "../../core/tasks/failing-tests.ts";
import { REPORT_AGAIN } from "../../core/tasks/inspection.ts";
import { describeRejection } from "../../core/tasks/rejections.ts";
import { toTaskReport } from "../../reports/report.ts";
import { MOST_LISTED, quoteReports } from "./briefing.ts";

const RIVAL_CHARACTERS = 5000;
const MOST_NEW_LINES = 10;
/** Times and the numbers of worktrees differ from one run of the check to the next. */
const VOLATILE = /[\d.]+ ?m?s\b|(?<=duration\w*:? |check-|work-)[\d.]+/g;

/** What came of merging the task's change onto the result's tip. */
export interface Rebase {
  merged: Merged;
  tip: string;
  /** The commit with the task's files from before this merge. */
  snapshot: string;
  /** The subjects of what was merged since the task's files were last brought up to date. */
  subjects: string[];
  /** The messages of the commits that the task conflicts with. A task's commit says what was asked and what was reported. */
  rivals: string[];
  /** Whether any file has conflict markers. */
  hasMarkers: boolean;
  /** Paragraphs about the conflicts that have no markers. */
  unmarked: string[];
}

export function returnMessage(state: RunState, task: Task, rebase: Rebase): string | null {
  const { rejection, inbox, delegated } = task;
  const hasNoInstruction = !rejection && inbox.every(({ optional }) => optional);
  const parts = [
    hasNoInstruction && "Go on with the task from where you left off, and finish it.",
    ...(rejection ? [whyRejected(rejection, rebase.tip), ...repairHints(state, task, rejection)] : []),
    delegated.length > 0 && howDelegatedEnded(state, delegated),
    ...whatChanged(rebase, { isResultRed: failsOnBaseToo(rejection) }),
    rejection && REPORT_AGAIN,
  ];
  return parts.filter(Boolean).join("\n\n") || null;
}

/** In a conversation the agent does not reply to this, so a conflict waits until the user says who is to resolve it. */
export function syncMessage(state: RunState, { drivenByUser }: Task, rebase: Rebase): string {
  const hasConflicts = rebase.merged.conflicts.length > 0;
  const parts = [
    `The user has brought your files up to date with ${destinationName(state)}. Your own work is still in them, and nothing that you had started is still running.`,
    ...whatChanged(rebase, { isResultRed: false }),
    drivenByUser && hasConflicts && "The user may resolve this, or ask you to. The work cannot land before that.",
    !drivenByUser && "Go on with the task from where you left off, and finish it.",
  ];
  return parts.filter(Boolean).join("\n\n");
}

function failsOnBaseToo(rejection: Rejection | null): boolean {
  return rejection?.kind === "check" && rejection.onBase !== undefined;
}

function whyRejected(rejection: Rejection, tip: string): string {
  const files = "files" in rejection ? some(rejection.files, MOST_LISTED) : "";
  const output = "verdict" in rejection ? evidenceOf(rejection.verdict) : "";
  switch (rejection.kind) {
    case "conflict":
      if (rejection.elsewhere)
        return `Your change was not merged, because you made it on another commit than the one that you were given. It has been carried over to that one, and conflicts in: ${files}. Make those files right, remove every conflict marker, and do not switch commits again. Your own versions are in the commit "The files as they stood", which \`git log\` lists.`;
      return `Your change was not merged, because it conflicts with work that was merged meanwhile.${rejection.tried ? " Simply keeping both sides was tried, and failed the check." : ""}`;
    case "markers":
      return `Your change was not merged, because conflict markers are left in: ${files}. Resolve them.`;
    case "links":
      return `Your change was not merged, because these links lead out of the project, to files that a fresh clone would not have: ${files}. Use a relative link that stays inside the project, or put the file itself there.`;
    case "protected":
      return `Your change was not merged, because it changes protected paths: ${files}. Put them back as they are in commit ${tip.slice(0, 12)}, remove any that you added, and do the task without touching them.`;
    case "review":
      return `Your change was not merged, because its reviewer asks for changes. Make them, or say in your report why not: the reviewer reads that, and looks again. In its words:\n\n${rejection.said || "It gave no reason."}`;
    case "hook": {
      const remedy = rejection.ofMessage
        ? "Give a subject that it accepts, as `Commit: SUBJECT` on the line before your outcome. If it wants a trailer, make a commit that has it, with --allow-empty if need be."
        : "Fix what it objects to, and leave the hook as it is.";
      return `Your change was not merged: ${rejection.verdict.account}. ${remedy} ${output}`;
    }
    case "check": {
      const { account, changedFiles } = rejection.verdict;
      if (changedFiles)
        return `Your change was not merged: with it, ${account}. Running the check must leave the project's files as they are. If it generates ${some(changedFiles, MOST_LISTED)}, run it and keep the result among your files. Otherwise put them back as they were, and stop the check or your tests from touching them, for example by working in a temporary folder.`;
      if (rejection.onBase) return `${aboutRedBase(rejection.verdict, rejection.onBase)} ${output}`;
      const failure = describeFailure(rejection.verdict);
      if (rejection.own)
        return `Your change was not merged: on your files, ${failure}. Find the cause and fix it, without weakening the check. ${output}`;
      return `Your change was not merged: together with the work merged so far, ${failure}. Find the cause and fix it, without undoing that work or weakening the check. ${output}`;
    }
  }
}

function aboutRedBase(now: CommandResult, onBase: CommandResult): string {
  const before = new Set(onBase.tests?.failed.map(({ id }) => id));
  const added = failingTestsOf(now).flatMap(({ id }) => (before.has(id) ? [] : id));
  const sentences = [
    `Your change cannot land yet: ${describeFailure(now)}.`,
    before.size > 0
      ? `These tests already failed before you began, without any task's work: ${nameTests([...before], MOST_LISTED)}.`
      : "The check already failed before you began, without any task's work.",
    before.size > 0 && added.length > 0 && `These did not fail then: ${nameTests(added, MOST_LISTED)}.`,
    "If you can fix the cause without weakening the check, and that fits your task, do so.",
    "Otherwise change nothing, say why, and end with `Outcome: blocked`. Your work is then kept as it is, and the user decides.",
  ];
  return sentences.filter(Boolean).join(" ");
}

/** What the agent cannot find out from its own files: the log, what was ignored, and how this repair compares with the last. */
function repairHints({ settings }: RunState, task: Task, rejection: Rejection): string[] {
  const { used, usedBefore, lastRejection, findings } = task;
  const hints: string[] = [];
  if ("verdict" in rejection) {
    const access =
      settings.sandbox || settings.cluster ? ", which only the user can reach" : " (you may read it there)";
    hints.push(`The full log is ${rejection.verdict.log}${access}`);
    const ignored = findings.filter(({ kind }) => kind === "ignored").flatMap(({ files }) => files);
    if (ignored.length > 0)
      hints.push(
        `Git ignores ${some(ignored, MOST_LISTED)}, which you made. Ignored files are not merged, so that ran without them.`,
      );
  }
  const isOptional = failsOnBaseToo(rejection);
  const round = used.repairs - usedBefore.repairs;
  const progress = [
    round > 0 &&
      `This is repair ${round} of ${task.spec.repairs ?? settings.repairs}${isOptional ? "" : ", after which the task fails"}.`,
    lastRejection && compareRejections(lastRejection, rejection),
  ];
  return [...hints, progress.filter(Boolean).join(" ")];
}

function compareRejections(before: Rejection, now: Rejection): string {
  // Only the agent can tell whether two reviews raise the same problems.
  if (before.kind === "review" && now.kind === "review") return "";
  if (describeRejection(before) !== describeRejection(now))
    return `It differs from last time, which was: ${describeRejection(before)}.`;
  const seen = new Set(outputLines(before).map((line) => line.replace(VOLATILE, "")));
  const newLines = outputLines(now).filter((line) => !seen.has(line.replace(VOLATILE, "")));
  if (newLines.length > 0) {
    const shown = newLines.slice(0, MOST_NEW_LINES).map((line) => clip(line, 200));
    return `It differs from last time in these lines:\n\n${indent(shown.join("\n"), "    ")}`;
  }
  return outputLines(now).length < seen.size
    ? "Less is wrong than last time, and nothing is new."
    : "It failed in the same way as last time, so your last change did not reach the cause.";
}

function outputLines(rejection: Rejection): string[] {
  if (!("verdict" in rejection)) return [];
  const text = listFailures(rejection.verdict, MOST_FOR_AN_AGENT) || rejection.verdict.output;
  return text.match(/\S.*/g) ?? [];
}

function howDelegatedEnded(state: RunState, tasks: readonly Task[]): string {
  const reports = tasks.map((task) => {
    const { id, error, summary } = toTaskReport(state, task);
    const findings = task.concerns.map(({ text }) => text).join("; ");
    const whyHeld = isHeldBy(task, "findings") ? `It is held for a person to decide: ${findings}\n` : "";
    return { attributes: `task="${id}" state="${task.phase.is}"`, text: whyHeld + (error ?? summary ?? "") };
  });
  return `The tasks that you delegated have ended. The work of those that are merged is in your files.\n\n${quoteReports(reports)}`;
}

function whatChanged(rebase: Rebase, { isResultRed }: { isResultRed: boolean }): string[] {
  const { merged, subjects, rivals, snapshot } = rebase;
  const paragraphs: string[] = [];
  const what = isResultRed ? "This work waits to land together with yours" : "This was merged meanwhile";
  if (subjects.length > 0) paragraphs.push(`${what}, and is now in your files:\n${bullets(subjects)}`);
  if (merged.conflicts.length > 0) {
    const advice = rebase.hasMarkers
      ? "Between the markers, the merged work comes first and yours second. Keep what both set out to do, and remove every marker."
      : "Keep what both sides set out to do.";
    paragraphs.push(
      `These files conflict: ${some(merged.conflicts, MOST_LISTED)}\n${bullets(merged.notes)}\n${advice} There is no git merge to finish or abort: just edit the files. Your own version of a file is at \`git show ${snapshot.slice(0, 12)}:PATH\`, and the merged work's at \`git show ${rebase.tip.slice(0, 12)}:PATH\`.`,
    );
  }
  paragraphs.push(...rebase.unmarked);
  if (rivals.length > 0) {
    const commits = rivals.map((text) => `<commit>\n${clip(text, RIVAL_CHARACTERS)}\n</commit>`).join("\n");
    paragraphs.push(
      `This is what the other work in those files was for. It is there to inform you, and is no task of yours:\n\n${commits}`,
    );
  }
  return paragraphs;
}

function bullets(lines: readonly string[]): string {
  return lines
    .slice(0, MOST_LISTED)
    .map((line) => `- ${oneLine(line, 300)}`)
    .join("\n");
}
