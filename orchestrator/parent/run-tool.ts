// The tool `pleach_run`, with which a parent agent starts a run.

import * as z from "zod";
import { realPath } from "../../system/files/places.ts";
import { usageError } from "../../system/text/error.ts";
import { some } from "../../system/text/text.ts";
import { openRepository, type Repository } from "../../worktrees/git/repository.ts";
import { refuseFromTask } from "../client/nested-runs.ts";
import { toSpecs } from "../core/tasks/graph.ts";
import { readState } from "../journal/journal.ts";
import { notesAtStart } from "../reports/unchecked.ts";
import { layerSettings } from "../settings/layers.ts";
import { readStandingSettings } from "../settings/read-plan.ts";
import { taskFields, tasksSchema } from "../settings/schema.ts";
import { describePath, validate } from "../settings/validate.ts";
import type { Parent } from "../start/inheritance.ts";
import { draftPlan, startRun } from "../start/start.ts";
import { type Caller, howToHearMore, optionalText } from "./caller.ts";
import { waitForRun } from "./wait.ts";

const flag = z.boolean({ error: "must be true or false" }).default(false);
const runParams = z.object({
  tasks: tasksSchema.default([]),
  recipe: optionalText,
  options: z.record(z.string(), z.unknown()).default({}),
  check: optionalText.pipe(taskFields.shape.check),
  background: flag,
  review: flag,
  reviewer: optionalText.transform((model): unknown => model).pipe(taskFields.shape.reviewer),
  fork: flag,
});
type RunCall = z.output<typeof runParams>;

/** Returns the text for the model. In the foreground, aborting the call stops the run. */
export async function runTool(params: unknown, caller: Caller): Promise<string> {
  const call = validate(runParams, params, describePath);
  const { recipe: name, check, background, review, fork } = call;
  if (call.tasks.length === 0 && name === undefined) throw usageError('"tasks" is empty');
  if (fork && !caller.parent.session?.file)
    throw usageError(
      "`fork` needs a stored Pi session to start from",
      "Put what the agents must know in their prompts.",
    );
  const repo = await openRepository(caller.cwd);
  await refuseFromTask(repo, "pleach_run");

  // An agent may not replace a check or a reviewer that the user has set.
  const users = layerSettings(...(await readStandingSettings(repo.root)));
  const userHasCheck = users.check !== undefined;
  const { tasks, options, reviewer } = users.reviewer ? withoutReviewers(call) : call;
  const notices = [
    check && userHasCheck && "the project sets its own check, which was used in place of yours",
    call.reviewer && users.reviewer && "the project sets its own reviewer, which was used in place of yours",
  ].filter((notice) => typeof notice === "string");
  const layers = [userHasCheck ? {} : { check }, review ? { review } : {}, { reviewer }];

  const prompts = tasks.flatMap(({ prompt }) => prompt ?? []);
  const recipe = name === undefined ? null : { name, prompts, options, cwd: caller.cwd };
  const work = { tasks: recipe ? [] : toSpecs(tasks), recipe, notices };
  const draft = await draftPlan(repo, layers, work, parentOfRun(repo, caller, { fork }));
  caller.signal?.throwIfAborted();
  const files = await startRun(repo, draft);
  if (!background) return waitForRun(files, caller, { stopOnAbort: !caller.deadline });
  const ids = draft.header.tasks.map(({ id }) => id);
  const notes = notesAtStart(readState(files)).map((note) => `note: ${note}`);
  return [`Run ${files.id} has started, with ${name ?? some(ids, 50)}. ${howToHearMore(caller)}`, ...notes].join("\n");
}

function withoutReviewers({ tasks, options, ...call }: RunCall): RunCall {
  const { reviewer: _reviewer, ...otherOptions } = options;
  const withNone = tasks.map((task) => ({ ...task, reviewer: undefined }));
  return { ...call, tasks: withNone, options: otherOptions, reviewer: undefined };
}

function parentOfRun(repo: Repository, { cwd, parent }: Caller, { fork }: { fork: boolean }): Parent {
  const session = parent.session && { ...parent.session, fork };
  if (realPath(cwd) === repo.root) return { ...parent, session };
  // A Pi in a subfolder has trusted and loaded that folder's resources, but tasks work at the root. So only its
  // distrust is passed on.
  return { ...parent, session, trusted: parent.trusted === false ? false : undefined, greeting: undefined };
}
