// Starts a Pi in the checkout for each model that the tasks need, so that a missing model or login stops a run before it begins.

import PQueue from "p-queue";
import { findProgram } from "../../agent/acp/locate.ts";
import { piCommand } from "../../agent/pi/locate.ts";
import { NO_MODEL, type Probe, probePi, probeProject, toProbe } from "../../agent/pi/probe.ts";
import type { Greeting } from "../../agent/pi/protocol.ts";
import { namesTool } from "../../agent/pi/spawners.ts";
import { toProblem, usageError } from "../../system/text/error.ts";
import { didYouMean, some } from "../../system/text/text.ts";
import type { Step } from "../core/model/records.ts";
import { agentChoices, agentOf, type TaskSpec, usesPi } from "../core/model/spec.ts";
import { workEnvironment } from "../project/environment.ts";
import { acpAgents } from "../settings/agents.ts";
import type { Settings } from "../settings/layers.ts";
import { PI } from "../settings/table.ts";

/** Stands for Pi's default among the models that are known to work. */
export const DEFAULT_MODEL = "";

/** What is known without starting a Pi. */
interface Foreknowledge {
  /** Whether the project is trusted. If this is null, Pi is asked. */
  trust: boolean | null;
  /** What a parent Pi in the checkout has said. For the parent's own model, no other Pi has to be started. */
  greeting?: Greeting | undefined;
}

/**
 * Throws unless Pi can use the model of each of these tasks that it runs. With `onlyListed`, any model but the run's own must also
 * be in Pi's list. Returns the records of what was learnt.
 */
export async function probeModels(
  checkout: string,
  specs: readonly TaskSpec[],
  settings: Settings,
  { trust, greeting, onlyListed = false }: Foreknowledge & { onlyListed?: boolean },
): Promise<Step[]> {
  const trusted = trust ?? undefined;
  const agents = specs.filter(usesPi);
  const models = [...new Set(agents.map((spec) => agentChoices(spec, settings).model))];
  const env = workEnvironment(process.env, checkout);
  if (settings.cluster && models.length > 0) {
    // Logins and the default model are each worker's own.
    const project = await probeProject(checkout, env, trusted);
    return [{ type: "probed", ...project, model: null, models: models.map((model) => model ?? DEFAULT_MODEL) }];
  }
  const queue = new PQueue({ concurrency: 4 });
  // Every Pi must have ended before the first failure is reported, or it would outlive this process.
  const results = await Promise.allSettled(
    models.map(async (model) =>
      greeting && greeting.model === model
        ? toProbe(checkout, greeting)
        : queue.add(() => probePi(checkout, env, model, trusted)),
    ),
  );
  const probes = results.map((result): Probe => {
    if (result.status === "rejected") throw withOtherAgents(result.reason, checkout, env, settings);
    return result.value;
  });
  const [first] = probes;
  if (!first) return [];
  const unlisted = probes.find(({ listed }, at) => onlyListed && !listed && models[at] !== settings.model);
  if (unlisted)
    throw usageError(
      `Pi does not know the model "${unlisted.model}"`,
      `To see those that it knows: ${piCommand()} --list-models`,
      "If it is newer than Pi, add it to Pi's models.json.",
    );

  const notices = [
    ...probes.flatMap(({ model, priced }) => (priced ? [] : unpriced(model, settings))),
    // A parent may have only some of Pi's tools, so its list cannot show that a tool does not exist.
    ...(greeting ? [] : unknownTools(agents, settings, first.tools)),
    ...withheldTools(agents, settings, first),
  ];
  // Pi's default becomes the run's model, unless the run's model is another agent's.
  const pinned = agentOf(settings) === PI ? probes[models.indexOf(undefined)]?.model : undefined;
  return [
    {
      type: "probed",
      trusted: first.trusted,
      context: first.context,
      model: pinned ?? null,
      models: models.map((model) => model ?? pinned ?? DEFAULT_MODEL),
    },
    ...notices.map((text): Step => ({ type: "notice", text })),
  ];
}

/** Adds a hint to the error that Pi has no model: the user may well have a login for another agent. */
function withOtherAgents(error: unknown, checkout: string, env: NodeJS.ProcessEnv, settings: Settings): unknown {
  const { message, hints } = toProblem(error);
  const others = acpAgents(settings.agents).filter(({ argv }) => findProgram(argv[0] ?? "", checkout, env));
  if (message !== NO_MODEL || others.length === 0) return error;
  return usageError(
    message,
    ...hints,
    `Or use an agent that you have installed: ${others.map(({ name }) => `--agent ${name}`).join(", or ")}`,
  );
}

/** MCP tools and patterns are passed over, since they are not in Pi's list when it starts. */
function unknownTools(agents: readonly TaskSpec[], settings: Settings, known: readonly string[]): string[] {
  return [...new Set(agents.flatMap((spec) => spec.tools ?? settings.tools ?? []))]
    .filter((tool) => /^(?!mcp__)\w[\w-]*$/.test(tool) && !known.includes(tool))
    .map((tool) => [`Pi has no tool named "${tool}".`, ...didYouMean(tool, known)].join(" "));
}

function withheldTools(agents: readonly TaskSpec[], settings: Settings, { spawners, activeTools }: Probe): string[] {
  const lacks = (spec: TaskSpec, tool: string): boolean => !namesTool(agentChoices(spec, settings).tools, tool);
  const withheld = spawners.filter((tool) => activeTools.includes(tool) && agents.some((spec) => lacks(spec, tool)));
  if (withheld.length === 0) return [];
  return [
    `tasks do not get ${some(withheld)}, whose agents would be outside the run's limits. To allow that, name them in \`tools\``,
  ];
}

function unpriced(model: string, { budget }: Settings): string {
  return `${model} reports no prices, so its cost is unknown${budget ? " and the budget cannot limit it" : ""}`;
}
