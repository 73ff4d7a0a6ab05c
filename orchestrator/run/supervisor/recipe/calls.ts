// What each of a recipe's calls does. Their contracts are in api/index.d.ts.
import PQueue from "p-queue";
import type { RecipeRun, RecipeTask, TaskResult } from "../../../../api/index.d.ts";
import { failure } from "../../../../system/error.ts";
import { clip, oneLine } from "../../../../system/text.ts";
import { link } from "../../../../worktrees/link.ts";
import type { CallKey, RecipeCall } from "../../journal/records.ts";
import { findTask } from "../../lookup.ts";
import { toSpecs } from "../../plan/graph.ts";
import { tasksSchema } from "../../plan/schema.ts";
import { hasAgent } from "../../plan/spec.ts";
import { validate } from "../../plan/validate.ts";
import { askWith } from "../../recipes/answer.ts";
import { taskPatch } from "../../reports/changes.ts";
import { toTaskReport } from "../../reports/report.ts";
import { describeSetback } from "../../reports/summary.ts";
import { admitTasks } from "../../start/admission.ts";
import type { Task } from "../../state/state.ts";
import type { Run } from "../context.ts";
import { check } from "../result/checker.ts";
import { toSubmission } from "../result/merging.ts";
import { floorOf } from "../result/separate.ts";
import { isAtRest, type Replay } from "./replay.ts";

const DIFF_CHARACTERS = 60_000;

export function recipeCalls(run: Run, replay: Replay, { prompts, cwd }: RecipeCall): RecipeRun {
  const { repo, state } = run;
  // Tasks join in the order of the calls, so that one may come after an earlier one that nobody has awaited.
  const joining = new PQueue({ concurrency: 1 });

  async function outcome(id: string): Promise<TaskResult> {
    const task = findTask(state, id);
    await replay.rest(task);
    const { state: ended, error, branch, files, summary } = toTaskReport(state, task);
    return { id, state: ended, error, branch, files, summary };
  }

  function resting(id: string): Task {
    const task = findTask(state, id);
    if (!isAtRest(task)) throw failure(`${id} is still ${task.state}`, "Await the call that set it going first.");
    return task;
  }

  async function add(id: string, { hold = false, from, ...given }: RecipeTask, call: CallKey): Promise<void> {
    const inputs = validate(
      tasksSchema,
      [{ ...given, id }],
      ([, key]) => `the task "${id}"${key ? `: "${String(key)}"` : ""}`,
    );
    const source = from === undefined ? undefined : resting(from).spec.id;
    const { specs, steps } = await admitTasks(repo.root, state, toSpecs(inputs, state.ids));
    for (const step of steps) run.append(step);
    run.append({ type: "added", tasks: specs.map((spec) => ({ ...spec, hold, from: source })), call });
  }

  const calls: Omit<RecipeRun, "ask"> = {
    prompts,
    cwd,
    root: repo.root,
    start: (id, task) =>
      replay.call(
        id,
        ["start", task],
        () => outcome(id),
        (call) => joining.add(() => add(id, task, call)),
      ),
    continue: (key, id, message) =>
      replay.call(
        key,
        ["continue", id, message],
        () => outcome(id),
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
        () => outcome(id),
        (call) => run.append({ type: "decided", task: resting(id).spec.id, merge: true, call }),
      ),
    discard: (key, id) =>
      replay.call(
        key,
        ["discard", id],
        () => {},
        (call) => {
          if (resting(id).state === "merged")
            throw failure(`${id} is merged already`, "Start a task with `hold` to decide on it afterwards.");
          run.append({ type: "decided", task: id, merge: false, call });
        },
      ),
    check: (key, id) =>
      replay.call(key, ["check", id], async () => {
        const task = resting(id);
        const floor = await floorOf(run, task);
        if ("error" in floor) return { green: false, output: floor.error };
        const applied = task.change && !task.link ? await link(repo, floor.commit, toSubmission(state, task)) : null;
        if (applied?.kind === "refused") return { green: false, output: describeSetback(applied.refusal) };
        const { green, account, output } = await check(run, applied?.kind === "linked" ? applied.commit : floor.commit);
        return { green, output: `${account}\n${output}`.trim() };
      }),
    diff: (key, id) =>
      replay.call(key, ["diff", id], async () => {
        return clip(await taskPatch(repo, state, resting(id)), DIFF_CHARACTERS);
      }),
    step: (key, action) => replay.call(key, ["step"], action),
    note(text) {
      const line = oneLine(text, 500);
      if (!state.notices.includes(line)) run.append({ type: "notice", text: line });
    },
  };
  return { ...calls, ask: askWith(calls) };
}
