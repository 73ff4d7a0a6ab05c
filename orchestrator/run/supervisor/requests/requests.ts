// Each request becomes journal steps, or is refused with nothing changed. The engine does the rest.
import * as z from "zod";
import { usageError } from "../../../../system/error.ts";
import { openRepository } from "../../../../worktrees/repository.ts";
import type { Ending } from "../../journal/records.ts";
import { findTask } from "../../lookup.ts";
import { toSpecs } from "../../plan/graph.ts";
import { settingsSchema, tasksSchema } from "../../plan/schema.ts";
import { layerSettings } from "../../plan/settings.ts";
import { hasAgent } from "../../plan/spec.ts";
import { describePath, validate } from "../../plan/validate.ts";
import type { Decision, Request } from "../../protocol.ts";
import { looseLimits } from "../../start/acp-terms.ts";
import { admitTasks } from "../../start/admission.ts";
import { requireWorkable } from "../../start/aim.ts";
import { requireFacilities } from "../../start/facilities.ts";
import { probeModels } from "../../start/models.ts";
import { awaitingReview } from "../../state/scheduler.ts";
import type { RunState, Task } from "../../state/state.ts";
import { standing } from "../../state/tasks.ts";
import { retry } from "./retry.ts";
import { decide } from "./review.ts";

const MAX_MESSAGE = 1_000_000;
const message = z
  .string({ error: "must be text" })
  .max(MAX_MESSAGE, "is longer than a million characters")
  .regex(/\S/, "is empty");

export function parseParams<Shape extends z.ZodRawShape>(params: unknown, shape: Shape): z.output<z.ZodObject<Shape>> {
  return validate(z.object(shape), params, describePath);
}

/** Whatever takes time comes first. The function that it returns then decides on the state as it is by then. */
export async function consider(checkout: string, state: RunState, request: Request): Promise<() => Decision> {
  const { requestId: id } = parseParams(request.params, { requestId: z.string().max(100).optional() });
  const answered = id === undefined ? undefined : state.receipts.get(id);
  if (answered) return () => ({ tasks: answered, steps: [] });
  const conclude = await weigh(checkout, state, request);
  return () => {
    const { tasks, steps } = conclude();
    return {
      tasks,
      steps: steps.map((step, at) =>
        id !== undefined && at === steps.length - 1 ? { ...step, receipt: { id, tasks } } : step,
      ),
    };
  };
}

async function weigh(checkout: string, state: RunState, { method, params }: Request): Promise<() => Decision> {
  switch (method) {
    case "add": {
      const { tasks } = parseParams(params, { tasks: tasksSchema });
      const specs = toSpecs(tasks, state.ids);
      // A person's tasks are not held to the tools of an agent that started the run.
      const admitted = await admitTasks(checkout, state, specs, { ceiling: null });
      return () => {
        // Another request may have taken an id meanwhile.
        const named = toSpecs(tasks, state.ids);
        const added = admitted.specs.map((spec, at) => ({
          ...spec,
          id: named[at]?.id ?? spec.id,
          after: named[at]?.after ?? spec.after,
        }));
        return { tasks: added.map(({ id }) => id), steps: [...admitted.steps, { type: "added", tasks: added }] };
      };
    }
    case "resume": {
      const { settings = {} } = parseParams(params, {
        settings: settingsSchema
          .omit({ agent: true, into: true, withChanges: true, separate: true, include: true, role: true })
          .optional(),
      });
      const moves = (["cluster", "remote"] as const).some(
        (key) => key in settings && settings[key] !== state.settings[key],
      );
      if (moves && state.supervisor)
        throw usageError("a live run cannot change its cluster or remote", "Stop it first: pleach stop");
      const cut = (): Task[] => [...state.tasks.values()].filter((task) => task.ending?.cut);
      const merged = layerSettings(state.settings, settings);
      await requireWorkable(await openRepository(checkout), merged);
      await requireFacilities(merged, [checkout]);
      const specs = [...state.tasks.values()].map(({ spec }) => spec);
      const probed = settings.model ? await probeModels(checkout, specs, merged, state.header) : [];
      const loose = looseLimits(specs, merged, state.notices);
      return () => ({
        tasks: cut().map(({ spec }) => spec.id),
        steps: [{ type: "resumed", settings }, ...probed, ...loose],
      });
    }
    case "send":
      return () =>
        send(
          state,
          parseParams(params, { task: z.string().optional(), text: message, followUp: z.boolean().default(false) }),
        );
    case "retry":
      return () =>
        retry(
          state,
          parseParams(params, {
            tasks: z.array(z.string()).optional(),
            message: message.optional(),
            fromTurn: z.int().min(1).optional(),
          }),
        );
    case "stop":
      return () => stopIdle(state, parseParams(params, { task: z.string().optional() }).task);
    case "accept":
    case "reject":
      return decide(
        checkout,
        state,
        parseParams(params, { tasks: z.array(z.string()).optional() }).tasks,
        method === "accept",
      );
    case "land":
      if (state.settings.separate)
        throw usageError(
          `run ${state.header.id} keeps each task on a branch of its own`,
          "To land such branches together: pleach merge BRANCH...",
        );
      if (state.links.length + state.byState.ready.size === 0 && awaitingReview(state).length > 0)
        throw usageError("no accepted work is waiting to land", "Accept some first: pleach accept TASK");
      return () => ({ tasks: [], steps: [{ type: "wanted", action: "land" }] });
    case "undo":
      return () => undo(state);
  }
}

function send(
  state: RunState,
  { task: id, text, followUp }: { task?: string | undefined; text: string; followUp: boolean },
): Decision {
  // A task that the run's interruption stopped hears the message when it is resumed.
  const listens = (task: Task): boolean => hasAgent(task.spec) && standing(task) === "open";
  const named = id === undefined ? null : findTask(state, id);
  if (named && !hasAgent(named.spec))
    throw usageError(
      `${id} is no agent, so it cannot read a message`,
      `To end it: pleach stop ${state.header.id}/${id}`,
    );
  if (named && !listens(named))
    throw usageError(
      `${id} has ended (${named.state})`,
      `To take up its conversation again: pleach retry ${state.header.id}/${id} MESSAGE`,
    );
  // A word to everyone is for those at work, and must not pull finished work out of the queue.
  const tasks = (named ? [named] : [...state.tasks.values()].filter((task) => listens(task) && !task.finished)).map(
    ({ spec }) => spec.id,
  );
  if (tasks.length === 0)
    throw usageError(
      "no agent is at work or waiting to start",
      "To take up an ended task again: pleach retry TASK MESSAGE",
    );
  return { tasks, steps: [{ type: "sent", tasks, text, followUp, named: named !== null }] };
}

export const STOPPED: Ending = { state: "stopped", reason: null, error: "it was told to stop" };

/** For a task that is not at work. One that a resume would take up is stopped for good too. */
export function stopIdle(state: RunState, id: string | undefined): Decision {
  const task = id === undefined ? null : findTask(state, id);
  if (!task || !(task.ending?.cut || ["queued", "held", "ready"].includes(task.state))) return { tasks: [], steps: [] };
  return { tasks: [task.spec.id], steps: [{ type: "ended", task: task.spec.id, ending: STOPPED }] };
}

function undo(state: RunState): Decision {
  if (state.supervisor)
    throw usageError(`run ${state.header.id} is still running`, "Wait for it, or stop it first: pleach stop");
  if (state.landings.length === 0 && state.moving === null)
    throw usageError(`run ${state.header.id} has no landing to take back`, "For a run that has: pleach status --all");
  // An undo that was cut short is completed by any supervisor. Wanting another would take back two.
  return { tasks: [], steps: state.moving?.purpose === "undo" ? [] : [{ type: "wanted", action: "undo" }] };
}
