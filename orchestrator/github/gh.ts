// Every call to GitHub's API is made here, through the user's own gh. So pleach never handles a login.

import { execa } from "execa";
import * as z from "zod";
import { failure, PleachError, usageError } from "../../system/text/error.ts";
import { oneLine } from "../../system/text/text.ts";

const TIMEOUT_MS = 120_000;
/** gh's exit status when it has no login. */
const NO_LOGIN = 4;
/** Newer versions of gh print a log with colours only under this flag, which older ones refuse. */
const RAW_OUTPUT = "--allow-escape-sequences";
/** These variables would make gh ask, colour its output, or add to it. */
const PLAIN: NodeJS.ProcessEnv = {
  GH_PROMPT_DISABLED: "1",
  GH_NO_UPDATE_NOTIFIER: "1",
  NO_COLOR: "1",
  CLICOLOR_FORCE: undefined,
  GH_FORCE_TTY: undefined,
  GH_DEBUG: undefined,
};

/** GitHub cannot be reached, has an error of its own, or limits the rate. The same call may succeed later. */
export class Unavailable extends PleachError {
  /** The time before which GitHub does not want to be asked again, or 0. */
  readonly until: number;

  constructor(message: string, until: number = 0) {
    super("failed", message);
    this.until = until;
  }
}

/** GitHub has answered, and will give the same answer again. */
export class Refused extends PleachError {
  readonly status: number;

  constructor(message: string, status: number) {
    super("failed", `GitHub refuses: ${message}`, status === 401 ? ["Log in again: gh auth login"] : []);
    this.status = status;
  }
}

const problems = z.object({
  message: z.string().optional(),
  errors: z.array(z.object({ type: z.string().nullish(), message: z.string().optional() })).optional(),
});

export async function ghVersion(): Promise<string> {
  const { stdout, failed, stderr } = await gh(["--version"]);
  if (failed) throw usageError(`gh does not run: ${oneLine(stderr, 300)}`, "Install it again: https://cli.github.com");
  return /\d+\.\d+\.\d+/.exec(stdout)?.[0] ?? oneLine(stdout, 100);
}

/** Returns the `data` of the answer. */
export async function graphql(host: string, query: string, variables: object, signal?: AbortSignal): Promise<unknown> {
  const body = await request(host, ["graphql", "--input", "-"], signal, JSON.stringify({ query, variables }));
  return toObject(body)["data"];
}

export async function getJson(host: string, path: string, signal: AbortSignal): Promise<object> {
  return toObject(await request(host, [path], signal));
}

export async function post(host: string, path: string, signal: AbortSignal): Promise<void> {
  await request(host, ["--method", "POST", path], signal);
}

export async function getText(host: string, path: string, signal: AbortSignal): Promise<string> {
  const help = await gh(["api", "--help"], signal);
  return request(host, [...(help.stdout.includes(RAW_OUTPUT) ? [RAW_OUTPUT] : []), path], signal);
}

/** Returns the body of the answer. */
async function request(host: string, args: string[], signal?: AbortSignal, input?: string): Promise<string> {
  const result = await gh(["api", "--hostname", host, "--include", ...args], signal, input);
  const { stdout, stderr, exitCode, failed, isMaxBuffer } = result;
  if (exitCode === NO_LOGIN) throw failure(`gh is not logged in to ${host}`, "Run `gh auth login`, or set GH_TOKEN.");
  const [, head = "", body = ""] = /^(HTTP\/[^]*?)\r?\n\r?\n([^]*)/.exec(stdout) ?? [];
  const status = Number(/^\S+ (\d+)/.exec(head)?.[1]);
  if (!failed || isMaxBuffer) return body;

  const { message, errors = [] } = problems.safeParse(parseJson(body)).data ?? {};
  const said = [message, ...errors.map((error) => error.message)].filter(Boolean).join(": ");
  const why = oneLine(said || stderr || "it did not answer in time", 500);
  const until = endOfRateLimit(head);
  // A message may name a branch, such as `add-rate-limit`, but no branch's name has a space.
  const saysSo =
    /rate limit|submitted too quickly/i.test(why) || errors.some(({ type }) => type?.startsWith("RATE_LIMIT"));
  if (status === 429 || saysSo || (status === 403 && until > 0))
    throw new Unavailable(`GitHub limits the rate: ${why}`, until);
  // GraphQL reports every error with the status 200. One that has no type is GitHub's own, such as a timeout.
  const isFinal = status === 200 ? errors.some(({ type }) => type && !/INTERNAL|UNAVAILABLE/.test(type)) : status < 500;
  throw isFinal ? new Refused(why, status) : new Unavailable(`GitHub is unavailable: ${why}`, until);
}

function endOfRateLimit(head: string): number {
  const header = (name: string): number => Number(new RegExp(`^${name}: (\\d+)`, "im").exec(head)?.[1]);
  const seconds = header("retry-after");
  if (seconds >= 0) return Date.now() + seconds * 1000;
  return header("x-ratelimit-remaining") === 0 ? header("x-ratelimit-reset") * 1000 || 0 : 0;
}

interface GhResult {
  stdout: string;
  stderr: string;
  exitCode?: number | undefined;
  failed: boolean;
  isMaxBuffer: boolean;
}

async function gh(args: string[], signal?: AbortSignal, input: string = ""): Promise<GhResult> {
  const options = { env: PLAIN, input, reject: false, stripFinalNewline: false, timeout: TIMEOUT_MS } as const;
  const result = await execa("gh", args, { ...options, ...(signal && { cancelSignal: signal }) });
  signal?.throwIfAborted();
  if (result.code === "ENOENT")
    throw usageError("pull requests need gh, which is not on PATH", "Install it: https://cli.github.com");
  return result;
}

/** A proxy, or GitHub in an outage, may answer with a page. */
function toObject(body: string): Record<string, unknown> {
  const { data } = z.record(z.string(), z.unknown()).safeParse(parseJson(body));
  if (!data) throw new Unavailable("GitHub gave an answer that cannot be read");
  return data;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
