import { dollars, oneLine } from "../../../system/text.ts";
import { describeOutage, tally } from "../../run/reports/summary.ts";
import { awaitingReview } from "../../run/state/scheduler.ts";
import type { RunView } from "../../run/view.ts";

const MOST_TASKS = 6;

/** A live run in a few lines: its tally, then those who wait, then those at work. */
export function widgetLines({ state, activities }: RunView): string[] {
  const { header, byState, checking, spent } = state;
  const active = [...byState.waiting, ...byState.running].slice(0, MOST_TASKS);
  const width = Math.max(0, ...active.map(({ spec }) => spec.id.length));
  return [
    [`pleach ${header.id}`, tally(state), checking.size > 0 && "checking", spent > 0 && dollars(spent)]
      .filter(Boolean)
      .join(" · "),
    ...(byState.waiting.size > 0 ? ["  To answer yourself: /pleach send TASK TEXT"] : []),
    ...(awaitingReview(state).length > 0 ? ["  To decide yourself: /pleach diff TASK, then accept or reject"] : []),
    ...[...state.outages].map(([provider, outage]) => `  ${oneLine(describeOutage({ provider, ...outage }), 100)}`),
    ...active.map(
      ({ spec: { id }, question }) =>
        `  ${id.padEnd(width)}  ${oneLine(question === null ? (activities[id]?.doing ?? "starting") : `waiting: ${question}`, 70)}`,
    ),
  ];
}
