// A role is a Markdown file: instructions for an agent, with its tools and model in front matter.
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import * as z from "zod";
import { type PleachError, toProblem, usageError } from "../../../system/error.ts";
import { printable } from "../../../system/text.ts";
import { agentChoices, hasAgent, mayGrant, type TaskSpec, usesPi } from "../core/spec.ts";
import type { Settings } from "../settings/layers.ts";
import { taskFields } from "../settings/schema.ts";
import { describePath, validate } from "../settings/validate.ts";
import { findSource, roleSources, type Source, type Trust } from "./find.ts";

const MAX_CHARACTERS = 100_000;

// Other tools keep more keys in these files. They are passed over.
const frontMatter = z.object({
  ...taskFields.pick({ model: true, thinking: true, tools: true }).shape,
  name: z.string().optional(),
  description: z.string().optional(),
});

export type Role = Source &
  Omit<z.output<typeof frontMatter>, "name"> & { instructions: string; problem?: PleachError };

/** Those that come first win. One that cannot be read goes by its file's name, and has a `problem`. */
export function listRoles(checkout: string): Role[] {
  return roleSources(checkout).map((source) => {
    try {
      return readRole(source);
    } catch (error) {
      const { message, hints } = toProblem(error);
      return {
        ...source,
        instructions: "",
        problem: usageError(`${source.file}: ${message.split("\n")[0]}`, ...hints),
      };
    }
  });
}

/** Gives each task with a role its instructions, and the role's choices where it has made none, within the `ceiling`. */
export async function applyRoles(
  checkout: string,
  specs: readonly TaskSpec[],
  settings: Settings,
  trusted: Trust,
  ceiling: readonly string[] | null,
): Promise<TaskSpec[]> {
  const nameOf = (spec: TaskSpec): string | undefined => (hasAgent(spec) ? (spec.role ?? settings.role) : undefined);
  const names = new Set(specs.flatMap((spec) => nameOf(spec) ?? []));
  const all = names.size > 0 ? listRoles(checkout) : [];
  const roles = new Map<string | undefined, Role>();
  for (const name of names) roles.set(name, await findRole(all, name, trusted));
  return specs.map((spec) => {
    const role = roles.get(nameOf(spec));
    if (!role) return spec;
    // Beside a role for the whole run, the run's own model and tools are the more deliberate choice.
    const { model, thinking, tools = role.tools } = spec.role === undefined ? agentChoices(spec, settings) : spec;
    // Roles are kept in Pi's folders, and name Pi's models.
    const usual: Partial<Role> = usesPi(spec) ? role : {};
    return {
      ...spec,
      model: model ?? usual.model,
      thinking: thinking ?? usual.thinking,
      tools: tools?.filter((tool) => !ceiling || mayGrant(ceiling, tool)),
      instructions: role.instructions,
    };
  });
}

async function findRole(all: readonly Role[], name: string, trusted: Trust): Promise<Role> {
  const role = await findSource("role", all, name, trusted);
  if (role.problem) throw role.problem;
  return role;
}

function readRole(source: Source): Role {
  const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(source.file)).replace(/\r\n?/g, "\n");
  if (text.trim() === "") throw usageError("it is empty", "Write the agent's instructions in it.");
  if (text.length > MAX_CHARACTERS)
    throw usageError(`it is longer than ${MAX_CHARACTERS} characters`, "Move the rest to a file that it names.");
  // Editors and people put blank lines, or a title, on top.
  const [, head, body] = /^(?:(?:#[^\n]*|[ \t]*)\n)*---[ \t]*(\n.*?)??\n---[ \t]*(?:\n|$)(.*)/s.exec(text) ?? [];
  // Taken for prose, a `tools` line would leave the agent with every tool.
  if (body === undefined && /^(tools|model):/im.test(text))
    throw usageError("its front matter must stand first, between two lines of ---");
  const fields = Object.entries(
    (parse(printable(head ?? "").replaceAll("\u00a0", " "), { schema: "failsafe" }) as object | null) ?? {},
  ).filter(([, value]) => value !== "" && value !== "inherit");
  const { name = source.name, ...rest } = validate(
    frontMatter,
    Object.fromEntries(fields.map(([key, value]) => [key.toLowerCase(), value])),
    describePath,
  );
  return { ...source, ...rest, name, instructions: (body ?? text).trim() };
}
