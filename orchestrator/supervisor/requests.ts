// Parses a request, and gathers the facts that the core needs to decide on it.

import * as z from "zod";
import { readSession, sessionCost } from "../../agent/session/session.ts";
import { turnsOf } from "../../agent/session/turns.ts";
import { usageError } from "../../system/text/error.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import type { Request } from "../client/protocol.ts";
import {
  decide,
  type InputOf,
  type Method,
  type ParamsOf,
  type PreparedRequest,
  REQUESTS,
} from "../client/requests.ts";
import type { Job } from "../core/model/jobs.ts";
import type { Step } from "../core/model/records.ts";
import { endedUnapproved } from "../core/model/reviewer.ts";
import { withEachModel } from "../core/model/spec.ts";
import { findTask, type RunState } from "../core/model/state.ts";
import { isIn, type Task } from "../core/model/task.ts";
import type { Add } from "../core/requests/add.ts";
import type { Decision } from "../core/requests/decision.ts";
import type { Resume } from "../core/requests/resume.ts";
import type { Turn } from "../core/requests/retry.ts";
import { type Review, tasksToReview } from "../core/requests/review.ts";
import { toSpecs } from "../core/tasks/graph.ts";
import { savedStep } from "../jobs/attempt/saving.ts";
import type { RunInRepository } from "../jobs/delivery/destination.ts";
import { isMergedByHand, peekAtDestination } from "../jobs/delivery/rebuild.ts";
import { planRevert } from "../jobs/delivery/undo.ts";
import { RunFiles } from "../journal/files.ts";
import { commitsBehind } from "../reports/behind.ts";
import { layerSettings } from "../settings/layers.ts";
import { describePath, parseParams, validate } from "../settings/validate.ts";
import { looseLimits } from "../start/acp-terms.ts";
import { admitTasks } from "../start/admission.ts";
import { requireFacilities } from "../start/facilities.ts";
import { probeModels } from "../start/models.ts";
import { probeReviewers } from "../start/reviewers.ts";
import { requireWorkable } from "../start/target.ts";
import { latestSnapshot, saveEdits } from "../workspace/task-files.ts";

/** The compiler asks for a reader for each request whose decision needs more than its parameters. */
type Readers = {
  [M in Method as ParamsOf<M> extends InputOf<M> ? never : M]: (
    run: RunInRepository,
    params: ParamsOf<M>,
  ) => InputOf<M> | Promise<InputOf<M>>;
};

const READERS: Readers = {
  add: readAdd,
  count({ repo, state }, { task }) {
    const session = new RunFiles(repo, state.header.id).session(findTask(state, task).spec.id);
    return { task, cost: sessionCost(readSession(session)) };
  },
  sync: async ({ repo, state }, { task }) => ({
    task,
    behind: await commitsBehind(repo, state, findTask(state, task)),
  }),
  resume: readResume,
  retry({ state }, { fromTurn, ...retry }) {
    const session = state.tasks.get(retry.tasks?.[0] ?? "")?.session;
    return { ...retry, fromTurn: fromTurn === undefined ? undefined : readTurn(session, fromTurn) };
  },
  async accept({ repo, state }, { tasks }) {
    const seen: Review["seen"] = [];
    for (const task of tasksToReview(state, tasks))
      seen.push({ task, change: task.change, edits: await readEdits(repo, state, task) });
    return { seen };
  },
  reject: ({ state }, { tasks }) => ({
    seen: tasksToReview(state, tasks).map((task) => ({ task, change: task.change, edits: [] })),
  }),
  revert: (run, { task }) => planRevert(run, findTask(run.state, task)),
};

/** Does all the reading, which takes time. The function that is returned then decides at once, on the state as it is by then. */
export async function prepare(
  repo: Repository,
  state: RunState,
  request: Request,
): Promise<(running: readonly Job[]) => Decision> {
  const { requestId: id } = parseParams(request.params, { requestId: z.string().max(100).optional() });
  const answered = state.receipts.get(id ?? "");
  if (answered) return () => ({ tasks: answered, steps: [] });
  const { method } = request;
  const params = validate(REQUESTS[method].params, request.params, describePath);
  const input = method in READERS ? await READERS[method as keyof Readers]({ repo, state }, params as never) : params;
  return (running) => decide(state, running, { ...input, method } as PreparedRequest, id);
}

async function readAdd(
  { repo, state }: RunInRepository,
  { tasks: inputs, byAgent, ...own }: ParamsOf<"add">,
): Promise<Add> {
  if (own.interactive && (!state.settings.tmux || state.settings.cluster))
    throw usageError(`run ${state.header.id} has no panes on this machine`, "Start one that has: pleach new");
  const asked = toSpecs(inputs, state.ids).map((spec) => ({ ...spec, ...own }));
  // The user's tasks are not held to the tools of an agent that started the run.
  const { specs, steps } = await admitTasks(repo, state, asked, { ceiling: byAgent ? state.header.ceiling : null });
  const { base, tip } = state.result;
  const current = await peekAtDestination({ repo, state });
  const destination = { base, current, mergedTip: (await isMergedByHand({ repo, state }, current)) ? tip : null };
  return { inputs, admitted: specs, first: steps, destination };
}

async function readResume({ repo, state }: RunInRepository, { settings = {} }: ParamsOf<"resume">): Promise<Resume> {
  const merged = layerSettings(state.settings, settings);
  await requireWorkable(repo, merged);
  await requireFacilities(merged, [repo.root]);
  const specs = [...state.tasks.values()].map(({ spec }) => spec);
  const namesModel = settings.model ?? settings.fallback ?? settings.escalate;
  const onEachModel = specs.flatMap((spec) => withEachModel(spec, merged));
  const probed = namesModel ? await probeModels(repo.root, onEachModel, merged, state.header) : [];
  // A new reviewer may replace a task's own.
  const reviewed = settings.reviewer ? specs.map((spec) => ({ ...spec, reviewer: settings.reviewer })) : [];
  const forReviewers = await probeReviewers(repo.root, reviewed, merged, { ...state.header, known: state.pi.models });
  return { settings, learnt: [...probed, ...forReviewers, ...looseLimits(specs, merged, state.notices)] };
}

function readTurn(session: string | null | undefined, number: number): Turn {
  const entries = session ? readSession(session) : [];
  const turns = turnsOf(entries);
  const turn = turns[number - 1];
  const parents = new Map(entries.map(({ id, parentId }) => [id, parentId]));
  const path: string[] = [];
  for (let id: string | null | undefined = turn?.reply; id; id = parents.get(id)) path.push(id);
  return { number, count: turns.length, entries: turn ? { last: turn.last, path } : null };
}

/** What is accepted is what `pleach diff` showed, which includes what the user did in the task's folder or on its branch. */
async function readEdits(repo: Repository, state: RunState, held: Task): Promise<Step[]> {
  const { change } = held;
  if (isIn(held, "held", "discarded") || endedUnapproved(state, held))
    await saveEdits(repo, state.header.id, held.spec);
  const snapshot = await latestSnapshot(repo, state.header.id, held);
  if (!snapshot || snapshot === change?.snapshot) return [];
  return [await savedStep(repo, held, change?.base ?? state.result.tip, snapshot)];
}
