// In a run that opens pull requests, the token is there for pleach's own gh. What runs in a worktree does not get it.

import { join } from "node:path";
import { parse } from "jsonc-parser";
import * as z from "zod";
import { piFolder } from "../../agent/pi/locate.ts";
import { readIfExists } from "../../system/files/files.ts";
import { agentChoices, agentOf, hasAgent, type TaskSpec, usesPi } from "../core/model/spec.ts";
import type { Settings } from "../settings/layers.ts";
import { opensPullRequests, routeOf } from "../settings/route.ts";

const TOKENS: readonly string[] = ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

const byName = z.record(z.string(), z.unknown()).catch({});

/** The variables that `setup`, the check, hooks and `teardown` do not get. With a `spec`, those that its task does not get. */
export function withheldTokens(settings: Settings, spec?: TaskSpec): string[] {
  if (!opensPullRequests(routeOf(settings)) || (spec?.push ?? settings.push)) return [];
  const needed = spec && hasAgent(spec) ? tokensOfLogin(spec, settings) : [];
  return TOKENS.filter((name) => !needed.includes(name));
}

export function withoutVariables(env: NodeJS.ProcessEnv, names: readonly string[]): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.includes(name)));
}

/** Pi's own providers read none of the tokens, so Pi needs one only where the user's files name it for the model's provider. */
function tokensOfLogin(spec: TaskSpec, settings: Settings): readonly string[] {
  const { model = "" } = agentChoices(spec, settings);
  if (!usesPi(spec)) {
    const words = [agentOf(spec), ...(settings.agents?.[agentOf(spec)]?.slice(0, 3) ?? []), model];
    return words.some((word) => /copilot|^github[\w-]*\//i.test(word)) ? TOKENS : [];
  }
  const read = (file: string): Record<string, unknown> =>
    byName.parse(parse(readIfExists(join(piFolder(), file))?.trimStart() ?? ""));
  const providers = [
    ...Object.entries(byName.parse(read("models.json")["providers"])),
    ...Object.entries(read("auth.json")),
  ];
  // A model may be named by a part of its id, without its provider.
  const pattern = model.toLowerCase().replace(/:\w+$/, "");
  const entries = providers.flatMap(([provider, entry]) => {
    const text = JSON.stringify(entry);
    return pattern.startsWith(`${provider.toLowerCase()}/`) || text.toLowerCase().includes(pattern) ? text : [];
  });
  return TOKENS.filter((name) => entries.some((text) => new RegExp(`\\b${name}\\b|gh auth token`).test(text)));
}
