// `pleach report`: prints a run as Markdown, or as one HTML page.

import { RunView } from "../client/view.ts";
import { readDiffs } from "../reports/diffs.ts";
import { toMarkdown } from "../reports/markdown.ts";
import { toReport } from "../reports/report.ts";
import { Timeline } from "../reports/timeline.ts";
import { toPage } from "../ui/page/page.ts";
import { selectRun } from "./select.ts";

export default async function printReport(run: string | undefined, { html }: { html?: boolean }): Promise<void> {
  const { repo, files } = await selectRun(run);
  const timeline = new Timeline();
  const view = await RunView.open(files, timeline.onRecord);
  view.close();
  const { state } = view;
  const report = toReport(state, files);
  process.stdout.write(
    html ? toPage({ repo, state, report, timeline, diffs: await readDiffs(repo, state) }) : toMarkdown(state, report),
  );
}
