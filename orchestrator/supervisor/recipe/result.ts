// A recipe's calls that check work and land it.

import { hideSecrets } from "../../../system/secrets/hide.ts";
import { untriedGates } from "../../core/model/guess.ts";
import type { Task } from "../../core/model/task.ts";
import { accountOf } from "../../core/queue/judge.ts";
import { runStatus } from "../../core/status.ts";
import { describeFailure, listFailures, MOST_FOR_AN_AGENT } from "../../core/tasks/failing-tests.ts";
import { describeRejection } from "../../core/tasks/rejections.ts";
import { applyTask, baseOf } from "../../jobs/queue/build.ts";
import { checkUntilProved } from "../../jobs/queue/check.ts";
import { failuresOn } from "../../jobs/queue/failures.ts";
import type { CheckResult } from "../../start/recipes/public-types.ts";
import type { Run } from "../../workspace/site.ts";
import type { Replay } from "./replay.ts";

export async function checkTask(run: Run, task: Task): Promise<CheckResult> {
  const base = await baseOf(run, task);
  if ("error" in base) return refused(base.error);
  const applied = task.onResult ? null : await applyTask(run, base.commit, task, run.halted);
  if (applied?.kind === "rejected") return refused(describeRejection(applied.rejection));
  return checkCommit(run, applied?.kind === "committed" ? applied.commit : base.commit);
}

export async function checkResult(run: Run, replay: Replay): Promise<CheckResult> {
  await untilIdle(run, replay);
  return checkCommit(run, run.state.result.tip);
}

/** A crash makes the run forget that a landing was asked for. This is then called again, and asks anew. */
export async function landResult(run: Run, replay: Replay): Promise<boolean> {
  const { result, landing } = run.state;
  await untilIdle(run, replay);
  if (landing.when === "never") return false;
  if (result.commits.length > 0 && !(await checkUntilProved(run, result.tip, run.halted))) {
    run.append({ type: "wanted", action: "land" });
    await untilIdle(run, replay);
  }
  return result.commits.length === 0;
}

/** Resolves once no task is at work, nothing is landing, and it is known which gates the check has. */
function untilIdle({ state }: Run, replay: Replay): Promise<void> {
  const isIdle = (): boolean => ["incomplete", "in review"].includes(runStatus(state));
  return replay.until(() => untriedGates(state.checks).length === 0 && isIdle());
}

async function checkCommit(run: Run, commit: string): Promise<CheckResult> {
  const failed = await checkUntilProved(run, commit, run.halted);
  const failures = await failuresOn(run, commit, failed);
  if (failed) {
    const output = `${describeFailure(failed)}\n${listFailures(failed, MOST_FOR_AN_AGENT) || failed.output}`.trim();
    return { green: false, output, failures };
  }
  const { check } = run.state.settings;
  return {
    green: true,
    output: check ? accountOf("check", hideSecrets(check), "passed") : "no check is set",
    failures,
  };
}

/** For work that cannot be merged, and so cannot be checked. */
function refused(output: string): CheckResult {
  return { green: false, output, failures: [] };
}
