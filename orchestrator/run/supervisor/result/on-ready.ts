// Puts an offer's branch in place, and runs the user's `onReady` command for it.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { explain, failure } from "../../../../system/error.ts";
import { replaceFile } from "../../../../system/files.ts";
import { subMark } from "../../../../system/marks.ts";
import { runShell } from "../../../../system/shell.ts";
import { quoteOutput } from "../../../../system/text.ts";
import { findBranch, setBranch } from "../../../../worktrees/branches.ts";
import { toMs } from "../../plan/duration.ts";
import { describeOffer } from "../../reports/offer-text.ts";
import { offersBelow } from "../../state/offers.ts";
import type { Offer } from "../../state/state.ts";
import type { Run } from "../context.ts";

/** The shell itself notes the success, since we may die before we have journalled it. */
const WITH_RECEIPT = '/bin/sh -c "$PLEACH_ON_READY" && : >"$PLEACH_RECEIPT"';

export async function serveOffer(run: Run, offer: Offer): Promise<void> {
  let error: string | null = null;
  try {
    if (!existsSync(receiptOf(run, offer))) {
      if (offer.task) await placeBranch(run, offer);
      const below = offer.task && offersBelow(run.state, offer.task).find((other) => other.error !== null);
      if (below) throw failure(`${offer.branch} waits for ${below.branch}, on which it is stacked`);
      await runOnReady(run, offer);
    }
  } catch (problem) {
    run.halted.throwIfAborted();
    error = explain(problem);
  }
  run.append({ type: "served", branch: offer.branch, error });
}

function receiptOf({ files }: Run, { commit }: Offer): string {
  return join(files.folder, `ready-${commit}.done`);
}

async function placeBranch({ repo }: Run, { branch, commit, replaces }: Offer): Promise<void> {
  const seen = await findBranch(repo, branch);
  if (seen && ![commit, ...replaces].includes(seen.commit))
    throw failure(
      `${branch} has commits that pleach did not make, so it was not moved to ${commit.slice(0, 12)}`,
      `Set them aside first: git branch -m ${branch} NEW-NAME`,
    );
  await setBranch(repo, branch, commit, seen);
}

async function runOnReady(run: Run, offer: Offer): Promise<void> {
  const { repo, files, state } = run;
  const { onReady, checkTimeout } = state.settings;
  if (onReady === undefined) return;

  const { title, body } = describeOffer(state, offer);
  const summary = join(files.folder, `ready-${offer.commit}.md`);
  const log = files.log("ready", offer.task ? `task-${offer.task.spec.id}` : "result");
  replaceFile(summary, body);
  rmSync(log, { force: true });
  const env = {
    ...run.env,
    PLEACH_RUN: files.id,
    PLEACH_TASK: offer.task?.spec.id,
    PLEACH_BRANCH: offer.branch,
    PLEACH_BASE_BRANCH: offer.into ?? "",
    PLEACH_TITLE: title,
    PLEACH_SUMMARY_FILE: summary,
    PLEACH_ON_READY: onReady,
    PLEACH_RECEIPT: receiptOf(run, offer),
  };
  const { status, how, output } = await runShell({
    command: WITH_RECEIPT,
    cwd: repo.root,
    env,
    mark: subMark(run.mark, "ready"),
    log,
    signal: run.halted,
    timeoutMs: toMs(checkTimeout),
  });
  if (status !== "ok")
    throw failure(`onReady ${how} for ${offer.branch}`, ...quoteOutput(output, 8), `Its log: ${log}`);
}
