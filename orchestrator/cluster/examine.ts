// The checks that `pleach doctor` makes of a cluster's server, workers and remote.

import { usageError } from "../../system/text/error.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { requirePlainRemote, resolveCluster } from "../settings/credentials.ts";
import type { Settings } from "../settings/layers.ts";
import { ANY_WORKER, isPresent } from "./channel-hub.ts";
import { DEFAULT_REMOTE, locateRemote } from "./remote-refs.ts";
import { requireNoEviction, serverName, withServer } from "./server.ts";

/** Runs one check and prints what `look` returns or throws. Returns whether the check passed. */
type Examine = (name: string, severity: "warning" | "error", look: () => Promise<string> | string) => Promise<boolean>;

export async function examineCluster(repo: Repository | null, settings: Settings, examine: Examine): Promise<void> {
  let facts = { url: "", info: "", hasWorkers: false };
  const reached = await examine("cluster", "error", async () => {
    const server = resolveCluster(settings.cluster || "");
    facts = await withServer(server, async (redis) => ({
      url: server.url,
      info: await redis.info(),
      hasWorkers: await isPresent(redis, ANY_WORKER),
    }));
    return `${serverName(server)} answers`;
  });
  if (reached) {
    await examine("eviction", "error", () => requireNoEviction(facts.info));
    await examine("persistence", "warning", () => {
      if (/^aof_enabled:1/m.test(facts.info)) return "the server has an append-only file";
      throw usageError(
        "the server has no append-only file, so its restart sends every task back to its last checkpoint",
        "Set `appendonly yes` there.",
      );
    });
    await examine("workers", "warning", () => {
      if (facts.hasWorkers) return "at least one is connected";
      throw usageError(
        "none with this version of pleach is connected, so tasks would wait",
        `Start one: pleach worker ${facts.url}`,
      );
    });
  }
  if (!repo) return;
  await examine("remote", "error", () => {
    const { remote = DEFAULT_REMOTE } = settings;
    requirePlainRemote(remote);
    return locateRemote(repo, remote);
  });
}
