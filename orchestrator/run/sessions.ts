import { ENTRY_TYPE } from "../../agent/pi/protocol.ts";
import { createSession, reopenSession } from "../../agent/pi/session.ts";
import { parentOf } from "./inbox.ts";
import { type RunFiles, taskBranch } from "./journal/files.ts";
import { type TaskSpec, titleOf } from "./plan/spec.ts";
import type { RunState } from "./state/state.ts";

/** Readies the task's session to be opened in `cwd`. Returns the folder that it was in before, if that is another. */
export function openTaskSession(files: RunFiles, state: RunState, spec: TaskSpec, cwd: string): string | null {
  const file = files.session(spec.id);
  const before = reopenSession(file, cwd);
  if (before !== null) return before === cwd ? null : before;

  const { id: run, base, parent } = state.header;
  const parentSession =
    spec.parent === undefined ? (parentOf(files, state).file ?? undefined) : files.session(spec.parent);
  const entries = [
    { type: "session_info", name: `${spec.id}: ${titleOf(spec)}` },
    { type: "custom", customType: ENTRY_TYPE, data: { run, task: spec.id, branch: taskBranch(run, spec.id), base } },
  ];
  createSession(file, { cwd, parentSession }, entries, parent?.fork ? files.forkSource : undefined);
  return null;
}
