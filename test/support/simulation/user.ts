// The simulated user, who first interferes with a run at random moments, and then patiently sees it through.

import assert from "node:assert/strict";
import { passes } from "./project.ts";
import { requireDelivered } from "./promises.ts";
import { SimulatedRun } from "./run.ts";

const MOST_ROUNDS = 12;

const ACTIONS = {
  resume: 4,
  crash: 3,
  stop: 1,
  stopTask: 1,
  send: 1,
  retry: 3,
  accept: 3,
  reject: 1,
  land: 2,
  undo: 3,
  add: 1,
  commit: 2,
  mergeByHand: 1,
};

const RESUME_SETTINGS = [
  {},
  {},
  { check: "strict" },
  { check: "lax" },
  { onReady: "x" },
  { review: false },
  { reviewer: false },
  { reviewer: "other" },
  { land: false },
  { knownFailures: true },
  { knownFailures: false },
];

/** Simulates one whole run. An error names the seed, and has the last records of the journal. */
export async function simulate(core, seed) {
  const run = new SimulatedRun(core, seed).create().open();
  try {
    for (let left = run.oneOf([50, 150, 300]); left > 0; left--) {
      const hasMoved = await run.move();
      if (!hasMoved || run.chance(0.06)) interfere(run);
    }
    await deliverEverything(run);
    return run;
  } catch (error) {
    const end = run.journal.slice(-40).map(({ record }) => JSON.stringify(record));
    throw new Error(`seed ${seed}: ${error.message}\n${end.join("\n")}`, { cause: error });
  }
}

/** From wherever the run stands, the user resumes, retries and accepts until all of the work has been delivered. */
export async function deliverEverything(run) {
  const { core, state, git } = run;
  run.calm = true;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    await run.settle();
    // Poor work may have landed before the check became strict, and has to be done again.
    const files = [state.result.tip, run.world.main].flatMap((commit) => Object.entries(git.files(commit)));
    const poor = files.flatMap(([id, content]) => (passes("strict", [content]) ? [] : id));
    const unfinished = [...state.tasks.values()].filter(({ phase }) => !["merged", "done"].includes(phase.is));
    const isOver = core.runStatus(state) === "finished" && !state.error && state.result.commits.length === 0;
    if (round > 0 && isOver && unfinished.length === 0) return requireDelivered(run);

    run.request({ method: "resume", settings: { land: true, knownFailures: true } });
    const discarded = unfinished.filter(({ phase }) => phase.is === "discarded").map(({ spec }) => spec.id);
    for (const id of [...poor, ...discarded]) run.request({ method: "retry", tasks: [id] });
    run.request({ method: "retry" });
    run.request({ method: "accept" });
    await run.settle();
    // A supervisor that is still up now is waiting for a review.
    while (state.supervisor) {
      assert.ok(run.request({ method: "accept" }));
      await run.settle();
    }
  }
  assert.fail("the work never gets delivered");
}

function interfere(run) {
  const task = run.oneOf([...run.state.tasks.values()]);
  const action = run.pick(ACTIONS);
  if (action === "crash") return run.crash();
  if (action === "commit") return commitToTarget(run);
  if (action === "mergeByHand") return mergeByHand(run);
  // A supervisor that is stopping leaves requests to the next one.
  const isStopping = run.state.supervisor && run.state.halt;
  if (!isStopping) sendRequest(run, action, task);
}

function commitToTarget(run) {
  const { git, world } = run;
  const files = { ...git.files(world.main), [run.oneOf(["mine", "shared"])]: `ok ${git.commits.size}` };
  run.world = { ...world, main: git.commit(world.main, files) };
}

/** The user fast-forwards the target to the result with git, and then runs `pleach land` all the same. */
function mergeByHand(run) {
  const { supervisor, landing, result, settings } = run.state;
  const isIdle = !supervisor && landing.stage.is === "idle" && result.outdated.size === 0;
  const canFastForward = !result.undone && run.world.main === result.base && !settings.separate;
  if (!isIdle || !canFastForward) return;
  run.world = { ...run.world, main: result.tip };
  run.request({ method: "land" });
}

function sendRequest(run, method, task) {
  const { core, state } = run;
  const { id } = task.spec;
  switch (method) {
    case "stop":
      if (state.supervisor) run.append({ type: "halted", cause: "stop", error: null });
      break;
    case "stopTask": {
      const attempt = run.running.find((job) => job.task === task);
      if (attempt) attempt.stop ??= core.STOPPED;
      else run.request({ method: "stop", task: id });
      break;
    }
    case "resume":
      run.request({ method, settings: run.oneOf(RESUME_SETTINGS) });
      break;
    case "send":
      run.request({ method, task: id, text: "More", followUp: false });
      break;
    case "add": {
      const spec = { id: `t${state.tasks.size}`, kind: "agent", prompt: "", after: task.parent ? [] : [id] };
      if (state.supervisor) run.request({ method, inputs: [spec], admitted: [spec], first: [] });
      break;
    }
    default:
      run.request({ method, tasks: run.chance(0.7) ? [id] : undefined });
  }
}
