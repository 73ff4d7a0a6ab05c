// How a guessed check gets its gates. The rules are:
//
// 1. At first the check is the tests alone, and only the base is checked. If the tests fail there, the run stops.
// 2. Once they pass, each gate is tried in that same worktree, as it would run in the check (jobs/queue/try-gates.ts).
// 3. The gates that held join the check, which is then checked on the base like any other.
// 4. A gate never stops a run. So if that check fails on the base, it goes back to being the tests alone.
//
// A run that fixes the check expects failures. It goes on whatever the tests do, and keeps each gate that can run.

import { some } from "../../../system/text/text.ts";
import { layerSettings, type Settings } from "../../settings/layers.ts";
import type { SettingsInput } from "../../settings/schema.ts";
import type { CommandResult } from "../model/check-run.ts";
import { hasUnconfirmedGates, untriedGates } from "../model/guess.ts";
import type { CheckJob, Wanted } from "../model/jobs.ts";
import type { Step, StepOf } from "../model/records.ts";
import { fixesCheck, type RunState } from "../model/state.ts";
import { renewAllEntries } from "../tasks/queue-entries.ts";
import { forgetAllRuns } from "./check-facts.ts";
import { checkThatTriesGates, judge, judgeAsItIs } from "./judge.ts";
import { announceKnownFailures } from "./queue.ts";

/** What the gates call for. Unless that is nothing, it comes before all other work on the result. */
export function gateWork(state: RunState): Wanted {
  const { checks, result } = state;
  if (untriedGates(checks).length > 0) {
    // The agents should not have to wait for the gates to hear which tests fail already.
    const announcement = announceKnownFailures(state);
    if (announcement) return [announcement];
    const tests = judgeAsItIs(state, result.origin, "conclusive");
    if (tests.is === "fail" && !fixesCheck(state)) return [{ is: "report red base", failure: tests.run }];
    return [tests.is === "again" ? tests.check : checkThatTriesGates(state)];
  }
  const base = hasUnconfirmedGates(checks) && !fixesCheck(state) ? judge(state, result.base, "conclusive") : null;
  return base?.is === "fail" ? dropGates(state, base.run) : [];
}

/** Whether the gates are to be tried now, in the worktree in which the tests have just run on this commit. */
export function areGatesDue(state: RunState, { commit, version }: CheckJob): boolean {
  const { checks, result } = state;
  if (version !== checks.version || commit !== result.origin || untriedGates(checks).length === 0) return false;
  const tests = judgeAsItIs(state, commit, "conclusive");
  return tests.is === "pass" || (tests.is === "fail" && fixesCheck(state));
}

export function noteGuess(state: RunState, { check, setup, gates = [], excludes }: StepOf<"guessed">): void {
  const { checks, settings } = state;
  if (settings.check !== undefined || checks.guessed) return;
  checks.guessed = { setup: settings.setup === undefined, tests: { check, setup }, gates, tried: null };
  state.settings = layerSettings({ check: check ?? undefined, setup: setup ?? undefined }, settings);
  state.excludes = excludes;
}

export function noteTriedGates(state: RunState, { version, check, setup, held, leftOut }: StepOf<"gates tried">): void {
  const { checks, settings } = state;
  if (!checks.guessed || version !== checks.version) return;
  checks.guessed.tried = { held, leftOut };
  const commands = { check: check ?? undefined, setup: checks.guessed.setup ? (setup ?? undefined) : settings.setup };
  if (commands.check === settings.check && commands.setup === settings.setup) return;

  state.settings = { ...settings, ...commands };
  const { announced } = checks.tests;
  forgetAllRuns(state, { isNewCheck: false });
  checks.tests.announced = announced;
  // What a build may do, such as merging a conflict by itself, depends on whether there is a check.
  renewAllEntries(state);
}

/** A `check` or `setup` that the user gives is no longer a guess. Call before the settings take them in. */
export function replaceGuess(state: RunState, { check, setup }: SettingsInput): void {
  const { guessed } = state.checks;
  if (!guessed) return;
  if (check !== undefined) {
    state.checks.guessed = null;
    // A guessed setup is only there for the check, and goes when the check is turned off.
    if (check === false && guessed.setup) state.settings = { ...state.settings, setup: undefined };
  } else if (setup !== undefined) {
    // The new setup may bring a tool that a gate lacked, or take one away, so the gates are tried again.
    state.checks.guessed = { ...guessed, setup: false, tried: null };
    state.settings = { ...state.settings, check: guessed.tests.check ?? undefined };
  }
}

/** The run's settings as a task gets them. A cluster's workers never run the check, and may lack what installs a gate. */
export function settingsForTasks({ settings, checks: { guessed } }: RunState): Settings {
  return settings.cluster && guessed?.setup ? { ...settings, setup: guessed.tests.setup ?? undefined } : settings;
}

/** The records that take all gates out of a check which has this failure on the base. */
function dropGates({ checks: { guessed, version } }: RunState, { account, log }: CommandResult): Step[] {
  if (!guessed?.tried) return [];
  const { held, leftOut } = guessed.tried;
  const why = "passed on the base once, but then the check as a whole failed there";
  const names = some(
    held.map((name) => `\`${name}\``),
    Infinity,
  );
  return [
    { type: "notice", text: `the check leaves out ${names}, which ${why}: ${account}. Its log: ${log}` },
    {
      type: "gates tried",
      version,
      ...guessed.tests,
      held: [],
      leftOut: [...leftOut, ...held.map((name) => ({ name, why }))],
    },
  ];
}
