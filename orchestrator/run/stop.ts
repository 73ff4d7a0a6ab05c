import type { RunFiles } from "./journal/files.ts";
import { findTask } from "./lookup.ts";
import { RunView } from "./view.ts";

/** Stops a task or the whole run, and returns once the work is saved. False if it had ended already. */
export async function stopRun(files: RunFiles, task: string | undefined): Promise<boolean> {
  const view = await RunView.open(files);
  try {
    if (task !== undefined) findTask(view.state, task);
    const wasLive = view.peer !== null;
    // A supervisor that has just ended by itself hangs up, which is as good.
    const stopped = await view.peer?.call("stop", { task }).catch(() => null);
    if (task !== undefined) return wasLive && stopped?.tasks.length !== 0;
    await view.ended;
    return wasLive;
  } finally {
    view.close();
  }
}
