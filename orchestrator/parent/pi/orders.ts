// What a person types after /pleach.
import { usageError } from "../../../system/error.ts";

export const FORMS =
  "/pleach WHAT, /pleach [status|stop|resume|land] [RUN], /pleach diff|accept|reject TASK, /pleach send TASK TEXT";

const RUN = String.raw`(?<run>\d{4}-\w{4})`;
const TASK = String.raw`(?:${RUN}/)?(?<task>\S+)`;
const ORDERS: readonly RegExp[] = [
  String.raw`(?<action>status|stop|resume|land)(?:\s+${RUN})?`,
  String.raw`(?<action>stop|diff|accept|reject)\s+${TASK}`,
  String.raw`(?<action>send)\s+${TASK}\s+(?<message>.+)`,
].map((form) => new RegExp(`^${form}$`, "is"));

/** The parameters for `pleach_control`, or null for work that is to be split up. */
export function parseOrder(typed: string): Record<string, string | undefined> | null {
  const text = typed.trim() || "status";
  const order = ORDERS.map((form) => form.exec(text)?.groups).find(Boolean);
  if (order) return { ...order, action: order["action"]?.toLowerCase().replace("diff", "result") };
  // A slip of the hand must not set agents to work.
  if (/^(\w+|(status|resume|land|send)\s+\S+)$/i.test(text))
    throw usageError(`"/pleach ${text}" is not complete, or is misspelt`, `Type one of: ${FORMS}`);
  return null;
}
