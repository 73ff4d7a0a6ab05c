// `pleach logs`: prints a task's conversation, or a command's output.

import { RunView } from "../client/view.ts";
import { findTask, shownState } from "../core/model/state.ts";
import { outcomeOf } from "../core/model/task.ts";
import { transcriptReader } from "../reports/transcript.ts";
import { print, printJsonLine, say } from "../ui/print.ts";
import { transcriptLines } from "../ui/transcript.ts";
import { type JsonOption, selectTaskOrHere } from "./select.ts";

export default async function logs(
  name: string | undefined,
  { follow, json }: JsonOption & { follow?: boolean },
): Promise<void> {
  const { files, task: id } = await selectTaskOrHere(name, "pleach logs TASK");
  const view = await RunView.open(files);
  try {
    const task = findTask(view.state, id);
    const read = transcriptReader(files, task.spec);
    if (task.worker) say(`${id} ${task.worktree ? "is" : "was"} on ${task.worker}.`);
    let shown = 0;
    const show = ({ complete }: { complete: boolean }): void => {
      const entries = read(complete);
      shown += entries.length;
      if (json) entries.forEach(printJsonLine);
      else if (entries.length > 0) print(entries.flatMap(transcriptLines).join("\n"));
    };
    if (follow) {
      await view.until(() => {
        const hasEnded = !view.peer || outcomeOf(task) !== "pending";
        if (!hasEnded) show({ complete: false });
        return hasEnded;
      });
    }
    show({ complete: true });
    if (shown === 0) say(`${id} is ${shownState(view.state, task)}, and has said nothing.`);
  } finally {
    view.close();
  }
}
