// A run's Pi sessions: one for each agent, and the parent that they all point to.
import { existsSync, readFileSync } from "node:fs";
import { appendToSession, createSession, reopenSession } from "../../agent/pi/session.ts";
import { type Lock, tryLock } from "../../system/lock.ts";
import { type RunFiles, taskBranch } from "./journal/files.ts";
import { type TaskSpec, titleOf } from "./plan/spec.ts";
import { toReport } from "./report.ts";
import type { RunState } from "./state/state.ts";
import { headline, summarize } from "./summary.ts";

/** Readies the task's session to be opened in `cwd`. Returns the folder that it was in before, if that is another. */
export function openTaskSession(files: RunFiles, { header }: RunState, spec: TaskSpec, cwd: string): string | null {
  const before = reopenSession(files.session(spec.id), cwd);
  if (before !== null) return before === cwd ? null : before;
  createSession(files.session(spec.id), { cwd, parentSession: files.parentSession }, [
    { type: "session_info", name: `${spec.id}: ${titleOf(spec)}` },
    {
      type: "custom",
      customType: "pleach",
      data: { run: header.id, task: spec.id, branch: taskBranch(header.id, spec.id), base: header.base },
    },
  ]);
  return null;
}

/** A run that no Pi session started gets a new one, which holds the request. */
export function createParentSession(files: RunFiles, { header }: RunState): void {
  if (existsSync(files.parentSession)) return;
  const request = header.recipe.options.tasks.map((spec) => `- ${spec.id}: ${titleOf(spec)}`).join("\n");
  createSession(files.parentSession, { cwd: header.checkout }, [
    { type: "session_info", name: `pleach ${header.id}` },
    {
      type: "message",
      message: { role: "user", content: `Run these tasks with pleach:\n${request}`, timestamp: Date.now() },
    },
  ]);
}

/**
 * Brings the parent session up to date with how the run ended, and returns the lock that says it is open. While
 * someone else has it open this does nothing, since Pi would not see the entry. The next caller makes up for it.
 */
export function openParentSession(files: RunFiles, state: RunState): Lock | null {
  const lock = tryLock(`${files.parentSession}.lock`);
  if (!lock) return null;
  createParentSession(files, state);
  const report = toReport(state, files);
  const outcome = `${headline(state, report)} ${report.result}`;
  if (!readFileSync(files.parentSession, "utf8").includes(`"outcome":${JSON.stringify(outcome)}`)) {
    const content = summarize(state, report);
    appendToSession(files.parentSession, [
      { type: "custom_message", customType: "pleach", content, display: true, details: { run: files.id, outcome } },
    ]);
  }
  return lock;
}
