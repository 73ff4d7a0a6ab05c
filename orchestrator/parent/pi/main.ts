// The Pi extension that makes a session a parent. Every Pi start loads this file, so the rest is loaded on first use.
import type { AgentToolResult, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { greetingOf, sharesModel } from "../../../agent/pi/greeting.ts";
import { type ContextFile, SOCKET_VARIABLE } from "../../../agent/pi/protocol.ts";
import { explain } from "../../../system/error.ts";
import { CONTROL_TOOL, RUN_TOOL } from "../definitions.ts";
import type { Caller } from "../tools.ts";
import { Mailbox, sessionOf } from "./mailbox.ts";

export default function pleach(pi: ExtensionAPI): void {
  // Inside a task the bridge does the delegating, within that run's limits.
  if (process.env[SOCKET_VARIABLE]) return;
  // `pi install` installs no Pi beside us.
  process.env["PLEACH_PI"] ??= process.argv[1];
  new Mailbox(pi).attach();

  let context: ContextFile[] | undefined;
  pi.on("before_agent_start", ({ systemPromptOptions }) => void (context = systemPromptOptions.contextFiles));

  async function callerOf(ctx: ExtensionContext, signal: AbortSignal | undefined): Promise<Caller> {
    const parent = {
      session: sessionOf(ctx),
      model: ctx.model && `${ctx.model.provider}/${ctx.model.id}`,
      thinking: pi.getThinkingLevel(),
      tools: pi.getActiveTools().filter((name) => name !== RUN_TOOL.name && name !== CONTROL_TOOL.name),
      trusted: ctx.isProjectTrusted(),
      greeting: context && sharesModel(ctx) ? await greetingOf(pi, ctx, context) : undefined,
    };
    // The mailbox keeps the widget up to date. `pi -p` exits with its reply, so nothing can wake it.
    return { cwd: ctx.cwd, parent, wakes: ctx.mode === "tui" || ctx.mode === "rpc", signal, onProgress: () => {} };
  }

  for (const [definition, name] of [
    [RUN_TOOL, "runTool"],
    [CONTROL_TOOL, "controlTool"],
  ] as const) {
    pi.registerTool({
      ...definition,
      parameters: definition.parameters as object,
      label: definition.name,
      async execute(_id, params, signal, _onUpdate, ctx): Promise<AgentToolResult<undefined>> {
        const tools = await import("../tools.ts");
        const text = await tools[name](params, await callerOf(ctx, signal)).catch((error: unknown) => {
          throw new Error(explain(error));
        });
        return { content: [{ type: "text", text }], details: undefined };
      },
    });
  }

  pi.registerCommand("pleach", {
    description:
      "Do work in parallel: /pleach WHAT. Or: /pleach [status|stop|resume|land] [RUN], /pleach send TASK TEXT, /pleach accept|reject TASK",
    async handler(args, ctx): Promise<void> {
      const params = parseOrder(args.trim());
      if (!params)
        return pi.sendUserMessage(`Split this into independent tasks, and run them with pleach_run: ${args}`, {
          deliverAs: "followUp",
        });
      const { controlTool } = await import("../tools.ts");
      await controlTool(params, { ...(await callerOf(ctx, undefined)), isPerson: true }).then(
        (text) => ctx.ui.notify(text, "info"),
        (error: unknown) => ctx.ui.notify(explain(error), "error"),
      );
    },
  });
}

const RUN = String.raw`(?<run>\d{4}-\w{4})`;
const TASK = String.raw`(?:${RUN}/)?(?<task>\S+)`;
const ORDERS: readonly RegExp[] = [
  String.raw`(?<action>status|stop|resume|land)(?:\s+${RUN})?`,
  String.raw`(?<action>send)\s+${TASK}\s+(?<message>.+)`,
  String.raw`(?<action>accept|reject)\s+${TASK}`,
].map((form) => new RegExp(`^${form}$`, "s"));

/** The parameters for `pleach_control`, unless the text is work to be split up. */
function parseOrder(text: string): object | undefined {
  return ORDERS.map((order) => order.exec(text || "status")?.groups).find(Boolean);
}
