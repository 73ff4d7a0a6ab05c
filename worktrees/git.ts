// The one door to git. It uses Node's own calls: a task takes a dozen gits or more, and execa would add 2 ms to each.
import { execFile, type ExecFileException, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pipeline, type Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { failure, usageError } from "../system/error.ts";
import { type Confine, type Launch, unconfined } from "../system/launch.ts";

/** Where a command runs. With `gitDir`, git ignores the folder's own `.git`, which others may have replaced. */
export interface Place {
  root: string;
  gitDir?: string;
  /** An index file to use in place of the real one. */
  index?: string;
  /** `latin1` keeps output that is not text byte for byte. */
  encoding?: "latin1";
  /** Where a sandbox can write, git runs in one too: config there could have it start any program. */
  confine?: Confine | undefined;
}

type Command = [place: Place, args: readonly string[]];

export interface GitResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** What `git rev-parse --local-env-vars` lists. Inherited from a hook, these aim every git at the user's checkout. */
const REPOSITORY_VARIABLES: ReadonlySet<string> = new Set([
  "GIT_ALTERNATE_OBJECT_DIRECTORIES",
  "GIT_COMMON_DIR",
  "GIT_CONFIG",
  "GIT_CONFIG_COUNT",
  "GIT_CONFIG_PARAMETERS",
  "GIT_DIR",
  "GIT_GRAFT_FILE",
  "GIT_IMPLICIT_WORK_TREE",
  "GIT_INDEX_FILE",
  "GIT_INTERNAL_SUPER_PREFIX",
  "GIT_NO_REPLACE_OBJECTS",
  "GIT_OBJECT_DIRECTORY",
  "GIT_PREFIX",
  "GIT_REPLACE_REF_BASE",
  "GIT_SHALLOW_FILE",
  "GIT_WORK_TREE",
]);

/** No hooks, daemons or background jobs, no index lock for a mere read, and no trust in cached file states. */
const GIT_SETTINGS: readonly string[] = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.ignoreStat=false",
  "core.safecrlf=false",
  "core.quotePath=false",
  "diff.autoRefreshIndex=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "submodule.recurse=false",
];

/** Such a program may never end. */
const CONFINED_PATIENCE_MS = 10 * 60_000;

export function withoutRepositoryVariables(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLES.has(name)));
}

/** A submodule of the place. */
export function within({ root, confine }: Place, path: string): Place {
  return { root: join(root, path), confine };
}

/** The output without its last newline. Any failure throws, with git's own message. */
export async function git(place: Place, args: readonly string[], input?: string): Promise<string> {
  const result = await tryGit(place, args, input);
  if (result.code !== 0) throw gitFailure(args, result);
  return result.stdout;
}

/** For commands run with `-z`. */
export async function gitList(place: Place, args: readonly string[], input?: string): Promise<string[]> {
  return (await git(place, args, input)).split("\0").slice(0, -1);
}

/** For commands whose exit status 1 means "no": null then. */
export async function gitMaybe(place: Place, args: readonly string[], input?: string): Promise<string | null> {
  const result = await tryGit(place, args, input);
  if (result.code > 1) throw gitFailure(args, result);
  return result.code === 0 ? result.stdout : null;
}

export function tryGit(place: Place, args: readonly string[], input?: string | Readable): Promise<GitResult> {
  const {
    argv: [file = "", ...rest],
    ...options
  } = toLaunch(place, args);
  const reading = { encoding: place.encoding ?? "utf8", maxBuffer: 500_000_000 } as const;
  return new Promise((resolve, reject) => {
    const { stdin } = execFile(file, rest, { ...options, ...reading }, (error, stdout, stderr) => {
      if (error?.code === "ENOENT" && existsSync(place.root))
        return reject(usageError("git is not installed, or not on PATH", "Install git 2.38 or newer."));
      const status = typeof error?.code === "number" ? error.code : null;
      resolve({
        code: error ? (status ?? 128) : 0,
        stdout: stdout.replace(/\n$/, ""),
        stderr: error && status === null ? howCutShort(error) : stderr.trim(),
      });
    });
    // A git that stops reading says why in its status.
    stdin?.on("error", () => {});
    if (typeof input !== "object") stdin?.end(input);
    else if (stdin) pipeline(input, stdin, () => {});
  });
}

/** Feeds one command's output to another, byte for byte. Throws if either fails. */
export async function pipeGit(source: Command, sink: Command, input: string): Promise<void> {
  const {
    argv: [file = "", ...rest],
    ...options
  } = toLaunch(...source);
  const first = spawn(file, rest, options);
  first.stdin.on("error", () => {}).end(input);
  const [[code], stderr, received] = await Promise.all([
    once(first, "close"),
    text(first.stderr),
    tryGit(...sink, first.stdout),
  ]);
  // If the sink gives up, the source fails without a word.
  if (code !== 0 && (stderr.includes("fatal") || received.code === 0))
    throw gitFailure(source[1], { code: (code as number | null) ?? 128, stdout: "", stderr });
  if (received.code !== 0) throw gitFailure(sink[1], received);
}

/** Nothing ends it when we exit: a git that is cut short leaves locks behind. */
function toLaunch({ root, gitDir, index, confine }: Place, args: readonly string[]): Launch & { timeout: number } {
  // In a sandbox `.git` cannot be replaced, and leads to the path that the user's conditional config expects.
  const location = gitDir ? [`--git-dir=${confine ? ".git" : gitDir}`, `--work-tree=${root}`] : [];
  const settings = GIT_SETTINGS.flatMap((setting) => ["-c", setting]);
  const launch = (confine ?? unconfined)({
    argv: ["git", "--no-optional-locks", ...settings, ...location, ...args],
    cwd: root,
    env: {
      ...withoutRepositoryVariables(process.env),
      GIT_INDEX_FILE: index,
      GIT_TERMINAL_PROMPT: "0",
      LANGUAGE: "en",
    },
  });
  return { ...launch, timeout: confine ? CONFINED_PATIENCE_MS : 0 };
}

function howCutShort({ signal, message }: ExecFileException): string {
  return signal ? `it was ended by ${signal}${signal === "SIGXFSZ" ? ", since a file is too large" : ""}` : message;
}

export function gitFailure(args: readonly string[], { code, stderr }: GitResult): Error {
  const command = args.find((arg) => /^[a-z][a-z-]*$/.test(arg));
  return failure(`git ${command} failed: ${stderr.trim().slice(-2000) || `status ${code}`}`);
}

/** Input for commands run with `-z`. */
export function nulTerminated(items: readonly string[]): string {
  return items.map((item) => `${item}\0`).join("");
}
