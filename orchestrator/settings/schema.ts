// One schema for plans, settings files, flags and the control protocol. Parsing its own output changes nothing.

import * as z from "zod";
import { THINKING_LEVELS } from "../../agent/pi/arguments.ts";
import { agentsSchema } from "./agents-schema.ts";
import { toMs } from "./duration.ts";
import { HOLDING, type Key, KEYS, keysWith, MAX_TASKS, type Row, type Setting, SETTINGS } from "./table.ts";

/** A command is passed to the shell as one argument, which may have 128 KB on Linux. */
const MAX_COMMAND_BYTES = 100_000;

const text = z.string({ error: "must be text" }).refine((value) => value.trim() !== "", "is empty");
const word = text.refine((value) => !value.includes("\0"), "holds a NUL character");
const shell = word.refine(
  (value) => Buffer.byteLength(value) <= MAX_COMMAND_BYTES,
  "is longer than 100 KB: put it in a script",
);
const timeSpan = z
  .string({ error: "needs a unit, as in 90s, 30m or 2h" })
  .refine((value) => toMs(value) > 0, "needs a length and a unit, as in 90s, 30m or 2h");

/** Files and flags both give us text, so text is converted to a number, a boolean or a list before it is checked. */
function fromText<T extends z.ZodType>(convert: (typed: string) => unknown, schema: T): z.ZodPreprocess<T> {
  return z.preprocess((value) => (typeof value === "string" ? convert(value.trim()) : value), schema);
}

function toNumber(typed: string): number | string {
  return /^(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(typed) ? Number(typed) : typed;
}

function toBoolean(typed: string): boolean | string {
  if (/^(true|yes|on)$/i.test(typed)) return true;
  return /^(false|no|off)$/i.test(typed) ? false : typed;
}

function wholeNumber(min: number, max: number): z.ZodPreprocess<z.ZodInt> {
  const error = `must be a whole number from ${min} to ${max}`;
  return fromText(toNumber, z.int({ error }).min(min, error).max(max, error));
}

const NOT_A_WAIT = "must be 0, or a length and a unit, as in 90s, 30m or 2h";
const NOT_MONEY = "must be an amount of dollars above 0, as in 5 or 0.50";
const money = fromText(
  (typed) => toNumber(typed.replace(/^\$/, "")),
  z.number({ error: NOT_MONEY }).positive(NOT_MONEY),
);
const yesNo = fromText(toBoolean, z.boolean({ error: "must be true or false" }));

function pathList(refused: RegExp, message: string): z.ZodPreprocess<z.ZodArray<typeof word>> {
  const pattern = word.refine((value) => !refused.test(value), message);
  return fromText((typed) => [typed], z.array(pattern, { error: "must be a list of path patterns" }));
}

const id = z
  .union([z.string(), z.number().transform(String)], { error: "must be a name" })
  .refine(
    (value) => /^[A-Za-z0-9][\w.-]{0,63}$/.test(value) && !/\.\.|\.$|\.lock$/i.test(value),
    'is not safe as a file or branch name: use up to 64 letters, digits, "-", "_" and single dots, and start with a letter or digit',
  );
const branchTemplate = word
  .refine(
    (value) => /\{(id|title)\}/i.test(value),
    "must hold {id} or {title}, so that each task gets a name of its own",
  )
  .refine(
    (value) => !/[{}]/.test(value.replace(/\{(run|id|title)\}/gi, "")),
    "can fill in only {run}, {id} and {title}",
  );
const commaSeparated = (typed: string): string[] => typed.split(/[\s,]+/).filter(Boolean);
const tool = word.transform((name) =>
  /^(read|bash|edit|write|grep|find|ls)$/i.test(name) ? name.toLowerCase() : name,
);

/** What each kind of setting accepts. */
const SCHEMAS = {
  switch: yesNo,
  count: wholeNumber(0, Number.MAX_SAFE_INTEGER),
  dollars: money,
  time: timeSpan,
  wait: z.preprocess(
    (value) => (value === 0 || value === "0" ? "0s" : value),
    z.string({ error: NOT_A_WAIT }).refine((value) => toMs(value) >= 0, NOT_A_WAIT),
  ),
  findings: fromText(
    commaSeparated,
    z.array(
      fromText(
        (typed) => typed.toLowerCase(),
        z.enum([...HOLDING, "tests-changed"], { error: `must be among ${HOLDING.join(", ")}` }),
      ),
      { error: "must be a list of kinds" },
    ),
  ),
  command: shell,
  check: z.union([z.literal(false), shell], { error: "must be a command, or false" }),
  text: word,
  agent: word.transform((name) => name.trim().toLowerCase()),
  thinking: fromText(
    (typed) => typed.toLowerCase(),
    z.enum(THINKING_LEVELS, { error: `must be one of ${THINKING_LEVELS.join(", ")}` }),
  ),
  tools: fromText(commaSeparated, z.array(tool, { error: "must be a list of tool names" })),
  models: z.preprocess(
    (value) =>
      [value]
        .flat()
        .flatMap((entry) => (typeof entry === "string" ? entry.split(",").map((name) => name.trim()) : entry)),
    z.array(word, { error: "must be a list of models" }),
  ),
  patterns: pathList(/(^|\/)\.\.(\/|$)/, "must lie inside the repository"),
  copies: pathList(/\/\.\.(\/|$)|^\.\.[/.]*$/, "must lie inside the repository or just beside it, as ../shared does"),
  paths: fromText((typed) => [typed], z.array(word, { error: "must be a list of paths" })),
  template: branchTemplate,
  url: fromText(
    (typed) => (/^(false|no|off)$/i.test(typed) ? false : typed),
    z.union([word, z.literal(false)], { error: "must be a URL, or false" }),
  ),
  reviewer: fromText(toBoolean, z.union([word, z.boolean()], { error: "must be a model, true or false" })),
  agents: agentsSchema,
} satisfies Record<Setting["kind"], z.ZodType>;

type Shape<Keys extends Key> = { [K in Keys]: (typeof SCHEMAS)[Row<K>["kind"]] };

export function shapeOf<Keys extends Key>(keys: readonly Keys[]): Shape<Keys> {
  const schemaOf = ({ kind, range }: Setting): z.ZodType => (range ? wholeNumber(...range) : SCHEMAS[kind]);
  return Object.fromEntries(keys.map((key) => [key, schemaOf(SETTINGS[key])])) as Shape<Keys>;
}

const NOT_A_MAP = { error: "must be keys with values, as in `check: npm test`" };
export const settingsSchema = z.strictObject(shapeOf(KEYS), NOT_A_MAP).partial();
export const resumeSchema = z.strictObject(shapeOf(KEYS.filter((key) => !SETTINGS[key].fixed)), NOT_A_MAP).partial();

export const taskFields = z
  .strictObject(
    {
      id,
      title: word,
      prompt: text,
      command: shell,
      check: shell,
      after: z.preprocess((value) => (typeof value === "string" ? commaSeparated(value) : [value].flat()), z.array(id)),
      ...shapeOf(keysWith("task")),
    },
    { error: "must be a prompt, or keys such as `id` and `prompt`" },
  )
  .partial();

const AGENT_ONLY = keysWith("task").filter((key) => SETTINGS[key].task === "agent");

const taskSchema = z.preprocess(
  (value) => (typeof value === "string" ? { prompt: value } : value),
  taskFields.superRefine((task, ctx) => {
    const hasBothOrNeither = (task.prompt === undefined) === (task.command === undefined);
    if (hasBothOrNeither) {
      ctx.addIssue({
        code: "custom",
        message: task.prompt
          ? "has both a `prompt` and a `command`: make them two tasks"
          : "needs a `prompt` or a `command`",
      });
    }
    const misplaced = AGENT_ONLY.find((key) => task.command !== undefined && task[key] !== undefined);
    if (misplaced) ctx.addIssue({ code: "custom", path: [misplaced], message: "means nothing to a `command` task" });
  }),
);

export const tasksSchema = z
  .array(z.unknown(), { error: "must be a list" })
  .max(MAX_TASKS, `holds more than ${MAX_TASKS} tasks: split it into several runs`)
  .pipe(z.array(taskSchema));

export const planSchema = settingsSchema.extend({ tasks: tasksSchema.optional() });

export type SettingsInput = z.output<typeof settingsSchema>;
export type TaskInput = z.output<typeof taskFields>;
