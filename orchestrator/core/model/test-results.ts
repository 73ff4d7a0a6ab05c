// What a run of the check has shown about single tests.

/** One test, as its runner reports it. */
export interface TestName {
  /** What people are shown, such as "test/sum.test.js > sum > adds". It is unique, and the same in every worktree. */
  id: string;
  /** The test's file, relative to the worktree's root. For a runner that does not say, this is its package or class. */
  file: string;
  /** The name that the source gives the test's function. Null for the failure of a whole file, such as one that cannot load. */
  name: string | null;
  /** What all parameter rows and subtests of one test function have in common. For a test with none, this is its id. */
  family: string;
}

export interface TestResult extends TestName {
  /** A test that is `left out` has failed, and the runner then went on without it. */
  outcome: "passed" | "failed" | "left out" | "skipped";
  /** Set if the source does not spell out one of the test's titles. It is then the family with `*` for each such title. */
  pattern?: string | undefined;
  /** Why the test failed. */
  message?: string | undefined;
}

/** All that the test runners have reported in one run of the check. */
export interface TestResults {
  tests: TestResult[];
  /** Why failing tests were not left out although they might have been. For example: "mocha runs with --bail". */
  obstacle?: string | undefined;
}

/** The ids of the tests that a run may leave out, once it has seen them fail. */
export type MayLeaveOut = readonly string[] | "any";

/** What a task's change does to the tests, as far as reading it can tell. */
export interface TestChange {
  /** The files that it adds, edits or deletes, and that hold tests, fixtures, snapshots or a test runner's settings. */
  files: string[];
  /** Those of the `files` that hold code too, as Rust's do. A trial takes only their tests. */
  inline?: string[] | undefined;
  /** The test files that have moved, and the tests that have another name or are in another file. */
  movedFiles: { from: string; to: string }[];
  movedTests: { from: TestPlace; to: TestPlace }[];
  /** The tests that the finding `tests-removed` names. */
  removed: TestPlace[];
}

export interface TestPlace {
  file: string;
  name: string;
}

/** The part of a run's results that the journal keeps. */
export interface TestFacts {
  /** How many tests ran, and how many of those passed. */
  ran: number;
  passes: number;
  /** How many tests ran in each file, where all that one piece of source makes count as one. Older journals lack this. */
  ranByFile?: Record<string, number>;
  failed: FailedTest[];
  /** The ids of those passing tests that matter, such as the ones that have failed in another run. */
  passed: string[];
  skipped: string[];
  obstacle?: string | undefined;
}

export interface FailedTest extends TestName {
  /** Only the first few failures of a run keep their message. */
  message?: string | undefined;
  /** The run was allowed to leave this test out, and with `leftOut` it did. */
  excusable?: boolean | undefined;
  leftOut?: boolean | undefined;
  /** The repository remembers this test as flaky. */
  flaky?: boolean | undefined;
}
