// Runs `pre-commit`, `prepare-commit-msg` and `commit-msg` on a task's change. The change is staged on a branch in a
// worktree, as it would be for a commit of the user's.

import { subMark } from "../../../system/process/marks.ts";
import { runShell, type ShellResult } from "../../../system/process/shell.ts";
import { quoteOutput } from "../../../system/text/text.ts";
import type { Blob } from "../../../worktrees/git/commits.ts";
import type { Checkout } from "../../../worktrees/git/repository.ts";
import {
  hookCommand,
  type HookName,
  type Hooks,
  readMessage,
  readStaged,
  stage,
  writeMessage,
} from "../../../worktrees/private-git/hooks.ts";
import { branchName, taskBranch } from "../../core/model/names.ts";
import type { Rejection } from "../../core/model/records.ts";
import { resumeAction, RunError } from "../../core/model/run-error.ts";
import type { RunState } from "../../core/model/state.ts";
import { INTERRUPTED, type Task } from "../../core/model/task.ts";
import { MOST_EDIT_ROUNDS } from "../../core/queue/judge.ts";
import { toMs } from "../../settings/duration.ts";
import { isSeparate } from "../../settings/route.ts";
import { slotKind } from "../../workspace/sandbox.ts";
import type { Run } from "../../workspace/site.ts";
import { termsOf, withOwnWorkspace } from "../../workspace/workspace.ts";

interface PendingCommit {
  hooks: Hooks;
  base: string;
  snapshot: string;
  /** The first message that `commit-msg` accepts is taken. */
  messages: readonly string[];
}

export interface HookResults {
  /** The files that `pre-commit` has rewritten. */
  edits?: [string, Blob][];
  /** The accepted message, as the hooks have left it. */
  message?: string;
  refusal?: HookRefusal | undefined;
}

type HookRefusal = Extract<Rejection, { kind: "hook" }>;

/** A worktree with the staged change. */
interface HookPlace {
  checkout: Checkout;
  runHook(name: HookName): Promise<ShellResult>;
  /** Stages what the hooks have rewritten so far, and returns it. */
  readEdits(): Promise<[string, Blob][]>;
  refusal(what: string, result: ShellResult): HookRefusal;
  notice(text: string): void;
}

export async function runHooks(run: Run, task: Task, commit: PendingCommit, signal: AbortSignal): Promise<HookResults> {
  const { repo, state, files } = run;
  const { id } = task.spec;
  const { hooks, base, snapshot } = commit;
  // The task's last worktree is preferred, since `setup` has run there already.
  const worktree = run.pool.acquire(slotKind("work", state.settings), files.id, task.lastWorktree);
  const mark = subMark(run.mark, `hook/${id}`);
  const log = files.log("hook", `${id}-${task.attempts}`);
  const terms = { ...termsOf(state), included: [...new Set([...state.header.included, ...hooks.files])] };
  const place = { terms, worktree, commit: snapshot, task: id, setup: true, push: false, mark, signal };

  function refusal(what: string, { how, output }: ShellResult): HookRefusal {
    return { kind: "hook", verdict: { account: `${what} ${how}`, output, log }, ofMessage: false };
  }

  return withOwnWorkspace(run, { ...place, setupLog: log }, async ({ env, confine, setupFailure }) => {
    signal.throwIfAborted();
    if (setupFailure) return { refusal: refusal("the setup that the commit hooks need", setupFailure) };

    /** A hook that cannot run at all would fail every task, so it stops the run. */
    async function runHook(name: HookName): Promise<ShellResult> {
      const limits = { mark, confine, signal, timeoutMs: toMs(state.settings.checkTimeout) };
      const result = await runShell({ command: hookCommand(name), cwd: worktree.root, env, log, ...limits });
      signal.throwIfAborted();
      if (result.status !== "unrunnable") return result;
      run.fail(
        new RunError(
          `your ${name} hook cannot run in a worktree: it ${result.how}`,
          [...quoteOutput(result.output, 8), "Have `setup` install what it needs, or go on without hooks."],
          [resumeAction(files.id, "--setup", "COMMAND"), resumeAction(files.id, "--no-hooks")],
        ),
      );
      throw signal.reason ?? INTERRUPTED;
    }

    const { checkout } = worktree;
    const readEdits = (): Promise<[string, Blob][]> => readStaged(repo, checkout, snapshot, terms.included);
    async function commitOn(branch: string): Promise<HookResults> {
      await stage(checkout, branch, base);
      return tryCommit({ checkout, runHook, readEdits, refusal, notice: (text) => run.notice(text) }, commit.messages);
    }

    // Some hooks refuse a commit on main, and others one on a branch whose name breaks the project's rule.
    const { target } = state.header;
    const first = await commitOn(ownBranch(state, task));
    if (!first.refusal || target === null) return first;
    const second = await commitOn(target);
    return second.refusal ? { ...second, refusal: joinRefusals(first.refusal, second.refusal, target) } : second;
  });
}

function ownBranch({ header, route, settings }: RunState, { spec, branch }: Task): string {
  if (!isSeparate(route)) return taskBranch(header.id, spec.id);
  return branch?.name ?? branchName(settings.branch, header.id, spec);
}

async function tryCommit(place: HookPlace, messages: readonly string[]): Promise<HookResults> {
  let edits: [string, Blob][] = [];
  // A hook that fixes files and then fails expects the commit to be made again.
  for (let runs = 1; ; runs++) {
    const editsBefore = JSON.stringify(edits);
    const result = await place.runHook("pre-commit");
    edits = await place.readEdits();
    if (result.status === "ok") break;
    if (runs === MOST_EDIT_ROUNDS || JSON.stringify(edits) === editsBefore)
      return { edits, refusal: place.refusal("the pre-commit hook", result) };
  }
  let refusal: HookRefusal | undefined;
  for (const message of messages) {
    refusal = await tryMessage(place, message);
    if (!refusal) return { edits, message: readMessage(place.checkout) || message };
  }
  return { edits, refusal };
}

async function tryMessage(place: HookPlace, message: string): Promise<HookRefusal | undefined> {
  const [subject] = message.split("\n", 1);
  writeMessage(place.checkout, message);
  for (const name of ["prepare-commit-msg", "commit-msg"] as const) {
    const result = await place.runHook(name);
    if (result.status === "ok") continue;
    // A hook such as Commitizen's opens the terminal to ask for the message, and no run has a terminal.
    const asksAPerson = name === "prepare-commit-msg" && result.output.includes("/dev/tty");
    if (!asksAPerson)
      return { ...place.refusal(`for the subject "${subject}", the ${name} hook`, result), ofMessage: true };
    place.notice("your prepare-commit-msg hook needs a terminal, so commits are made without it");
  }
  return undefined;
}

/**
 * Either refusal may be only about the branch's name. The one that came at a later hook says what is left to do. If both
 * came at the same step and differ, the task is shown both.
 */
function joinRefusals(own: HookRefusal, onTarget: HookRefusal, target: string): HookRefusal {
  if (own.ofMessage !== onTarget.ofMessage) return own.ofMessage ? own : onTarget;
  if (own.verdict.output === onTarget.verdict.output) return own;
  const heading = `It was also tried on ${target}, and has to pass on only one of the two branches. There it said:`;
  const output = [own.verdict.output.trimEnd(), heading, onTarget.verdict.output].join("\n\n");
  return { ...own, verdict: { ...own.verdict, output } };
}
