import { requireWithin } from "./inheritance.ts";
import type { Step } from "./journal/records.ts";
import { probeModels } from "./models.ts";
import type { TaskSpec } from "./plan/spec.ts";
import { projectTrust } from "./recipes/find.ts";
import { applyRoles } from "./recipes/roles.ts";
import type { RunState } from "./state/state.ts";

type Terms = Pick<RunState, "settings" | "models"> & { header: Pick<RunState["header"], "ceiling" | "trust"> };

/**
 * The one way into a run, for a plan's tasks and for those that a person, an agent or a recipe adds. Throws unless
 * each may run. Returns them with their roles filled in, and what the journal should hear first.
 */
export async function admitTasks(
  checkout: string,
  { settings, models, header }: Terms,
  tasks: readonly TaskSpec[],
  ceiling: readonly string[] | null = header.ceiling,
): Promise<{ specs: TaskSpec[]; steps: Step[] }> {
  if (ceiling) requireWithin(ceiling, tasks);
  const trust = header.trust ?? undefined;
  const specs = await applyRoles(checkout, tasks, settings, projectTrust(checkout, trust), ceiling);
  const unproven = specs.filter((spec) => !models.has(spec.model ?? settings.model ?? ""));
  return { specs, steps: await probeModels(checkout, unproven, settings, trust) };
}
