import type { Step } from "../journal/records.ts";
import type { Site } from "../runner/site.ts";
import type { RunState } from "../state/state.ts";

/** What each part of a supervisor works with. The state changes only through `append`. */
export interface Run extends Site {
  readonly state: RunState;
  append(step: Step): void;
  /** Fires when the run is told to wind down. */
  readonly halted: AbortSignal;
  /** Winds the run down over a fault that is no task's. */
  fail(error: unknown): void;
}
