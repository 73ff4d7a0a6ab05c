// The sentences that describe a run as a whole. The summary and both reports start with them.

import { clip, count, dollars, duration } from "../../system/text/text.ts";
import { currentBranches } from "../core/landing/branches.ts";
import { destinationName } from "../core/model/names.ts";
import { hasAgent } from "../core/model/spec.ts";
import type { RunState } from "../core/model/state.ts";
import type { Report } from "./report.ts";
import { countStandings, type Standing, standingOf } from "./words.ts";

/** For example: "Run 1225-k3f9 finished: 1 failed; 2 commits landed on main." */
export function headline(state: RunState, report: Report): string {
  const isRunning = report.state === "running";
  const { size } = state.pullRequests;
  const landed = describeLanded(state);
  const delivered = [landed, size > 0 && count(size, "pull request")].filter(Boolean);
  // The tally already tells of work that waits.
  const hasWaitingWork = state.result.commits.length + currentBranches(state).length > 0;
  if (delivered.length === 0 && !isRunning && !hasWaitingWork) delivered.push("nothing landed");
  const others = standingsOf(state).filter((standing) => !landed || standing !== "landed");
  const outcome = [countStandings(others), delivered.join(", ")].filter(Boolean).join("; ");
  return `Run ${report.run} ${isRunning ? "is running" : report.state}: ${outcome}.`;
}

/** How many of the run's tasks stand where, such as "1 failed, 2 landed". */
export function tally(state: RunState): string {
  return countStandings(standingsOf(state));
}

function standingsOf(state: RunState): Standing[] {
  return [...state.tasks.values()].map((task) => standingOf(state, task));
}

/** The run's check, cost and time. `asCode` marks up the check's command. */
export function facts(
  state: RunState,
  { check, checks, flaky, cost, ms }: Report,
  asCode: (text: string) => string = (text) => `\`${text}\``,
): string {
  const flakiness = flaky > 0 ? `; flaky: ${count(flaky, "tree")} passed only when run again` : "";
  const checked =
    check === null
      ? "The result is unchecked: no check is set."
      : `The check ${asCode(clip(check, 80))} ran ${count(checks, "time")}${flakiness}.`;
  return [checked, describeCost(state, cost), `Time ${duration(ms)}.`].filter(Boolean).join(" ");
}

export function describeOutage({ provider, why, until }: Report["outages"][number]): string {
  return `${provider} is unavailable, so its tasks wait (next try ${timeOfDay(until)}): ${why}`;
}

/** The date is given only if it is not today's. */
export function timeOfDay(ms: number): string {
  const at = new Date(ms);
  const day = at.toDateString() === new Date().toDateString() ? "" : ` on ${at.toDateString()}`;
  return at.toTimeString().slice(0, 8) + day;
}

/** Null for a run without agents or reviewers. */
function describeCost({ tasks, settings }: RunState, cost: number | null): string | null {
  const agents = [...tasks.values()].filter(({ spec }) => hasAgent(spec));
  const reviews = [...tasks.values()].flatMap((task) => task.reviews);
  if (agents.length + reviews.length === 0) return null;
  const judged = reviews.filter(({ approved }) => approved !== null);
  const atLeast = [...agents, ...judged].some((one) => one.cost === null) ? "at least " : "";
  const spent = cost === null ? "unknown" : atLeast + dollars(cost);
  const ofBudget = settings.budget ? ` of ${dollars(settings.budget)}` : "";
  const withReviews = reviews.length > 0 ? `, with ${count(reviews.length, "review")}` : "";
  return `Cost ${spent}${ofBudget}${withReviews}.`;
}

function describeLanded(state: RunState): string | null {
  const { made } = state.landing;
  let commits = 0;
  for (const landing of made) {
    // The check's edits are commits that belong to no task, so count the steps between all the commits involved.
    const involved = new Set([...landing.commits.flatMap(({ parent, commit }) => [parent, commit]), landing.to]);
    commits += involved.size - 1;
  }
  if (commits === 0) return null;
  const tasks = new Set(made.flatMap((landing) => landing.commits.map(({ task }) => task))).size;
  const work = `the work of ${count(tasks, "task")}`;
  if (state.route.to === "working files") return `${work} is in your working files, uncommitted`;
  return `${count(commits, "commit")} landed on ${destinationName(state)}${tasks === commits ? "" : `, with ${work}`}`;
}
