// The facts about one run of the check. Only `judge` in queue/judge.ts says what follows from them.

import type { TestFacts } from "./test-results.ts";

export interface CheckRun extends CommandResult {
  /** Whether the check exited with status 0. It may have left out failing tests to get there, which `tests` then says. */
  green: boolean;
  /** A clean run starts as a fresh clone would. Any other run is warm: it may find what earlier runs left behind. */
  clean: boolean;
  /** No other check in the repository was allowed to run at the same time. */
  alone: boolean;
  /** Another check of this run did run at the same time. */
  overlapped?: boolean;
  /** The number of the journal's record of this run. */
  record?: number;
  /** The check ran in a locale whose messages are not in English. */
  translated?: boolean;
  /** Something other than pleach killed the check. */
  killed?: boolean;
  /** Set if the check changed tracked files. */
  edits?: CheckEdits | undefined;
  /** The tasks in the queue whose files the output names. */
  names?: string[] | undefined;
  /** How long the run took, with its setup. */
  ms?: number;
  /** Some of the ignored files that earlier runs had left behind. */
  leftovers?: string[];
}

/** What people and agents are told about a run of the check, or of a commit hook. */
export interface CommandResult {
  /** For example: "the check `npm test` exited with status 1". */
  account: string;
  /** The end of the output of a run that failed. */
  output: string;
  /** The file that has the whole output. */
  log: string;
  /** Set if the check exited with status 0, and is refused only because it changed these files. */
  changedFiles?: string[];
  /** Set if a test runner has reported. */
  tests?: TestFacts | undefined;
}

/** What a run of the check did to tracked files. */
export interface CheckEdits {
  /** Every file that the check changed or deleted. */
  files: string[];
  /** The files that the check deleted, and those that it changed although no task has. */
  unexpected: string[];
  /** The edits that may land. Only a clean run that passed has them. */
  rewrite?: Rewrite | undefined;
}

/** The checked tree with the check's edits to these files, which the tasks have changed themselves. */
export interface Rewrite {
  tree: string;
  files: string[];
}

/** The commit `code`, with these `files` as they are in the commit `tests`. A file that is not there is removed. */
export interface Mix {
  code: string;
  tests: string;
  files: string[];
}

/** A trial runs the old tests on the new code, or the new tests on the old code. */
export type Trial = "old tests" | "old code";
