// Which findings hold a task.

import { HOLDING } from "../../settings/table.ts";
import type { Finding } from "../model/public-types.ts";
import type { TaskSpec } from "../model/spec.ts";
import { fixesCheck, type RunState } from "../model/state.ts";
import type { Task } from "../model/task.ts";

/** The findings that keep a task out of the merge queue until someone accepts it. */
export function holding(concerns: readonly Finding[], spec: Pick<TaskSpec, "allow">, state: RunState): Finding[] {
  if (concerns.length === 0) return [];
  const allowed: string[] = [...(state.settings.allow ?? []), ...(spec.allow ?? [])];
  // Ordinary work may have good reasons to silence a linter. Where the job is to satisfy it, that is no fix.
  if (!fixesCheck(state)) allowed.push("suppressed");
  return concerns.filter(({ kind }) => HOLDING.some((held) => held === kind) && !allowed.includes(kind));
}

/** Those of the new findings that hold the task, and that nobody has accepted before. */
export function unseenHolding(state: RunState, { spec, passed }: Task, findings: readonly Finding[]): Finding[] {
  const seen = new Set(passed.reviewedFindings.map(({ text }) => text));
  return holding(findings, spec, state).filter(({ text }) => !seen.has(text));
}

/** A finding that was measured replaces one of the same kind that was only read from the change. */
export function withMeasured(read: readonly Finding[], measured: readonly Finding[]): Finding[] {
  const replaced = (finding: Finding): boolean => measured.some(({ kind }) => kind === finding.kind);
  return [...read.filter((finding) => !replaced(finding)), ...measured];
}
