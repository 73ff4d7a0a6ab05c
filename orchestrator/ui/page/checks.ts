// The runs of the check that failed, on the HTML report.

import { keepEnd } from "../../../system/text/cut.ts";
import { duration, some } from "../../../system/text/text.ts";
import type { RunState } from "../../core/model/state.ts";
import { describeFailure, listFailures } from "../../core/tasks/failing-tests.ts";
import { describeTrial } from "../../reports/tests.ts";
import type { CheckSpan } from "../../reports/timeline.ts";
import { type Html, markup } from "./html.ts";
import type { PageData, Section } from "./section.ts";
import { output, QUOTE_CHARACTERS, sentence } from "./text.ts";

const MOST_CHECKS = 100;

export function failedChecksSection({ state, timeline }: PageData): Section | null {
  const failed = timeline.checks.filter(({ verdict }) => verdict?.green === false);
  if (failed.length === 0) return null;
  const note = failed.length > MOST_CHECKS && markup`<p class="dim">These are the last ${MOST_CHECKS}.</p>`;
  const rows = failed.slice(-MOST_CHECKS).map((check) => drawFailedCheck(state, check));
  return { title: "Failed checks", count: failed.length, body: [note, markup`<div class="list">${rows}</div>`] };
}

/** Says whose work a check ran on. */
export function describeCheck({ tasks, trial }: CheckSpan): string {
  if (trial) return describeTrial(trial);
  return tasks.length > 0 ? `with ${some(tasks)}` : "on the base or the result";
}

function drawFailedCheck(state: RunState, check: CheckSpan): Html | null {
  const { verdict } = check;
  if (!verdict) return null;
  const evidence = listFailures(verdict, { tests: 20, linesEach: 10 }) || verdict.output.trimEnd();
  return markup`<details class="check"><summary><span class="dim">At ${duration(check.since)}</span>
<span>${sentence(state, `${describeCheck(check)}: ${describeFailure(verdict)}`)}</span></summary>
<div class="body">${evidence ? output(state, keepEnd(evidence, QUOTE_CHARACTERS, verdict.log)) : markup`<p class="dim">It printed nothing.</p>`}</div></details>\n`;
}
