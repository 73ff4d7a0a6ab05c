// `pleach sync`: brings the target's newest commits under a task's work.

import { failure } from "../../system/text/error.ts";
import { count, some } from "../../system/text/text.ts";
import { changedPaths } from "../../worktrees/git/commits.ts";
import { openRepository, type Repository } from "../../worktrees/git/repository.ts";
import { submit } from "../client/client.ts";
import { refuseFromAgent } from "../client/nested-runs.ts";
import { RunView } from "../client/view.ts";
import { destinationName } from "../core/model/names.ts";
import { findTask, type RunState } from "../core/model/state.ts";
import { endingOf, isIn, isListening, type Task } from "../core/model/task.ts";
import { commitsBehind } from "../reports/behind.ts";
import { answer } from "../ui/print.ts";
import { obviousTask } from "./obvious-task.ts";
import { type JsonOption, selectTask } from "./select.ts";

export default async function sync(name: string | undefined, { json }: JsonOption): Promise<void> {
  const { repo, files, task: id } = await selectTask(name ?? obviousTask(await openRepository("."), "sync"), "steer");
  await refuseFromAgent(repo, "`pleach sync`");
  const { state: before } = await RunView.glance(files);
  const commits = await commitsBehind(repo, before, findTask(before, id));
  const { tasks } = await submit(repo, files, { method: "sync", params: { task: id } });
  const target = destinationName(before);
  const tell = (state: "current" | "pending" | "synced", conflicts: string[], ...lines: string[]): void =>
    answer(json, { run: files.id, task: id, state, commits, conflicts }, lines);
  if (tasks.length === 0) return tell("current", [], `${id} is up to date with ${target}.`);

  // An agent that is at work may be so for a long time, and so may one that waits for an answer.
  const asked = findTask(before, id);
  const isIdle = endingOf(asked) !== null || (asked.drivenByUser && !isAtWork(asked));
  if (!isIdle) {
    const when = asked.drivenByUser ? "when its agent has finished its reply" : "before its agent's next step";
    return tell("pending", [], `${id} will be synced with ${target} ${when}.`);
  }

  let conflicts: string[] = [];
  const view = await RunView.open(files, (record) => {
    if (record.type === "started" && record.task === id && record.synced) conflicts = record.conflicts;
  });
  const { state } = view;
  const task = findTask(state, id);
  const hasSettled = (): boolean => !isListening(task) || (!state.syncs.has(task) && isIn(task, "waiting"));
  await view.until(hasSettled).finally(() => view.close());
  if (state.syncs.has(task) || (endingOf(task) && task.attempts === asked.attempts))
    throw failure(
      `${id} was not synced: ${state.error ?? endingOf(task)?.error ?? "it has finished meanwhile"}`,
      `Its work is safe. To see what is next: pleach status ${files.id}`,
    );
  tell("synced", conflicts, await describeSync(repo, state, asked, task, commits), ...describeConflicts(conflicts));
}

function isAtWork(task: Task): boolean {
  return isIn(task, "running") && task.used.turns > task.usedBefore.turns;
}

async function describeSync(
  repo: Repository,
  state: RunState,
  before: Task,
  after: Task,
  commits: number | null,
): Promise<string> {
  const from = before.change?.base;
  const to = after.change?.base;
  const files = from && to ? await changedPaths(repo, from, to) : [];
  const what = commits ? `${count(commits, "more commit")} of` : "the changes in";
  return `${after.spec.id} now has ${what} ${destinationName(state)}${files.length > 0 ? `: ${some(files)}` : ""}.`;
}

function describeConflicts(conflicts: readonly string[]): string[] {
  if (conflicts.length === 0) return [];
  return [
    `Its work conflicts with that in ${some(conflicts, 20)}. Its agent has been told. Resolve it, or ask the agent to.`,
  ];
}
