export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;

const READING_TOOLS: ReadonlySet<string> = new Set(["read", "grep", "find", "ls"]);

export interface PiChoices {
  session: string;
  /** Whether the user trusts the project. Unless told, Pi would ask about each worktree. */
  trusted: boolean;
  model?: string | undefined;
  thinking?: string | undefined;
  tools?: readonly string[] | undefined;
}

export function piArguments({ session, trusted, model, thinking, tools }: PiChoices): string[] {
  return [
    "--session",
    session,
    trusted ? "--approve" : "--no-approve",
    ...(model ? ["--model", model] : []),
    ...(thinking ? ["--thinking", thinking] : []),
    ...(tools ? (tools.length > 0 ? ["--tools", tools.join(",")] : ["--no-tools"]) : []),
  ];
}

export function onlyReads(tools: readonly string[] | undefined): boolean {
  return tools?.every((tool) => READING_TOOLS.has(tool)) ?? false;
}
