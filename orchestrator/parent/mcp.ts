// Serves pleach's two tools to any MCP client, over stdio.

import { setTimeout as delay } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import {
  CallToolRequestSchema,
  ListToolsRequestSchema,
  type ProgressToken,
  type ServerNotification,
} from "@modelcontextprotocol/sdk/types.js";
import PQueue from "p-queue";
import { packageVersion } from "../../system/files/places.ts";
import { explain, usageError } from "../../system/text/error.ts";
import { tally } from "../reports/headline.ts";
import type { Caller } from "./caller.ts";
import { controlTool } from "./control-tool.ts";
import { CONTROL_TOOL, RUN_TOOL } from "./definitions.ts";
import { folderOfRoots } from "./roots.ts";
import { runTool } from "./run-tool.ts";

/** How long to wait before the same progress message is sent again. */
const PROGRESS_MS = 5000;
/** Clients cancel a call after about a minute, and many do so even if it reports progress. */
const LONGEST_WAIT_MS = 45_000;
/** Starting or stopping a run cannot be cut short like waiting can, so it gets a little longer. */
const LONGEST_CALL_MS = LONGEST_WAIT_MS + 5000;
const ROOTS_MS = 4000;

const INSTRUCTIONS =
  "pleach runs coding agents in parallel, each in its own git worktree, and lands their work once it passes the project's check. Use pleach_run for parts of a job that are independent of each other. No call takes a minute: while a result says that the run goes on, call pleach_control with action wait. Answer a task's question with action send. A run stops only by action stop.";
const STILL_UNDER_WAY = "That is still under way. For its state, call pleach_control with action status.";

/** Added to errors about logins. Some clients, such as Codex, start their servers with little more than HOME and PATH. */
const MISSING_VARIABLE_HINT =
  "If it works in the user's terminal, this MCP client has not passed on a variable, such as the provider's key (ANTHROPIC_API_KEY, OPENAI_API_KEY, ...), PI_CODING_AGENT_DIR or HTTPS_PROXY. The user can name it in the server's entry: under `env`, or for Codex in `env_vars`. A login that Pi has stored needs none.";

/** Serves until stdin closes. The runs that were started go on after that. With `isFixed`, the user has named `cwd`. */
export async function serveMcp(cwd: string, { isFixed }: { isFixed: boolean }): Promise<void> {
  // The SDK's McpServer would derive the tools' definitions from zod, and they would no longer be the same as Pi's.
  const server = new Server(
    { name: "pleach", version: packageVersion() },
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
  );
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: [RUN_TOOL, CONTROL_TOOL].map(({ name, description, parameters }) => ({
      name,
      description,
      inputSchema: { ...parameters, required: [...parameters.required] },
    })),
  }));

  // Calls must begin in the order in which they came, since a `wait` may follow the `send` that it is to wait on.
  const lookups = new PQueue({ concurrency: 1 });
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, sendNotification }) => {
    const onProgress = progressReporter(params._meta?.progressToken, sendNotification);
    const deadline = AbortSignal.timeout(LONGEST_WAIT_MS);
    const tooLate = delay(LONGEST_CALL_MS, STILL_UNDER_WAY, { ref: false });
    try {
      const folder = isFixed ? cwd : await lookups.add(async () => folderOfRoots(await rootsOf(server), cwd));
      const caller: Caller = {
        cwd: folder,
        parent: { session: null },
        getsMessages: false,
        signal,
        deadline,
        onProgress,
      };
      const result = callTool(params.name, params.arguments ?? {}, caller);
      return { content: [{ type: "text", text: withLoginHint(await Promise.race([result, tooLate])) }] };
    } catch (error) {
      return { content: [{ type: "text", text: withLoginHint(explain(error)) }], isError: true };
    }
  });
  process.stdin.once("end", () => process.exit(0));
  await server.connect(new StdioServerTransport());
}

/** The roots are asked for at each call, since they change when the user opens another project. */
async function rootsOf(server: Server): Promise<string[]> {
  if (!server.getClientCapabilities()?.roots) return [];
  // Some clients say that they have roots, and then refuse the request. They are served like a client that has none.
  const { roots } = await server.listRoots(undefined, { timeout: ROOTS_MS }).catch(() => ({ roots: [] }));
  return roots.map(({ uri }) => uri);
}

function callTool(name: string, params: unknown, caller: Caller): Promise<string> {
  if (name === RUN_TOOL.name) return runTool(params, caller);
  if (name === CONTROL_TOOL.name) return controlTool(params, caller);
  throw usageError(`there is no tool "${name}"`, `The tools are ${RUN_TOOL.name} and ${CONTROL_TOOL.name}.`);
}

/** Reports how many tasks are in each state, if the client has asked for progress by giving a token. */
function progressReporter(
  progressToken: ProgressToken | undefined,
  notify: (notification: ServerNotification) => Promise<void>,
): Caller["onProgress"] {
  let last = { message: "", at: 0, progress: 0 };
  return ({ state }) => {
    const message = tally(state);
    const wasJustSent = message === last.message && Date.now() - last.at < PROGRESS_MS;
    if (progressToken === undefined || wasJustSent) return;
    last = { message, at: Date.now(), progress: last.progress + 1 };
    const params = { progressToken, progress: last.progress, message };
    notify({ method: "notifications/progress", params }).catch(() => {});
  };
}

function withLoginHint(text: string): string {
  const isAboutLogin = /type \/login|or set its API key|Pi cannot start/.test(text);
  return isAboutLogin ? `${text}\n\n${MISSING_VARIABLE_HINT}` : text;
}
