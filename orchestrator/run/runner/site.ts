import type { Mark } from "../../../system/marks.ts";
import type { Pool } from "../../../worktrees/pool.ts";
import type { Repository } from "../../../worktrees/repository.ts";
import type { Surroundings } from "../workspace/teardown.ts";

/** Where a run's agents, setup and checks are carried out on one machine. */
export interface Site extends Surroundings {
  readonly repo: Repository;
  readonly pool: Pool;
  /** Each of them carries a mark within this one. */
  readonly mark: Mark;
  /** A private folder for sockets. */
  readonly sockets: string;
}
