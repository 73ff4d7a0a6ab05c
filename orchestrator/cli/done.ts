// `pleach done`: sends the files of tasks through the merge queue as they are.

import { toProblem } from "../../system/text/error.ts";
import { some } from "../../system/text/text.ts";
import { openRepository } from "../../worktrees/git/repository.ts";
import { submit } from "../client/client.ts";
import { refuseFromAgent } from "../client/nested-runs.ts";
import { findTask } from "../core/model/state.ts";
import { readState } from "../journal/journal.ts";
import { answer, sayProblem } from "../ui/print.ts";
import { obviousTask } from "./obvious-task.ts";
import { type JsonOption, type SelectedTask, selectTask } from "./select.ts";

/** A name that is wrong sends nothing. A task that is refused does not keep the others back. */
export default async function done(names: string[], { json }: JsonOption): Promise<number> {
  const selected: SelectedTask[] = [];
  for (const name of names.length > 0 ? names : [obviousTask(await openRepository("."), "done")])
    selected.push(await selectTask(name, "change"));
  for (const { repo } of selected) await refuseFromAgent(repo, "`pleach done`");
  const chosen = [...new Map(selected.map((one) => [`${one.files.id}/${one.task}`, one])).values()];
  for (const { files, task } of chosen) findTask(readState(files), task);

  const sent: { run: string; task: string }[] = [];
  for (const { repo, files, task } of chosen) {
    try {
      await submit(repo, files, { method: "done", params: { task } });
      sent.push({ run: files.id, task });
    } catch (error) {
      if (chosen.length === 1) throw error;
      sayProblem(toProblem(error));
    }
  }
  const run = sent[0]?.run;
  if (run === undefined) return 2;
  const tasks = sent.map((one) => (one.run === run ? one.task : `${one.run}/${one.task}`));
  const watch = `pleach watch ${sent.every((one) => one.run === run) ? run : "--all"}`;
  answer(json, { run, tasks }, [
    tasks.length === 1
      ? `${some(tasks)} goes through the merge queue. To follow it: ${watch}`
      : `${some(tasks, 20)} go through the merge queue. To follow them: ${watch}`,
  ]);
  return sent.length === chosen.length ? 0 : 1;
}
