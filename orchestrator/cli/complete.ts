// The hidden command `pleach complete`, which a shell calls when the user presses Tab. It prints the possible words,
// taken from the table of commands and from the repository.

import type { Command } from "commander";
import { THINKING_LEVELS } from "../../agent/pi/arguments.ts";
import { openRepository } from "../../worktrees/git/repository.ts";
import { listBranches } from "../../worktrees/land/branches.ts";
import { readOpenTasks } from "../client/open-tasks.ts";
import { isIn, type Task } from "../core/model/task.ts";
import { openTasks } from "../core/open.ts";
import { listRuns } from "../journal/files.ts";
import { readState } from "../journal/journal.ts";
import { isLive } from "../journal/lookup.ts";
import { acpAgents } from "../settings/agents.ts";
import { PI } from "../settings/table.ts";
import { recipeSources, roleSources } from "../start/recipes/find.ts";
import { print } from "../ui/print.ts";
import { SHELLS } from "./completion.ts";
import { repositoryHere } from "./select.ts";

/** The last of the `words` is the one being typed. */
export default async function complete(words: string[], _: object, { parent: program }: Command): Promise<void> {
  const typed = words.at(-1) ?? "";
  const offered = program ? await candidates(program, words.slice(0, -1), typed).catch(() => []) : [];
  const fitting = [...new Set(offered)].filter((word) => word.startsWith(typed));
  if (fitting.length > 0) print(fitting.join("\n"));
}

async function candidates(program: Command, before: string[], typed: string): Promise<string[]> {
  const help = program.createHelp();
  const commands = help.visibleCommands(program);
  const [name, ...rest] = program.parseOptions(before).operands;
  process.chdir(program.opts<{ C?: string }>().C ?? ".");
  const command = program.commands.find((candidate) => candidate.name() === name);
  if (typed.startsWith("-")) return (command ?? program).options.flatMap(({ long, short }) => long ?? short ?? []);
  if (!command) return commands.map((candidate) => candidate.name());

  const flag = command.options.find(({ long, short }) => [long, short].includes(before.at(-1) ?? ""));
  if (flag?.required) {
    // Three flags are known by their own names. For the others, the placeholder says what kind of value they take.
    const wanted = /--(agent|role|thinking)|<.*/.exec(flag.flags)?.[0] ?? "";
    return valuesOf(wanted, command, typed);
  }
  const { registeredArguments } = command;
  const argument = registeredArguments[rest.length] ?? registeredArguments.findLast(({ variadic }) => variadic);
  return argument ? valuesOf(argument.name(), command, typed) : [];
}

/** The possible values of an argument or flag. `wanted` is what the help calls the value, such as "run|task". */
async function valuesOf(wanted: string, command: Command, typed: string): Promise<string[]> {
  const kinds = wanted.match(/[a-z]+/g) ?? [];
  const values: Record<string, () => Promise<readonly string[]> | readonly string[]> = {
    shell: () => SHELLS,
    thinking: () => THINKING_LEVELS,
    agent: () => [PI, ...acpAgents().map(({ name }) => name)],
    role: async () => roleSources((await openRepository(".")).root).map(({ name }) => name),
    recipe: async () => recipeSources((await openRepository(".")).root).map(({ name }) => name),
    branch: async () =>
      (await listBranches(await openRepository("."), "")).flatMap(({ name, shelved }) => (shelved ? [] : name)),
    run: async () => listRuns(await openRepository(".")).map(({ id }) => id),
    task: () => taskNames(typed, command.name()),
  };
  return (await Promise.all(kinds.map(async (kind) => values[kind]?.() ?? []))).flat();
}

/** The tasks of the live runs, or else of the latest run, and the open tasks of other runs. After `RUN/`, that run's tasks. */
async function taskNames(typed: string, command: string): Promise<string[]> {
  const prefix = typed.slice(0, typed.indexOf("/") + 1);
  const here = await repositoryHere();
  const runs = (here ? listRuns(here) : []).filter(({ id }) => !prefix || prefix === `${id}/`);
  const live = runs.filter(isLive);
  const usual = live.length > 0 ? live : runs.slice(-1);
  const fits = (task: Task): boolean => command !== "accept" || isIn(task, "held");
  const ofUsual = usual
    .map(readState)
    .flatMap((state) => (command === "reject" ? openTasks(state) : [...state.tasks.values()]));
  const others = (await readOpenTasks(here)).filter(
    ({ view }) => !usual.some(({ folder }) => folder === view.files.folder),
  );
  return [
    ...ofUsual.filter(fits).map(({ spec }) => prefix + spec.id),
    ...others.filter(({ task }) => fits(task)).map(({ view, task }) => `${view.files.id}/${task.spec.id}`),
  ];
}
