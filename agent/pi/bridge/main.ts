// The bridge: the Pi extension that connects an agent to its supervisor, whether Pi runs headless or in a terminal.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { noteChildren } from "../../../system/process/pid-files.ts";
import { RENEW_VARIABLE, START_COMMAND } from "../protocol.ts";
import { reportActivity } from "./activity.ts";
import { markTurns } from "./checkpoints.ts";
import { reportEnding } from "./ending.ts";
import { gateModelCalls } from "./gate.ts";
import { guardTools } from "./guard.ts";
import { Link } from "./link.ts";
import { shapePrompt } from "./prompt.ts";
import { renewAndExit } from "./renewal.ts";
import { awaitSetup } from "./setup.ts";
import { offerSync, restorePane } from "./sync.ts";
import { offerTeamTool } from "./team-tool.ts";

export default function bridge(pi: ExtensionAPI): void {
  const provider = process.env[RENEW_VARIABLE];
  if (provider) return renewAndExit(pi, provider);

  noteChildren();
  const link = Link.shared();
  // The tool must see typed text before the link does, since an answer to the tool's question never becomes a message.
  offerTeamTool(pi, link);
  // This must see Pi shut down before the link does, which then forgets who was driving.
  offerSync(pi, link);
  link.bind(pi);
  pi.registerCommand(START_COMMAND, {
    description: "Used by pleach to start the task",
    handler: (_, ctx) => link.start(ctx, () => restorePane(pi, ctx)),
  });
  // In another conversation, the agent would change the task's worktree without the supervisor seeing it.
  const stay = (_: unknown, ctx: ExtensionContext): { cancel: true } => {
    ctx.ui.notify("This pane belongs to its pleach task, so it stays in this conversation.", "warning");
    return { cancel: true };
  };
  pi.on("session_before_switch", stay);
  pi.on("session_before_fork", stay);
  shapePrompt(pi, link);
  gateModelCalls(pi, link);
  markTurns(pi, link);
  // The guard follows links, which setup may make, so it comes after the wait.
  awaitSetup(pi, link);
  guardTools(pi, link);
  reportActivity(pi, link);
  reportEnding(pi, link);
}
