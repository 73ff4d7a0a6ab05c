// A workspace is a leased worktree that is ready for a command: with its files, setup, ports, environment and sandbox.

import { mkdirSync } from "node:fs";
import { realPath } from "../../system/files/places.ts";
import { leasePorts } from "../../system/net/ports.ts";
import type { Confine } from "../../system/process/launch.ts";
import type { Mark } from "../../system/process/marks.ts";
import { runShell, type ShellResult } from "../../system/process/shell.ts";
import { findLinkBack } from "../../worktrees/files/links-back.ts";
import { siblingsOf } from "../../worktrees/files/siblings.ts";
import { gitList } from "../../worktrees/git/git.ts";
import type { CheckStart } from "../../worktrees/pool/clean-start.ts";
import { Pool } from "../../worktrees/pool/pool.ts";
import type { Prepared, Worktree } from "../../worktrees/pool/worktree.ts";
import type { Publishable } from "../../worktrees/private-git/private-git.ts";
import { runBranches } from "../core/model/names.ts";
import type { TaskSpec } from "../core/model/spec.ts";
import type { RunState } from "../core/model/state.ts";
import { cargoExcludes } from "../project/cargo.ts";
import { toMs } from "../settings/duration.ts";
import type { Settings } from "../settings/layers.ts";
import { withheldTokens, withoutVariables } from "./github-token.ts";
import { confinementOf, sandboxViewOf } from "./sandbox.ts";
import type { Run } from "./site.ts";
import { type Surroundings, tearDown } from "./teardown.ts";
import { describeUnchecked } from "./unchecked.ts";
import { environmentIn } from "./worktree-environment.ts";

const NO_LINKS =
  "Through it, the check would test your files in place of the worktree's. Have setup install or copy what it needs, or name that in `include`.";

/** What is the same in every workspace of a run. */
export interface Terms {
  run: string;
  base: string;
  settings: Settings;
  /** Untracked files of the checkout to copy in. */
  included: string[];
  /** Patterns for what a guessed setup and check make, which the worktrees' own git ignores. */
  excludes: string[];
  /** Set with pull requests, where a task that merged a branch of the user's would publish its commits. */
  publishable?: Publishable | undefined;
}

export function termsOf({ header, settings, excludes, result }: RunState): Terms {
  const { github, target } = header;
  const publishable =
    github && target ? { target, commit: result.base, ownBranches: runBranches(header.id) } : undefined;
  return { run: header.id, base: header.base, settings, included: header.included, excludes, publishable };
}

export interface WorkspaceOptions {
  terms: Terms;
  around: Surroundings;
  worktree: Worktree;
  commit: string;
  /** The task that works there, or whose own check runs there. */
  task: string | undefined;
  /** The agent or command that is to run there, unless that is only a check or a hook. */
  spec?: TaskSpec;
  /** Whether to run setup. */
  setup: boolean;
  /** Given only for a check. */
  check?: CheckStart;
  /** Whether `git push` works there. */
  push: boolean;
  mark: Mark;
  signal: AbortSignal;
  setupLog: string;
  /** Called just before setup runs, if it does, with the work's environment as it is until then. */
  beforeSetup?: ((workspace: Pick<Workspace, "env" | "confine">) => Promise<void>) | undefined;
  /** A task's folder for files that are not its work. */
  scratch?: string;
}

export interface Workspace extends Prepared {
  env: NodeJS.ProcessEnv;
  confine: Confine;
  /** How setup went wrong, if it did. */
  setupFailure: ShellResult | null;
}

/** For a worktree that is leased in the run's own name, and so holds no task's work. It is released afterwards. */
export async function withOwnWorkspace<T>(
  run: Run,
  options: Omit<WorkspaceOptions, "around">,
  work: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  const { worktree, mark } = options;
  try {
    return await withWorkspace({ ...options, around: run }, work);
  } finally {
    await tearDown(run, worktree, mark).finally(() => worktree.release());
  }
}

/** Prepares a leased worktree for an agent or a check, and calls `work`. The caller must call `tearDown` afterwards. */
export async function withWorkspace<T>(
  options: WorkspaceOptions,
  work: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  const { terms, around, worktree, commit, task, check, push, mark, signal } = options;
  const { settings } = terms;
  const { repo } = worktree;
  const ports = await leasePorts(worktree.root);
  try {
    const own = {
      PWD: worktree.root,
      PLEACH_RUN: terms.run,
      PLEACH_BASE: terms.base,
      PLEACH_PORT: String(ports.first),
    };
    const scratch = options.scratch && realPath(options.scratch);
    if (scratch) mkdirSync(scratch, { recursive: true, mode: 0o700 });
    const env = { ...around.env, ...own, PLEACH_SCRATCH: scratch };
    const withheld = withheldTokens(settings);
    const ofSetup = withoutVariables(env, withheld);
    const ofWork = { ...withoutVariables(env, withheldTokens(settings, options.spec)), PLEACH_TASK: task };
    // The lease keeps only the variables that are added for the teardown, so there a token is emptied.
    const ofTeardown = { ...own, PLEACH_TASK: task, ...Object.fromEntries(withheld.map((name) => [name, ""])) };
    const timeoutMs = toMs(settings.checkTimeout);
    let setupFailure: ShellResult | null = null;
    const runSetup = async (command: string): Promise<boolean> => {
      await options.beforeSetup?.({ env: await environmentIn(worktree, ofWork), confine: confinementOf(worktree) });
      const result = await runShell({
        command,
        cwd: worktree.root,
        env: await environmentIn(worktree, ofSetup),
        mark,
        confine: confinementOf(worktree),
        signal,
        timeoutMs,
        log: options.setupLog,
      });
      setupFailure = result.status === "ok" ? await refuseLinksBack(worktree) : result;
      return setupFailure === null;
    };
    const command = options.setup ? settings.setup : undefined;
    new Pool(repo).showSiblings(worktree, siblingsOf(repo.root, settings.include));
    const prepared = await worktree.prepare({
      commit,
      check,
      checkCommand: settings.check || undefined,
      excludes: [...terms.excludes, ...cargoExcludes(env, repo.root)],
      include: terms.included,
      sandboxView: settings.sandbox ? sandboxViewOf(settings, worktree, scratch) : undefined,
      setup: command === undefined ? undefined : { command, run: () => runSetup(command) },
      teardown: settings.teardown ? { command: settings.teardown, timeoutMs, env: ofTeardown } : undefined,
      push,
      publishable: terms.publishable,
      notice: (text) => around.notice(text),
    });
    if (check) for (const text of await describeUnchecked(worktree, terms.base, commit)) around.notice(text);
    return await work({
      ...prepared,
      env: await environmentIn(worktree, ofWork, (text) => around.notice(text)),
      confine: confinementOf(worktree),
      setupFailure,
    });
  } finally {
    ports.release();
  }
}

/** The failure of a setup that has made a link to the user's tracked files. Null if it has made none. */
async function refuseLinksBack({ repo, root, checkout }: Worktree): Promise<ShellResult | null> {
  const untracked = await gitList(checkout, ["ls-files", "-z", "--others", "--directory"]);
  const link = await findLinkBack(repo, root, untracked);
  return link ? { status: "failed", how: `links to your checkout: ${link}`, output: NO_LINKS } : null;
}
