// The simulated attempt. It makes up the facts that the real one reads from git and from the agent, and leaves every decision
// on them to the core. jobs.ts says what a `yield` means.

import { passes, RED } from "./project.ts";
import { review } from "./reviewer.ts";
import { testChangeOf, testFileFor } from "./tests.ts";

const AGENT_FAILED = { is: "failed", reason: "agent", error: "" };

/** What an agent says in its last message, by the fate of its attempt. With any other fate, it says that it is done. */
const CLAIMS = { blocks: "blocked", mumbles: null };

export async function* attempt(run, job) {
  const { core, state } = run;
  const { task } = job;
  yield;
  if (!core.isStillAtWork(state, task)) return;
  if (job.stop) return run.append(core.endStep(task, job.stop));
  if (task.needs !== "merge" && !job.reviews) yield* work(run, job);
  if (core.needsInspection(task) && core.isStillAtWork(state, task)) yield* inspect(run, task);
  if (core.needsOwnCheck(task) && core.isStillAtWork(state, task)) yield* runOwnCheck(run, job);
  if (job.reviews) yield* review(run, job);
}

/** What a task's work goes on top of: the result's tip, or with `separate` the branches of the tasks before it. */
export function baseOf({ core, git, state }, task) {
  const below = state.settings.separate ? core.branchesBelow(state, task) : [];
  if (below.length === 0) return state.result.tip;
  if (below.length === 1) return below[0].commit;
  return git.commit(below[0].commit, Object.assign({}, ...below.map(({ commit }) => git.files(commit))));
}

async function* work(run, job) {
  const { core, git, state } = run;
  const { task } = job;
  const { id, kind } = task.spec;
  const isAgent = kind === "agent";
  const { base, start } = begin(run, job);
  yield run.timeOf(job);

  const fate = run.fateOf(id);
  if (isAgent && (fate === "refused" || fate === "chokes")) {
    const resetsAt = run.chance(0.1) ? run.now + 1e8 : null;
    const providerError = { kind: "transient", why: "rate limit", mayBeCausedByRequest: fate === "chokes", resetsAt };
    return conclude(run, job, { is: "failed", ending: AGENT_FAILED, providerError });
  }
  run.append(...core.onReply(state, job));
  if (isAgent && fate === "asks") yield* askAQuestion(run, id);
  if (isAgent && fate === "delegates" && !state.settings.separate && !job.stop) delegate(run, id);

  const snapshot = git.commit(start, { ...git.files(start), ...filesWritten(git, id, fate), ...run.moreFiles[id] });
  run.append({ type: "saved", task: id, snapshot, files: git.changed(base, snapshot), unmerged: [] });
  yield;
  // A stop may come too late to keep the work from ending well.
  const wasCutShort = job.stop && !run.chance(0.2);
  if (wasCutShort || fate === "fails" || fate === "chokes")
    return conclude(run, job, { is: "failed", ending: AGENT_FAILED, providerError: null });
  if (task.inbox.length > 0 && run.chance(0.5)) hearInbox(run, task);
  run.world = { ...run.world, work: { ...run.world.work, [id]: git.files(snapshot)[id] } };
  conclude(run, job, { is: "done" }, isAgent && fate in CLAIMS ? CLAIMS[fate] : "done");
}

/** Each task writes the file that is named after it, and keeps that file from one attempt to the next. */
function begin(run, { task, model }) {
  const { git } = run;
  const { id, kind } = task.spec;
  const base = task.needs === "continue" && task.change ? task.change.base : baseOf(run, task);
  const earlier = task.change && git.files(task.change.snapshot);
  const earlierWork = earlier && { [id]: earlier[id] ?? "ok", [`tests/${id}`]: earlier[`tests/${id}`] };
  const start = git.commit(base, { ...git.files(base), ...earlierWork });
  run.append({ type: "started", task: id, base, start, conflicts: [], message: kind === "agent" ? "Go" : null, model });
  hearInbox(run, task);
  return { base, start };
}

function hearInbox(run, { spec, inbox }) {
  run.append({ type: "heard", task: spec.id, ids: inbox.flatMap(({ ids }) => ids) });
}

function* askAQuestion(run, task) {
  run.append({ type: "asked", task, question: "Which?", byAgent: true });
  yield;
  run.append({ type: "asked", task, question: null, byAgent: false });
}

function delegate(run, parent) {
  const what = run.chance(0.5) ? { kind: "command", command: "" } : { kind: "agent", prompt: "" };
  run.append({ type: "added", tasks: [{ id: `${parent}.${run.state.tasks.size}`, ...what, after: [], parent }] });
}

/** A file's content starts with the word by which the check and the inspection judge it, and ends in a unique number. */
function filesWritten(git, id, fate) {
  if (fate === "empty") return {};
  const number = git.commits.size;
  const content = `${/bad|poor|suspect|litters|cheats|changes/.test(fate) ? fate : "ok"} ${number}`;
  const files = { [id]: content, [`tests/${id}`]: testFileFor(fate) };
  if (fate === "mends" || fate === "relapses") files.bug = `${fate === "mends" ? "fixed" : "back"} ${number}`;
  if (fate === "shared" || fate === "fix") files[fate] = content;
  if (fate === "untidy") files[`style ${number}`] = "ok untidy";
  return files;
}

function conclude(run, job, result, claim) {
  const { core, state } = run;
  const { task } = job;
  // An agent that has delegated is ended at its next call to the model, if it makes another.
  const isPaused = task.delegated.length > 0 && run.chance(0.5);
  const stopReason = job.stop ?? (isPaused ? "delegated" : null);
  const end = core.decideAttemptEnd(state, job, { result, saveFailure: null, stopReason }, run);
  if (end.next === "record") return run.append(...end.steps);
  const facts = { claim, summary: null, conflicts: [], isAsAccepted: false, hasHooks: state.header.project.hooks };
  const before = core.declinedFrom(state, task, facts);
  if (before === null) return run.append(core.decideFinish(state, task, facts));
  const { id } = task.spec;
  run.world = { ...run.world, work: { ...run.world.work, [id]: run.git.files(before)[id] } };
  run.append({
    type: "saved",
    task: id,
    snapshot: before,
    files: run.git.changed(task.change.base, before),
    unmerged: [],
  });
  run.append({ type: "declined", task: id, said: null });
}

async function* inspect(run, task) {
  const { core, git, state } = run;
  const { id } = task.spec;
  const isFound = core.agentHadAHand(state, task) && git.files(task.change.snapshot)[id]?.startsWith("suspect");
  const concerns = isFound ? [{ kind: "secret", files: [id], text: "" }] : [];
  const tests = core.agentHadAHand(state, task) ? testChangeOf(task) : undefined;
  const protectedFiles = run.chance(0.1) ? [id] : [];
  const hookRefuses = state.header.project.hooks && run.chance(0.2);
  const refusal = hookRefuses ? { kind: "hook", verdict: RED, ofMessage: run.chance(0.5) } : undefined;
  yield;
  if (!core.isStillAtWork(state, task)) return;
  const objection = core.decideOnFindings(state, task, { concerns, protectedFiles });
  run.append(
    ...(objection ? [objection] : core.decideOnHooks(state, task, { concerns, tests }, { message: "", refusal })),
  );
}

async function* runOwnCheck(run, job) {
  const { core, git, state } = run;
  const { task } = job;
  const { id } = task.spec;
  run.append({ type: "own check began", task: id });
  yield;
  const ownFile = { [id]: git.files(task.change.snapshot)[id] ?? "" };
  if (job.stop) run.append(core.endStep(task, job.stop));
  else if (passes("lax", ownFile)) run.append({ type: "own check passed", task: id });
  else run.append(core.sendBack(state, task, { kind: "check", verdict: RED, own: true }));
}
