// The one door to git.
import { existsSync } from "node:fs";
import { execa } from "execa";
import { failure, usageError } from "../system/error.ts";

/** Where a command runs. With `gitDir`, git ignores the folder's own `.git`, which others may have replaced. */
export interface Place {
  root: string;
  gitDir?: string;
  /** An index file to use in place of the real one. */
  index?: string;
  /** `latin1` keeps output that is not text byte for byte. */
  encoding?: "latin1";
}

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

export function withoutRepositoryVariables(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLES.has(name)));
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

export async function tryGit(place: Place, args: readonly string[], input?: string): Promise<GitResult> {
  const location = place.gitDir ? [`--git-dir=${place.gitDir}`, `--work-tree=${place.root}`] : [];
  const settings = GIT_SETTINGS.flatMap((setting) => ["-c", setting]);
  const result = await execa("git", ["--no-optional-locks", ...settings, ...location, ...args], {
    cwd: place.root,
    env: {
      ...withoutRepositoryVariables(process.env),
      GIT_INDEX_FILE: place.index,
      GIT_TERMINAL_PROMPT: "0",
      LANGUAGE: "en",
    },
    extendEnv: false,
    reject: false,
    // It would take a carriage return with it.
    stripFinalNewline: false,
    encoding: place.encoding ?? "utf8",
    maxBuffer: 500_000_000,
    // Left to finish when we exit: a git that is cut short leaves locks behind.
    cleanup: false,
    ...(input === undefined ? { stdin: "ignore" } : { input }),
  });
  if (result.code === "ENOENT" && existsSync(place.root)) {
    throw usageError("git is not installed, or not on PATH", "Install git 2.38 or newer.");
  }
  return {
    code: result.exitCode ?? 128,
    stdout: result.stdout?.replace(/\n$/, "") ?? "",
    stderr: result.signal
      ? `it was ended by ${result.signal} (${result.signalDescription})`
      : result.stderr?.trim() || (result.originalMessage ?? ""),
  };
}

export function gitFailure(args: readonly string[], { code, stderr }: GitResult): Error {
  const command = args.find((arg) => /^[a-z][a-z-]*$/.test(arg));
  return failure(`git ${command} failed: ${stderr.trim().slice(-2000) || `status ${code}`}`);
}

/** Input for commands run with `-z`. */
export function nulTerminated(items: readonly string[]): string {
  return items.map((item) => `${item}\0`).join("");
}
