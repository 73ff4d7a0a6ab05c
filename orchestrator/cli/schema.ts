// `pleach schema`: prints a JSON Schema of plans and settings files for editors, derived from the schemas that parse them.

import * as z from "zod";
import { settingsSchema, taskFields } from "../settings/schema.ts";
import { type Key, SETTINGS } from "../settings/table.ts";
import { print } from "../ui/print.ts";

type Properties = Record<string, object>;

const TASK_HELP: Readonly<Record<string, string>> = {
  id: "the task's name, for `after` and the commands",
  title: "the subject of the task's commit",
  prompt: "what the agent is asked",
  command: "a shell command to run instead of an agent",
  check: "a check for this task alone, which it must pass before it joins the merge queue",
  after: "the tasks that must be merged first",
};

export default async function schema(): Promise<void> {
  const task = {
    properties: propertiesOf(taskFields, (key) => ({ description: TASK_HELP[key] ?? SETTINGS[key as Key].help })),
    type: "object",
    additionalProperties: false,
    oneOf: [{ required: ["prompt"] }, { required: ["command"] }],
  };
  const tasks = { $ref: "#/definitions/tasks" };
  const settings = propertiesOf(settingsSchema, (key) => ({
    description: SETTINGS[key as Key].help,
    default: SETTINGS[key as Key].default,
  }));
  const plan = {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "A pleach plan, or settings",
    if: { type: "array" },
    // oxlint-disable-next-line unicorn/no-thenable
    then: tasks,
    else: {
      type: ["object", "null"],
      properties: { $schema: { type: "string" }, ...settings, tasks },
      additionalProperties: false,
    },
    definitions: { tasks: { type: "array", items: { anyOf: [task, { type: "string", description: "a prompt" }] } } },
  };
  print(JSON.stringify(plan, null, 2));
}

function propertiesOf(shape: z.ZodObject, annotate: (key: string) => object): Properties {
  const { properties = {} } = z.toJSONSchema(shape, { io: "input", unrepresentable: "any", target: "draft-7" });
  return Object.fromEntries(
    Object.entries(properties as Properties).map(([key, property]) => {
      // pleach accepts a single value wherever it expects a list.
      const widened = "items" in property ? { type: ["array", "string", "number"] } : {};
      return [key, { ...property, ...widened, ...annotate(key) }];
    }),
  );
}
