// Finds the first of some commits with which the tests are worse off, by comparing runs of the check.

import type { CheckRun } from "../model/check-run.ts";
import type { CheckJob } from "../model/jobs.ts";
import type { RunState } from "../model/state.ts";
import { withoutFirstKilled } from "./judge.ts";
import { runsOn } from "./test-facts.ts";

/** `again` has the check that must run before more can be said. */
export type Comparison<Loss> = { is: "loss"; loss: Loss } | { is: "no loss" } | { is: "again"; check: CheckJob };

/** Bisects the commits. `compare` gets the first few of them, and the last of `upToCulprit` brings the loss. */
export function findFirstLoss<Commit, Loss>(
  commits: readonly Commit[],
  compare: (first: readonly Commit[]) => Comparison<Loss>,
): Comparison<Loss> & { upToCulprit: Commit[] } {
  let found = compare(commits);
  let harmless = 0;
  let harmful = commits.length;
  while (found.is === "loss" && harmful - harmless > 1) {
    const middle = Math.floor((harmless + harmful) / 2);
    const ofHalf = compare(commits.slice(0, middle));
    if (ofHalf.is === "no loss") {
      harmless = middle;
    } else {
      harmful = middle;
      found = ofHalf;
    }
  }
  return { ...found, upToCulprit: commits.slice(0, harmful) };
}

export function runsToCompare({ checks }: RunState, commit: string): CheckRun[] {
  return withoutFirstKilled(runsOn(checks, commit).filter(({ clean }) => clean));
}

export function checkAgain({ checks }: RunState, commit: string, alone: boolean = false): Comparison<never> {
  return { is: "again", check: { is: "check", commit, version: checks.version, clean: true, alone } };
}
