// For a Pi that has started while `setup` still runs. Whatever may write or run something waits until setup is over, and
// then gets the environment as it is by then.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { describeCall } from "../../session/transcript.ts";
import { onlyReads } from "../arguments.ts";
import { contextFileIn } from "../context-files.ts";
import { IN_SETUP_VARIABLE, type SetupEnd, type VariableChange } from "../protocol.ts";
import type { Link } from "./link.ts";

const NOT_RUN = "This did not run, since the project's setup had not finished.";
const INCOMPLETE = "The project's setup is still running, so the files that it makes may be missing here.";

export function awaitSetup(pi: ExtensionAPI, link: Link): void {
  if (!isInSetup()) return;
  let ended: Promise<unknown> | undefined;
  pi.on("session_start", () => {
    ended = link.driver?.call("afterSetup", {}).then(noteEnd, () => {});
  });
  function noteEnd({ variables, warning }: SetupEnd): void {
    if (!isInSetup()) return;
    changeEnvironment(variables);
    if (warning) link.warnings.push(warning);
  }

  /** False if the wait was cut short, by Escape or by the end of the attempt. */
  async function waitForSetup({ signal }: Pick<ExtensionContext, "signal">): Promise<boolean> {
    const aborted = new Promise((cut) => signal?.addEventListener("abort", cut));
    if (!signal?.aborted) await Promise.race([ended, aborted]);
    return !isInSetup();
  }

  /** An extension may replace one of Pi's reading tools with its own. A file that is missing may be one that setup makes. */
  function mayGoAhead(tool: string, { path = "." }: Record<string, unknown>, cwd: string): boolean {
    const isPisOwn = pi.getAllTools().some(({ name, sourceInfo }) => name === tool && sourceInfo.source === "builtin");
    return onlyReads([tool]) && isPisOwn && existsSync(resolve(cwd, String(path)));
  }

  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (!isInSetup() || mayGoAhead(toolName, input as Record<string, unknown>, ctx.cwd)) return undefined;
    link.driver?.notify("active", { doing: "waiting for setup" });
    if (!(await waitForSetup(ctx))) return { block: true, reason: NOT_RUN };
    link.driver?.notify("active", { doing: describeCall(toolName, input as Record<string, unknown>) });
    return undefined;
  });
  pi.on("user_bash", async (_, ctx) => {
    if (!isInSetup()) return undefined;
    ctx.ui.notify("Your command runs once the project's setup has finished.", "info");
    if (await waitForSetup({ signal: undefined })) return undefined;
    return { result: { output: NOT_RUN, exitCode: undefined, cancelled: true, truncated: false } };
  });
  pi.on("tool_result", ({ toolName, content }) =>
    isInSetup() && toolName !== "read" ? { content: [...content, { type: "text", text: INCOMPLETE }] } : undefined,
  );

  // Pi reads its context files only as it starts.
  let hasLookedAgain = false;
  pi.on("tool_result", (_, ctx) => {
    if (isInSetup() || hasLookedAgain) return;
    hasLookedAgain = true;
    const file = contextFileIn(ctx.cwd, "");
    if (file && !ctx.getSystemPrompt().includes(file.content.trim()))
      link.warnings.push(`The project's setup has written ${file.path}. Follow its instructions:\n\n${file.content}`);
  });
}

/** The variable is among those that change after setup. Unlike this module's own state, it outlives `/reload`. */
function isInSetup(): boolean {
  return process.env[IN_SETUP_VARIABLE] !== undefined;
}

/** Pi's launcher or an extension may have added to a variable such as PATH, and that addition stays. */
function changeEnvironment(changes: readonly VariableChange[]): void {
  for (const { name, from, to } of changes) {
    const now = process.env[name];
    if (to === undefined) delete process.env[name];
    else process.env[name] = from && now?.includes(from) ? now.replace(from, () => to) : to;
  }
}
