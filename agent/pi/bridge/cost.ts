import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { isPriced } from "../greeting.ts";
import { isTaskStart } from "../session.ts";

interface MayCost {
  usage?: { cost: { total: number } } | undefined;
}

/** What the session has cost, with a message that is not stored yet. Null if nothing says what it cost. */
export function costOf(ctx: ExtensionContext, unstored?: object): number | null {
  // Compactions, branch summaries, cache warming and tools carry usage too.
  const items = ownEntries(ctx.sessionManager.getEntries()).map((entry: SessionEntry) =>
    entry.type === "message" ? entry.message : entry,
  );
  const total = [...items, unstored].reduce<number>(
    (sum, item) => sum + ((item as MayCost | undefined)?.usage?.cost.total ?? 0),
    0,
  );
  return total > 0 || isPriced(ctx) ? total : null;
}

/** A fork starts with its parent's entries, whose cost is not the task's. */
function ownEntries(entries: SessionEntry[]): SessionEntry[] {
  return entries.slice(entries.findLastIndex(isTaskStart) + 1);
}
