// Joins the dashboard to a run, for `watch` and for the commands that follow one on a terminal.
import { explain } from "../../system/error.ts";
import type { Repository } from "../../worktrees/repository.ts";
import { submit } from "../run/client/client.ts";
import type { RunView } from "../run/client/view.ts";
import { awaitingReview } from "../run/core/status.ts";
import { questionOf } from "../run/core/task.ts";
import { taskPatch } from "../run/reports/changes.ts";
import { Board } from "../ui/dashboard/board.ts";
import { attachTo } from "./attach.ts";

/** Returns when the run has ended or the person has left. Without `stop`, Ctrl-C just leaves. */
export async function showDashboard(repo: Repository, view: RunView, stop: (() => void) | null): Promise<void> {
  // React's development build is slower, and keeps a record of every render.
  const mode = process.env["NODE_ENV"];
  process.env["NODE_ENV"] = "production";
  const { drawBoard } = await import("../ui/dashboard/screen.tsx");
  if (mode === undefined) delete process.env["NODE_ENV"];
  else process.env["NODE_ENV"] = mode;

  const { files } = view;
  let close: (attach: string | null) => void = () => {};
  const board = new Board(view, {
    diff: (task) => taskPatch(repo, view.state, task),
    decide: (task, method) => submit(repo, files, { method, params: { tasks: [task] } }),
    send: (task, text) => submit(repo, files, { method: "send", params: { task, text } }),
    retry: (task, message) => submit(repo, files, { method: "retry", params: { tasks: [task], message } }),
    stop: async (task) => (await view.peer?.call("stop", { task }))?.tasks.length === 1,
    attach: (task): void => close(task),
    leave: (): void => close(null),
    interrupt: stop ?? ((): void => close(null)),
  });

  let asked = new Set<string>();
  view.onChange = (): void => {
    const now = new Set(
      [...view.state.byPhase.waiting, ...awaitingReview(view.state)].map(
        (task) => `${task.spec.id} ${questionOf(task)}`,
      ),
    );
    if ([...now].some((question) => !asked.has(question))) ring();
    asked = now;
    board.refresh();
  };
  while (view.peer) {
    const erase = drawBoard(board);
    const task = await Promise.race([
      new Promise<string | null>((resolve) => (close = resolve)),
      view.ended.then(() => null),
    ]);
    await erase();
    if (task === null) break;
    board.remark = await attachTo(repo, files, task).catch(explain);
  }
  if (!view.peer) ring();
}

function ring(): void {
  process.stdout.write("\x07");
}
