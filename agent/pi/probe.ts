// Starts Pi outside any task, to find out whether it can work: its model, its login, and its trust in the project.

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { makeSocketFolder } from "../../system/net/sockets.ts";
import { usageError } from "../../system/text/error.ts";
import type { AgentOutcome, Workplace } from "../contract/agent.ts";
import { PING, unattendedPlace } from "../contract/unattended.ts";
import { type PiOptions, startPi } from "./driver.ts";
import { howToLogIn, piCommand } from "./locate.ts";
import type { Greeting } from "./protocol.ts";
import { type Question, remembering } from "./remembered.ts";

export const NO_MODEL = "Pi has no model to use";

export type Probe = Greeting & { model: string };

/**
 * Starts Pi in the user's checkout, asks it which model it would use and whether it trusts the project, and ends it.
 * Only Pi can tell, since it alone resolves model patterns, logins and extensions' providers. No model is called.
 */
function greet(cwd: string, env: NodeJS.ProcessEnv, model: string | undefined, trusted?: boolean): Promise<Greeting> {
  const args = [
    ...(trusted === undefined ? [] : [trusted ? "--approve" : "--no-approve"]),
    ...(model ? ["--model", model] : []),
  ];
  const question = { cwd, env, args };
  return remembering(question, () => startAndAsk(question, model));
}

async function startAndAsk({ cwd, env, args }: Question, model: string | undefined): Promise<Greeting> {
  const seen: { greeting?: Greeting } = {};
  const outcome = await runUnattended(unattendedPlace(cwd, env, "greets"), args, (greeting) => {
    seen.greeting = greeting;
    return null;
  });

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

/** Whether Pi trusts the project. This works without a model. */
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

/** Has Pi call its model once, with no tools. Only that shows whether the login is good. */
export function pingPi(cwd: string, env: NodeJS.ProcessEnv, model: string | undefined): Promise<AgentOutcome> {
  const args = [
    "--no-tools",
    "--no-context-files",
    "--no-skills",
    "--thinking",
    "off",
    ...(model ? ["--model", model] : []),
  ];
  const fence = { own: cwd, forbidden: [], logs: cwd, scratch: cwd };
  const assignment = {
    briefing: "",
    opening: PING,
    drivenByUser: false,
    setback: null,
    restarted: false,
    aside: null,
    context: [],
    placeless: true,
    named: [],
    denied: [],
    fence,
  };
  return runUnattended(unattendedPlace(cwd, env, "pings"), args, () => assignment);
}

function runUnattended(place: Workplace, args: readonly string[], assign: PiOptions["assign"]): Promise<AgentOutcome> {
  const folder = makeSocketFolder();
  return startPi(place, {
    args: ["--no-session", "--no-mcp", ...args],
    socket: join(folder, "probe"),
    terminal: null,
    unattended: true,
    turned: async () => {},
    team: () => Promise.reject(new Error("this is no task")),
    assign,
  }).ended.finally(() => rmSync(folder, { recursive: true, force: true }));
}

/** What a cluster's workers need to know of the project on this machine. This works without a model. */
export async function probeProject(
  cwd: string,
  env: NodeJS.ProcessEnv,
  trusted?: boolean,
): Promise<Pick<Greeting, "trusted" | "context">> {
  const greeting = await greet(cwd, env, undefined, trusted);
  return { trusted: isTrusted(cwd, greeting), context: greeting.context };
}

/** Pi calls a project trusted if it has no extensions or settings. Such trust must not cover those that agents add later. */
function isTrusted(cwd: string, { trusted }: Greeting): boolean {
  return trusted && [".pi", ".agents"].some((name) => existsSync(join(cwd, name)));
}
