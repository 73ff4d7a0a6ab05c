// What a run or a task takes from whoever started it. A child never has more than its parent.

import { namesThinking, THINKING_LEVELS } from "../../agent/pi/arguments.ts";
import type { Greeting } from "../../agent/pi/protocol.ts";
import { SETTINGS_FILE } from "../../system/files/places.ts";
import { usageError } from "../../system/text/error.ts";
import { some } from "../../system/text/text.ts";
import { readStatus, type Repository } from "../../worktrees/git/repository.ts";
import type { ParentSession } from "../core/model/records.ts";
import { agentChoices, hasAgent, isReadOnly, mayGrant, type TaskSpec } from "../core/model/spec.ts";
import type { RunState } from "../core/model/state.ts";
import { layerSettings, type Settings } from "../settings/layers.ts";
import { isSeparate, routeOf, sharesBranches } from "../settings/route.ts";
import type { SettingsInput } from "../settings/schema.ts";

/** An agent that starts a run. A field is left out if it is not known. */
export interface Parent {
  /** Null for an agent that is not Pi. */
  session: ParentSession | null;
  model?: string | undefined;
  thinking?: string | undefined;
  tools?: readonly string[];
  /** The parent's tools that start agents. A task gets one of these only if its `tools` name it. */
  spawners?: readonly string[];
  trusted?: boolean | undefined;
  /** What a Pi in the checkout would say about the parent's model and the project. That spares starting one to ask. */
  greeting?: Greeting | undefined;
}

/** The parent's model and thinking are the defaults, and its tools are the most that any task can have. */
export async function inheritSettings(
  repo: Repository,
  parent: Parent,
  layers: readonly SettingsInput[],
  { tasks, recipe }: { tasks: readonly TaskSpec[]; recipe: object | null },
): Promise<Settings> {
  const given = layerSettings(...layers);
  const { model, into, tools } = given;
  const thinking = namesThinking(model) ? undefined : THINKING_LEVELS.find((level) => level === parent.thinking);
  // An agent that is in the middle of its work means its children to see that work.
  const withChanges =
    !parent.session?.closed &&
    into === undefined &&
    !sharesBranches(routeOf(given)) &&
    (await uncommittedPaths(repo)).length > 0;
  const settings = layerSettings({ model: parent.model, thinking, withChanges }, ...layers);
  const ceiling = parent.tools;
  if (!ceiling) return settings;

  // A plain list of tools replaces the parent's. A list of `+name` and `-name` starts from the parent's.
  const isPlainList = tools !== undefined && tools.every((tool) => /^\w/.test(tool));
  const isInherited = (tool: string): boolean =>
    !parent.spawners?.includes(tool) || Boolean(tools?.includes(`+${tool}`));
  const wanted = isPlainList ? tools : ceiling.filter(isInherited);
  settings.tools = wanted.filter((tool) => mayGrant(ceiling, tool));
  if (ceiling.includes("bash")) return settings;
  if (recipe) throw usageError("a recipe is a program, and you do not have the bash tool", "Give `tasks` instead.");
  requireWithin(ceiling, tasks);
  requireNoShell(settings, tasks);
  // The parent may have written pleach.yaml, so its commands must not run. A check or setup never runs for read-only tasks.
  // Nor does it get to push.
  const unpushed = { separate: isSeparate(routeOf(settings)), pr: false };
  return { ...settings, ...unpushed, notify: undefined, onReady: undefined };
}

/** Throws if tasks that a parent adds to its run would have more than the parent has now, which may be less than at the start. */
export function requireMayAdd(
  { tools: ceiling }: Parent,
  { settings, header }: RunState,
  tasks: readonly TaskSpec[],
): void {
  if (!ceiling) return;
  const withTools = tasks.map((spec) =>
    hasAgent(spec) ? { ...spec, tools: agentChoices(spec, settings).tools } : spec,
  );
  // A run that was started from a shell has no ceiling, and its tasks get Pi's usual tools.
  const hadShell = header.ceiling?.includes("bash") ?? true;
  if (hadShell && !ceiling.includes("bash"))
    throw usageError(
      `run ${header.id} was started with the bash tool, which you do not have now`,
      "Start a new run with pleach_run.",
    );
  requireWithin(ceiling, header.ceiling ? withTools : tasks);
  if (!hadShell) requireNoShell(settings, tasks);
}

function requireNoShell(settings: Settings, tasks: readonly TaskSpec[]): void {
  if ((settings.check || settings.setup) && !tasks.every((spec) => isReadOnly(spec, settings)))
    throw usageError(
      "without the bash tool you cannot start tasks that change files here: the check and setup are shell commands, and would run what the tasks wrote",
      "Give the tasks only reading tools, or ask the user to run `pleach run`.",
    );
}

/** Throws if a task asks for a tool, or for a shell command, that whoever asks for the task does not have. */
export function requireWithin(ceiling: readonly string[], tasks: readonly TaskSpec[]): void {
  for (const spec of tasks) {
    if (spec.kind === "command" && !ceiling.includes("bash"))
      throw usageError(`${spec.id} is a shell command, and you do not have the bash tool`, "Give it a prompt instead.");
    if (spec.check !== undefined && !ceiling.includes("bash"))
      throw usageError(
        `the check of ${spec.id} is a shell command, and you do not have the bash tool`,
        "Leave it out.",
      );
    const beyond = spec.tools?.filter((tool) => !mayGrant(ceiling, tool)) ?? [];
    if (beyond.length > 0)
      throw usageError(
        `${spec.id} cannot have ${some(beyond)}: a task gets no tool that you lack`,
        `You have: ${ceiling.join(", ")}.`,
      );
  }
}

/** The user's uncommitted files. Settings are not listed, since agents get those whether they are committed or not. */
export async function uncommittedPaths(repo: Repository): Promise<string[]> {
  const status = await readStatus(repo);
  return status
    .filter((line) => line.slice(3) !== SETTINGS_FILE && !/^\?\? \.(pi|agents)\//.test(line))
    .map((line) => line.slice(3));
}
