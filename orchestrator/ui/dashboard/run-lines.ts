// The dashboard's lines about a run as a whole, or about all open tasks: the title, the merge queue and the progress.

import { hideSecrets } from "../../../system/secrets/hide.ts";
import { count, dollars, duration, oneLine, some } from "../../../system/text/text.ts";
import type { RunView } from "../../client/view.ts";
import { followed } from "../../core/landing/follow.ts";
import { untriedGates } from "../../core/model/guess.ts";
import { destinationName } from "../../core/model/names.ts";
import { hasAgent } from "../../core/model/spec.ts";
import { isBase, runningTime, type RunState } from "../../core/model/state.ts";
import { runStatus } from "../../core/status.ts";
import { costOf, runCost } from "../../reports/report.ts";
import { describeCounts, describeTrial } from "../../reports/tests.ts";
import { lacksCheck } from "../../reports/unchecked.ts";
import { isSeparate } from "../../settings/route.ts";
import { type Item, orderItems, wordOf } from "./rows.ts";

const ENDED = ["merged", "done", "discarded", "failed", "stopped", "skipped"] as const;

export function titleLine(view: RunView): string {
  const { state } = view;
  const status = !state.supervisor || state.halt ? ` · ${runStatus(state)}` : "";
  return `${state.header.id} → ${oneLine(destinationName(state), 40)}${status} · ${countWords(orderItems(view))}`;
}

export function openTitleLine(items: readonly Item[]): string {
  if (items.length === 0) return "No task is open. n starts one.";
  return `${count(items.length, "open task")} · ${countWords(items)}`;
}

/** How many of the listed tasks need the user, and what the listed tasks have cost. */
export function totalsLine(items: readonly Item[]): string {
  const needing = items.filter(({ need }) => need).length;
  const spent = items.reduce((sum, { task }) => sum + (costOf(task) ?? 0), 0);
  const repositories = new Set(items.map(({ repo }) => repo?.commonDir)).size;
  const parts = [
    `${needing} ${needing === 1 ? "needs" : "need"} you`,
    repositories > 1 && `${repositories} repositories`,
    spent > 0 && dollars(spent),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** A line for the merge queue, and then a line for each running check. */
export function queueLines(state: RunState, now: number): string[] {
  const { byPhase, route, result, branches, checks, landing } = state;
  const ready = [...byPhase.ready].map(({ spec }) => spec.id);
  const { length: following } = followed(state);
  const onBranches =
    following > 0 && state.supervisor
      ? `following ${count(following, "pull request")}`
      : `${branches.size} on their branches`;
  const merged = isSeparate(route) ? onBranches : `${result.commits.length} to land`;
  const turn = landing.lock === "awaited" ? ", after another run" : "";
  const running = [...checks.running].map(([commit, { since, tasks, trial }]) => {
    const baseOrResult = isBase(state, commit) ? "the base" : "the result";
    const withoutTasks = trial ? describeTrial(trial) : baseOrResult;
    const subject = tasks.length > 0 ? `${count(tasks.length, "task")}: ${tasks.join(", ")}` : withoutTasks;
    return `  check ${duration(now - since).padStart(6)}  ${subject}`;
  });
  return [`${merged}${turn} · queue: ${some(ready, 2) || "empty"} · check: ${describeCheck(state)}`, ...running];
}

/** A bar of the given width, then the number of ended tasks, the cost and the time. */
export function progressLine(state: RunState, now: number, barWidth: number): string {
  const { byPhase, tasks, settings } = state;
  const ended = ENDED.reduce((sum, name) => sum + byPhase[name].size, 0);
  const bar = "█".repeat(Math.floor((ended / Math.max(tasks.size, 1)) * barWidth)).padEnd(barWidth, "░");
  const cost = runCost(state);
  const spent = cost === null ? "cost unknown" : dollars(cost);
  const ofBudget = settings.budget ? ` of ${dollars(settings.budget)}` : "";
  const hasAgents = tasks.values().some(({ spec }) => hasAgent(spec));
  const failures = state.failureCounts.length > 0 && `failures ${describeCounts(state)}`;
  const parts = [
    failures,
    `${ended}/${tasks.size} ended`,
    hasAgents && spent + ofBudget,
    duration(runningTime(state, now)),
  ];
  return `${bar} ${parts.filter(Boolean).join(" · ")}`;
}

/** The counts are in the order of the rows, so that a narrow terminal cuts off what matters least. */
function countWords(items: readonly Item[]): string {
  return [...Map.groupBy(items, wordOf)].map(([word, { length }]) => `${length} ${word}`).join(", ");
}

function describeCheck(state: RunState): string {
  const { settings, checks } = state;
  const gates = untriedGates(checks).map(({ name }) => name);
  if (gates.length > 0 && checks.running.size === 0) return `trying on the base: ${oneLine(some(gates), 200)}`;
  if (!settings.check) return lacksCheck(state) ? "none, so work lands unchecked" : "none";
  if (checks.running.size === 0) return `idle, ran ${checks.count}×`;
  return `running: ${oneLine(hideSecrets(settings.check), 200)}`;
}
