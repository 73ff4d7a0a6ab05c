// Lends a check a worktree in which no task has worked, and clears up after it.

import { type Mark, subMark } from "../../../system/process/marks.ts";
import { withPackagesAboveHidden } from "../../../worktrees/pool/packages-above.ts";
import type { Worktree } from "../../../worktrees/pool/worktree.ts";
import { slotKind } from "../../workspace/sandbox.ts";
import type { Run } from "../../workspace/site.ts";
import { termsOf, withOwnWorkspace, type Workspace } from "../../workspace/workspace.ts";

interface Options {
  commit: string;
  clean: boolean;
  /** Whether the `setup` command runs first. */
  setup: boolean;
  /** Set for a task's own check. */
  task: string | undefined;
  /** Tells this check's log and processes from those of other checks. */
  name: string | number;
  signal: AbortSignal;
}

export type CheckWorkspace = Workspace & { worktree: Worktree; mark: Mark; setupLog: string };

export async function withCheckWorkspace<T>(
  run: Run,
  { clean, name, ...options }: Options,
  work: (workspace: CheckWorkspace) => Promise<T>,
): Promise<T> {
  const { state, files } = run;
  options.signal.throwIfAborted();
  const worktree = run.pool.acquire(slotKind("check", state.settings), files.id);
  const own = { worktree, mark: subMark(run.mark, `check/${name}`), setupLog: files.log("setup", `for-check-${name}`) };
  const check = { clean: clean || state.header.cleanChecksOnly === true, keep: state.settings.checkKeep ?? [] };
  // Nobody has asked for a guessed check, and reading its scripts cannot show every push in them.
  const push = !state.checks.guessed || options.task !== undefined || state.settings.push === true;
  const all = { ...options, ...own, terms: termsOf(state), push, check };
  return withOwnWorkspace(run, all, (workspace) =>
    withPackagesAboveHidden(worktree.root, () => work({ ...workspace, ...own })),
  );
}
