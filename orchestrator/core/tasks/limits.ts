// A task's limits on time, turns and repairs, and the run's budget. A task's limits count from its last retry.

import { count, dollars, duration } from "../../../system/text/text.ts";
import { toMs } from "../../settings/duration.ts";
import type { Ending } from "../model/records.ts";
import { hasAgent } from "../model/spec.ts";
import type { RunState } from "../model/state.ts";
import type { Task } from "../model/task.ts";

/** The working time that the task has left, by what the journal knows. */
export function timeLeft({ settings }: RunState, { spec, used, usedBefore }: Task): number {
  return toMs(spec.timeout ?? settings.timeout) - (used.ms - usedBefore.ms);
}

export function outOfTime({ settings }: RunState, { spec }: Pick<Task, "spec">): Ending {
  return limit("timeout", `it reached its time limit of ${duration(toMs(spec.timeout ?? settings.timeout))}`);
}

/** The limit that forbids the task another call to the model, if any. Only a call that is a `turn` is held to `maxTurns`. */
export function spentLimit(
  { settings, spent }: RunState,
  { spec, used, usedBefore }: Pick<Task, "spec" | "used" | "usedBefore">,
  turn: boolean,
): Ending | null {
  if (!hasAgent(spec)) return null;
  // A sum of prices is not exact, so a total that is a hair below the budget has reached it.
  if (settings.budget !== undefined && spent >= settings.budget - 1e-9) {
    return limit("budget", `the run reached its budget of ${dollars(settings.budget)}`);
  }
  const maxTurns = spec.maxTurns ?? settings.maxTurns;
  const hasNoTurnsLeft = used.turns - usedBefore.turns >= maxTurns;
  return turn && hasNoTurnsLeft ? limit("turns", `it reached its limit of ${count(maxTurns, "turn")}`) : null;
}

export function hasRepairsLeft({ settings }: RunState, { spec, used, usedBefore }: Task): boolean {
  return used.repairs - usedBefore.repairs < (spec.repairs ?? settings.repairs);
}

function limit(reason: "timeout" | "budget" | "turns", error: string): Ending {
  return { is: "stopped", reason, error, interruption: "task" };
}
