import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { refuseCommand, refuseWrite } from "../../fence.ts";
import type { Link } from "./link.ts";

export function guardTools(pi: ExtensionAPI, link: Link): void {
  pi.on("tool_call", ({ toolName, input }) => {
    const fence = link.assignment?.fence;
    const { path, command } = input as { path?: unknown; command?: unknown };
    let reason: string | null = null;
    if (fence && ["write", "edit"].includes(toolName) && typeof path === "string") reason = refuseWrite(fence, path);
    if (fence && toolName === "bash" && typeof command === "string") reason = refuseCommand(fence, command);
    return reason ? { block: true, reason } : undefined;
  });
}
