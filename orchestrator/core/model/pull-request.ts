// What a run knows about a task's pull request, and what a look at GitHub can show of it.

/** Where a run's pull requests go: a git remote, and the repository on GitHub that it stands for. */
export interface GitHubRepository {
  remote: string;
  host: string;
  owner: string;
  name: string;
  /** GitHub's own id of the repository. */
  id: string;
}

export interface PullRequestFacts {
  /** GitHub's own id of the pull request. */
  id: string;
  number: number;
  url: string;
  state: "open" | "merged" | "closed";
  /** The newest commit on its branch, whoever has pushed it. */
  head: string;
  /** The commit by which it was merged. */
  mergeCommit: string | null;
}

/**
 * Once a task has a pull request, its branch only grows. The task's `change` is then just what it has done since its last
 * push, and becomes a further commit on top of `head`. Such a stretch of work is called a round.
 */
export interface PullRequest extends PullRequestFacts {
  /** The last commit that pleach has pushed, with the commit and the name of the base branch that it holds. */
  pushed: { commit: string; parent: string; into: string | null };
  /** The files that the task's pushed work changes. */
  files: string[];
  /** Someone else has pushed to the branch. */
  isShared: boolean;
  /** The base branch's commit that this round merges in. Until it is `inFiles`, the task's files are without it. */
  merging: { commit: string; into: string; inFiles: boolean } | null;
  /** The ids of the comments and of CI's failures that have been dealt with. pleach's own replies are among them. */
  handled: Set<string>;
  /** The thread of each comment that this round has to answer. Null stands for the pull request's conversation. */
  toAnswer: (string | null)[];
  /** The agent's last messages since it got those comments. Each repair in the round adds one. */
  answers: string[];
  /** The answers that have yet to be posted. */
  replies: Reply[];
  /** How many repairs CI has asked for since it last passed, and the names of the jobs that failed last. */
  repairs: number;
  failedJobs: string[];
  /** The jobs of this head that failed without a log and were run again: the id of that failure, by the job's name. */
  reruns: Map<string, string>;
}

export interface Reply {
  /** Goes into the posted text, so that the reply is found again if a crash kept its id from the journal. */
  key: string;
  thread: string | null;
  text: string;
}

/** A comment in the conversation, the text of a review, or a comment on a line. */
export interface Comment {
  id: string;
  /** Null for a bot, and for an account that has been deleted. */
  author: string | null;
  /** It was written under the login that pleach uses, which is the user's own. */
  isOwn: boolean;
  text: string;
  /** False for a draft, and for what was hidden, dismissed or resolved. */
  stands: boolean;
  thread: { id: string; file: string; line: number | null } | null;
}

/** The latest result of one of CI's jobs on a commit. */
export interface CiJob {
  /** Differs for each run of the job. */
  id: string;
  name: string;
  /** A job that was cancelled or skipped has `no verdict`. */
  state: "passed" | "failed" | "pending" | "no verdict";
  /** Set for a job of GitHub Actions, whose log can be fetched by this number. */
  number: number | null;
  url: string | null;
  /** What any other service says about its result. */
  summary: string;
}

/** What one look at GitHub has shown of a pull request. */
export interface Sighting {
  facts: PullRequestFacts;
  /** The base branch. Its commit is null if the branch has been deleted. */
  base: { name: string; commit: string | null };
  conflicts: boolean;
  comments: Comment[];
  /** CI on the head that the run knew of, on the base branch's tip, and on the commit of the base that the branch holds. */
  ci: Record<"head" | "base" | "start", CiJob[]>;
}
