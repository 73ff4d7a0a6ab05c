// Validates the calls that arrive on an agent's socket. The agent's shell can reach that socket too, so the calls
// cannot be trusted to come from pleach's own extension.

import * as z from "zod";
import { usageError } from "../../system/text/error.ts";
import type { DialogMethods } from "../contract/dialogs.ts";
import type { DriverMethods } from "./protocol.ts";

export type Served = DriverMethods & DialogMethods;

const text = z.string();
const texts = z.array(text);
const cost = z.number().nonnegative().nullable();

const PARAMS: Record<keyof Served, z.ZodType> = {
  afterSetup: z.object({}),
  hello: z.object({
    model: text.nullable(),
    listed: z.boolean(),
    authorized: z.boolean(),
    priced: z.boolean(),
    trusted: z.boolean(),
    tools: texts,
    activeTools: texts,
    spawners: texts,
    context: z.array(z.object({ path: text, content: text })),
  }),
  permit: z.object({ turn: z.boolean(), cost, delivered: z.array(z.int()), provider: text.optional() }),
  spent: z.object({ cost }),
  active: z
    .object({ doing: text, context: z.number(), answering: z.boolean(), file: text, idle: z.boolean() })
    .partial(),
  waiting: z.object({ question: text.nullable(), takenOver: z.boolean() }),
  ask: z.object({ id: text, kind: z.enum(["confirm", "select", "input"]), text, options: texts.optional() }),
  withdraw: z.object({ id: text }),
  sync: z.object({}),
  team: z.looseObject({}),
  turned: z.object({ entry: text, wrote: z.boolean() }),
  settled: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("done"), summary: text.nullable(), byPerson: z.boolean().optional() }),
    z.object({
      kind: z.enum(["failed", "killed"]),
      error: text,
      status: z.int().optional(),
      retried: z.boolean().optional(),
    }),
    z.object({ kind: z.enum(["closed", "stopped"]) }),
  ]),
};

/** The same methods, each of which refuses parameters of another shape. */
export function checked(methods: Served): Served {
  const entries = Object.entries(PARAMS).map(([name, schema]) => [
    name,
    (params: unknown): unknown => {
      const { success, data } = schema.safeParse(params);
      if (!success) throw usageError(`these are not the parameters of "${name}"`);
      return methods[name as keyof Served](data as never);
    },
  ]);
  return Object.fromEntries(entries) as Served;
}
