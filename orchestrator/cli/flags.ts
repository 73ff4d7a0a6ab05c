import { type Command, Option } from "commander";
import type { SettingsInput } from "../run/plan/schema.ts";
import { DEFAULTS } from "../run/plan/settings.ts";

/** `agents` is a table, which only a file can hold. */
export type SettingKey = Exclude<keyof SettingsInput, "agents">;

interface Flag {
  flag: string;
  help: string;
  group: string;
}

function group<Key extends SettingKey>(
  name: string,
  flags: Record<Key, [flag: string, help: string]>,
): Record<Key, Flag> {
  const entries = Object.entries<[string, string]>(flags).map(([key, [flag, help]]) => [
    key,
    { flag, help, group: name },
  ]);
  return Object.fromEntries(entries) as Record<Key, Flag>;
}

/** One flag for each run-wide setting. */
export const FLAGS: Readonly<Record<SettingKey, Flag>> = {
  ...group("Checks:", {
    check: ["--check <command>", "land only what passes this shell command"],
    setup: ["--setup <command>", "prepare each worktree, as with `npm ci`"],
    teardown: ["--teardown <command>", "run this in the worktree after each task and check"],
    include: ["--include <pattern>", "copy these ignored files into worktrees"],
    protect: ["--protect <pattern>", "send back a task that changes these paths"],
    repairs: ["--repairs <n>", "times that a task may go back for repair"],
    checkRetries: ["--check-retries <n>", "run a failing check again this many times"],
    checkTimeout: ["--check-timeout <time>", "time limit for one check, setup or teardown"],
    deferCheck: ["--defer-check", "check only the finished result, and no step on the way"],
  }),
  ...group("Agents:", {
    agent: ["--agent <name>", "pi, gemini, opencode, claude, codex, or one of your `agents`"],
    role: ["--role <name>", "instructions and tools for the agents: see `pleach recipes`"],
    model: ["--model <model>", "provider/id, or any pattern that Pi takes"],
    thinking: ["--thinking <level>", "off, minimal, low, medium, high, xhigh or max"],
    tools: ["--tools <list>", "the agents' tools, as in read,grep,find,ls"],
    push: ["--push", "let agents run `git push`"],
  }),
  ...group("Limits:", {
    jobs: ["-j, --jobs <n>", "tasks at work at once"],
    budget: ["--budget <dollars>", "cost limit for the whole run"],
    timeout: ["--timeout <time>", "working time limit for each task"],
    maxTurns: ["--max-turns <n>", "model calls for each task"],
    maxDepth: ["--max-depth <n>", "levels of tasks: above 1, agents may delegate"],
    maxDelegated: ["--max-delegated <n>", "tasks that agents may add to the run"],
    outageTimeout: ["--outage-timeout <time>", "how long to wait for a provider that is out"],
  }),
  ...group("The result:", {
    into: ["--into <branch>", "land on this branch, and not the current one"],
    land: ["--land", "land the result; --no-land leaves it on its branch"],
    withChanges: ["--with-changes", "start from your uncommitted work, and return the result as such"],
    review: ["--review", "hold each finished task until you accept or reject it"],
    separate: ["--separate", "land nothing, and leave each task checked on a branch of its own"],
    branch: ["--branch <template>", "the names of those branches, from {id}, {title} and {run}"],
    onReady: ["--on-ready <command>", "run this for each such branch, or for the result under --no-land"],
  }),
  ...group("Supervising:", {
    tmux: ["--tmux", "run each agent in a tmux pane"],
    notify: ["--notify <command>", "run this when a task needs you, a provider is out, or the run ends"],
    radar: ["--radar", "warn agents whose work would conflict; --no-radar does not"],
  }),
  ...group("Sandbox:", {
    sandbox: ["--sandbox", "confine agents, setup and the check with bubblewrap"],
    sandboxWrite: ["--sandbox-write <path>", "let the sandbox write here too, as to a package cache"],
    sandboxHide: ["--sandbox-hide <path>", "hide this from the sandbox too"],
    checkNetwork: ["--check-network", "let a sandboxed check use the network; --no-check-network does not"],
  }),
  ...group("Cluster:", {
    cluster: [
      "--cluster <url>",
      "run the tasks on the workers of this Redis or Valkey server; --no-cluster runs them here",
    ],
    remote: ["--remote <git-remote>", "the remote through which code reaches the workers"],
  }),
};

const REPEATABLE: readonly SettingKey[] = ["include", "protect", "sandboxWrite", "sandboxHide"];

export const SETTING_KEYS = Object.keys(FLAGS) as SettingKey[];

export function addSettingFlags(command: Command, except: readonly SettingKey[] = []): Command {
  for (const key of SETTING_KEYS.filter((name) => !except.includes(name))) {
    const { flag, help, group: heading } = FLAGS[key];
    const usual = (DEFAULTS as SettingsInput)[key];
    const remark = REPEATABLE.includes(key)
      ? " (repeatable)"
      : /string|number/.test(typeof usual)
        ? ` (default: ${usual as string})`
        : "";
    const option = new Option(flag, help + remark).helpGroup(heading);
    if (REPEATABLE.includes(key)) option.argParser(collect);
    command.addOption(option);
    if (typeof usual === "boolean" || key === "cluster")
      command.addOption(new Option(flagOf(key).replace("--", "--no-")).hideHelp());
  }
  return command;
}

export function flagOf(key: PropertyKey | undefined): string {
  return /--[\w-]+/.exec(FLAGS[key as SettingKey].flag)?.[0] ?? "";
}

/** For a flag that may be given several times. */
export function collect(value: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), value];
}
