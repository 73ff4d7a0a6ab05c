// Written by scripts/write-settings.js. docs/reference/plans.md says what each means.

/** What a task may set for itself, and a run for all its tasks. */
export interface TaskSettings {
  protect?: readonly string[];
  protectExisting?: readonly string[];
  allow?: readonly string[];
  agent?: string;
  role?: string;
  model?: string;
  thinking?: "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";
  tools?: readonly string[];
  push?: boolean;
  timeout?: string;
  maxTurns?: number;
}

export interface RunSettings extends TaskSettings {
  check?: string | false;
  setup?: string;
  teardown?: string;
  include?: readonly string[];
  checkKeep?: readonly string[];
  hooks?: boolean;
  repairs?: number;
  autoMerge?: boolean;
  checkJobs?: number;
  checkRetries?: number;
  checkTimeout?: string;
  deferCheck?: boolean;
  agents?: Readonly<Record<string, readonly string[]>>;
  fallback?: readonly string[];
  escalate?: string;
  jobs?: number;
  budget?: number;
  maxDepth?: number;
  maxDelegated?: number;
  answerTimeout?: string | 0;
  outageTimeout?: string;
  into?: string;
  land?: boolean;
  landEach?: boolean;
  withChanges?: boolean;
  review?: boolean;
  separate?: boolean;
  branch?: string;
  onReady?: string;
  tmux?: boolean;
  notify?: string;
  radar?: boolean;
  sandbox?: boolean;
  sandboxWrite?: readonly string[];
  sandboxHide?: readonly string[];
  checkNetwork?: boolean;
  cluster?: string | false;
  remote?: string;
}
