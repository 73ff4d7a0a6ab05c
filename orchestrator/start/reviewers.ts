// Makes sure that the tasks' reviewers can work, before any agent starts on work that they would have to approve.

import { toProblem, usageError } from "../../system/text/error.ts";
import type { Step } from "../core/model/records.ts";
import { reviewerOf } from "../core/model/reviewer.ts";
import { agentChoices, isReadOnly, type TaskSpec } from "../core/model/spec.ts";
import type { Settings } from "../settings/layers.ts";
import { requireAgents } from "./acp-terms.ts";
import { DEFAULT_MODEL, probeModels } from "./models.ts";
import { projectTrust } from "./recipes/find.ts";
import { applyRoles } from "./recipes/roles.ts";

/** Throws unless each reviewer can run on this machine. `known` are the models that have been tested before. */
export async function probeReviewers(
  checkout: string,
  specs: readonly TaskSpec[],
  settings: Settings,
  { trust, known }: { trust: boolean | null; known: ReadonlySet<string> },
): Promise<Step[]> {
  const here = { ...settings, cluster: false as const };
  // On a cluster, the models that are known are the workers', which says nothing about this machine.
  const nameOf = (model: string): string => (settings.cluster ? `${model} on this machine` : model);
  try {
    const writers = specs.filter((spec) => !isReadOnly(spec, settings));
    const wanted = writers.flatMap((spec) => reviewerOf(spec, settings) ?? []);
    requireAgents(checkout, wanted, here, null);
    const reviewers = await applyRoles(checkout, wanted, here, projectTrust(checkout, trust), null);
    const untested = reviewers.filter((spec) => !known.has(nameOf(agentChoices(spec, here).model ?? DEFAULT_MODEL)));
    // A misspelt id would otherwise come to light only at the first review, when the work has been paid for.
    const steps = await probeModels(checkout, untested, here, { trust, onlyListed: true });
    if (!settings.cluster) return steps;
    return steps.map((step) =>
      step.type === "probed" ? { ...step, model: null, models: step.models.map(nameOf) } : step,
    );
  } catch (error) {
    const { kind, message, hints } = toProblem(error);
    if (kind !== "usage") throw error;
    throw usageError(`the reviewer cannot work: ${message}`, ...hints);
  }
}
