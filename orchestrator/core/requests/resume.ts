// Going on with a run, perhaps with other settings.

import { usageError } from "../../../system/text/error.ts";
import type { SettingsInput } from "../../settings/schema.ts";
import type { Step } from "../model/records.ts";
import type { RunState } from "../model/state.ts";
import { idOf } from "../model/task.ts";
import { interruptedTasks } from "../tasks/unfinished.ts";
import type { Decision } from "./decision.ts";

export interface Resume {
  settings: SettingsInput;
  /** The records of what was learnt while those settings were tested. */
  learnt: Step[];
}

export function decideResume(state: RunState, { settings, learnt }: Resume): Decision {
  const changesCluster = (["cluster", "remote"] as const).some(
    (key) => key in settings && settings[key] !== state.settings[key],
  );
  if (changesCluster && state.supervisor)
    throw usageError("a live run cannot change its cluster or remote", "Stop it first: pleach stop");
  if (settings.follow && !state.header.github)
    throw usageError(
      `run ${state.header.id} has no pull requests to follow`,
      "Start one that has: pleach run --pr --follow",
    );
  return { tasks: interruptedTasks(state).map(idOf), steps: [{ type: "resumed", settings }, ...learnt] };
}
