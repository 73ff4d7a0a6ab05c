// What each of a recipe's calls does. Their contracts are in start/recipes/public-types.ts.

import PQueue from "p-queue";
import { hideSecrets } from "../../../system/secrets/hide.ts";
import { failure } from "../../../system/text/error.ts";
import { oneLine } from "../../../system/text/text.ts";
import type { CallKey, RecipeCall } from "../../core/model/records.ts";
import { askedOf, hasAgent, type TaskSpec } from "../../core/model/spec.ts";
import { findTask } from "../../core/model/state.ts";
import type { Task } from "../../core/model/task.ts";
import { toSpecs } from "../../core/tasks/graph.ts";
import { startOfTaskPatch } from "../../reports/changes.ts";
import { toTaskReport } from "../../reports/report.ts";
import { tasksSchema } from "../../settings/schema.ts";
import { validate } from "../../settings/validate.ts";
import { admitTasks } from "../../start/admission.ts";
import { askWith } from "../../start/recipes/answer.ts";
import type { RecipeRun, RecipeTask, TaskResult } from "../../start/recipes/public-types.ts";
import type { Run } from "../../workspace/site.ts";
import { isAtRest, type Replay } from "./replay.ts";
import { checkResult, checkTask, landResult } from "./result.ts";

const DIFF_CHARACTERS = 60_000;

export function recipeCalls(run: Run, replay: Replay, { prompts, cwd }: RecipeCall): RecipeRun {
  const { repo, state } = run;
  // Tasks join in the order of the calls, so that one may come after an earlier one that nobody has awaited.
  const joining = new PQueue({ concurrency: 1 });

  let hasOthersWords = [...state.tasks.values()].some(({ spec, summary }) => spec.answer && summary !== null);

  async function resultOf(id: string): Promise<TaskResult> {
    const task = findTask(state, id);
    await replay.until(() => isAtRest(task), task);
    hasOthersWords ||= task.spec.answer !== undefined;
    const { error, branch, files, summary } = toTaskReport(state, task);
    // A recipe builds on the result, so to it a task is merged even while the check fails with it.
    return { id, state: task.phase.is, error, branch, files, summary };
  }

  /** The task, which must not be at work. */
  function resting(id: string): Task {
    const task = findTask(state, id);
    if (!isAtRest(task)) throw failure(`${id} is still ${task.phase.is}`, "Await the call that set it going first.");
    return task;
  }

  /** Once the recipe has an agent's answer or the check's failures, any prompt but the user's own may be in their words. */
  function isPlanned(spec: TaskSpec): boolean {
    return hasOthersWords && !prompts.includes(askedOf(spec) ?? "");
  }

  async function add(
    id: string,
    { hold = false, from, ...given }: RecipeTask,
    call: CallKey,
    answer?: object,
  ): Promise<void> {
    const inputs = validate(
      tasksSchema,
      [{ ...given, id }],
      ([, key]) => `the task "${id}"${key ? `: "${String(key)}"` : ""}`,
    );
    const source = from === undefined ? undefined : resting(from).spec.id;
    const { specs, steps } = await admitTasks(repo, state, toSpecs(inputs, state.ids));
    run.append(...steps, {
      type: "added",
      tasks: specs.map((spec) => ({ ...spec, hold, from: source, answer, planned: isPlanned(spec) || undefined })),
      call,
    });
  }

  const start = (id: string, task: RecipeTask, answer?: object): Promise<TaskResult> =>
    replay.call(
      id,
      ["start", task],
      () => resultOf(id),
      (call) => joining.add(() => add(id, task, call, answer)),
    );

  const calls: Omit<RecipeRun, "ask"> = {
    prompts,
    cwd,
    root: repo.root,
    get settings() {
      return { jobs: state.settings.jobs, escalate: state.settings.escalate };
    },
    start: (id, task) => start(id, task),
    continue: (key, id, message) =>
      replay.call(
        key,
        ["continue", id, message],
        () => resultOf(id),
        (call) => {
          if (!hasAgent(resting(id).spec))
            throw failure(
              `${id} is a command, so it has no conversation to continue`,
              "Start another task, with `from` for its files.",
            );
          run.append({ type: "retried", tasks: [id], message, inPlace: true, call });
        },
      ),
    merge: (key, id) =>
      replay.call(
        key,
        ["merge", id],
        () => resultOf(id),
        (call) => run.append({ type: "decided", task: resting(id).spec.id, merge: true, call }),
      ),
    discard: (key, id) =>
      replay.call(
        key,
        ["discard", id],
        () => {},
        (call) => {
          if (resting(id).landed.length > 0)
            throw failure(`${id} has landed already`, "Start a task with `hold` to decide on it afterwards.");
          run.append({ type: "decided", task: id, merge: false, call });
        },
      ),
    outcome: (key, id) => replay.call(key, ["outcome", id], () => resultOf(id)),
    check(key, id) {
      hasOthersWords ||= id === undefined;
      return replay.call(key, ["check", id], () =>
        id === undefined ? checkResult(run, replay) : checkTask(run, resting(id)),
      );
    },
    land: (key) => replay.call(key, ["land"], () => landResult(run, replay)),
    progress: (key, failures) =>
      replay.call(
        key,
        ["progress", failures],
        () => {},
        (call) => {
          if (!Number.isInteger(failures) || failures < 0)
            throw failure(`\`progress\` takes a number of failures, and got ${JSON.stringify(failures)}`);
          run.append({ type: "counted", failures, call });
        },
      ),
    diff: (key, id) =>
      replay.call(key, ["diff", id], async () => startOfTaskPatch(repo, state, resting(id), DIFF_CHARACTERS)),
    step: (key, action) => replay.call(key, ["step"], action),
    note: (text) => run.notice(oneLine(hideSecrets(text), 500)),
  };
  return Object.assign(calls, { ask: askWith(calls, start) });
}
