// The table of every request that changes a run, with its parameters and the core's decision on it. The protocol's types
// and the methods of the control socket follow from this table. Where a decision needs facts from git or Pi,
// supervisor/requests.ts reads them.

import * as z from "zod";
import type { Job } from "../core/model/jobs.ts";
import type { RunState } from "../core/model/state.ts";
import { decideAdd } from "../core/requests/add.ts";
import type { Decision } from "../core/requests/decision.ts";
import { decideLand, decideUndo } from "../core/requests/landing.ts";
import { decideResume } from "../core/requests/resume.ts";
import { decideRetry } from "../core/requests/retry.ts";
import { decideRevert } from "../core/requests/revert.ts";
import { decideReview, type Review } from "../core/requests/review.ts";
import { decideCount, decideDone, decideSend, decideStop } from "../core/requests/steering.ts";
import { decideSync } from "../core/requests/sync.ts";
import { resumeSchema, taskFields, tasksSchema } from "../settings/schema.ts";

interface Row<Params, Input> {
  params: z.ZodType<Params>;
  /** A pure function, which throws if it refuses the request. `input` is the parameters, or the facts read for them. */
  decide: (state: RunState, input: Input, running: readonly Job[]) => Decision;
  /** The purpose of this request is to run tasks. After other requests, a task runs only if something needs a repair. */
  startsTasks?: true;
  /** If the run has no supervisor, the request is only stored for a later resume. Opening the run could start a landing. */
  storedWhileIdle?: true;
}

/** Lets TypeScript infer each row's own types. */
const row = <Params, Input>(definition: Row<Params, Input>): Row<Params, Input> => definition;

const message = z
  .string({ error: "must be text" })
  .max(1_000_000, "is longer than a million characters")
  .regex(/\S/, "is empty");
const task = z.string();
const tasks = z.array(task).optional();
const folder = z.string().optional();
const byAgent = z.boolean().optional();
const nothing: z.ZodType<object> = z.object({});

export const REQUESTS = {
  /** Adds tasks. `folder` is where in the checkout they were asked for. An `interactive` task needs no prompt. Tasks that are added `byAgent` are held to the run's ceiling of tools. */
  add: row({
    params: z.discriminatedUnion("interactive", [
      z.object({ tasks: tasksSchema, folder, byAgent, interactive: z.undefined().optional() }),
      z.object({ tasks: z.array(taskFields), folder, byAgent, interactive: z.literal(true) }),
    ]),
    decide: decideAdd,
    startsTasks: true,
  }),
  /** Sends a message to one task, or to all that have not ended. A message `byAgent` never answers a dialog. */
  send: row({
    params: z.object({
      task: task.optional(),
      text: message,
      followUp: z.boolean().optional(),
      byAgent,
    }),
    decide: decideSend,
    storedWhileIdle: true,
  }),
  /** Sends a task's files through the queue as they are, once its agent is idle. */
  done: row({ params: z.object({ task }), decide: decideDone }),
  /** Brings the target's newest commits under a task's work. It affects no task if there are none. */
  sync: row({ params: z.object({ task }), decide: decideSync }),
  /** Reads the task's cost from its session again, after the user has talked to its agent in `pleach attach`. */
  count: row({ params: z.object({ task }), decide: decideCount, storedWhileIdle: true }),
  /** Stops one task, and answers once its work is saved. Without a task, stops the whole run and answers at once. */
  stop: row({ params: z.object({ task: task.optional() }), decide: decideStop, storedWhileIdle: true }),
  resume: row({ params: z.object({ settings: resumeSchema.optional() }), decide: decideResume, startsTasks: true }),
  /** Retries the named tasks, or all that failed or were stopped. */
  retry: row({
    params: z.object({ tasks, message: message.optional(), fromTurn: z.int().min(1).optional() }),
    decide: decideRetry,
    startsTasks: true,
  }),
  /** `accept` and `reject` decide on the named tasks, or on all that are held. */
  accept: row({
    params: z.object({ tasks }),
    decide: (state, review: Review, running) => decideReview(state, running, true, review),
  }),
  reject: row({
    params: z.object({ tasks }),
    decide: (state, review: Review, running) => decideReview(state, running, false, review),
  }),
  land: row({ params: nothing, decide: decideLand }),
  /** Takes back the run's last landing. */
  undo: row({ params: nothing, decide: decideUndo }),
  /** Takes back one task, and answers with the id of the new task that reverts it. */
  revert: row({ params: z.object({ task }), decide: decideRevert }),
};

export type Method = keyof typeof REQUESTS;
export type ParamsOf<M extends Method> = z.output<(typeof REQUESTS)[M]["params"]>;
export type InputOf<M extends Method> = Parameters<(typeof REQUESTS)[M]["decide"]>[1];

/** A request with all that its decision needs. */
export type PreparedRequest = { [M in Method]: { method: M } & InputOf<M> }[Method];

/** Throws if the request is refused. A request with an `id` is carried out only once, however often it is sent. */
export function decide(state: RunState, running: readonly Job[], request: PreparedRequest, id?: string): Decision {
  const answered = state.receipts.get(id ?? "");
  if (answered) return { tasks: answered, steps: [] };
  const { tasks, steps } = REQUESTS[request.method].decide(state, request as never, running);
  // The receipt is journalled with the last step, so a request counts as carried out only if all its steps were written.
  const receipt = id ? { receipt: { id, tasks } } : {};
  return { tasks, steps: steps.map((step, at) => (at === steps.length - 1 ? { ...step, ...receipt } : step)) };
}
