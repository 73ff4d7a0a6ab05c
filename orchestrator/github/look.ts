// Reads the state, CI and comments of many pull requests with one query. Only a long list takes further ones.

import * as z from "zod";
import type { CiJob, Comment, GitHubRepository, PullRequest, Sighting } from "../core/model/pull-request.ts";
import { graphql } from "./gh.ts";
import { commitId, FACTS, pullRequest, queryRepository, toFound } from "./pull-requests.ts";

/** GitHub refuses a query that could return more than 500,000 items, and each pull request here could have 5,600. */
const MOST_AT_ONCE = 80;

const WRITTEN = "id body viewerDidAuthor author { __typename login }";
/** The fields of the items of each list. */
const ITEMS = {
  comments: `${WRITTEN} isMinimized`,
  reviews: `${WRITTEN} state`,
  reviewThreads: `id path line originalLine isResolved ${commentsOfThread()}`,
  contexts: `__typename
    ... on CheckRun {
      id databaseId name status conclusion detailsUrl title summary
      checkSuite { workflowRun { event workflow { name } } }
    }
    ... on StatusContext { id context state targetUrl description }`,
};

const text = z.string().nullable();
const page = z.object({
  nodes: z.array(z.unknown()),
  pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: text }),
});
const written = z.object({
  id: z.string(),
  body: z.string(),
  viewerDidAuthor: z.boolean(),
  author: z.object({ __typename: z.string(), login: z.string() }).nullable(),
  state: z.string().optional(),
  isMinimized: z.boolean().optional(),
});
const thread = z.object({
  id: z.string(),
  path: z.string(),
  line: z.int().nullable(),
  originalLine: z.int().nullable(),
  isResolved: z.boolean(),
  comments: page,
});
const checkRun = z.object({
  __typename: z.literal("CheckRun"),
  id: z.string(),
  databaseId: z.int().nullable(),
  name: z.string(),
  status: z.string(),
  conclusion: text,
  detailsUrl: text,
  title: text,
  summary: text,
  checkSuite: z.object({
    workflowRun: z.object({ event: z.string(), workflow: z.object({ name: z.string() }) }).nullable(),
  }),
});
const status = z.object({
  __typename: z.literal("StatusContext"),
  id: z.string(),
  context: z.string(),
  state: z.string(),
  targetUrl: text,
  description: text,
});
const context = z.discriminatedUnion("__typename", [checkRun, status]);

const commit = z.object({ oid: commitId, statusCheckRollup: z.object({ contexts: page }).nullable() }).nullable();
const sighted = pullRequest.extend({
  mergeable: z.string(),
  baseRef: z.object({ target: commit }).nullable(),
  comments: page,
  reviews: page,
  reviewThreads: page,
});

type Page = z.output<typeof page>;

interface Asking {
  github: GitHubRepository;
  signal: AbortSignal;
}

/** Returns what is seen of each pull request, by its number. CI's results are asked for by the commit, so none is an older head's. */
export async function lookAt(
  github: GitHubRepository,
  prs: readonly PullRequest[],
  signal: AbortSignal,
): Promise<Map<number, Sighting>> {
  const asking = { github, signal };
  const sightings = new Map<number, Sighting>();
  for (let from = 0; from < prs.length; from += MOST_AT_ONCE) {
    const batch = prs.slice(from, from + MOST_AT_ONCE);
    const answer = await ask(asking, batch.map(fieldsOf).join("\n"));
    for (const { number } of batch) sightings.set(number, await toSighting(asking, number, answer));
  }
  return sightings;
}

function ask(
  { github, signal }: Asking,
  fields: string,
  texts: Record<string, string> = {},
): Promise<Record<string, unknown>> {
  return queryRepository(github, fields, texts, signal);
}

function fieldsOf({ number, head, pushed }: PullRequest): string {
  const lists = [list("comments"), list("reviews"), list("reviewThreads")].join(" ");
  return `
    pr${number}: pullRequest(number: ${number}) { ${FACTS} mergeable baseRef { target { ${ciFields()} } } ${lists} }
    head${number}: object(oid: "${head}") { ${ciFields()} }
    start${number}: object(oid: "${pushed.parent}") { ${ciFields()} }`;
}

function ciFields(after: string = ""): string {
  return `... on Commit { oid statusCheckRollup { ${list("contexts", after)} } }`;
}

function list(name: keyof typeof ITEMS, after: string = ""): string {
  return `${name}(first: 100 ${after}) { nodes { ${ITEMS[name]} } pageInfo { hasNextPage endCursor } }`;
}

function commentsOfThread(after: string = ""): string {
  return `comments(first: 50 ${after}) { nodes { ${WRITTEN} state isMinimized } pageInfo { hasNextPage endCursor } }`;
}

async function toSighting(asking: Asking, number: number, answer: Record<string, unknown>): Promise<Sighting> {
  const pr = sighted.parse(answer[`pr${number}`]);
  const all = (name: "comments" | "reviews" | "reviewThreads"): Promise<unknown[]> =>
    allPages(pr[name], async (after) => {
      const { more } = await ask(
        asking,
        `more: pullRequest(number: ${number}) { page: ${list(name, "after: $after")} }`,
        {
          after,
        },
      );
      return z.object({ page }).parse(more).page;
    });
  const general = z.array(written).parse([...(await all("comments")), ...(await all("reviews"))]);
  const comments = general.map(toComment);
  for (const one of z.array(thread).parse(await all("reviewThreads")))
    comments.push(...(await commentsIn(asking, one)));
  const base = pr.baseRef?.target ?? null;
  return {
    facts: toFound(pr).facts,
    base: { name: pr.baseRefName, commit: base?.oid ?? null },
    conflicts: pr.mergeable === "CONFLICTING",
    comments,
    ci: {
      head: await jobsOn(asking, commit.parse(answer[`head${number}`])),
      base: await jobsOn(asking, base),
      start: await jobsOn(asking, commit.parse(answer[`start${number}`])),
    },
  };
}

async function allPages(
  first: Page | undefined,
  more: (after: string) => Promise<Page | undefined>,
): Promise<unknown[]> {
  if (!first) return [];
  const { hasNextPage, endCursor } = first.pageInfo;
  return hasNextPage && endCursor ? [...first.nodes, ...(await allPages(await more(endCursor), more))] : first.nodes;
}

function toComment({ id, body, viewerDidAuthor, author, state, isMinimized }: z.output<typeof written>): Comment {
  return {
    id,
    // A bot's login comes without its "[bot]", so a person may have the same one.
    author: author?.__typename === "User" ? author.login : null,
    isOwn: viewerDidAuthor,
    text: body,
    stands: !isMinimized && state !== "PENDING" && state !== "DISMISSED",
    thread: null,
  };
}

async function commentsIn({ github, signal }: Asking, read: z.output<typeof thread>): Promise<Comment[]> {
  const { id, path, line, originalLine, isResolved } = read;
  const nodes = await allPages(read.comments, async (after) => {
    const fields = `... on PullRequestReviewThread { ${commentsOfThread("after: $after")} }`;
    const query = `query($id: ID!, $after: String!) { node(id: $id) { ${fields} } }`;
    const answer = await graphql(github.host, query, { id, after }, signal);
    return z.object({ node: z.object({ comments: page }) }).parse(answer).node.comments;
  });
  const comments = z.array(written).parse(nodes).map(toComment);
  return comments.map((comment) => ({
    ...comment,
    stands: comment.stands && !isResolved,
    thread: { id, file: path, line: line ?? originalLine },
  }));
}

/** A commit lists every run of a job, so only the latest for each event is kept. */
async function jobsOn(asking: Asking, read: z.output<typeof commit>): Promise<CiJob[]> {
  const nodes = await allPages(read?.statusCheckRollup?.contexts, async (after) => {
    const { more } = await ask(asking, `more: object(oid: "${read?.oid}") { ${ciFields("after: $after")} }`, { after });
    return commit.parse(more)?.statusCheckRollup?.contexts;
  });
  const contexts = z.array(context).parse(nodes);
  const runs = contexts.filter((one) => one.__typename === "CheckRun");
  const oldestFirst = runs.toSorted((a, b) => (a.databaseId ?? 0) - (b.databaseId ?? 0));
  const latest = new Map(oldestFirst.map((run) => [`${run.checkSuite.workflowRun?.event} ${nameOf(run)}`, run]));
  return [
    ...latest.values().map(fromCheckRun),
    ...contexts.filter((one) => one.__typename === "StatusContext").map(fromStatus),
  ];
}

function nameOf({ name, checkSuite: { workflowRun } }: z.output<typeof checkRun>): string {
  return workflowRun ? `${workflowRun.workflow.name} / ${name}` : name;
}

function fromCheckRun(run: z.output<typeof checkRun>): CiJob {
  return {
    id: run.id,
    name: nameOf(run),
    state: run.status === "COMPLETED" ? stateOf(run.conclusion) : "pending",
    number: run.checkSuite.workflowRun ? run.databaseId : null,
    url: run.detailsUrl,
    summary: [run.title, run.summary].filter(Boolean).join("\n"),
  };
}

function fromStatus({ id, context: name, state, targetUrl, description }: z.output<typeof status>): CiJob {
  return { id, name, state: stateOf(state), number: null, url: targetUrl, summary: description ?? "" };
}

function stateOf(word: string | null): CiJob["state"] {
  if (word === "SUCCESS") return "passed";
  if (word === "PENDING" || word === "EXPECTED") return "pending";
  return ["FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"].includes(word ?? "") ? "failed" : "no verdict";
}
