// The repositories in which this user has had runs, so that a command can find their tasks from anywhere.

import { mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { listIfExists, readIfExists, replaceFile } from "../../system/files/files.ts";
import { homeFolder } from "../../system/files/places.ts";
import { digest } from "../../system/text/digest.ts";
import { openRepository, type Repository } from "../../worktrees/git/repository.ts";

/** Each repository has a file of its own, which holds the path of a checkout. So two writers never meet. */
export function rememberRepository({ commonDir, root }: Repository): void {
  // The main checkout outlasts the linked ones.
  const checkout = basename(commonDir) === ".git" ? dirname(commonDir) : root;
  const file = join(registry(), digest(commonDir));
  try {
    if (readIfExists(file) === checkout) return;
    mkdirSync(registry(), { recursive: true });
    replaceFile(file, checkout);
  } catch {
    // The runs can still be reached from inside their repository.
  }
}

/**
 * `here` comes first. A repository that is gone, or whose disk is not mounted, is passed over. A caller that asks again and
 * again passes the same `cache`, so that git opens each checkout once.
 */
export async function knownRepositories(
  here: Repository | null,
  cache: Map<string, Repository> = new Map(),
): Promise<Repository[]> {
  const checkouts = listIfExists(registry()).flatMap((name) => readIfExists(join(registry(), name)) || []);
  const opened = await Promise.all(
    checkouts.map(async (checkout) => {
      const repo = cache.get(checkout) ?? (await openRepository(checkout).catch(() => null));
      if (repo) cache.set(checkout, repo);
      return repo;
    }),
  );
  const repos = [here, ...opened].filter((repo) => repo !== null);
  return repos.filter((repo, at) => repos.findIndex(({ commonDir }) => commonDir === repo.commonDir) === at);
}

function registry(): string {
  return join(homeFolder(), "repositories");
}
