import { dollars, oneLine } from "../../../system/text.ts";
import type { RunView } from "../../run/client/view.ts";
import { outagesOf } from "../../run/core/providers.ts";
import { awaitingReview } from "../../run/core/status.ts";
import { describeOutage, tally } from "../../run/reports/summary.ts";

const MOST_TASKS = 6;

/** A live run in a few lines: its tally, then those who wait, then those at work. */
export function widgetLines({ state, activities }: RunView): string[] {
  const { header, byPhase, checks, spent } = state;
  const active = [...byPhase.waiting, ...byPhase.running].slice(0, MOST_TASKS);
  const width = Math.max(0, ...active.map(({ spec }) => spec.id.length));
  return [
    [`pleach ${header.id}`, tally(state), checks.running.size > 0 && "checking", spent > 0 && dollars(spent)]
      .filter(Boolean)
      .join(" · "),
    ...(byPhase.waiting.size > 0 ? ["  To answer yourself: /pleach send TASK TEXT"] : []),
    ...(awaitingReview(state).length > 0 ? ["  To decide yourself: /pleach diff TASK, then accept or reject"] : []),
    ...outagesOf(state).map((outage) => `  ${oneLine(describeOutage(outage), 100)}`),
    ...active.map(
      ({ spec: { id }, phase }) =>
        `  ${id.padEnd(width)}  ${oneLine(phase.is === "waiting" ? `waiting: ${phase.question}` : (activities[id]?.doing ?? "starting"), 70)}`,
    ),
  ];
}
