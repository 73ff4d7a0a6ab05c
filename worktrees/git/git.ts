// Every git that pleach runs is started here. This uses Node's own calls: a task takes a dozen gits or more, and execa
// would add 2 ms to each.

import { type ChildProcessWithoutNullStreams, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pipeline, type Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { fromBytes, toBytes } from "../../system/files/file-names.ts";
import { type Confine, type Launch, unconfined } from "../../system/process/launch.ts";
import { type Mark, markEnv } from "../../system/process/marks.ts";
import { failure, usageError } from "../../system/text/error.ts";
import { type GitEnded, newGitMark, watchGit } from "./long-gits.ts";

/** Where a command runs. With `gitDir`, git ignores the folder's own `.git`, which others may have replaced. */
export interface Place {
  root: string;
  gitDir?: string;
  /** An index file to use in place of the real one. */
  index?: string;
  /** The folder that new objects are written to, in place of the one in `gitDir`. Both are read. */
  objects?: string | undefined;
  /** Runs git in a sandbox. A sandboxed task can write git config, which could make git start any program. */
  confine?: Confine | undefined;
  /** Variables to add to git's environment. */
  env?: NodeJS.ProcessEnv;
}

type Command = [place: Place, args: readonly string[]];

export interface GitResult<Output = string> {
  code: number;
  stdout: Output;
  stderr: string;
}

/**
 * What `git rev-parse --local-env-vars` lists. Inherited from a hook, these point every git at the user's checkout.
 * GIT_CONFIG_COUNT is left out, since CI passes credentials with it.
 */
const REPOSITORY_VARIABLES: ReadonlySet<string> = new Set([
  "GIT_ALTERNATE_OBJECT_DIRECTORIES",
  "GIT_COMMON_DIR",
  "GIT_CONFIG",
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
  // By default git flushes neither loose objects nor refs, so a power cut could leave a branch on an empty object.
  "core.fsync=committed",
  // Writing a copy of a split index would expire the shared part that the real one needs.
  "core.splitIndex=false",
  // Tasks end side by side, and each moves a branch. With reftable, one lock covers all refs.
  "core.filesRefLockTimeout=1000",
  "core.packedRefsTimeout=5000",
  "reftable.lockTimeout=5000",
];

/** The hooks that pleach's git commands would run. Hooks that are set in config ignore core.hooksPath. */
const HOOK_EVENTS: readonly string[] = [
  "post-checkout",
  "post-index-change",
  "pre-auto-gc",
  "pre-push",
  "reference-transaction",
];
const RUNS_HOOKS =
  /^(add|branch|checkout|checkout-index|fetch|gc|pack-refs|push|read-tree|reset|restore|stash|update-index|update-ref|worktree|write-tree)$/;

let version: Promise<string> | undefined;

export function withoutRepositoryVariables(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLES.has(name)));
}

/** The place of the submodule at `path`. */
export function within({ root, confine }: Place, path: string): Place {
  return { root: join(root, path), confine };
}

/** The output without its last newline. Any failure throws, with git's own message. */
export async function git(place: Place, args: readonly string[], input?: string): Promise<string> {
  const result = await tryGit(place, args, input);
  if (result.code !== 0) throw gitFailure(args, result);
  return result.stdout;
}

/** The fields of the output, for commands that are run with `-z`. */
export async function gitList(place: Place, args: readonly string[], input?: string): Promise<string[]> {
  return (await git(place, args, input)).split("\0").slice(0, -1);
}

/** The lines of the output, for commands that print ids or names of refs. `input` is sent as lines too. */
export async function gitLines(place: Place, args: readonly string[], input?: readonly string[]): Promise<string[]> {
  return (await git(place, args, input?.map((line) => `${line}\n`).join(""))).match(/[^\n]+/g) ?? [];
}

/** For commands whose exit status 1 means "no". Returns null for that status. */
export async function gitMaybe(place: Place, args: readonly string[], input?: string): Promise<string | null> {
  const result = await tryGit(place, args, input);
  if (result.code > 1) throw gitFailure(args, result);
  return result.code === 0 ? result.stdout : null;
}

/** Returns git's exit status, whatever it is. Throws only if git is missing, or was killed. */
export async function tryGit(place: Place, args: readonly string[], input?: string | Readable): Promise<GitResult> {
  const result = await runGit(place, args, input);
  return { ...result, stdout: fromBytes(result.stdout).replace(/\n$/, "") };
}

/** For output that may be binary or large, and so should not be converted to a string and back. */
export async function gitBytes(place: Place, args: readonly string[], input?: string): Promise<Buffer> {
  const result = await runGit(place, args, input);
  if (result.code !== 0) throw gitFailure(args, { ...result, stdout: "" });
  return result.stdout;
}

async function runGit(place: Place, args: readonly string[], input?: string | Readable): Promise<GitResult<Buffer>> {
  const mark = newGitMark();
  const hookSettings = RUNS_HOOKS.test(commandOf(args)) ? await withoutHooks(place) : [];
  const { argv, ...options } = toLaunch(place, [...hookSettings, ...args], mark);
  const [file = "", ...rest] = argv;
  const reading = { encoding: "buffer", maxBuffer: 500_000_000 } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(file, rest, { ...options, ...reading }, (error, stdout, stderr) => {
      const ended = howEnded();
      if (ended) return reject(ended);
      if (error?.code === "ENOENT" && existsSync(place.root))
        return reject(usageError("git is not installed, or not on PATH", "Install git 2.38 or newer."));
      // A git that was killed has given no answer, so a caller must not take its failure for a "no".
      if (error?.signal) return reject(gitFailure(args, { code: 128, stdout: "", stderr: howCutShort(error.signal) }));
      const status = typeof error?.code === "number" ? error.code : null;
      resolve({
        code: error ? (status ?? 128) : 0,
        stdout,
        stderr: error && status === null ? error.message : stderr.toString().trim(),
      });
    });
    const howEnded = watch(child as ChildProcessWithoutNullStreams, args, mark);
    const { stdin } = child;
    // If git stops reading its input, its exit status says why.
    stdin?.on("error", () => {});
    if (typeof input !== "object") stdin?.end(input && toBytes(input));
    else if (stdin) pipeline(input, stdin, () => {});
  });
}

export function gitVersion(): Promise<string> {
  version ??= git({ root: "/" }, ["version"]).then(
    (output) => /\d+\.\d+(\.\d+)?/.exec(output)?.[0] ?? "0.0",
    (error: unknown) => {
      version = undefined;
      throw error;
    },
  );
  return version;
}

/** Flags that turn off hooks set in config. Git 2.54 added those, and can turn them off only by name, not by event. */
async function withoutHooks(place: Place): Promise<string[]> {
  const pattern = ["config", "--name-only", "--get-regexp", "^hook\\..*\\.command$"];
  const names = (await gitVersion()).startsWith("2.54.")
    ? ((await gitMaybe(place, pattern))?.match(/(?<=^hook\.).*(?=\.command$)/gm) ?? [])
    : HOOK_EVENTS;
  return names.flatMap((name) => ["-c", `hook.${name}.enabled=false`]);
}

/** Feeds one command's output to another, byte for byte. Throws if either fails. */
export async function pipeGit(source: Command, sink: Command, input: string): Promise<void> {
  const mark = newGitMark();
  const { argv, ...options } = toLaunch(...source, mark);
  const [file = "", ...rest] = argv;
  const first = spawn(file, rest, options);
  await once(first, "spawn");
  const howEnded = watch(first, source[1], mark);
  first.stdin.on("error", () => {}).end(input);
  const [[code], stderr, received] = await Promise.all([
    once(first, "close"),
    text(first.stderr).catch(() => ""),
    tryGit(...sink, first.stdout),
  ]);
  const ended = howEnded();
  if (ended) throw ended;
  // If the sink exits early, the source fails with no message, and the sink's error is the one to report.
  if (code !== 0 && (stderr.includes("fatal") || received.code === 0))
    throw gitFailure(source[1], { code: (code as number | null) ?? 128, stdout: "", stderr });
  if (received.code !== 0) throw gitFailure(sink[1], received);
}

function watch(child: ChildProcessWithoutNullStreams, args: readonly string[], mark: Mark): () => GitEnded | null {
  const command = commandOf(args);
  return watchGit({ child, mark, command, signs: command === "commit-tree" && args.includes("-S") });
}

/** A git is not killed when pleach exits, since it would leave its locks behind. */
function toLaunch(place: Place, args: readonly string[], mark: Mark): Launch {
  const { root, gitDir, index, objects, confine } = place;
  // In a sandbox, `.git` cannot be replaced, and it leads to the path that the user's conditional config expects.
  const goesThroughDotGit = confine !== undefined && gitDir !== root;
  const location = gitDir ? [`--git-dir=${goesThroughDotGit ? ".git" : gitDir}`, `--work-tree=${root}`] : [];
  const settings = GIT_SETTINGS.flatMap((setting) => ["-c", setting]);
  return (confine ?? unconfined)({
    argv: ["git", "--no-optional-locks", ...settings, ...location, ...args],
    cwd: root,
    env: {
      ...withoutRepositoryVariables(process.env),
      ...place.env,
      ...markEnv(mark),
      GIT_INDEX_FILE: index,
      ...(objects && {
        GIT_OBJECT_DIRECTORY: objects,
        GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(`${gitDir}/objects`),
      }),
      GIT_TERMINAL_PROMPT: "0",
      // Some of git's messages are read. This overrules the user's locale for messages, and for nothing else.
      LANGUAGE: "en",
    },
  });
}

function howCutShort(signal: string): string {
  return `it was ended by ${signal}${signal === "SIGXFSZ" ? ", since a file is too large" : ""}`;
}

export function gitFailure(args: readonly string[], { code, stderr }: GitResult): Error {
  return failure(`git ${commandOf(args)} failed: ${stderr.trim().slice(-2000) || `status ${code}`}`);
}

function commandOf(args: readonly string[]): string {
  return args.find((arg) => /^[a-z][a-z-]*$/.test(arg)) ?? "";
}

/** Input for commands run with `-z`. */
export function nulTerminated(items: readonly string[]): string {
  return items.map((item) => `${item}\0`).join("");
}
