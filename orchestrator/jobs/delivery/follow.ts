// Looks at the run's pull requests until each is merged or closed. It gathers the facts, and core/landing/follow.ts decides.

import { mkdirSync } from "node:fs";
import { replaceFile } from "../../../system/files/files.ts";
import { hiddenEnd, hideSecrets } from "../../../system/secrets/hide.ts";
import { oneLine, printable } from "../../../system/text/text.ts";
import { judgeCi } from "../../core/landing/ci.ts";
import type { CiFailure } from "../../core/landing/feedback.ts";
import {
  decideFollowUp,
  findPosted,
  followed,
  isAtRest,
  isBeingPushed,
  jobToRerun,
  markOf,
  needsItsBase,
  newComments,
  takesComments,
} from "../../core/landing/follow.ts";
import { pastMerged } from "../../core/landing/push.ts";
import type { CiJob, Comment, GitHubRepository, Sighting } from "../../core/model/pull-request.ts";
import { isPushed, mergeSubject, type TaskWithPullRequest } from "../../core/tasks/rounds.ts";
import { Refused } from "../../github/gh.ts";
import { lookAt } from "../../github/look.ts";
import { canWrite, changeBase, postComment, readJobLog, rerunJob } from "../../github/pull-requests.ts";
import { fetchBranch, fetchCommit } from "../../github/remote.ts";
import { describeAnswer } from "../../reports/markdown.ts";
import { toMs } from "../../settings/duration.ts";
import type { Run } from "../../workspace/site.ts";
import { holds } from "../queue/base-merge.ts";
import { withOurTrailers } from "../queue/commit-message.ts";
import { patiently, pause } from "./patience.ts";

const LOG_FILE_CHARACTERS = 1_000_000;
const MOST_LOGS = 10;
/** GitHub Actions puts the time in front of each line. */
const TIMESTAMP = /^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z /gm;

interface Look {
  run: Run;
  github: GitHubRepository;
  signal: AbortSignal;
}

/** Goes on until the job is cancelled. */
export async function follow(run: Run, github: GitHubRepository, signal: AbortSignal): Promise<void> {
  for (;;) {
    await patiently(run, signal, () => lookOnce({ run, github, signal }));
    await pause(toMs(run.state.settings.followEvery), signal);
  }
}

async function lookOnce(look: Look): Promise<void> {
  const { run, github, signal } = look;
  const tasks = followed(run.state);
  const sightings = await lookAt(
    github,
    tasks.map(({ pr }) => pr),
    signal,
  );
  const seenOf = (task: TaskWithPullRequest): Sighting => sightings.get(task.pr.number) as Sighting;

  // Every merge is noted first, since it decides where the pull requests above it go.
  const unchanged: TaskWithPullRequest[] = [];
  for (const task of tasks) if (await noteFacts(look, task, seenOf(task))) unchanged.push(task);
  for (const task of tasks) {
    await postReplies(look, task, seenOf(task));
    // With a new head, this look's results are about the one before.
    if (unchanged.includes(task) && task.pr.state === "open") await followUp(look, task, seenOf(task));
  }
}

/** Returns whether GitHub shows the pull request as the run knew it. */
async function noteFacts({ run, github }: Look, task: TaskWithPullRequest, { facts }: Sighting): Promise<boolean> {
  const { pr, branch, spec } = task;
  if (pr.state !== "open" || (facts.state === "open" && facts.head === pr.head)) return true;
  // Just after a push GitHub may still show the head from before, so git has the last word.
  const head = facts.state === "open" ? await fetchBranch(run.repo, github.remote, branch?.name ?? "") : facts.head;
  // The pull requests above a merged one move onto the base with fewer conflicts if its last commit is known.
  if (facts.state === "merged" && task.dependents.length > 0)
    await fetchCommit(run.repo, github.remote, facts.head).catch(() => {});
  const isNews = facts.state !== "open" || (head !== pr.head && isPushed(task));
  if (head && isNews && !isBeingPushed(run.state, task))
    run.append({ type: "pull request", task: spec.id, facts: { ...facts, head } });
  return false;
}

async function postReplies({ run, github, signal }: Look, task: TaskWithPullRequest, seen: Sighting): Promise<void> {
  const { pr, spec } = task;
  for (const reply of pr.replies) {
    const body = `${describeAnswer(run.state, reply.text)}\n\n${markOf(reply)}`;
    const post = (): Promise<string | null> =>
      postComment(github, { id: pr.id, thread: reply.thread, body }, signal).catch((error: unknown) =>
        noticeRefusal(run, `a reply of ${spec.id} was not posted on #${pr.number}`, error),
      );
    const comment = findPosted(reply, seen.comments)?.id ?? (await post());
    run.append({ type: "answer posted", task: spec.id, key: reply.key, comment });
  }
}

async function followUp(look: Look, task: TaskWithPullRequest, seen: Sighting): Promise<void> {
  const { run, github, signal } = look;
  const { repo, state } = run;
  const { pr } = task;
  const into = pastMerged(state, seen.base.name);
  const isMergeDue = needsItsBase(state, task, into, seen);
  if (isMergeDue && (await beginMerge(look, task, into, seen))) return;
  // A merge that was due has been made by someone else, so the branch starts from the base's tip.
  const ci = judgeCi(pr, isMergeDue ? { ...seen.ci, start: seen.ci.base } : seen.ci);
  // Where the base had to be merged in, the push of that merge has changed the base.
  if (into !== seen.base.name && takesComments(state, task)) await changeBase(github, pr.id, into, signal);
  if (!takesComments(state, task)) return;

  const comments = newComments(pr, seen.comments);
  const writers = await writersAmong(look, comments);
  const failed = ci.is === "failed" && isAtRest(state, task) ? ci.jobs.filter(({ id }) => !pr.handled.has(id)) : [];
  const failures = await withLogs(look, task, failed);
  const toRerun = jobToRerun(pr, failures, seen.ci.head);
  const runsAgain = toRerun !== undefined && (await rerun(look, task, toRerun));
  const isCiAtWork = runsAgain || seen.ci.head.some((job) => job.state === "pending");
  // No ref keeps a reviewer's commit from git's garbage collection.
  if (comments.length + failures.length > 0) await fetchCommit(repo, github.remote, pr.head);
  run.append(...decideFollowUp(state, task, { comments, writers, ci, failures, isCiAtWork }));
}

/** Returns false if the branch holds its base already. */
async function beginMerge(
  { run, github }: Look,
  task: TaskWithPullRequest,
  into: string,
  seen: Sighting,
): Promise<boolean> {
  const { repo, state } = run;
  const { pr, spec } = task;
  await fetchCommit(repo, github.remote, pr.head);
  const shown = into === seen.base.name ? seen.base.commit : null;
  if (shown && (await holds(repo, pr.head, shown))) return false;
  const commit = await fetchBranch(repo, github.remote, into);
  if (!commit || (await holds(repo, pr.head, commit)) || !isAtRest(state, task)) return false;
  const message = withOurTrailers(mergeSubject(task, into), state.header.id, spec.id);
  run.append({ type: "behind", task: spec.id, commit, into, message });
  return true;
}

async function writersAmong({ github, signal }: Look, comments: readonly Comment[]): Promise<Set<string>> {
  const writers = new Set<string>();
  for (const author of new Set(comments.flatMap(({ author }) => author ?? [])))
    if (await canWrite(github, author, signal)) writers.add(author);
  return writers;
}

async function withLogs(look: Look, task: TaskWithPullRequest, jobs: readonly CiJob[]): Promise<CiFailure[]> {
  const failures: CiFailure[] = [];
  for (const job of jobs) {
    const { number, summary } = job;
    const isRead = number !== null && failures.length < MOST_LOGS;
    const log = isRead ? await fetchLog(look, task, number) : { end: hideSecrets(summary), file: null };
    // A job whose log is empty is run again too, before an agent has to guess.
    const isEmpty = isRead && log?.end.trim() === "" && !task.pr.reruns.has(job.name);
    failures.push({ ...job, log: isEmpty ? null : log });
  }
  return failures;
}

async function fetchLog(
  { run, github, signal }: Look,
  task: TaskWithPullRequest,
  job: number,
): Promise<CiFailure["log"]> {
  const { files, state } = run;
  const raw = await readJobLog(github, job, signal);
  if (raw === null) return null;
  const text = printable(hiddenEnd(raw.replace(TIMESTAMP, ""), LOG_FILE_CHARACTERS));
  const file = files.log("ci", `${task.spec.id}-${job}`);
  mkdirSync(files.logs, { recursive: true });
  replaceFile(file, text);
  // After the last error come only the steps that tidy up.
  const upToError = /^[^]*##\[error\].*/.exec(text)?.[0] ?? text;
  const agentCanReadIt = !state.settings.sandbox && !state.settings.cluster;
  return { end: upToError, file: agentCanReadIt ? file : null };
}

/** Returns whether the job runs again. */
async function rerun({ run, github, signal }: Look, task: TaskWithPullRequest, job: CiJob): Promise<boolean> {
  if (job.number === null) return false;
  try {
    await rerunJob(github, job.number, signal);
  } catch (error) {
    noticeRefusal(run, `the job ${oneLine(job.name, 200)} of #${task.pr.number} was not run again`, error);
    return false;
  }
  run.append({ type: "ci rerun", task: task.spec.id, id: job.id, name: job.name });
  return true;
}

/** What GitHub refuses about one pull request, such as a reply in a thread that is gone, does not stop the run. */
function noticeRefusal(run: Run, what: string, error: unknown): null {
  if (!(error instanceof Refused) || error.status === 401) throw error;
  run.notice(`${what}. ${error.message}`);
  return null;
}
