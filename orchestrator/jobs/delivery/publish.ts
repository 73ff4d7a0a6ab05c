// Puts a checked branch in place, brings it to its pull request if it is to have one, and runs the user's `onReady` command for it.

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readIfExists, replaceFile } from "../../../system/files/files.ts";
import { subMark } from "../../../system/process/marks.ts";
import { runShell, shellFlags } from "../../../system/process/shell.ts";
import { hideSecrets } from "../../../system/secrets/hide.ts";
import { explain, failure } from "../../../system/text/error.ts";
import { clip, printable, quoteOutput } from "../../../system/text/text.ts";
import { isAncestor } from "../../../worktrees/git/commits.ts";
import { wasStopped } from "../../../worktrees/git/long-gits.ts";
import { findBranch, setBranch } from "../../../worktrees/land/branches.ts";
import { branchesBelow } from "../../core/landing/branches.ts";
import type { Delivery, Proof } from "../../core/model/jobs.ts";
import type { CheckedBranch } from "../../core/model/task.ts";
import { isPushed } from "../../core/tasks/rounds.ts";
import { describeBranch } from "../../reports/markdown.ts";
import { toMs } from "../../settings/duration.ts";
import { onReadyOf } from "../../settings/route.ts";
import type { Run } from "../../workspace/site.ts";
import { deliverToPullRequest } from "./pull-request.ts";

const OUTPUT_LINES = 5;

export async function publish(
  run: Run,
  { branch, proof }: Extract<Delivery, { to: "branch" }>,
  signal: AbortSignal,
): Promise<void> {
  const { name, task } = branch;
  const { github } = run.state.header;
  // A resume may replace `onReady` and the check meanwhile. The command that goes with this commit's proof is read now.
  const onReady = onReadyOf(run.state.route);
  const stem = join(run.files.folder, `ready-${proof.commit}`);
  const isAlreadyDone = existsSync(`${stem}.done`);
  let error: string | null = null;
  try {
    if (!isAlreadyDone) {
      if (task) await placeBranch(run, branch, proof);
      const isStacked = task !== null && task.pr === null;
      const below =
        isStacked && branchesBelow(run.state, task).find((other) => other.error || run.state.unpublished.has(other));
      if (below) throw failure(`${name} waits for ${below.name}, on which it is stacked`);
      if (task && github && !isPushed(task)) {
        await deliverToPullRequest(run, { github, task, branch, proof, signal });
        if (task.branch !== branch || !isPushed(task)) return;
      }
      if (onReady !== undefined) await runOnReady(run, onReady, branch, stem, signal);
    }
  } catch (problem) {
    if (problem === signal.reason || wasStopped(problem)) throw problem;
    error = explain(problem);
  }
  const printed = error === null && onReady !== undefined ? (readIfExists(logOf(run, branch)) ?? "") : "";
  const output = printable(hideSecrets(printed)).trim().split("\n").slice(-OUTPUT_LINES);
  run.append({
    type: "published",
    branch: name,
    error,
    output: output.map((line) => clip(line, 300)).join("\n") || undefined,
  });
}

function logOf({ files }: Run, { task }: CheckedBranch): string {
  return files.log("ready", task ? `task-${task.spec.id}` : "result");
}

/** The user may be at work on the branch of a pull request. Their copy then stays as it is, and the push goes ahead. */
async function placeBranch(run: Run, branch: CheckedBranch, proof: Proof): Promise<void> {
  await moveOwnBranch(run, branch, proof).catch((error: unknown) => {
    if (!branch.task?.pr || wasStopped(error)) throw error;
    run.notice(
      `you have work of your own on ${branch.name}, so it stays as it is. To get what pleach has pushed: git pull`,
    );
  });
}

async function moveOwnBranch({ repo }: Run, { name, replaces }: CheckedBranch, { commit }: Proof): Promise<void> {
  const seen = await findBranch(repo, name);
  if (seen && !replaces.includes(seen.commit) && !(await isAncestor(repo, seen.commit, commit)))
    throw failure(
      `${name} has commits that pleach did not make, so it was not moved to ${commit.slice(0, 12)}`,
      `Set them aside first: git branch -m ${name} NEW-NAME`,
    );
  await setBranch(repo, name, commit, seen);
}

/** `stem` is the start of the paths of the files that are kept for this commit. */
async function runOnReady(
  run: Run,
  onReady: string,
  branch: CheckedBranch,
  stem: string,
  signal: AbortSignal,
): Promise<void> {
  const { repo, files, state } = run;
  const { title, body } = describeBranch(state, branch);
  const log = logOf(run, branch);
  replaceFile(`${stem}.md`, body);
  rmSync(log, { force: true });
  const env = {
    ...run.env,
    PLEACH_RUN: files.id,
    PLEACH_TASK: branch.task?.spec.id,
    PLEACH_BRANCH: branch.name,
    PLEACH_BASE_BRANCH: branch.into ?? "",
    PLEACH_TITLE: title,
    PLEACH_SUMMARY_FILE: `${stem}.md`,
    PLEACH_ON_READY: onReady,
    PLEACH_RECEIPT: `${stem}.done`,
  };
  // The shell itself notes the success in a file, since the supervisor may die before it has journalled that.
  const command = `/bin/sh ${shellFlags(onReady)} "$PLEACH_ON_READY" && : >"$PLEACH_RECEIPT"`;
  const shell = { command, cwd: repo.root, env, mark: subMark(run.mark, "ready"), log, signal };
  const { status, how, output } = await runShell({ ...shell, timeoutMs: toMs(state.settings.checkTimeout) });
  if (status === "cut") signal.throwIfAborted();
  if (status !== "ok") throw failure(`onReady ${how} for ${branch.name}`, ...quoteOutput(output, 8), `Its log: ${log}`);
}
