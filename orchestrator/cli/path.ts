// `pleach path`: prints a folder that has a task's files, for the user to read or edit.

import { keepTaskFolder } from "../client/task-folder.ts";
import { answer, say } from "../ui/print.ts";
import { type JsonOption, selectTaskOrHere } from "./select.ts";

export default async function path(name: string | undefined, { json }: JsonOption): Promise<void> {
  const { repo, files, task } = await selectTaskOrHere(name, "pleach path TASK");
  const folder = await keepTaskFolder(repo, files, task, (text) => say(`note: ${text}`));
  answer(json, { run: files.id, task, path: folder }, [folder]);
}
