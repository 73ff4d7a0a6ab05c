// Every setting. The schema, the flags, their help and the library's types follow from this table, and `npm run format`
// writes the table in docs/reference/plans.md from it. This file imports nothing, so that no command starts slower for it.

export const MAX_TASKS = 10_000;
/** The findings that hold a task. */
export const HOLDING = [
  "tests-removed",
  "tests-weakened",
  "suppressed",
  "check-changed",
  "secret",
  "large",
  "unread",
  "unresolved",
] as const;

/** The kinds of values, each with the word that stands for it in the help. schema.ts says what each accepts. */
export const KINDS = {
  switch: null,
  count: "n",
  dollars: "dollars",
  time: "time",
  wait: "time",
  command: "command",
  /** The next three kinds also take `false`, which turns the setting off. */
  check: "command",
  url: "url",
  reviewer: "model",
  text: "text",
  agent: "name",
  thinking: "level",
  tools: "list",
  models: "model",
  findings: "kinds",
  patterns: "pattern",
  copies: "pattern",
  paths: "path",
  template: "template",
  /** A setting of this kind has no flag, and can only be given in a file. */
  agents: null,
} as const;

export interface Setting {
  kind: keyof typeof KINDS;
  help: string;
  default?: string | number | boolean;
  /** What the docs give as the default, where none is stored. */
  otherwise?: string;
  range?: readonly [min: number, max: number];
  /** The word that stands for the value in the help, in place of the kind's usual word. */
  value?: string;
  short?: string;
  /** The page in docs/reference/ that says more. */
  see?: string;
  /** Which tasks may have a value of their own: any task, or only one with an agent. */
  task?: "any" | "agent";
  /** `resume` cannot change the setting. */
  fixed?: true;
  /** The setting is sent to a cluster's workers. */
  workers?: true;
  /** `pleach merge` has no flag for the setting. */
  runOnly?: true;
}

// oxfmt-ignore
export const GROUPS = {
  Checks: {
    check: { kind: "check", help: "land only what passes this shell command on the merged tree; --no-check or `false` lands unchecked", otherwise: "what `pleach init` proposes", see: "merge-queue.md" },
    setup: { kind: "command", help: "prepare each worktree, as with `npm ci`", see: "worktrees.md", workers: true },
    teardown: { kind: "command", help: "run this in the worktree after each task and check", see: "worktrees.md#teardown", workers: true },
    include: { kind: "copies", help: "copy these ignored files into worktrees, or show a ../sibling beside them", see: "worktrees.md#included-files", fixed: true },
    checkKeep: { kind: "patterns", help: "let these ignored paths survive from one check to the next, as with target/", see: "merge-queue.md#clean-and-warm-checks" },
    protect: { kind: "patterns", help: "send back a task that changes these paths", see: "merge-queue.md#protect", task: "any" },
    protectExisting: { kind: "patterns", help: "the same, but a task may add new files there", task: "any" },
    allow: { kind: "findings", help: "list these findings without holding the task: tests-removed, tests-weakened, suppressed, check-changed, secret, large, unread, unresolved", see: "outcomes.md#findings", task: "any" },
    hooks: { kind: "switch", help: "have your commit hooks judge each task; --no-hooks does not", default: true, see: "outcomes.md#hooks" },
    repairs: { kind: "count", help: "times that a task may go back for repair", default: 2, range: [0, 100], task: "any" },
    reviewer: { kind: "reviewer", help: "have this model approve each task's change, or send it back; `true` takes the run's model, and --no-reviewer or `false` has none", see: "reviewer.md", task: "any" },
    autoMerge: { kind: "switch", help: "merge changelogs, JSON and lockfiles without a model; --no-auto-merge does not", otherwise: "on where there is a check", see: "merge-queue.md#conflicts" },
    checkJobs: { kind: "count", help: "checks that run at once", otherwise: "half the cores, from 1 to 4", range: [1, 64], see: "merge-queue.md#several-checks-at-once" },
    knownFailures: { kind: "switch", help: "let tests that fail on the base go on failing; --no-known-failures does not", otherwise: "on for a guessed check, and for `-r fix`", see: "tests.md#known-failures" },
    checkRetries: { kind: "count", help: "run a failing check again this many times", default: 0, range: [0, 10] },
    checkTimeout: { kind: "time", help: "time limit for one check, `setup`, `teardown` or `onReady`", default: "30m", workers: true },
    deferCheck: { kind: "switch", help: "check only the finished result, and no step on the way", default: false },
  },
  Agents: {
    agent: { kind: "agent", help: "pi, gemini, opencode, claude, codex, or one of your `agents`", otherwise: "pi", see: "agents.md", task: "agent", fixed: true, workers: true },
    agents: { kind: "agents", help: "your own ACP agents, each a name with its argv" },
    role: { kind: "text", value: "name", help: "instructions, tools and a model by name, as `pleach recipes` lists them", see: "recipes.md", task: "agent", fixed: true },
    model: { kind: "text", value: "model", help: "provider/id, or any pattern that Pi takes", otherwise: "Pi's own", task: "agent", workers: true },
    fallback: { kind: "models", help: "while a task's model is rate limited or down, go on with the next of these", see: "reliability.md#other-models" },
    escalate: { kind: "text", value: "model", help: "use this model for repairs and retries", see: "reliability.md#other-models" },
    thinking: { kind: "thinking", help: "off, minimal, low, medium, high, xhigh or max", otherwise: "Pi's own", task: "agent", workers: true },
    tools: { kind: "tools", help: "the agents' tools, as in read,grep,find,ls", otherwise: "Pi's own", task: "agent", workers: true },
    push: { kind: "switch", help: "let agents run `git push`", default: false, see: "git.md#push", task: "any", workers: true },
  },
  Limits: {
    jobs: { kind: "count", short: "j", help: "tasks at work at once", default: 4, range: [1, 256] },
    budget: { kind: "dollars", help: "cost limit for the whole run, in dollars", see: "reliability.md" },
    timeout: { kind: "time", help: "working time limit for each task", default: "60m", task: "any" },
    maxTurns: { kind: "count", help: "model calls for each task", default: 200, range: [1, 100_000], task: "agent" },
    maxDepth: { kind: "count", help: "levels of tasks: above 1, agents may delegate", default: 1, range: [1, 10], see: "parents.md#among-the-children" },
    maxDelegated: { kind: "count", help: "tasks that agents may add to the run", default: 50, range: [1, MAX_TASKS] },
    answerTimeout: { kind: "wait", help: "how long a question waits before its task ends as blocked", otherwise: "30m, or 0 if `CI` is set", see: "outcomes.md" },
    outageTimeout: { kind: "time", help: "how long to wait for a provider, or for GitHub, that is unavailable", default: "6h", see: "reliability.md#outages" },
  },
  "The result": {
    into: { kind: "text", value: "branch", help: "start from this branch, and land on it. A new name is made from HEAD", otherwise: "the current branch", fixed: true },
    land: { kind: "switch", help: "land the result; --no-land leaves it on its branch", default: true },
    landEach: { kind: "switch", help: "land each task as soon as it has passed, while the others go on", default: false, see: "landing.md#land" },
    withChanges: { kind: "switch", help: "start from your uncommitted work, and return the result as such", default: false, see: "landing.md", fixed: true, runOnly: true },
    review: { kind: "switch", help: "hold each finished task until you accept or reject it", default: false, see: "../merging.md#review-first" },
    separate: { kind: "switch", help: "land nothing, and leave each task checked on a branch of its own", default: false, fixed: true, runOnly: true },
    branch: { kind: "template", help: "the names of those branches, from {id}, {title} and {run}", default: "pleach/{run}-{id}", runOnly: true },
    pr: { kind: "switch", help: "push each such branch, and open a pull request for it with gh; implies `separate`", otherwise: "false", see: "../pull-requests.md", fixed: true, runOnly: true },
    follow: { kind: "switch", help: "answer CI, reviews and conflicts until each pull request is merged or closed", default: false, see: "../pull-requests.md#follow-them", runOnly: true },
    followEvery: { kind: "time", help: "how often to look at the pull requests", default: "60s", runOnly: true },
    onReady: { kind: "command", help: "run this for each such branch, or for the result under --no-land" },
  },
  Supervising: {
    tmux: { kind: "switch", help: "run each agent in a tmux pane", default: false, see: "../tmux.md#watch-a-batch" },
    notify: { kind: "command", help: "run this when a task needs you, a provider is unavailable, or the run ends" },
    radar: { kind: "switch", help: "warn agents whose work would conflict; --no-radar does not", default: true, see: "supervising.md#checkpoints" },
  },
  Sandbox: {
    sandbox: { kind: "switch", help: "confine agents, setup and the check with bubblewrap", default: false, see: "security.md", workers: true },
    sandboxWrite: { kind: "paths", help: "let the sandbox write here too, as to a package cache" },
    sandboxHide: { kind: "paths", help: "hide this from the sandbox too; a leading ! shows it" },
    checkNetwork: { kind: "switch", help: "let a sandboxed check use the network; --no-check-network does not", default: true },
  },
  Cluster: {
    cluster: { kind: "url", help: "run the tasks on the workers of this Redis or Valkey server; --no-cluster or `false` runs them here", see: "cluster.md" },
    remote: { kind: "text", value: "git-remote", help: "the git remote through which code reaches the workers, or that has the pull requests", otherwise: "origin" },
  },
} as const satisfies Record<string, Record<string, Setting>>;

type Group = (typeof GROUPS)[keyof typeof GROUPS];
export type Key<G = Group> = G extends unknown ? keyof G : never;
export type Row<K extends Key, G = Group> = G extends Record<K, infer R extends Setting> ? R : never;
export type KeyWith<Field extends keyof Setting> = { [K in Key]: Field extends keyof Row<K> ? K : never }[Key];

export const SETTINGS = Object.assign({}, ...Object.values(GROUPS)) as Readonly<Record<Key, Setting>>;
export const KEYS = Object.keys(SETTINGS) as Key[];

export function keysWith<Field extends keyof Setting>(field: Field): KeyWith<Field>[] {
  return KEYS.filter((key) => field in SETTINGS[key]) as KeyWith<Field>[];
}

export const PI = "pi";
