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
  "The check": {
    check: { kind: "check", help: "the shell command that the merged work must pass before it lands; with --no-check or `false`, work lands unchecked", otherwise: "what `pleach init` proposes", see: "merge-queue.md" },
    knownFailures: { kind: "switch", help: "let work land if the only failing tests already failed before the run", otherwise: "on for a guessed check, and for `-r fix`", see: "tests.md#known-failures" },
    repairs: { kind: "count", help: "how many times a task may be sent back to fix its work", default: 2, range: [0, 100], task: "any" },
    checkJobs: { kind: "count", help: "how many checks run at once", otherwise: "half the cores, from 1 to 4, or `jobs` with `separate`", range: [1, 64], see: "merge-queue.md#several-checks-at-once" },
    checkRetries: { kind: "count", help: "how many more times to run a check that fails", default: 0, range: [0, 10] },
    checkTimeout: { kind: "time", help: "the time limit for each run of the check, `setup`, `teardown` or `onReady`", default: "30m", workers: true },
    checkKeep: { kind: "patterns", help: "keep these ignored paths, such as target/, from one check to the next", see: "merge-queue.md#clean-and-warm-checks" },
    deferCheck: { kind: "switch", help: "run the check only once all tasks are merged", default: false },
  },
  Worktrees: {
    setup: { kind: "command", help: "the command that prepares each worktree, such as `npm ci`", otherwise: "guessed along with the check", see: "worktrees.md", workers: true },
    teardown: { kind: "command", help: "the command that cleans up after each task and each check", see: "worktrees.md#teardown", workers: true },
    include: { kind: "copies", help: "copy these ignored files into each worktree; a path such as ../shared makes that folder appear beside it", see: "worktrees.md#included-files", fixed: true },
  },
  "Rules for changes": {
    protect: { kind: "patterns", help: "send a task back if it adds, changes or deletes these paths", see: "merge-queue.md#protect", task: "any" },
    protectExisting: { kind: "patterns", help: "send a task back if it changes or deletes these paths, but allow new files", task: "any" },
    allow: { kind: "findings", help: "let a task land in spite of these findings, which would hold it for you: tests-removed, tests-weakened, suppressed, check-changed, secret, large, unread, unresolved", see: "outcomes.md#findings", task: "any" },
    hooks: { kind: "switch", help: "run your commit hooks on each task's change, and `pre-push` under `pr`", default: true, see: "outcomes.md#hooks" },
    reviewer: { kind: "reviewer", help: "a model that must approve each task's change; `true` means the run's model, and --no-reviewer or `false` means none", see: "reviewer.md", task: "any" },
    autoMerge: { kind: "switch", help: "resolve conflicts in changelogs, JSON and lockfiles without an agent", otherwise: "on where there is a check", see: "merge-queue.md#conflicts" },
  },
  Agents: {
    agent: { kind: "agent", help: "the agent to run: pi, gemini, opencode, claude, codex, or one that you define under `agents`", otherwise: "pi", see: "agents.md", task: "agent", fixed: true, workers: true },
    agents: { kind: "agents", help: "your own agents that speak ACP, each as a name and its command line in a list" },
    role: { kind: "text", value: "name", help: "a named set of instructions, tools and a model; `pleach recipes` lists the roles", see: "recipes.md", task: "agent", fixed: true },
    model: { kind: "text", value: "model", help: "the agents' model, as provider/id or any pattern that Pi accepts", otherwise: "Pi's setting", task: "agent", workers: true },
    fallback: { kind: "models", help: "the models to switch to, in order, while a task's model is rate limited or down", see: "reliability.md#other-models" },
    escalate: { kind: "text", value: "model", help: "the model to use when a task is sent back or retried", see: "reliability.md#other-models" },
    thinking: { kind: "thinking", help: "how much the model thinks: off, minimal, low, medium, high, xhigh or max", otherwise: "Pi's setting", task: "agent", workers: true },
    tools: { kind: "tools", help: "the tools that agents may use, such as read,grep,find,ls", otherwise: "Pi's setting", task: "agent", workers: true },
    push: { kind: "switch", help: "let agents run `git push`", default: false, see: "git.md#push", task: "any", workers: true },
  },
  Limits: {
    jobs: { kind: "count", short: "j", help: "how many tasks run at once", default: 4, range: [1, 256] },
    budget: { kind: "dollars", help: "the most that the whole run may cost, in dollars", see: "reliability.md" },
    timeout: { kind: "time", help: "how long each task may work", default: "60m", task: "any" },
    maxTurns: { kind: "count", help: "how many model calls each task may make", default: 200, range: [1, 100_000], task: "agent" },
    maxDepth: { kind: "count", help: "set this above 1 to let agents start tasks of their own; it is the number of levels allowed", default: 1, range: [1, 10], see: "parents.md#among-the-children" },
    maxDelegated: { kind: "count", help: "how many tasks the agents may add to the run", default: 50, range: [1, MAX_TASKS] },
    answerTimeout: { kind: "wait", help: "how long an agent waits for your answer before its task ends as blocked", otherwise: "30m, or 0 if `CI` is set", see: "outcomes.md" },
    outageTimeout: { kind: "time", help: "how long to wait when a model's provider or GitHub is unavailable", default: "6h", see: "reliability.md#outages" },
  },
  Landing: {
    into: { kind: "text", value: "branch", help: "the branch to start from and land on; one that does not exist is created from HEAD", otherwise: "the current branch", fixed: true },
    land: { kind: "switch", help: "put the checked result on your branch when the run ends", default: true },
    landEach: { kind: "switch", help: "land each task as soon as it passes, without waiting for the others", default: false, see: "landing.md#land" },
    withChanges: { kind: "switch", help: "start from your uncommitted changes, and leave the result uncommitted too", default: false, see: "landing.md", fixed: true, runOnly: true },
    review: { kind: "switch", help: "hold each finished task until you accept or reject it", default: false, see: "../merging.md#review-first" },
  },
  "Branches and pull requests": {
    separate: { kind: "switch", help: "put each checked task on a branch of its own, and land nothing", default: false, fixed: true, runOnly: true },
    branch: { kind: "template", help: "how to name the branches of `separate`, using {id}, {title} and {run}", default: "pleach/{run}-{id}", runOnly: true },
    pr: { kind: "switch", help: "push each task's branch, and open a pull request for it with gh; this turns on `separate`", otherwise: "false", see: "../pull-requests.md", fixed: true, runOnly: true },
    follow: { kind: "switch", help: "have agents answer failed CI, reviews and conflicts until each pull request is merged or closed", default: false, see: "../pull-requests.md#follow-them", runOnly: true },
    followEvery: { kind: "time", help: "how often `follow` looks at the pull requests", default: "60s", runOnly: true },
    onReady: { kind: "command", help: "a command to run for each finished branch of `separate`, or for the result with --no-land" },
  },
  Supervising: {
    tmux: { kind: "switch", help: "run each agent in a tmux pane", default: false, see: "../tmux.md#watch-a-batch" },
    notify: { kind: "command", help: "a command to run when a task needs you, a provider is unavailable, or the run ends" },
    radar: { kind: "switch", help: "warn agents when their changes would conflict", default: true, see: "supervising.md#checkpoints" },
  },
  Sandbox: {
    sandbox: { kind: "switch", help: "confine the agents, `setup` and the check with bubblewrap", default: false, see: "security.md", workers: true },
    sandboxWrite: { kind: "paths", help: "also let the sandbox write to this path, such as a package cache" },
    sandboxHide: { kind: "paths", help: "also hide this path from the sandbox; start it with ! to show a hidden path instead" },
    checkNetwork: { kind: "switch", help: "let the check use the network inside the sandbox", default: true },
  },
  Cluster: {
    cluster: { kind: "url", help: "run the tasks on the workers of this Redis or Valkey server; with --no-cluster or `false`, they run on this machine", see: "cluster.md" },
    remote: { kind: "text", value: "git-remote", help: "the git remote that carries code to the workers, or that gets the pull requests", otherwise: "origin" },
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
