// Connects the dashboard to runs, for `pleach watch` and for the commands that follow a run on a terminal.

import { explain, usageError } from "../../system/text/error.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { submit } from "../client/client.ts";
import type { FollowedRuns } from "../client/followed-runs.ts";
import { OpenTasks } from "../client/open-tasks.ts";
import type { Affected, Request } from "../client/protocol.ts";
import { stopRun } from "../client/stop.ts";
import type { RunView } from "../client/view.ts";
import { awaitsDecision, taskNeeds } from "../core/needs.ts";
import { taskPatch } from "../reports/changes.ts";
import { type Actions, Board } from "../ui/dashboard/board.ts";
import type { Item } from "../ui/dashboard/rows.ts";
import { needOfGroup, toListed } from "../ui/listed.ts";
import { attachTo } from "./attach.ts";
import { openTask } from "./open-task.ts";

/**
 * Returns when the user leaves, or when `source` is a run and that run ends. `here` is the repository in which the user
 * stands. Without `stop`, Ctrl-C only leaves.
 */
export async function showDashboard(
  here: Repository | null,
  source: RunView | FollowedRuns,
  stop: (() => void) | null,
): Promise<void> {
  const { drawBoard } = await import("../ui/dashboard/screen.tsx");
  const single = "views" in source ? null : source;
  const views = (): RunView[] => ("views" in source ? source.views : [source]);
  const shown = (): Board["source"] => (source instanceof OpenTasks ? openItems(source, here) : (views()[0] ?? []));
  /** Closes the screen: to attach to a task and come back, or with null for good. */
  let close: (attach: Item | null) => void = () => {};
  const leave = (): void => close(null);
  const board = new Board(shown(), {
    ...requests(here),
    attach: (item): void => close(item),
    leave,
    interrupt: stop ?? leave,
  });

  let announced = new Set<string>();
  source.onChange = (): void => {
    board.source = shown();
    const open = openDecisions(views());
    if (!open.isSubsetOf(announced)) ring();
    announced = open;
    board.onChange();
  };
  while (!single || single.peer) {
    const restoreTerminal = drawBoard(board);
    const { promise: closed, resolve } = Promise.withResolvers<Item | null>();
    close = resolve;
    const item = await (single ? Promise.race([closed, single.ended.then(() => null)]) : closed);
    await restoreTerminal();
    if (item === null) break;
    board.remark = await attachTo(repoOf(item, here), item.view.files, item.task.spec.id).catch(explain);
  }
  if (single && !single.peer) ring();
}

/** A key for each question and each held task of the live runs. The bell rings when a new key appears. */
function openDecisions(views: readonly RunView[]): Set<string> {
  const needs = views.flatMap(({ state, peer }) => (peer ? taskNeeds(state) : [])).filter(awaitsDecision);
  return new Set(needs.map(({ task, detail }) => `${task.spec.id} ${detail}`));
}

function openItems(open: OpenTasks, here: Repository | null): Item[] {
  return toListed(open.list(), here).map((listed) => ({ ...listed, need: needOfGroup([listed]) }));
}

function repoOf(item: Item | undefined, here: Repository | null): Repository {
  const repo = item?.repo ?? here;
  if (repo) return repo;
  throw usageError("there is no repository to start a task in", "Go to your project, or name it with -C DIR.");
}

function requests(here: Repository | null): Omit<Actions, "attach" | "leave" | "interrupt"> {
  const ask = (item: Item, request: Request): Promise<Affected> => submit(repoOf(item, here), item.view.files, request);
  return {
    diff: (item) => taskPatch(repoOf(item, here), item.view.state, item.task),
    decide(item, method): Promise<unknown> {
      const { id } = item.task.spec;
      return ask(item, method === "done" ? { method, params: { task: id } } : { method, params: { tasks: [id] } });
    },
    send: (item, text) => ask(item, { method: "send", params: { task: item.task.spec.id, text } }),
    retry: (item, message) => ask(item, { method: "retry", params: { tasks: [item.task.spec.id], message } }),
    stop: (item) => stopRun(repoOf(item, here), item.view.files, item.task.spec.id),
    async start(prompt, selected): Promise<string> {
      // A new task belongs to the repository in which the user stands, whichever task is selected.
      const repo = here ?? repoOf(selected, here);
      const isBeside = selected?.view.peer && repoOf(selected, here).commonDir === repo.commonDir;
      const live = isBeside ? selected.view : undefined;
      // A live batch gets one more task. Anywhere else, the new task is a conversation, as with `pleach new`.
      if (live && live.state.interactive.size === 0) {
        const { tasks } = await submit(repo, live.files, { method: "add", params: { tasks: [{ prompt }] } });
        return tasks.join();
      }
      const { task } = await openTask(repo, { prompt }, {}, live?.files);
      return task;
    },
  };
}

function ring(): void {
  process.stdout.write("\x07");
}
