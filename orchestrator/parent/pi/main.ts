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
      const words =
        /^(?:(status|stop|resume|land)(?:\s+(\d{4}-\w{4}))?|(send)\s+(?:(\d{4}-\w{4})\/)?(\S+)\s+(.+)|(accept|reject)\s+(?:(\d{4}-\w{4})\/)?(\S+))?$/s.exec(
          args.trim(),
        );
      if (!words)
        return pi.sendUserMessage(`Split this into independent tasks, and run them with pleach_run: ${args}`, {
          deliverAs: "followUp",
        });
      const { controlTool } = await import("../tools.ts");
      const params = {
        action: words[1] ?? words[3] ?? words[7] ?? "status",
        run: words[2] ?? words[4] ?? words[8],
        task: words[5] ?? words[9],
        message: words[6],
      };
      await controlTool(params, { ...(await callerOf(ctx, undefined)), isPerson: true }).then(
        (text) => ctx.ui.notify(text, "info"),
        (error: unknown) => ctx.ui.notify(explain(error), "error"),
      );
    },
  });
}
