// Says what CI's results mean for a pull request. A task answers only for the jobs that its base does not fail too.

import type { CiJob, PullRequest, Sighting } from "../model/pull-request.ts";

export type CiVerdict =
  | { is: "failed"; jobs: CiJob[] }
  /** A job fails because it failed on the base, where it has been fixed since. */
  | { is: "fixed on the base" }
  /** The jobs that failed last have passed, and no other is left to wait for. */
  | { is: "passed" }
  | { is: "undecided" };

export function judgeCi(pr: PullRequest, ci: Sighting["ci"]): CiVerdict {
  // GitHub shows a job's old result for a while after it was asked to run the job again.
  const jobs = ci.head.map((job): CiJob => (pr.reruns.get(job.name) === job.id ? { ...job, state: "pending" } : job));
  const failing = jobs.filter(({ state }) => state === "failed");
  const byCause = Object.groupBy(failing, ({ name }) => causeOf(stateOf(ci.base, name), stateOf(ci.start, name)));
  if (byCause["the base as it was"]) return { is: "fixed on the base" };
  if (byCause["the task"]) return { is: "failed", jobs: byCause["the task"] };

  // Just after a push, a quick job may have passed before the others are even listed.
  const haveRecovered = pr.failedJobs.every((name) => stateOf(jobs, name) === "passed");
  const isOver = !byCause["not known yet"] && jobs.every(({ state }) => state !== "pending");
  return jobs.length > 0 && isOver && haveRecovered ? { is: "passed" } : { is: "undecided" };
}

type JobState = CiJob["state"] | undefined;

/** `now` is the job's state on the base branch's tip, and `atStart` on the commit of the base that the branch holds. */
function causeOf(now: JobState, atStart: JobState): "the task" | "the base" | "the base as it was" | "not known yet" {
  if (now === "failed") return "the base";
  if (atStart === "failed") return now === "passed" ? "the base as it was" : "the base";
  const hasPassed = now === "passed" || atStart === "passed";
  return !hasPassed && (now === "pending" || atStart === "pending") ? "not known yet" : "the task";
}

/** A job may run once for each event that starts its workflow. The worst of those results counts. */
function stateOf(jobs: readonly CiJob[], name: string): JobState {
  const states = new Set(jobs.flatMap((job) => (job.name === name ? job.state : [])));
  return (["failed", "pending", "passed", "no verdict"] as const).find((state) => states.has(state));
}
