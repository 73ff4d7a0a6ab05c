// The simulated reviewer. As in attempt.ts, it makes up only facts, and the core decides on them.

const BROKEN = { is: "failed", ending: { is: "failed", reason: "agent", error: "" }, providerError: null };
const RATE_LIMITED = { ...BROKEN, providerError: { kind: "transient", why: "rate limit", resetsAt: null } };
const YES = { approved: true, said: "" };

/** What a review comes to, by its fate. With each fate but the first two, a verdict to approve must count for nothing. */
const FACTS = {
  approves: { verdict: YES },
  refuses: { verdict: { approved: false, said: "- mend it" } },
  mumbles: { verdict: null },
  edits: { verdict: YES, edited: ["file"] },
  errs: { verdict: YES, result: BROKEN },
  waits: { verdict: YES, result: RATE_LIMITED },
};

export function* review(run, job) {
  const { core, state } = run;
  const { task } = job;
  const { id } = task.spec;
  yield;
  if (!core.needsApproval(state, task) || !core.isStillAtWork(state, task)) return;
  if (isAsApproved(run, task)) return run.append({ type: "approved", task: id, said: null });

  run.append({ type: "review began", task: id, model: job.model, session: "" });
  const seen = workOf(run, task);
  const fate = run.fateOfReview(id);
  yield;
  if (fate !== "waits") run.append(...core.onReply(state, job), { type: "review cost", task: id, cost: 1 });
  yield;
  // A stop may come too late to keep the reviewer from answering.
  const wasCutShort = job.stop && !run.chance(0.2);
  if (fate === "approves" && !wasCutShort) noteApproval(run, seen);
  const facts = { result: { is: "done" }, edited: [], ...FACTS[fate], ...(wasCutShort && { result: BROKEN }) };
  if (core.isStillAtWork(state, task))
    run.append(...core.decideOnReview(state, job, { ...facts, stopReason: job.stop ?? null }, run));
}

/** The content of the file that is named after the task. Each attempt that writes anything makes it a new one. */
export function workOf({ git }, { spec, change }) {
  return git.files(change.snapshot)[spec.id];
}

export function noteApproval(run, work) {
  run.world = { ...run.world, approved: [...run.world.approved, work] };
}

function isAsApproved({ git }, { passed: { approval }, change }) {
  if (!approval) return false;
  const { kind, commit = change.base } = git.apply(change.base, approval, {});
  return kind !== "rejected" && git.tree(commit) === git.tree(change.snapshot);
}
