// Finds, opens and changes pull requests, and posts on them. pleach has no call that merges or closes one.

import * as z from "zod";
import type { GitHubRepository, PullRequestFacts } from "../core/model/pull-request.ts";
import { getJson, getText, graphql, post, Refused } from "./gh.ts";

export const FACTS = "id number url state headRefOid mergeCommit { oid } baseRefName";

export const commitId = z.string().regex(/^[\da-f]{40,64}$/);

export const pullRequest = z.object({
  id: z.string(),
  number: z.int(),
  url: z.url({ protocol: /^https?$/ }),
  state: z.enum(["OPEN", "MERGED", "CLOSED"]),
  headRefOid: commitId,
  mergeCommit: z.object({ oid: commitId }).nullable(),
  baseRefName: z.string(),
});

export interface Found {
  facts: PullRequestFacts;
  /** The branch that it is for. */
  base: string;
}

export function toFound(read: z.output<typeof pullRequest>): Found {
  const { id, number, url, headRefOid: head, mergeCommit, baseRefName: base } = read;
  const state = ({ OPEN: "open", MERGED: "merged", CLOSED: "closed" } as const)[read.state];
  return { facts: { id, number, url, state, head, mergeCommit: mergeCommit?.oid ?? null }, base };
}

/** Asks for these `fields` of the repository. Each of the `texts` is a variable that the fields may use. */
export async function queryRepository(
  { host, owner, name }: GitHubRepository,
  fields: string,
  texts: Record<string, string>,
  signal: AbortSignal,
): Promise<Record<string, unknown>> {
  const variables = { owner, name, ...texts };
  const declared = Object.keys(variables).map((key) => `$${key}: String!`);
  const query = `query(${declared.join(", ")}) { repository(owner: $owner, name: $name) { ${fields} } }`;
  const data = await graphql(host, query, variables, signal);
  return z.object({ repository: z.record(z.string(), z.unknown()) }).parse(data).repository;
}

export async function readPullRequest(github: GitHubRepository, number: number, signal: AbortSignal): Promise<Found> {
  const { found } = await queryRepository(github, `found: pullRequest(number: ${number}) { ${FACTS} }`, {}, signal);
  return toFound(pullRequest.parse(found));
}

/**
 * Others may have had a branch of this name before. The task's own pull request has the `mark` in its text, or one of
 * these `commits`. Either is enough, since a reviewer can edit the one and replace the other.
 */
export async function findPullRequest(
  github: GitHubRepository,
  { branch, mark, commits }: { branch: string; mark: string; commits: readonly string[] },
  signal: AbortSignal,
): Promise<Found | null> {
  const fields = `found: pullRequests(headRefName: $branch, first: 30, orderBy: { field: CREATED_AT, direction: DESC }) {
    nodes { ${FACTS} body isCrossRepository commits(first: 100) { nodes { commit { oid } } } }
  }`;
  const withCommits = pullRequest.extend({
    body: z.string(),
    isCrossRepository: z.boolean(),
    commits: z.object({ nodes: z.array(z.object({ commit: z.object({ oid: commitId }) })) }),
  });
  const { found } = await queryRepository(github, fields, { branch }, signal);
  const candidates = z.object({ nodes: z.array(withCommits) }).parse(found).nodes;
  const ours = candidates.find(({ body, isCrossRepository, headRefOid, commits: { nodes } }) => {
    const held = [headRefOid, ...nodes.map(({ commit }) => commit.oid)];
    return !isCrossRepository && (body.includes(mark) || held.some((commit) => commits.includes(commit)));
  });
  return ours ? toFound(ours) : null;
}

export async function openPullRequest(
  github: GitHubRepository,
  { branch, base, title, body }: Record<"branch" | "base" | "title" | "body", string>,
  signal: AbortSignal,
): Promise<Found> {
  const input = { repositoryId: github.id, headRefName: branch, baseRefName: base, title, body };
  const made = await mutate(github, "createPullRequest", input, `pullRequest { ${FACTS} }`, signal);
  return toFound(z.object({ pullRequest }).parse(made).pullRequest);
}

export async function changeBase(
  github: GitHubRepository,
  id: string,
  base: string,
  signal: AbortSignal,
): Promise<void> {
  await mutate(github, "updatePullRequest", { pullRequestId: id, baseRefName: base }, "pullRequest { id }", signal);
}

/** Posts in a review's thread, or without one in the pull request's conversation. Returns the new comment's id. */
export async function postComment(
  github: GitHubRepository,
  { id, thread, body }: { id: string; thread: string | null; body: string },
  signal: AbortSignal,
): Promise<string> {
  const comment = z.object({ id: z.string() });
  if (thread !== null) {
    const input = { pullRequestReviewThreadId: thread, body };
    const made = await mutate(github, "addPullRequestReviewThreadReply", input, "comment { id }", signal);
    return z.object({ comment }).parse(made).comment.id;
  }
  const made = await mutate(github, "addComment", { subjectId: id, body }, "commentEdge { node { id } }", signal);
  return z.object({ commentEdge: z.object({ node: comment }) }).parse(made).commentEdge.node.id;
}

/** A comment's `authorAssociation` cannot tell this, since a member may have read access alone. */
export async function canWrite(github: GitHubRepository, login: string, signal: AbortSignal): Promise<boolean> {
  const path = pathIn(github, `collaborators/${encodeURIComponent(login)}/permission`);
  const answer = await unlessGone(getJson(github.host, path, signal));
  return (
    answer !== null && /^(admin|maintain|write)$/.test(z.object({ permission: z.string() }).parse(answer).permission)
  );
}

/** The log of a job of GitHub Actions. Null if it has none, as when its runner has died. */
export function readJobLog(github: GitHubRepository, job: number, signal: AbortSignal): Promise<string | null> {
  return unlessGone(getText(github.host, pathIn(github, `actions/jobs/${job}/logs`), signal));
}

export async function rerunJob(github: GitHubRepository, job: number, signal: AbortSignal): Promise<void> {
  await post(github.host, pathIn(github, `actions/jobs/${job}/rerun`), signal);
}

async function mutate(
  { host }: GitHubRepository,
  name: string,
  input: object,
  fields: string,
  signal: AbortSignal,
): Promise<unknown> {
  const type = `${name.charAt(0).toUpperCase()}${name.slice(1)}Input`;
  const data = await graphql(
    host,
    `mutation($input: ${type}!) { made: ${name}(input: $input) { ${fields} } }`,
    { input },
    signal,
  );
  return z.object({ made: z.unknown() }).parse(data).made;
}

function pathIn({ owner, name }: GitHubRepository, path: string): string {
  return `repos/${owner}/${name}/${path}`;
}

function unlessGone<T>(answer: Promise<T>): Promise<T | null> {
  return answer.catch((error: unknown) => {
    if (error instanceof Refused && [404, 410].includes(error.status)) return null;
    throw error;
  });
}
