import { quoteOutput } from "../../../../system/text.ts";
// Puts a run's ready tasks through the merge queue, and journals what came of it.
import { withChangedPaths } from "../../../../worktrees/commits.ts";
import { link, type Refusal, type Submission } from "../../../../worktrees/link.ts";
import { playRound } from "../../../../worktrees/queue.ts";
import type { Ending, Setback, Verdict } from "../../journal/records.ts";
import { hasAgent } from "../../plan/spec.ts";
import { describeSetback } from "../../reports/summary.ts";
import { hasRepairsLeft } from "../../state/limits.ts";
import type { RunState, Task } from "../../state/state.ts";
import type { Run } from "../context.ts";
import { check, UNCHECKED } from "./checker.ts";
import { commitMessage } from "./commit-message.ts";

export async function checkBase(run: Run): Promise<void> {
  const { green, account, log } = await check(run, run.state.onto);
  if (!green)
    run.append({
      type: "notice",
      text: `the base is red before any task: ${account} (${log}). ${run.state.settings.separate ? "A task gets its branch only if it turns that green" : "Work lands only if the result turns green"}`,
    });
}

export async function mergeBatch(run: Run, batch: readonly Task[]): Promise<void> {
  const { repo, state } = run;
  const submissions = new Map(batch.map((task) => [task, toSubmission(state, task)]));
  const round = await playRound<Task, Refusal, Verdict>(state.tip, batch, {
    apply(onto, task) {
      run.halted.throwIfAborted();
      return link(repo, onto, submissions.get(task) ?? toSubmission(state, task));
    },
    check: async (commit) => (state.settings.deferCheck ? UNCHECKED : check(run, commit)),
    needs: (task, other) => task.spec.after.includes(other.spec.id),
  });
  const links = await withChangedPaths(
    repo,
    round.accepted.map(({ entry, parent, commit }) => ({ task: entry.spec.id, parent, commit })),
  );

  // If a task was stopped or taken up again meanwhile, the round is played anew. Its verdicts are remembered.
  const unchanged = batch.every((task) => task.state === "ready" && task.change === submissions.get(task)?.change);
  if (!unchanged || state.recalled.size > 0) return;
  if (links.length + round.empty.length > 0)
    run.append({ type: "merged", links, empty: round.empty.map(({ spec }) => spec.id) });
  for (const { entry, refusal } of round.refused) sendBack(run, entry, refusal);
  if (round.culprit) sendBack(run, round.culprit.entry, { kind: "check", verdict: round.culprit.verdict });
}

/** An agent can repair anything. A command can only be run again on the new tip, which cures a conflict at most. */
export function sendBack(run: Run, task: Task, setback: Setback): void {
  const curable = hasAgent(task.spec) || (task.spec.kind === "command" && setback.kind === "conflict");
  const ending = curable && hasRepairsLeft(run.state, task) ? null : toEnding(setback);
  run.append({ type: "returned", task: task.spec.id, setback, ending });
}

function toEnding(setback: Setback): Ending {
  const details =
    setback.kind === "check" ? [...quoteOutput(setback.verdict.output), `The log: ${setback.verdict.log}`] : [];
  return {
    state: "failed",
    reason: setback.kind === "markers" ? "conflict" : setback.kind,
    error: [describeSetback(setback), ...details].join("\n"),
  };
}

export function toSubmission({ header, settings }: RunState, task: Task): Submission {
  const { spec, change, conflicts } = task;
  if (!change) throw new Error(`${spec.id} is ready without a change`);
  return {
    change,
    conflicts,
    message: commitMessage(header.id, task),
    merges: spec.kind === "branch" && !spec.squash ? spec.commit : null,
    protect: [...(settings.protect ?? []), ...(spec.protect ?? [])],
  };
}
