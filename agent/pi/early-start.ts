// Pi can start while `setup` still runs, and read and think meanwhile. bridge/setup.ts holds its tools back.

import { join } from "node:path";
import { readIfExists } from "../../system/files/files.ts";
import { piFolder } from "./locate.ts";
import type { VariableChange } from "./protocol.ts";

/**
 * Whether Pi loads something at its start that may need setup. It does so in a trusted project, whose extensions and
 * skills may come from setup or import what it installs. A local MCP server would keep the environment from before setup.
 */
export function needsSetupToStart({ trusted }: { trusted: boolean }): boolean {
  return trusted || /"command"\s*:/.test(readIfExists(join(piFolder(), "mcp.json")) ?? "");
}

export function changedVariables(before: NodeJS.ProcessEnv, after: NodeJS.ProcessEnv): VariableChange[] {
  return Object.keys({ ...before, ...after })
    .filter((name) => before[name] !== after[name])
    .map((name) => ({ name, from: before[name], to: after[name] }));
}
