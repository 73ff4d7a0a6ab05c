// Finds the repository on GitHub that a run's pull requests go to, and tests that this user can open them there.

import { execa } from "execa";
import * as z from "zod";
import { usageError } from "../../system/text/error.ts";
import { readConfig, valueOf } from "../../worktrees/git/config.ts";
import { tryGit } from "../../worktrees/git/git.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import type { GitHubRepository } from "../core/model/pull-request.ts";
import { withoutCredentials } from "../settings/credentials.ts";
import { graphql } from "./gh.ts";

/** A remote's URL in either of git's forms: `scheme://user@host:port/owner/name` or `user@host:owner/name`. */
const ADDRESS =
  /^(?:(?<scheme>[\w+]+):\/\/)?(?:[^/]*@)?(?<host>\w[\w.-]*)(?::\d+\/|:\/?|\/)(?<owner>[\w.-]+)\/(?<name>[\w.-]+?)(?:\.git)?\/?$/;

const QUERY = `query($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) { id name owner { login } viewerPermission isArchived }
}`;

const answer = z.object({
  repository: z.object({
    id: z.string(),
    name: z.string(),
    owner: z.object({ login: z.string() }),
    /** Null for the token of an app, such as that of a workflow. */
    viewerPermission: z.string().nullable(),
    isArchived: z.boolean(),
  }),
});

export type Address = Omit<GitHubRepository, "id">;

/** The remote is the `wanted` one, or else the one that the branch tracks, or else origin. This asks no server. */
export async function findAddress(repo: Repository, branch: string | null, wanted?: string): Promise<Address> {
  const config = await readConfig(repo);
  const tracked = valueOf(config, `branch.${branch}.remote`);
  const remote = wanted ?? (tracked && tracked !== "." ? tracked : "origin");
  const written = valueOf(config, `remote.${remote}.url`);
  if (!written)
    throw usageError(
      `pull requests need a remote on GitHub, and there is none named "${withoutCredentials(remote)}"`,
      "Add one with `git remote add origin URL`, or name another with --remote NAME.",
    );

  // Git's `insteadOf` may expand a short form, or lead from GitHub's address to a mirror.
  const { stdout: expanded } = await tryGit(repo, ["remote", "get-url", "--", remote]);
  const parts = [expanded, written].map((url) => (url.includes(":") ? ADDRESS.exec(url)?.groups : null)).find(Boolean);
  const { scheme = "ssh", host, owner, name } = parts ?? {};
  if (!host || !owner || !name)
    throw usageError(
      `the remote ${remote} is not a repository on GitHub: ${withoutCredentials(expanded)}`,
      "Name another with --remote NAME. For other forges, use --separate with --on-ready.",
    );
  const realHost = scheme.includes("ssh") ? await hostBehind(host) : host;
  return { remote, host: realHost.toLowerCase().replace(/^(ssh|www)\.(?=github\.com$)/, ""), owner, name };
}

/** Throws unless gh's login may write to the repository. */
export async function openOnGitHub(address: Address): Promise<GitHubRepository> {
  const { repository } = answer.parse(await graphql(address.host, QUERY, { owner: address.owner, name: address.name }));
  const { id, name, owner, viewerPermission, isArchived } = repository;
  if (isArchived) throw usageError(`${owner.login}/${name} is archived, so it takes no pull request`);
  if (viewerPermission === "READ" || viewerPermission === "TRIAGE")
    throw usageError(
      `gh's login cannot write to ${owner.login}/${name}`,
      "See `gh auth status`. To open pull requests from a fork, use --separate with --on-ready.",
    );
  return { ...address, id, owner: owner.login, name };
}

/** People with several accounts give GitHub other names in ssh's config. */
async function hostBehind(alias: string): Promise<string> {
  if (alias === "github.com") return alias;
  const { stdout } = await execa("ssh", ["-G", alias], { reject: false, stdin: "ignore" });
  return /^hostname (.+)/m.exec(stdout)?.[1] ?? alias;
}
