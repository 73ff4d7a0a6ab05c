import { type Command, Option } from "commander";
import type { SettingsInput } from "../run/plan/schema.ts";
import { DEFAULTS } from "../run/plan/settings.ts";

/** `agents` is a table, which only a file can hold. */
export type SettingKey = Exclude<keyof SettingsInput, "agents">;

/** One flag for each run-wide setting. */
const FLAGS: Readonly<Record<SettingKey, [flag: string, help: string]>> = {
  check: ["--check <command>", "land only what passes this shell command"],
  setup: ["--setup <command>", "prepare each worktree, as with `npm ci`"],
  include: ["--include <pattern>", "copy these ignored files into worktrees (repeatable)"],
  protect: ["--protect <pattern>", "send back a task that changes these paths (repeatable)"],
  checkRetries: ["--check-retries <n>", "run a failing check again this many times"],
  checkTimeout: ["--check-timeout <time>", "time limit for one check or setup"],
  deferCheck: ["--defer-check", "check only the finished result, and no step on the way"],
  jobs: ["-j, --jobs <n>", "tasks at work at once"],
  repairs: ["--repairs <n>", "times that a task may go back for repair"],
  budget: ["--budget <dollars>", "cost limit for the whole run"],
  timeout: ["--timeout <time>", "working time limit for each task"],
  maxTurns: ["--max-turns <n>", "model calls for each task"],
  maxDepth: ["--max-depth <n>", "levels of tasks: above 1, agents may delegate"],
  maxDelegated: ["--max-delegated <n>", "tasks that agents may add to the run"],
  agent: ["--agent <name>", "pi, gemini, opencode, claude, codex, or one of your `agents`"],
  role: ["--role <name>", "instructions and tools for the agents: see `pleach recipes`"],
  model: ["--model <model>", "provider/id, or any pattern that Pi takes"],
  thinking: ["--thinking <level>", "off, minimal, low, medium, high, xhigh or max"],
  tools: ["--tools <list>", "the agents' tools, as in read,grep,find,ls"],
  into: ["--into <branch>", "land on this branch, and not the current one"],
  land: ["--land", "land the result; --no-land leaves it on its branch"],
  withChanges: ["--with-changes", "start from your uncommitted work, and return the result as such"],
  review: ["--review", "hold each finished task until you accept or reject it"],
  separate: ["--separate", "land nothing, and leave each task checked on a branch of its own"],
  branch: ["--branch <template>", "the names of those branches, from {id}, {title} and {run}"],
  onReady: ["--on-ready <command>", "run this for each such branch, or for the result under --no-land"],
  outageTimeout: ["--outage-timeout <time>", "how long to wait for a provider that is out"],
  radar: ["--radar", "warn agents whose work would conflict; --no-radar does not"],
  tmux: ["--tmux", "run each agent in a tmux pane"],
  notify: ["--notify <command>", "run this when a task needs you, a provider is out, or the run ends"],
  sandbox: ["--sandbox", "confine agents, setup and the check with bubblewrap"],
  sandboxWrite: ["--sandbox-write <path>", "let the sandbox write here too, as to a package cache (repeatable)"],
  sandboxHide: ["--sandbox-hide <path>", "hide this from the sandbox too (repeatable)"],
  checkNetwork: ["--check-network", "let a sandboxed check use the network; --no-check-network does not"],
  cluster: ["--cluster <url>", "run the tasks on the workers of this Redis or Valkey server"],
  remote: ["--remote <git-remote>", "the remote through which code reaches the workers"],
};

export const SETTING_KEYS = Object.keys(FLAGS) as SettingKey[];

export function addSettingFlags(command: Command, except: readonly SettingKey[] = []): Command {
  for (const key of SETTING_KEYS.filter((name) => !except.includes(name))) {
    const [flag, help] = FLAGS[key];
    const usual = (DEFAULTS as SettingsInput)[key];
    const option = new Option(
      flag,
      typeof usual === "string" || typeof usual === "number" ? `${help} (default: ${usual})` : help,
    ).helpGroup("Settings:");
    if (help.endsWith("(repeatable)")) option.argParser(collect);
    command.addOption(option);
    if (typeof usual === "boolean") command.addOption(new Option(flag.replace("--", "--no-")).hideHelp());
  }
  return command;
}

export function flagOf(key: PropertyKey | undefined): string {
  return /--[\w-]+/.exec(FLAGS[key as SettingKey][0])?.[0] ?? "";
}

/** For a flag that may be given several times. */
export function collect(value: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), value];
}
