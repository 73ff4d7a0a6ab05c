// What pleach says to agents about their task.
import { clip, indent, oneLine, some } from "../../../system/text.ts";
import type { Merged } from "../../../worktrees/merge.ts";
import type { Rejection } from "../core/records.ts";
import { isReadOnly, type TaskSpec, titleOf } from "../core/spec.ts";
import { findTask, type RunState } from "../core/state.ts";
import { depthOf, type Task } from "../core/task.ts";
import { toTaskReport } from "../reports/report.ts";

const SUMMARIES_CHARACTERS = 32_000;
const LISTED = 30;

export const GO_ON =
  "You were interrupted. Your files are as you left them, but nothing that you had started is still running. Go on with the task, and finish it.";

export const WARNING = "A warning from pleach, not from the user:";

export const REWOUND =
  "Your files are as they were at this point in the conversation, and nothing that you had started is still running. Go on from here.";

/** For the system prompt. */
export function briefing(state: RunState, spec: TaskSpec): string {
  const { settings } = state;
  const protect = [...(settings.protect ?? []), ...(spec.protect ?? [])];
  const writing = [
    "The files that you leave there are merged for you, so do not commit, push or switch branches unless the task says so.",
    spec.check && `\`${spec.check}\` must pass on them.`,
    settings.check &&
      (settings.deferCheck
        ? `\`${settings.check}\` must pass once every task is merged, and may well fail until then.`
        : `They are merged only if \`${settings.check}\` passes afterwards.`),
    protect.length > 0 && `Do not change these protected paths: ${protect.join(", ")}.`,
    "If you need network ports, use the ten from $PLEACH_PORT up.",
  ];
  return [
    "You are one of several agents working side by side, each on its own task. The working directory is your own copy of the project: stay in it.",
    ...(isReadOnly(spec, settings) ? [] : writing),
    (spec.hold || settings.separate || depthOf(findTask(state, spec.id)) >= settings.maxDepth) &&
      "You may not delegate.",
    "Decide for yourself, and ask only if you cannot go on otherwise. Your last message is your report. Keep it short, and cover progress, key decisions, next steps, and critical context for whoever goes on.",
  ]
    .filter(Boolean)
    .join(" ")
    .concat(spec.instructions ? `\n\n${spec.instructions}` : "");
}

/** The prompt as it was written, then what the tasks before it reported. */
export function firstMessage(state: RunState, spec: TaskSpec): string {
  if (spec.kind === "branch")
    return `Your task is to get the branch ${spec.name} merged, keeping all that it set out to do.`;
  const reports = spec.after.flatMap((id) => {
    const { summary } = findTask(state, id);
    return summary
      ? [`<report task="${id}">\n${clip(summary, Math.max(200, SUMMARIES_CHARACTERS / spec.after.length))}\n</report>`]
      : [];
  });
  const context =
    reports.length > 0
      ? [
          "The tasks before yours have finished, and their work is in your files. They reported:",
          clip(reports.join("\n"), 2 * SUMMARIES_CHARACTERS),
        ]
      : [];
  return [spec.kind === "agent" ? spec.prompt : "", ...context].join("\n\n");
}

export interface Rebase {
  merged: Merged;
  /** The subjects of what was merged since its files were last brought up to date. */
  subjects: string[];
  tip: string;
  /** Its files before. */
  snapshot: string;
}

/** Why the task is back, and what has been done to its files. */
export function returnMessage(
  state: RunState,
  { rejection, inbox, delegated }: Task,
  rebase: Rebase | null,
): string | null {
  const parts = [
    rejection && whyBack(rejection, rebase?.tip),
    delegated.length > 0 && howDelegatedEnded(state, delegated),
    ...(rebase ? whatChanged(rebase) : []),
  ].filter(Boolean);
  if (!rejection && inbox.every(({ optional }) => optional))
    parts.unshift("Go on with the task from where you left off, and finish it.");
  if (rejection) parts.push("Then report on the whole task again, since your last message replaces the earlier one.");
  return parts.join("\n\n") || null;
}

function howDelegatedEnded(state: RunState, tasks: readonly Task[]): string {
  const reports = tasks.map((task) => {
    const { id, state: outcome, error, summary } = toTaskReport(state, task);
    return `<report task="${id}" state="${outcome}">\n${clip(error ?? summary ?? "", Math.max(200, SUMMARIES_CHARACTERS / tasks.length))}\n</report>`;
  });
  return `The tasks that you delegated have ended. The work of those that are merged is in your files.\n\n${clip(reports.join("\n"), 2 * SUMMARIES_CHARACTERS)}`;
}

function whyBack(rejection: Rejection, tip: string = "HEAD"): string {
  switch (rejection.kind) {
    case "conflict":
      return rejection.elsewhere
        ? `Your change was not merged, because you made it on another commit than the one that you were given. It has been carried over to that one, and conflicts in: ${some(rejection.files, LISTED)}. Make those files right, remove every conflict marker, and do not switch commits again.`
        : "Your change was not merged, because it conflicts with work that was merged meanwhile.";
    case "markers":
      return `Your change was not merged, because conflict markers are left in: ${some(rejection.files, LISTED)}. Resolve them.`;
    case "protected":
      return `Your change was not merged, because it changes protected paths: ${some(rejection.files, LISTED)}. Put them back as they are in commit ${tip.slice(0, 12)}, remove any that you added, and do the task without touching them.`;
    case "check": {
      const [where, without] = rejection.own
        ? ["on your files", "weakening"]
        : ["together with the work merged so far", "undoing that work or weakening"];
      return `Your change was not merged: ${where}, ${rejection.verdict.account}. Find the cause and fix it, without ${without} the check. The end of its output:\n\n${indent(rejection.verdict.output, "    ")}`;
    }
  }
}

function whatChanged({ merged: { conflicts, notes }, subjects, snapshot }: Rebase): string[] {
  const list = (lines: readonly string[]): string =>
    lines
      .slice(0, LISTED)
      .map((line) => `- ${oneLine(line, 300)}`)
      .join("\n");
  return [
    subjects.length > 0 ? `This was merged meanwhile, and is now in your files:\n${list(subjects)}` : "",
    conflicts.length > 0
      ? `These files conflict: ${some(conflicts, LISTED)}\n${list(notes)}\nBetween the markers, the merged work comes first and yours second. Keep what both set out to do, and remove every marker. There is no git merge to finish or abort: just edit the files. Your own version of a file is at \`git show ${snapshot.slice(0, 12)}:PATH\`.`
      : "",
  ];
}

export function overlapWarning(other: Task, files: readonly string[]): string {
  const where = other.phase.is === "merged" ? "which is merged already" : "which is under way beside yours";
  return `${WARNING} your change to ${some(files, LISTED)} would conflict with that of task ${other.spec.id} ("${titleOf(other.spec)}"), ${where}. If your task allows, keep your edits there small or put them elsewhere. Otherwise go on: whoever is merged later gets the conflict to resolve.`;
}
