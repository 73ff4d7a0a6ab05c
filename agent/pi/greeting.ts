// Asks Pi about its model, its tools and its project. This code runs inside Pi, in an extension.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { portable } from "./context-files.ts";
import type { ContextFile, Greeting } from "./protocol.ts";
import { spawningTools } from "./spawners.ts";

export async function greetingOf(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  context: readonly ContextFile[],
): Promise<Greeting> {
  const { model } = ctx;
  const known = model && model.provider !== "unknown" ? model : undefined;
  const authorized = known !== undefined && (await hasCredentials(ctx, known));
  return {
    model: known ? `${known.provider}/${known.id}` : null,
    listed: known !== undefined && ctx.modelRegistry.find(known.provider, known.id) !== undefined,
    authorized,
    priced: isPriced(ctx),
    trusted: ctx.isProjectTrusted(),
    tools: pi.getAllTools().map((tool) => tool.name),
    activeTools: pi.getActiveTools(),
    spawners: spawningTools(pi),
    context: portable(context, ctx.cwd),
  };
}

async function hasCredentials(
  { modelRegistry }: ExtensionContext,
  model: NonNullable<ExtensionContext["model"]>,
): Promise<boolean> {
  if (modelRegistry.hasConfiguredAuth(model)) return true;
  return (await modelRegistry.getProviderAuth(model.provider).catch(() => undefined)) !== undefined;
}

export function isPriced({ model }: ExtensionContext): boolean {
  return model !== undefined && model.cost.input + model.cost.output > 0;
}

/** Whether another Pi is sure to have this one's model. That is not so if the key or the provider came from this Pi's command line. */
export function sharesModel({ model, modelRegistry }: ExtensionContext): boolean {
  return (
    model !== undefined &&
    modelRegistry.getProviderAuthStatus(model.provider).source !== "runtime" &&
    !modelRegistry.getRegisteredProviderIds().includes(model.provider)
  );
}
