import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { explain, usageError } from "../../system/error.ts";
import { packageVersion } from "../../system/places.ts";
import type { RunView } from "../run/client/view.ts";
import { tally } from "../run/reports/summary.ts";
import { CONTROL_TOOL, RUN_TOOL } from "./definitions.ts";
import { type Caller, controlTool, runTool } from "./tools.ts";

/** Clients give up on a call that has been silent for a minute or so. */
const PROGRESS_MS = 5000;

/** Serves until stdin closes. Runs go on after that. */
export async function serveMcp(cwd: string): Promise<void> {
  // The SDK's higher layer would derive the definitions from zod, and they would no longer be the same as Pi's.
  const server = new Server({ name: "pleach", version: packageVersion() }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: [RUN_TOOL, CONTROL_TOOL].map(({ name, description, parameters }) => ({
      name,
      description,
      inputSchema: { ...parameters, required: [...parameters.required] },
    })),
  }));

  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, sendNotification }) => {
    const progressToken = params._meta?.progressToken;
    let last = { message: "", at: 0, progress: 0 };
    const onProgress = ({ state }: RunView): void => {
      const message = tally(state);
      if (progressToken === undefined || (message === last.message && Date.now() - last.at < PROGRESS_MS)) return;
      last = { message, at: Date.now(), progress: last.progress + 1 };
      sendNotification({
        method: "notifications/progress",
        params: { progressToken, progress: last.progress, message },
      }).catch(() => {});
    };
    const caller: Caller = { cwd, parent: { session: null }, wakes: false, signal, onProgress };
    try {
      if (params.name !== RUN_TOOL.name && params.name !== CONTROL_TOOL.name)
        throw usageError(
          `there is no tool "${params.name}"`,
          `The tools are ${RUN_TOOL.name} and ${CONTROL_TOOL.name}.`,
        );
      const text = await (params.name === RUN_TOOL.name ? runTool : controlTool)(params.arguments ?? {}, caller);
      return { content: [{ type: "text", text }] };
    } catch (error) {
      return { content: [{ type: "text", text: explain(error) }], isError: true };
    }
  });
  process.stdin.once("end", () => process.exit(0));
  await server.connect(new StdioServerTransport());
}
