// Every task joins a run through `admitTasks`: the tasks of a plan, and those that the user, an agent or a recipe adds.

import type { Greeting } from "../../agent/pi/protocol.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import type { Step } from "../core/model/records.ts";
import { agentChoices, hasAgent, type TaskSpec, withEachModel } from "../core/model/spec.ts";
import type { RunState } from "../core/model/state.ts";
import { looseLimits, requireAgents } from "./acp-terms.ts";
import { guessCheck } from "./guess.ts";
import { requireWithin } from "./inheritance.ts";
import { DEFAULT_MODEL, probeModels } from "./models.ts";
import { projectTrust } from "./recipes/find.ts";
import { applyRoles } from "./recipes/roles.ts";
import { probeReviewers } from "./reviewers.ts";

/** The parts of a run's state that admission needs. A run that does not exist yet has only its settings and its limits. */
type RunSoFar = Pick<RunState, "settings"> & {
  pi?: RunState["pi"];
  notices?: readonly string[];
  writes?: boolean;
  checks?: RunState["checks"];
  header: Pick<RunState["header"], "ceiling" | "trust">;
};

/** What is known about whoever asks for the tasks. */
interface Asker {
  /** The tools that the asker can grant. The default is the run's ceiling, and null means no limit. */
  ceiling?: readonly string[] | null;
  /** What the asking Pi says about its model and the project. That spares starting another Pi to ask. */
  greeting?: Greeting | undefined;
  /** The tasks will not run. They only stand for the tasks that a recipe will add. */
  sample?: boolean;
}

/**
 * Throws unless each task may run. Returns the tasks with their agents and roles filled in, and the records that must be
 * journalled before the tasks are added.
 */
export async function admitTasks(
  repo: Repository,
  { settings, pi, notices = [], writes = false, checks, header }: RunSoFar,
  tasks: readonly TaskSpec[],
  { ceiling = header.ceiling, greeting, sample = false }: Asker = {},
): Promise<{ specs: TaskSpec[]; steps: Step[] }> {
  const checkout = repo.root;
  if (ceiling) requireWithin(ceiling, tasks);
  const assigned = tasks.map((spec) => (hasAgent(spec) ? { ...spec, agent: spec.agent ?? settings.agent } : spec));
  requireAgents(checkout, assigned, settings, ceiling);
  const specs = await applyRoles(checkout, assigned, settings, projectTrust(checkout, header.trust), ceiling);

  // The check is guessed once, when the first task that may write joins the run. A check is a shell command that runs
  // what the tasks wrote, so an asker without a shell gets none.
  const hasShell = !ceiling || ceiling.includes("bash");
  const guessed = !writes && !checks?.guessed && hasShell ? await guessCheck(repo, settings, specs, { sample }) : [];

  const withUntestedModels = specs
    .flatMap((spec) => withEachModel(spec, settings))
    .filter((spec) => !pi?.models.has(agentChoices(spec, settings).model ?? DEFAULT_MODEL));
  const probed = await probeModels(checkout, withUntestedModels, settings, { trust: header.trust, greeting });
  const known = new Set([
    ...(pi?.models ?? []),
    ...probed.flatMap((step) => (step.type === "probed" ? step.models : [])),
  ]);
  const forReviewers = await probeReviewers(checkout, specs, settings, { trust: header.trust, known });
  return { specs, steps: [...guessed, ...probed, ...forReviewers, ...looseLimits(specs, settings, notices)] };
}
