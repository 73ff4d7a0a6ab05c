// `pleach add`: adds tasks to a run, which goes on if it has ended.

import { usageError } from "../../system/text/error.ts";
import { some } from "../../system/text/text.ts";
import { refuseFromTask } from "../client/nested-runs.ts";
import { addToRun, describeAdded } from "../start/add.ts";
import { answer, say } from "../ui/print.ts";
import { readWork, type SettingFlags, settingsFromFlags } from "./input.ts";
import { findParent } from "./origin.ts";
import { type JsonOption, selectRun } from "./select.ts";

type Options = JsonOption &
  Pick<SettingFlags, "model" | "role" | "reviewer"> & { file?: string; run?: string; after?: string[] };

export default async function add(prompts: string[], options: Options): Promise<void> {
  const { model, role, reviewer } = settingsFromFlags(options);
  const { repo, files } = await selectRun(options.run);
  await refuseFromTask(repo, "`pleach add`");
  const work = await readWork("add", prompts, options.file);
  const [setting] = Object.keys(work.settings);
  if (setting)
    throw usageError(
      `"${setting}" is set when a run starts, so a plan to add can hold only tasks`,
      "Remove it, or set it on each task where it can be.",
    );

  const inputs = work.tasks.map((task) => ({
    ...(task.prompt !== undefined && { model, role }),
    reviewer,
    ...task,
    after: [...(task.after ?? []), ...(options.after ?? [])],
  }));
  for (const warning of work.warnings) say(`note: ${warning}`);
  const added = await addToRun(repo, files, inputs, {
    parent: findParent({}) ?? undefined,
    locateTask: work.locateTask,
  });
  const { id } = added.files;
  const { tasks } = added;
  const notes = describeAdded(added);
  if (options.json) for (const note of notes) say(`note: ${note}`);
  const follow = added.wasLive ? [] : [`For the outcome: pleach wait ${id}`];
  answer(options.json, { run: id, tasks }, [`Added ${some(tasks, 20)} to run ${id}.`, ...notes, ...follow]);
}
