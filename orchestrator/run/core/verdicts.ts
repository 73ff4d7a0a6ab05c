// What the check has said, and the proof that a delivery needs.
import type { Step, Verdict } from "./records.ts";
import type { RunState } from "./state.ts";

export const UNCHECKED: Verdict = { green: true, account: "no check is set", output: "", log: "" };

declare const proved: unique symbol;

/** A commit that may leave the run. Only `prove` makes one, and a delivery takes its commit from nowhere else. */
export interface Proof {
  readonly commit: string;
  readonly [proved]: true;
}

/** It is green under the present check, or its move has begun, or it only puts back what was there before a landing. */
export function prove(state: RunState, commit: string): Proof | null {
  const { stage } = state.landing;
  const exempt = (stage.is === "moving" || (stage.is === "undo planned" && !stage.reverts)) && stage.to === commit;
  return exempt || verdictOf(state, commit)?.green ? ({ commit } as Proof) : null;
}

export function verdictOf({ settings, checks }: RunState, commit: string): Verdict | undefined {
  return settings.check === undefined ? UNCHECKED : checks.verdicts.get(checks.trees.get(commit) ?? "");
}

export function keepVerdict({ checks, updatedAt }: RunState, step: Extract<Step, { type: "checked" }>): void {
  const began = checks.running.get(step.commit);
  checks.running.delete(step.commit);
  if (step.version !== checks.version) return;
  checks.trees.set(step.commit, step.tree);
  checks.verdicts.set(step.tree, step.verdict);
  checks.tried = true;
  if (began !== undefined) checks.last = { ms: updatedAt - began, endedAt: updatedAt };
  if (step.flaky) checks.flaky++;
}

export function forgetVerdicts({ checks }: RunState): void {
  [checks.version, checks.verdicts, checks.tried] = [checks.version + 1, new Map(), false];
}

export function forgetRedVerdicts({ checks: { verdicts } }: RunState): void {
  for (const [tree, { green }] of verdicts) if (!green) verdicts.delete(tree);
}
