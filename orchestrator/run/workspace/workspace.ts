import { failure, type PleachError } from "../../../system/error.ts";
import type { Confine } from "../../../system/launch.ts";
import type { Mark } from "../../../system/marks.ts";
import { leasePorts } from "../../../system/ports.ts";
import { runShell, type ShellResult } from "../../../system/shell.ts";
import { quoteOutput } from "../../../system/text.ts";
import type { Worktree } from "../../../worktrees/worktree.ts";
import type { RunState } from "../core/state.ts";
import { toMs } from "../settings/duration.ts";
import type { Settings } from "../settings/layers.ts";
import { confinementOf, roomOf } from "./sandbox.ts";
import type { Surroundings } from "./teardown.ts";
import { withOwnVenv } from "./venvs.ts";

const IN_A_SANDBOX =
  "The sandbox lets it write only there and in /tmp, and hides secrets. If it needs more: --sandbox-write ~/.npm, --sandbox-hide '!~/.npmrc'";

/** What is the same in every workspace of a run. */
export interface Terms {
  run: string;
  base: string;
  settings: Settings;
  /** Untracked files of the checkout to copy in. */
  included: string[];
}

export function termsOf({ header, settings }: RunState): Terms {
  return { run: header.id, base: header.base, settings, included: header.included };
}

export interface WorkspaceOptions {
  terms: Terms;
  around: Surroundings;
  worktree: Worktree;
  commit: string;
  /** The task that it is for, or whose own check. */
  task: string | undefined;
  setup: boolean;
  push: boolean;
  mark: Mark;
  signal: AbortSignal;
  setupLog: string;
}

export interface Workspace {
  env: NodeJS.ProcessEnv;
  confine: Confine;
  /** How setup went wrong, if it did. */
  setupFailure: ShellResult | null;
}

/** Readies a leased worktree for an agent or a check: its files, the included ones, its ports and setup. `tearDown` follows. */
export async function withWorkspace<T>(
  options: WorkspaceOptions,
  work: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  const { terms, around, worktree, commit, task, push, mark, signal } = options;
  const { settings } = terms;
  const ports = await leasePorts(worktree.root);
  try {
    const own = {
      PWD: worktree.root,
      PLEACH_RUN: terms.run,
      PLEACH_BASE: terms.base,
      PLEACH_PORT: String(ports.first),
    };
    const env = { ...around.env, ...own };
    const timeoutMs = toMs(settings.checkTimeout);
    let setupFailure: ShellResult | null = null;
    const command = options.setup ? settings.setup : undefined;
    const runSetup = async (): Promise<boolean> => {
      const result = await runShell({
        command: command ?? "",
        cwd: worktree.root,
        env,
        mark,
        confine: confinementOf(worktree),
        signal,
        timeoutMs,
        log: options.setupLog,
      });
      if (result.status !== "ok") setupFailure = result;
      return result.status === "ok";
    };
    await worktree.prepare({
      commit,
      include: terms.included,
      room: settings.sandbox ? roomOf(settings, worktree.repo) : undefined,
      setup: command === undefined ? undefined : { command, run: runSetup },
      teardown: settings.teardown
        ? { command: settings.teardown, timeoutMs, env: { ...own, PLEACH_TASK: task } }
        : undefined,
      push,
      notice: (text) => around.notice(text),
    });
    return await work({
      env: withOwnVenv({ ...env, PLEACH_TASK: task }, worktree.root),
      confine: confinementOf(worktree),
      setupFailure,
    });
  } finally {
    ports.release();
  }
}

/** On these commits no task's work can be at fault. */
export function isBase(state: RunState, commit: string): boolean {
  return commit === state.header.base || commit === state.result.base;
}

/** With a setup or check that cannot run on the base, nothing could ever land. */
export function unrunnableOnBase(
  state: RunState,
  what: "setup" | "check",
  { how, output }: ShellResult,
  log: string,
): PleachError {
  return failure(
    `the ${what} \`${state.settings[what]}\` cannot run on the base commit: it ${how}`,
    ...quoteOutput(output, 8),
    `It runs in a fresh worktree, without your ignored files. Its log: ${log}`,
    ...(state.settings.sandbox ? [IN_A_SANDBOX] : []),
    `Fix the cause, or give other commands: pleach resume ${state.header.id} --setup COMMAND --check COMMAND`,
  );
}
