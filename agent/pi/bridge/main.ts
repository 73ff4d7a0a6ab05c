// The Pi extension that joins an agent to its supervisor. It is the same headless and in a terminal.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { START_COMMAND } from "../protocol.ts";
import { reportActivity } from "./activity.ts";
import { reportEnding } from "./ending.ts";
import { gateModelCalls } from "./gate.ts";
import { guardTools } from "./guard.ts";
import { Link } from "./link.ts";

export default function bridge(pi: ExtensionAPI): void {
  const link = Link.shared(pi);
  pi.registerCommand(START_COMMAND, {
    description: "Used by pleach to start the task",
    handler: (_, ctx) => link.start(ctx),
  });
  pi.on("before_agent_start", (event) => {
    if (link.assignment) event.systemPromptOptions.sections["pleach"] = link.assignment.briefing;
  });
  // The task is this conversation. Another one would work unseen in its worktree.
  pi.on("session_before_switch", () => ({ cancel: true }));
  pi.on("session_before_fork", () => ({ cancel: true }));
  gateModelCalls(pi, link);
  guardTools(pi, link);
  reportActivity(pi, link);
  reportEnding(pi, link);
}
