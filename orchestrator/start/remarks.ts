// What a run tells the user at its start, because it might otherwise surprise them later.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { some } from "../../system/text/text.ts";
import { shortName } from "../../worktrees/git/remote-branch.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import type { TaskSpec } from "../core/model/spec.ts";
import { environmentRemarks } from "../project/environment.ts";
import type { Settings } from "../settings/layers.ts";
import { isSeparate, landsByItself, routeOf } from "../settings/route.ts";
import { uncommittedPaths } from "./inheritance.ts";
import type { Target } from "./target.ts";

/** `included` are the untracked files of which each worktree gets a copy. */
export async function remarksOn(
  repo: Repository,
  target: Target,
  settings: Settings,
  tasks: readonly TaskSpec[],
  included: readonly string[],
): Promise<string[]> {
  const route = routeOf(settings);
  const remarks = [...environmentRemarks(process.env, repo.root), ...(target.onGitHub?.remarks ?? [])];

  if (target.remote)
    remarks.push(
      `there is no local branch ${target.branch}, so the run starts from ${shortName(target.remote)}, as you last fetched it`,
    );
  else if (!target.exists && !isSeparate(route))
    remarks.push(`${target.branch} does not exist yet: it will be made from HEAD when the result lands`);

  if (route.to !== "working files" && tasks.some(({ kind }) => kind !== "branch")) {
    const copied = new Set(included);
    const unseen = (await uncommittedPaths(repo)).filter((path) => !copied.has(path));
    const remedy = isSeparate(route) ? "" : ". To start from them, pass --with-changes";
    if (unseen.length > 0) remarks.push(`tasks do not see your uncommitted changes (${some(unseen, 3)})${remedy}`);
  }

  if (settings.onReady && landsByItself(route))
    remarks.push("this run lands, so onReady does not run. It is for --separate and --no-land");
  if (settings.cluster && included.length > 0)
    remarks.push(`workers do not get ${some(included, 3)}: untracked files stay on this machine, for the check`);
  if (settings.cluster && route.to === "working files")
    remarks.push(
      "your uncommitted changes are pushed to the remote for the workers, under refs that are removed afterwards",
    );
  if (existsSync(join(repo.root, ".gitmodules")) && !settings.setup?.includes("submodule"))
    remarks.push(
      "submodules are empty in worktrees. If tasks or the check need them, add `git submodule update --init` to setup",
    );
  return remarks;
}
