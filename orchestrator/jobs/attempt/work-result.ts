// Translates how an agent or a command has ended into the terms in which the core decides on it.

import type { Ending } from "../../core/model/records.ts";
import type { RunState } from "../../core/model/state.ts";
import type { Task } from "../../core/model/task.ts";
import type { WorkResult } from "../../core/tasks/attempt-end.ts";
import { loginHint } from "../../settings/agents.ts";
import type { AttemptOutcome } from "../../workspace/runner/runner.ts";
import { readProviderError } from "./outage.ts";

export function toWorkResult(
  { settings }: RunState,
  { spec }: Pick<Task, "spec">,
  outcome: AttemptOutcome,
  now: number,
): WorkResult {
  switch (outcome.kind) {
    case "done":
      return { is: "done" };
    case "fault":
      return { is: "internal error" };
    case "lost":
      return { is: "lost", error: outcome.error };
    case "failed":
      return {
        is: "failed",
        ending: { is: "failed", reason: "agent", error: outcome.error },
        providerError: readProviderError(outcome, now, loginHint(spec, settings)),
      };
    case "setup": {
      const { how, output } = outcome.failure;
      return failed({ is: "failed", reason: "setup", error: `setup ${how}\n${output}\nIts log: ${outcome.log}` });
    }
    case "killed":
      return failed({ is: "failed", reason: "agent", error: outcome.error, interruption: "task" });
    case "closed":
    case "stopped":
      return failed({ is: "stopped", reason: null, error: "its pane was closed", interruption: "task" });
  }
}

function failed(ending: Ending): WorkResult {
  return { is: "failed", ending, providerError: null };
}
