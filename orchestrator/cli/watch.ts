import { RunView } from "../run/client/view.ts";
import { eventsOf } from "../run/reports/events.ts";
import { toReport } from "../run/reports/report.ts";
import { printJsonLine } from "../ui/print.ts";
import { follow } from "./follow.ts";
import { type JsonOption, selectRun } from "./select.ts";

export default async function watch(run: string | undefined, { json }: JsonOption): Promise<void> {
  const { repo, files } = await selectRun(run);
  if (!json) {
    await follow(repo, files, { since: 0 });
    return;
  }

  const view = await RunView.open(files, (record, changed, state) =>
    eventsOf(record, changed, state).forEach(printJsonLine),
  );
  const doing = new Map<string, string>();
  view.onChange = (): void => {
    for (const [task, activity] of Object.entries(view.activities)) {
      if (doing.get(task) !== activity.doing) printJsonLine({ type: "activity", at: Date.now(), task, ...activity });
      doing.set(task, activity.doing);
    }
  };
  await view.ended;
  printJsonLine({ type: "report", at: Date.now(), report: toReport(view.state, files) });
}
