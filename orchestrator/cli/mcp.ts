// `pleach mcp`: serves pleach's tools to another agent.

import type { Command } from "commander";
import { serveMcp } from "../parent/mcp.ts";

export default function mcp(_: object, command: Command): Promise<void> {
  return serveMcp(process.cwd(), { isFixed: command.optsWithGlobals<{ C?: string }>().C !== undefined });
}
