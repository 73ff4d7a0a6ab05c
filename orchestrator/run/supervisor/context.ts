import type { Mark } from "../../../system/sweep.ts";
import type { Pool } from "../../../worktrees/pool.ts";
import type { Repository } from "../../../worktrees/repository.ts";
import type { RunFiles } from "../journal/files.ts";
import type { Step } from "../journal/records.ts";
import type { RunState } from "../state/state.ts";

/** What each part of a supervisor works with. The state changes only through `append`. */
export interface Run {
  readonly repo: Repository;
  readonly files: RunFiles;
  readonly pool: Pool;
  readonly state: RunState;
  append(step: Step): void;
  /** For agents, setup and checks. */
  readonly env: NodeJS.ProcessEnv;
  /** Each of those carries a mark within this one. */
  readonly mark: Mark;
  /** A private folder for sockets. */
  readonly sockets: string;
  /** Fires when the run is told to wind down. */
  readonly halted: AbortSignal;
  /** Winds the run down over a fault that is no task's. */
  fail(error: unknown): void;
}
