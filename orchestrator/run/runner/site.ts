import type { Mark } from "../../../system/sweep.ts";
import type { Pool } from "../../../worktrees/pool.ts";
import type { Repository } from "../../../worktrees/repository.ts";
import type { RunFiles } from "../journal/files.ts";

/** Where a run's agents, setup and checks are carried out on one machine. */
export interface Site {
  readonly repo: Repository;
  readonly files: RunFiles;
  readonly pool: Pool;
  readonly env: NodeJS.ProcessEnv;
  /** Each of them carries a mark within this one. */
  readonly mark: Mark;
  /** A private folder for sockets. */
  readonly sockets: string;
}
