// `pleach stop`: stops a run or a task, and waits until its work is saved.

import { stopRun } from "../client/stop.ts";
import { RunView } from "../client/view.ts";
import { toReport } from "../reports/report.ts";
import { printReport, say } from "../ui/print.ts";
import { type JsonOption, selectEither } from "./select.ts";

export default async function stop(name: string | undefined, { json }: JsonOption): Promise<void> {
  const { repo, files, task } = await selectEither(name);
  const stopped = await stopRun(repo, files, task);
  const view = await RunView.glance(files);
  if (!stopped) say(task === undefined ? `Run ${files.id} is not running.` : `${task} had ended already.`);
  printReport(view, toReport(view.state, files, view.activities), json);
}
