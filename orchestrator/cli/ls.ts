// `pleach ls`, and `pleach` alone: lists the open tasks, with those that need the user first.

import type { Command } from "commander";
import { toProblem } from "../../system/text/error.ts";
import { OpenTasks } from "../client/open-tasks.ts";
import { listRuns } from "../journal/files.ts";
import { knownRepositories, rememberRepository } from "../journal/repositories.ts";
import { withBehind } from "../reports/behind.ts";
import { describeList } from "../ui/list-text.ts";
import { toListed, toListedJson } from "../ui/listed.ts";
import { answer, print, sayProblem } from "../ui/print.ts";
import { type JsonOption, repositoryHere } from "./select.ts";

/** The hidden flag `orHelp` is for `pleach` alone, which shows its commands if nothing is open. */
export default async function ls(
  { all, json, orHelp }: JsonOption & { all?: boolean; orHelp?: boolean },
  { parent: program }: Command,
): Promise<void> {
  const here = await repositoryHere();
  // The repository may have been moved, or have only runs of a release that kept no list of repositories.
  if (here && listRuns(here).length > 0) rememberRepository(here);
  const open = new OpenTasks(async () => (here && !all ? [here] : knownRepositories(here)));
  open.onDamaged = (error): void => sayProblem(toProblem(error));
  await open.refresh();
  const listed = toListed(open.list(), here);
  open.close();
  const tasks = await withBehind(listed);

  if (json) return answer(json, { tasks: tasks.map(toListedJson) }, []);
  const { columns, rows } = process.stdout;
  const screen = { columns: columns || Infinity, rows: rows || Infinity };
  // `print` would take the styles out.
  if (tasks.length > 0) return void process.stdout.write(`${describeList(tasks, Date.now(), screen)}\n`);
  if (orHelp && !all) program?.help({ error: true });
  if (all || !here) print("No task is open.");
  else print("No task is open here. For all repositories: `pleach ls --all`");
}
