// Builds Pi's command line from a task's choices.

import { toExclusions } from "./denied-tools.ts";
import { TEAM_TOOL } from "./protocol.ts";

export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;

const READING_TOOLS: ReadonlySet<string> = new Set(["read", "grep", "find", "ls"]);

export interface PiChoices {
  session: string;
  /** Whether the user trusts the project. Unless told, Pi would ask about each worktree. */
  trusted: boolean;
  /** Pi leaves out the AGENTS.md and CLAUDE.md files that it would find from its folder. */
  ignoresContextFiles?: boolean | undefined;
  model?: string | undefined;
  thinking?: string | undefined;
  tools?: readonly string[] | undefined;
  /** The tools, MCP servers and patterns that the task's role takes away. */
  denied?: readonly string[] | undefined;
}

export function piArguments(choices: PiChoices): string[] {
  const { session, trusted, ignoresContextFiles, model, thinking, tools, denied = [] } = choices;
  return [
    "--session",
    session,
    trusted ? "--approve" : "--no-approve",
    ...(ignoresContextFiles ? ["--no-context-files"] : []),
    ...(model ? ["--model", model] : []),
    ...(thinking ? ["--thinking", thinking] : []),
    ...(tools ? ["--tools", withTeamTool(tools).join(",")] : []),
    ...(denied.length > 0 ? ["--exclude-tools", toExclusions(denied).join(",")] : []),
  ];
}

/** A plain list of names removes every other tool, pleach's own too. A list of `+name` and `-name` does not. */
function withTeamTool(tools: readonly string[]): readonly string[] {
  const changesUsualTools = /^[+-]/.test(tools[0] ?? "");
  return changesUsualTools ? tools : [...tools, TEAM_TOOL];
}

export function onlyReads(tools: readonly string[] | undefined): boolean {
  return tools?.every((tool) => READING_TOOLS.has(tool)) ?? false;
}

/** Whether the model comes with a thinking level, as `sonnet:high` does. Pi's `--thinking` would override that level. */
export function namesThinking(model: string | undefined): boolean {
  return THINKING_LEVELS.some((level) => model?.endsWith(`:${level}`));
}
