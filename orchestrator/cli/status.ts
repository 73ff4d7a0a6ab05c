// `pleach status`: prints the summary of a run, or one line for each of the repository's runs.

import { toProblem } from "../../system/text/error.ts";
import { duration } from "../../system/text/text.ts";
import { openRepository } from "../../worktrees/git/repository.ts";
import { RunView } from "../client/view.ts";
import { listRuns } from "../journal/files.ts";
import { headline } from "../reports/headline.ts";
import { type Report, toReport } from "../reports/report.ts";
import { answer, printReport, sayProblem } from "../ui/print.ts";
import { type JsonOption, selectRun } from "./select.ts";

export default async function status(
  run: string | undefined,
  { all, json }: JsonOption & { all?: boolean },
): Promise<void> {
  if (!all) {
    const { files } = await selectRun(run);
    const view = await RunView.glance(files);
    return printReport(view, toReport(view.state, files, view.activities), json);
  }
  const repo = await openRepository(".");
  const reports: Report[] = [];
  const lines: string[] = [];
  for (const files of listRuns(repo).reverse()) {
    // One damaged journal must not hide the other runs.
    const view = await RunView.glance(files).catch((error: unknown) => sayProblem(toProblem(error)));
    if (!view) continue;
    const report = toReport(view.state, files, view.activities);
    reports.push(report);
    const age = `${duration(Date.now() - view.state.createdAt)} ago`;
    lines.push(`${age.padStart(11)}  ${headline(view.state, report)}`);
  }
  answer(json, reports, lines.length > 0 ? lines : ["This repository has no runs yet."]);
}
