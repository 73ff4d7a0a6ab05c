import { findTask } from "../run/lookup.ts";
import { toReport } from "../run/report.ts";
import { RunView } from "../run/view.ts";
import { printReport, say } from "../ui/print.ts";
import { type JsonOption, selectEither } from "./select.ts";

export default async function stop(name: string | undefined, { json }: JsonOption): Promise<void> {
  const { files, task } = await selectEither(name);
  const view = await RunView.open(files);
  try {
    if (task !== undefined) findTask(view.state, task);
    if (!view.peer) say(`Run ${files.id} is not running.`);
    // A supervisor that has just ended by itself hangs up, which is as good.
    const stopped = await view.peer?.call("stop", { task }).catch(() => null);
    if (task === undefined) await view.ended;
    else if (stopped?.tasks.length === 0) say(`${task} had ended already.`);
  } finally {
    view.close();
  }
  const now = await RunView.glance(files);
  printReport(now, toReport(now.state, files), json);
}
