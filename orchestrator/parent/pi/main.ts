// The file that Pi loads from pleach's package.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { SOCKET_VARIABLE } from "../../../agent/pi/protocol.ts";

export default async function pleach(pi: ExtensionAPI): Promise<void> {
  // A Pi that is itself a task must not start runs. It has its own tool to delegate with, within its run's limits.
  if (process.env[SOCKET_VARIABLE]) return;
  const { offerRuns } = await import("./extension.ts");
  offerRuns(pi);
}
