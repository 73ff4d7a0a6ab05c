// `pleach accept` lets held tasks in, and `pleach reject` gives up any open task.

import { usageError } from "../../system/text/error.ts";
import { some } from "../../system/text/text.ts";
import { submit } from "../client/client.ts";
import { refuseFromAgent, refuseFromTask } from "../client/nested-runs.ts";
import { RunView } from "../client/view.ts";
import { findTask, type RunState, tasksIn } from "../core/model/state.ts";
import { idOf } from "../core/model/task.ts";
import { openTasks } from "../core/open.ts";
import { awaitingReview, hasPausedTasks } from "../core/tasks/unfinished.ts";
import { answer } from "../ui/print.ts";
import { type JsonOption, type Selected, selectEither, selectRun, selectTask, taskHere } from "./select.ts";

type Options = JsonOption & { all?: boolean };
type Method = "accept" | "reject";

/** Without `tasks`, the verdict is for all of the run's tasks that are held. */
type Verdict = Selected & { tasks?: string[] };

export const accept = (names: string[], options: Options): Promise<void> => decide("accept", names, options);
export const reject = (names: string[], options: Options): Promise<void> => decide("reject", names, options);

async function decide(method: Method, given: string[], { all, json }: Options): Promise<void> {
  const own = given.length === 0 && !all ? await taskHere() : undefined;
  const names = own ? [own] : given;
  // With --all, the one optional argument names a run.
  const hasWrongCount = all ? names.length > 1 : names.length === 0;
  if (hasWrongCount)
    throw usageError(
      "which tasks?",
      `pleach ${method} TASK..., or for all that are held: pleach ${method} --all [RUN]`,
    );
  const verdicts: Verdict[] = all ? [await selectRun(names[0])] : await selectByRun(method, names);
  // The JSON describes one run.
  if (json && verdicts.length > 1)
    throw usageError("these tasks are of different runs", "With --json, name the tasks of one run in a command.");

  for (const { repo, files, tasks: named } of verdicts) {
    // The user may give a task up from its folder while it is at work.
    await (own && method === "reject" ? refuseFromAgent : refuseFromTask)(repo, `\`pleach ${method}\``);
    const { tasks } = await submit(repo, files, { method, params: { tasks: named } });
    const { state } = await RunView.glance(files);
    const held = awaitingReview(state).map(idOf);
    const outcome = method === "accept" ? [`Accepted ${some(tasks, 20)}.`] : describeRejected(state, tasks);
    answer(json, { run: files.id, tasks, held }, [...outcome, ...whatFollows(state, held)]);
  }
}

/** Every name is looked up before any verdict is given, so that a misspelt one changes nothing. */
async function selectByRun(method: Method, names: readonly string[]): Promise<Verdict[]> {
  const verdicts = new Map<string, Required<Verdict>>();
  for (const name of names) {
    const selected = method === "reject" ? await selectEither(name, "reject") : await selectTask(name, "change");
    const { repo, files, task } = selected;
    const { state } = await RunView.glance(files);
    const tasks = (task === undefined ? openTasks(state) : [findTask(state, task)]).map(idOf);
    if (tasks.length === 0) throw usageError(`run ${files.id} has no open task`, "To see what is open: pleach ls");
    verdicts.set(files.folder, { repo, files, tasks: [...(verdicts.get(files.folder)?.tasks ?? []), ...tasks] });
  }
  return [...verdicts.values()];
}

function describeRejected(state: RunState, ids: readonly string[]): string[] {
  const names = ids.map((id) => `${state.header.id}/${id}`);
  const unsaved = state.supervisor ? [] : ids.flatMap((id) => findTask(state, id).worktree ?? []);
  const skipped = tasksIn(state, "skipped").map(idOf);
  const where = unsaved.length > 0 ? `The files stay in ${some(unsaved)}` : "Any work stays on its branch.";
  return [
    `Rejected ${some(names, 20)}. ${where}`,
    ...(skipped.length > 0 ? [`Skipped, for lack of earlier work: ${some(skipped, 20)}.`] : []),
  ];
}

function whatFollows(state: RunState, held: readonly string[]): string[] {
  const run = state.header.id;
  const paused = hasPausedTasks(state);
  const hasOutcome = state.supervisor !== null && openTasks(state).length > 0;
  return [
    ...(paused ? [`Other tasks were interrupted, so nothing lands before: pleach resume ${run}`] : []),
    ...(held.length > 0 ? [`Still held: ${some(held, 20)}.`] : []),
    ...(held.length === 0 && hasOutcome ? [`For the outcome: pleach wait ${run}`] : []),
  ];
}
