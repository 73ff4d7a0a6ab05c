// The paths of a run's files under .git/pleach/runs/, and the list of a repository's runs.

import { appendFileSync, existsSync, mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { readIfExists, unlessMissing } from "../../system/files/files.ts";
import type { Repository } from "../../worktrees/git/repository.ts";

export class RunFiles {
  readonly id: string;
  readonly folder: string;
  readonly journal: string;
  /** The run's supervisor holds this lock, so a run never has two. */
  readonly lock: string;
  readonly supervisorLog: string;
  readonly logs: string;
  /** The Pi session that the run reports to, if it was not started from a Pi session. */
  readonly ownSession: string;
  /** The parent's conversation as it was at the start, for agents to be forked from. */
  readonly forkSource: string;

  constructor(repo: Pick<Repository, "commonDir">, id: string) {
    this.id = id;
    this.folder = join(repo.commonDir, "pleach", "runs", id);
    this.journal = join(this.folder, "journal.jsonl");
    this.lock = join(this.folder, "lock");
    this.supervisorLog = join(this.folder, "supervisor.log");
    this.logs = join(this.folder, "logs");
    this.ownSession = join(this.folder, "parent.jsonl");
    this.forkSource = join(this.folder, "fork.jsonl");
  }

  session(task: string): string {
    return join(this.folder, "sessions", `${task}.jsonl`);
  }

  /** An attempt, or a person in `pleach attach`, holds this lock while using the task's files and conversation. */
  taskLock(task: string): string {
    return join(this.folder, "locks", task);
  }

  /** The folder that keeps the ignored files which a task wrote. */
  ignored(task: string): string {
    return join(this.folder, "ignored", task);
  }

  /** The findings from saving a task's files. They are kept here until they are journalled, and for the next save. */
  findings(task: string): string {
    return join(this.folder, "findings", `${task}.json`);
  }

  /** Holds the number of the attempt whose lost worktree was restored for the user, while the run was not live. */
  restored(task: string): string {
    return join(this.folder, "restored", task);
  }

  log(
    kind: "check" | "command" | "setup" | "teardown" | "hook" | "pre-push" | "notify" | "ready" | "ci",
    name: string | number,
  ): string {
    return join(this.logs, `${kind}-${name}.log`);
  }
}

/** Makes the folder of a new run, under an id like 1225-k3f9. Its sessions and logs may hold secrets, so it is private. */
export function newRun(repo: Repository): RunFiles {
  const now = new Date();
  const day = [now.getMonth() + 1, now.getDate()].map((part) => String(part).padStart(2, "0")).join("");
  const suffix = Math.random().toString(36).slice(2, 6).padEnd(4, "0");
  const files = new RunFiles(repo, `${day}-${suffix}`);
  mkdirSync(dirname(files.folder), { recursive: true });
  const isTaken = mkdirSync(files.folder, { recursive: true, mode: 0o700 }) === undefined;
  if (isTaken) return newRun(repo);
  appendFileSync(orderFile(repo), `\n${files.id}`);
  return files;
}

/** The runs that have a journal, oldest first. Those of the repository's other users cannot be seen. */
export function listRuns(repo: Repository): RunFiles[] {
  const ids = new Set(readIfExists(orderFile(repo))?.match(/.+/g));
  return [...ids]
    .map((id) => new RunFiles(repo, id))
    .filter(({ journal }) => existsSync(journal) && unlessMissing(() => statSync(journal).size > 0, false));
}

/** Ids do not sort by time, and file times do not survive a copy, so the order is written down. */
function orderFile(repo: Repository): string {
  return join(repo.commonDir, "pleach", "order");
}
