// A small stand-in for GitHub, which the real gh reaches on a Unix socket. Git reaches a bare repository beside the project.
// The stand-in reads from a query only which things it names, and answers with all that it knows of them.
import { execFileSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { needs } from "./needs.ts";
import { ROOT } from "./project.ts";

export const TOKEN = "made-up-4f9c2e71b0";
const URL = "https://github.com/team/project";
const PAGE = 100;

/** Gives the project an origin on the stand-in, with its present branch pushed. */
export async function createGitHub(project) {
  needs("gh");
  const hub = new GitHub(project);
  const socket = join(project.scratch, "github.sock");
  const server = createServer((request, response) => void hub.serve(request, response)).listen(socket);
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());

  project.write({ "../home/.config/gh/config.yml": `version: "1"\nhttp_unix_socket: ${socket}\n` });
  const PATH = `${join(ROOT, ".cache/gh/bin")}:${project.env.PATH}`;
  Object.assign(project.env, { PATH, GH_TOKEN: TOKEN, GH_NO_UPDATE_NOTIFIER: "1", GH_TELEMETRY: "false" });
  project.sh(`
    git init -q --bare -b main ../origin && git config --global url.${hub.origin}.insteadOf ${URL}.git
    git remote add origin ${URL}.git && git push -qu origin main`);
  return hub;
}

class GitHub {
  prs = [];
  issues = [];
  /** How many queries have looked at pull requests' comments, and the jobs that were run again. */
  looks = 0;
  reruns = [];
  /** The jobs on a commit, as `{ name: { conclusion, log } }`. A job without a conclusion is running. */
  ci = () => ({});
  /** May return `{ status, headers, body }` to send in place of the answer. With `after`, the request still takes effect. */
  intercept = () => null;
  #permissions = { me: "admin" };
  #jobs = [];
  #ids = 0;
  /** One answer asks for the same tips and merges many times, and a git for each would cost more than pleach's whole look. */
  #tipsInAnswer = null;
  #mergeable = new Map();
  #events = new EventEmitter().setMaxListeners(0);
  #project;

  constructor(project) {
    this.#project = project;
    this.origin = join(project.scratch, "origin");
  }

  git(...args) {
    return execFileSync("git", args, {
      cwd: this.origin,
      env: this.#project.env,
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  }

  tip(branch) {
    return this.#tips().get(branch) ?? null;
  }

  #tips() {
    if (this.#tipsInAnswer) return this.#tipsInAnswer;
    const lines = this.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads").split("\n");
    return new Map<string, string>(lines.map((line) => line.split(" ")));
  }

  files(revision) {
    return this.git("ls-tree", "-r", "--name-only", revision).split("\n");
  }

  /** Someone else commits these files to a branch, which starts from main if it is new. */
  push(branch, files) {
    const clone = join(this.#project.scratch, `clone-${++this.#ids}`);
    this.git("clone", "--quiet", `--branch=${this.tip(branch) ? branch : "main"}`, this.origin, clone);
    this.#project.write(Object.fromEntries(Object.entries(files).map(([path, text]) => [join(clone, path), text])));
    this.#project.sh(
      `cd ${clone} && git add -A && git commit -qm "By a colleague" && git push -q origin HEAD:${branch}`,
    );
    return this.tip(branch);
  }

  isMergeable({ base, branch }) {
    const tips = this.#tips();
    const commits = [base, branch].map((name) => tips.get(name) ?? name);
    if (!this.#mergeable.has(commits.join())) this.#mergeable.set(commits.join(), this.#mergesCleanly(commits));
    return this.#mergeable.get(commits.join());
  }

  #mergesCleanly(commits) {
    try {
      return Boolean(this.git("merge-tree", "--write-tree", ...commits));
    } catch {
      return false;
    }
  }

  /** Squashes the pull request onto its base. */
  merge(pr) {
    const tree = this.git("merge-tree", "--write-tree", pr.base, pr.branch);
    const commit = this.git("commit-tree", tree, "-p", pr.base, "-m", pr.title);
    this.git("update-ref", `refs/heads/${pr.base}`, commit);
    Object.assign(pr, { state: "MERGED", head: this.tip(pr.branch), mergeCommit: { oid: commit } });
  }

  close(pr) {
    Object.assign(pr, { state: "CLOSED", head: this.tip(pr.branch) });
  }

  open(fields) {
    const number = this.prs.length + 1;
    const pr = { id: `PR_${number}`, number, url: `${URL}/pull/${number}`, state: "OPEN", base: "main", comments: [] };
    this.prs.push(Object.assign(pr, fields));
    return pr;
  }

  /** With a `path` the comment starts a thread on a line, and with `review` it is the text of a review. */
  comment(pr, body, { author = "colleague", permission = "write", ...place } = {}) {
    this.#permissions[author] ??= permission;
    const id = `COMMENT_${++this.#ids}`;
    pr.comments.push({ id, body, author, ...(place.path && { thread: `THREAD_${id}` }), ...place });
    return pr.comments.at(-1);
  }

  /** What pleach has posted. */
  replies(pr) {
    return pr.comments.filter(({ byApi }) => byApi);
  }

  /** Waits until this holds after one of the stand-in's answers. */
  async until(holds) {
    while (!holds()) await once(this.#events, "answered");
    return holds();
  }

  /** Waits until the run has acted on all that can be seen now. */
  async looked() {
    const before = this.looks;
    await this.until(() => this.looks >= before + 2);
  }

  async serve(request, response) {
    const { query = "", variables } = await json(request).catch(() => ({}));
    const fault = this.intercept(query || request.url);
    this.#tipsInAnswer = this.#tips();
    const real = fault && !fault.after ? null : query ? this.#graphql(query, variables) : this.#rest(request.url);
    this.#tipsInAnswer = null;
    const { status = 200, headers, body = {} } = fault ?? real;
    const isText = typeof body === "string";
    response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...headers });
    response.end(isText ? body : JSON.stringify(body));
    this.#events.emit("answered");
  }

  #rest(path) {
    const login = /collaborators\/(.+)\/permission/.exec(path)?.[1];
    if (login) return { body: { permission: this.#permissions[login] } };
    const [, number, action] = /jobs\/(\d+)\/(logs|rerun)/.exec(path) ?? [];
    const job = this.#jobs[number - 1];
    if (action === "rerun") return { status: 201, body: { reruns: this.reruns.push(job) } };
    if (job?.log === undefined) return { status: 404, body: { message: "Not Found" } };
    return { body: job.log.replace(/^/gm, "2030-01-02T03:04:05.0000000Z ") };
  }

  #graphql(query, { input, ...variables } = {}) {
    if (input) return { body: this.#mutate(/made: (\w+)/.exec(query)[1], input) };
    // gh asks which features the server has.
    if (query.includes("__type(")) return { body: { data: {} } };
    if (query.includes("node(id:")) {
      const inThread = this.prs.flatMap(({ comments }) => comments).filter(({ thread }) => thread === variables.id);
      return { body: { data: { node: { comments: pageOf(inThread.map(showComment), variables.after) } } } };
    }
    if (/mergeable/.test(query)) this.looks++;
    const repository = {
      id: "REPO",
      name: "project",
      owner: { login: "team" },
      viewerPermission: "WRITE",
      isArchived: false,
    };
    for (const [, alias, field, argument] of query.matchAll(/(\w+): (pullRequests?|object)\(\w+: "?([$\w]+)/g)) {
      if (field === "object") repository[alias] = this.#commit(argument);
      else if (field === "pullRequest") repository[alias] = this.#show(this.prs[argument - 1], query, variables.after);
      else
        repository[alias] = pageOf(
          this.prs.filter(({ branch }) => branch === variables.branch).map((pr) => this.#show(pr, query)),
        );
    }
    // These two are what `gh pr list` and `gh issue list` ask for.
    const open = this.prs.filter(({ state }) => state === "OPEN");
    const listed = (items) => pageOf(items, variables.after ?? variables.endCursor, variables.limit);
    repository.pullRequests = listed(open.map(({ number, branch, body }) => ({ number, headRefName: branch, body })));
    const search = listed(this.issues);
    return { body: { data: { repository: { ...repository, hasIssuesEnabled: true, issues: search }, search } } };
  }

  #mutate(name, input) {
    const made = (value) => ({ data: { made: value } });
    const id = input.pullRequestId ?? input.subjectId;
    const thread = input.pullRequestReviewThreadId;
    const pr = this.prs.find(
      (one) => one.id === id || one.comments.some((comment) => thread && comment.thread === thread),
    );
    if (name === "updatePullRequest")
      return made({ pullRequest: { id: Object.assign(pr, { base: input.baseRefName }).id } });
    if (name === "createPullRequest") {
      const { headRefName: branch, baseRefName: base, title, body } = input;
      if (!this.tip(base) || !this.tip(branch))
        return { errors: [{ type: "UNPROCESSABLE", message: "No such branch" }] };
      return made({ pullRequest: this.#show(this.open({ branch, base, title, body }), "") });
    }
    const comment = { id: this.comment(pr, input.body, { author: "me", thread, byApi: true }).id };
    return made({ comment, commentEdge: { node: comment } });
  }

  #show(pr, query, after) {
    const { id, number, url, state, base, mergeCommit = null, comments } = pr;
    const head = pr.head ?? this.tip(pr.branch);
    const facts = {
      id,
      number,
      url,
      state,
      mergeCommit,
      headRefOid: head,
      baseRefName: base,
      isCrossRepository: false,
    };
    if (query.includes("commits(")) {
      const commits = this.git("rev-list", head).split("\n");
      return { ...facts, body: pr.body ?? "", commits: pageOf(commits.map((oid) => ({ commit: { oid } }))) };
    }
    if (!query.includes("pageInfo")) return facts;

    const threads = [
      ...Map.groupBy(
        comments.filter(({ thread }) => thread),
        ({ thread }) => thread,
      ),
    ];
    const lists = {
      comments: comments.filter(({ thread, review }) => !thread && !review).map(showComment),
      reviews: comments.filter(({ review }) => review).map(showComment),
      reviewThreads: threads.map(([thread, all]) => {
        const [{ path, line = 1, resolved = false }] = all;
        return {
          id: thread,
          path,
          line,
          originalLine: line,
          isResolved: resolved,
          comments: pageOf(all.map(showComment)),
        };
      }),
    };
    if (after) return { page: pageOf(lists[/page: (\w+)/.exec(query)[1]], after) };
    const pages = Object.fromEntries(Object.entries(lists).map(([name, list]) => [name, pageOf(list)]));
    return {
      ...facts,
      ...pages,
      mergeable: this.isMergeable(pr) ? "MERGEABLE" : "CONFLICTING",
      baseRef: { target: this.#commit(this.tip(base)) },
    };
  }

  #commit(oid) {
    if (!oid) return null;
    const runs = Object.entries(this.ci(oid)).map(([name, { conclusion = null, log }]) => {
      const id = `JOB_${oid}_${name}_${this.reruns.filter((job) => job.oid === oid && job.name === name).length}`;
      if (!this.#jobs.some((job) => job.id === id)) this.#jobs.push({ id, oid, name });
      const at = this.#jobs.findIndex((job) => job.id === id);
      this.#jobs[at].log = log;
      const checkSuite = { workflowRun: { event: "push", workflow: { name: "ci" } } };
      const status = conclusion ? "COMPLETED" : "IN_PROGRESS";
      const words = { detailsUrl: `${URL}/job/${at + 1}`, title: null, summary: null };
      return { __typename: "CheckRun", id, databaseId: at + 1, name, status, conclusion, checkSuite, ...words };
    });
    return { oid, statusCheckRollup: runs.length > 0 ? { contexts: pageOf(runs) } : null };
  }
}

function showComment({ id, body, author, review, bot }) {
  return {
    id,
    body,
    state: review,
    viewerDidAuthor: author === "me",
    author: { __typename: bot ? "Bot" : "User", login: author },
  };
}

function pageOf(items, after, size = PAGE) {
  const end = Number(after ?? 0) + size;
  return { nodes: items.slice(end - size, end), pageInfo: { hasNextPage: end < items.length, endCursor: String(end) } };
}
