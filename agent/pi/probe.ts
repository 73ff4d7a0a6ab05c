import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { usageError } from "../../system/error.ts";
import { unconfined } from "../../system/launch.ts";
import { newMark } from "../../system/marks.ts";
import { makeSocketFolder } from "../../system/sockets.ts";
import type { Listener } from "../agent.ts";
import { startPi } from "./driver.ts";
import { piCommand } from "./locate.ts";
import type { Greeting } from "./protocol.ts";

const PATIENCE_MS = 120_000;

export const NO_MODEL = "Pi has no model to use";

export type Probe = Greeting & { model: string };

/**
 * Starts Pi in the user's checkout, asks it which model it would use and whether it trusts the project, and ends it.
 * Only Pi can tell: patterns, logins and providers from extensions are all its own. No model is called.
 */
async function greet(
  cwd: string,
  env: NodeJS.ProcessEnv,
  model: string | undefined,
  trusted?: boolean,
): Promise<Greeting> {
  const folder = makeSocketFolder();
  const ignore = (): void => {};
  const seen: { greeting?: Greeting } = {};
  const listener: Listener = {
    mayCallModel: async () => false,
    spent: ignore,
    delivered: ignore,
    active: ignore,
    waiting: ignore,
  };
  const outcome = await startPi(
    { cwd, env, mark: newMark(), confine: unconfined, signal: AbortSignal.timeout(PATIENCE_MS), listener },
    {
      args: [
        "--no-session",
        "--no-mcp",
        ...(trusted === undefined ? [] : [trusted ? "--approve" : "--no-approve"]),
        ...(model ? ["--model", model] : []),
      ],
      socket: join(folder, "probe"),
      terminal: null,
      unattended: true,
      turned: async () => {},
      team: () => Promise.reject(new Error("this is no task")),
      assign(greeting): null {
        seen.greeting = greeting;
        return null;
      },
    },
  ).ended.finally(() => rmSync(folder, { recursive: true, force: true }));

  const { greeting } = seen;
  if (!greeting) {
    const [how = "", ...said] = ("error" in outcome ? outcome.error : "It did not come up in time.").split("\n");
    throw usageError(
      model ? `Pi cannot start with the model "${model}"` : "Pi cannot start",
      ...(said.length > 0 ? said.filter(Boolean) : [how]),
      `Check that Pi itself runs here: ${piCommand()}`,
    );
  }
  return greeting;
}

/** Needs no model. */
export async function askPiTrust(cwd: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  return (await greet(cwd, env, undefined)).trusted;
}

/** Throws unless Pi can use the model. */
export async function probePi(
  cwd: string,
  env: NodeJS.ProcessEnv,
  model: string | undefined,
  trusted?: boolean,
): Promise<Probe> {
  return toProbe(cwd, await greet(cwd, env, model, trusted));
}

/** Throws unless the Pi that gave this greeting in `cwd` can use its model. */
export function toProbe(cwd: string, greeting: Greeting): Probe {
  if (!greeting.model) throw usageError(NO_MODEL, ...howToLogIn());
  if (!greeting.authorized) throw usageError(`Pi has no credentials for ${greeting.model}`, ...howToLogIn());
  return { ...greeting, model: greeting.model, trusted: isTrusted(cwd, greeting) };
}

export function howToLogIn(): string[] {
  return [
    `To log in, run this and type /login: ${piCommand()}`,
    "Or set your provider's API key. Pi's --list-models shows what you can use.",
  ];
}

/** What agents on other machines take from this one. Needs no model. */
export async function probeProject(
  cwd: string,
  env: NodeJS.ProcessEnv,
  trusted?: boolean,
): Promise<Pick<Greeting, "trusted" | "context">> {
  const greeting = await greet(cwd, env, undefined, trusted);
  return { trusted: isTrusted(cwd, greeting), context: greeting.context };
}

/** Pi calls a project with nothing to trust trusted. That must not extend to extensions that agents write later. */
function isTrusted(cwd: string, { trusted }: Greeting): boolean {
  return trusted && [".pi", ".agents"].some((name) => existsSync(join(cwd, name)));
}
