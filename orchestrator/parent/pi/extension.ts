// The Pi extension that lets a session start runs: it registers the two tools and the /pleach command.
// Every Pi that a person starts loads this file, so the rest of pleach is loaded on first use.

import { existsSync } from "node:fs";
import type { AgentToolResult, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { greetingOf, sharesModel } from "../../../agent/pi/greeting.ts";
import type { ContextFile } from "../../../agent/pi/protocol.ts";
import { spawningTools } from "../../../agent/pi/spawners.ts";
import { explain } from "../../../system/text/error.ts";
import { withHeadStart } from "../../client/supervisor-process.ts";
import type { Caller } from "../caller.ts";
import { CONTROL_TOOL, RUN_TOOL } from "../definitions.ts";
import { Mailbox, sessionOf } from "./mailbox.ts";
import { FORMS, toArguments } from "./orders.ts";

const SPLIT_REQUEST = "Split this into independent tasks, and run them with pleach_run:";

export function offerRuns(pi: ExtensionAPI): void {
  // `pi install` does not install Pi as a dependency of pleach, so tasks use the Pi that is running now.
  process.env["PLEACH_PI"] ??= process.argv[1];
  new Mailbox(pi).attach();

  let context: ContextFile[] | undefined;
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    context = systemPromptOptions.contextFiles;
  });

  async function callerOf(ctx: ExtensionContext, signal: AbortSignal | undefined): Promise<Caller> {
    const parent = {
      session: sessionOf(ctx),
      model: ctx.model && `${ctx.model.provider}/${ctx.model.id}`,
      thinking: pi.getThinkingLevel(),
      tools: pi.getActiveTools().filter((name) => name !== RUN_TOOL.name && name !== CONTROL_TOOL.name),
      spawners: spawningTools(pi),
      trusted: ctx.isProjectTrusted(),
      greeting: context && sharesModel(ctx) ? await greetingOf(pi, ctx, context) : undefined,
    };
    // `pi -p` exits after its reply, so no later message can reach it.
    const getsMessages = ctx.mode === "tui" || ctx.mode === "rpc";
    // Progress shows in the widget, which the mailbox keeps up to date.
    return { cwd: ctx.cwd, parent, getsMessages, signal, onProgress: () => {} };
  }

  function registerTool(
    definition: typeof RUN_TOOL | typeof CONTROL_TOOL,
    call: (params: unknown, ctx: ExtensionContext, signal: AbortSignal | undefined) => Promise<string>,
  ): void {
    pi.registerTool({
      ...definition,
      parameters: definition.parameters as object,
      label: definition.name,
      async execute(_id, params, signal, _onUpdate, ctx): Promise<AgentToolResult<undefined>> {
        const text = await call(params, ctx, signal).catch((error: unknown) => {
          // Pi shows the model only an error's message, so the hints go into that.
          throw new Error(explain(error));
        });
        return { content: [{ type: "text", text }], details: undefined };
      },
    });
  }

  registerTool(RUN_TOOL, (params, ctx, signal) =>
    withHeadStart(async () => {
      const { runTool } = await import("../run-tool.ts");
      return runTool(params, await callerOf(ctx, signal));
    }),
  );
  registerTool(CONTROL_TOOL, async (params, ctx, signal) => {
    const { controlTool } = await import("../control-tool.ts");
    return controlTool(params, await callerOf(ctx, signal));
  });

  async function onSlashCommand(typed: string, ctx: ExtensionContext): Promise<void> {
    const args = toArguments(typed);
    if (!args) return pi.sendUserMessage(`${SPLIT_REQUEST} ${typed}`, { deliverAs: "followUp" });
    const { file } = sessionOf(ctx);
    const parent = args[0] === "run" && file && existsSync(file) ? ["--parent", file] : [];
    const { runCommand } = await import("./commands.ts");
    ctx.ui.notify(await runCommand([...args, ...parent], ctx.cwd), "info");
  }

  pi.registerCommand("pleach", {
    description: `Do work in parallel, or steer it: ${FORMS}`,
    handler: (typed, ctx) =>
      onSlashCommand(typed, ctx).catch((error: unknown) => ctx.ui.notify(explain(error), "error")),
  });
}
