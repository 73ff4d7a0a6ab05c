// Work leaves a run only with a proof, and only this file makes one.

import type { CheckRun } from "../model/check-run.ts";
import type { Proof, Wanted } from "../model/jobs.ts";
import type { RunState } from "../model/state.ts";
import { hintFor, judge } from "./judge.ts";

/** Null unless the commit, as it is, has passed the present check from a clean start, or needs no check. */
export function prove(state: RunState, commit: string): Proof | null {
  const verdict = judge(state, commit, "conclusive");
  const hasPassed = verdict.is === "pass" && verdict.rewrite === null;
  return hasPassed || needsNoCheck(state, commit) ? ({ commit } as Proof) : null;
}

/**
 * The next work towards a proof. Once there is one, it is the work that `proved` gives, and if there can be none, the
 * work that `refused` gives. The proof may be for a commit on top of this one, which has the check's own edits.
 */
export function withProof(
  state: RunState,
  commit: string,
  proved: (proof: Proof) => Wanted,
  refused: (failure: CheckRun) => Wanted,
): Wanted {
  const proof = prove(state, commit);
  if (proof) return proved(proof);
  const verdict = judge(state, commit, "conclusive");
  if (verdict.is === "again") return [verdict.check];
  if (verdict.is === "fail") return refused(verdict.run);
  const amended = state.checks.amended.get(commit);
  if (amended) return withProof(state, amended, proved, refused);
  return verdict.rewrite ? [{ is: "amend", commit, rewrite: verdict.rewrite }] : [];
}

/** Whether the result may be called checked. That is less than a proof, which also takes a clean start. */
export function isResultChecked(state: RunState): boolean {
  return Boolean(state.settings.check) && hintFor(state, state.result.tip) === "pass";
}

/** A move that has begun must be completed, and an undo may put back exactly what was there before the landing. */
function needsNoCheck({ landing: { stage } }: RunState, commit: string): boolean {
  if (stage.is === "moving") return stage.to === commit;
  return stage.is === "undo planned" && !stage.reverts && stage.to === commit;
}
