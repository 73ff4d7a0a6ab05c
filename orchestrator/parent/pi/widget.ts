// The widget above Pi's editor. It shows the runs that this Pi has started, while they are live or need the user.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { dollars, oneLine } from "../../../system/text/text.ts";
import { FollowedRuns } from "../../client/followed-runs.ts";
import type { RunView } from "../../client/view.ts";
import { tasksIn } from "../../core/model/state.ts";
import { awaitsDecision, needsOf, taskNeeds } from "../../core/needs.ts";
import { RunFiles } from "../../journal/files.ts";
import { commandLines, sentenceOf } from "../../reports/advice.ts";
import { tally } from "../../reports/headline.ts";
import { titleNow } from "../../reports/report.ts";
import { shownRuns } from "./shown-runs.ts";

const MOST_TASKS = 6;

export class Widget {
  readonly #runs: FollowedRuns = new FollowedRuns(() =>
    [...shownRuns].map(([id, commonDir]) => new RunFiles({ commonDir }, id)),
  );

  constructor(ctx: ExtensionContext) {
    this.#runs.onChange = (): void => {
      const lines = this.#runs.views.flatMap(widgetLines);
      ctx.ui.setWidget("pleach", lines.length > 0 ? lines : undefined);
    };
  }

  refresh(): Promise<void> {
    return this.#runs.refresh();
  }

  /** Call this when the user types something, and so has seen the failures. A run with a decision to make stays. */
  dropSeen(): void {
    for (const { peer, state, files } of this.#runs.views)
      if (!peer && !taskNeeds(state).some(awaitsDecision)) shownRuns.delete(files.id);
  }

  close(): void {
    this.#runs.close();
  }
}

/** A run's totals, then what the run and its tasks need, and then the running tasks. */
function widgetLines({ state, activities, peer }: RunView): string[] {
  const { header, checks, spent } = state;
  const needs = needsOf(state);
  const running = tasksIn(state, "running").map(
    (task) => `${task.spec.id}  ${oneLine(titleNow(task), 30)}  ${activities[task.spec.id]?.doing ?? "starting"}`,
  );
  if (!peer && needs.length === 0) return [];

  const totals = [
    `pleach ${header.id}`,
    tally(state),
    checks.running.size > 0 && "checking",
    spent > 0 && dollars(spent),
  ];
  // There is room for the commands of one need.
  const described = needs
    .slice(0, MOST_TASKS)
    .map((need, at) => [sentenceOf(need, 70), ...(at === 0 ? commandLines(need).map(asTypedInPi) : [])]);
  const rows = [...described, ...running.map((line) => [oneLine(line, 100)])].slice(0, MOST_TASKS);
  return [totals.filter(Boolean).join(" · "), ...rows.flat().map((line) => `  ${line}`)];
}

function asTypedInPi(line: string): string {
  return `  ${line.replaceAll(" pleach ", " /pleach ")}`;
}
