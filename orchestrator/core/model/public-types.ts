// The parts of the model that reports show as they are. These types are public: add to them, and rename nothing.

export type TaskState =
  | "queued"
  | "running"
  | "waiting"
  | "held"
  | "ready"
  | "merged"
  | "done"
  | "discarded"
  | "failed"
  | "stopped"
  | "skipped";

export type Reason =
  | "agent"
  | "setup"
  | "conflict"
  | "check"
  | "protected"
  | "timeout"
  | "budget"
  | "turns"
  | "save"
  | "blocked"
  | "ci"
  | "hook"
  | "review";

/** Something that pleach saw in a task's change, or beside it. Later versions may add kinds. */
export interface Finding {
  kind:
    | "ignored"
    | "checkout"
    | "worktree"
    | "refs"
    | "tests-removed"
    | "tests-weakened"
    | "suppressed"
    | "check-changed"
    | "secret"
    | "large"
    | "unread"
    | "unresolved"
    | "edit-dropped"
    | "tests-changed"
    | "auto-merged"
    | "undone";
  files: string[];
  text: string;
}
