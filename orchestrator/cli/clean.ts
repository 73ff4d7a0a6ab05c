// `pleach clean`: frees disk space, and says what it removes and what it keeps.

import { usageError } from "../../system/text/error.ts";
import { fileSize } from "../../system/text/text.ts";
import { openRepository } from "../../worktrees/git/repository.ts";
import { clean as cleanRepository, type Leftover, type RemoteLeftovers } from "../client/clean.ts";
import type { RunState } from "../core/model/state.ts";
import { toMs } from "../settings/duration.ts";
import { answer, print, say } from "../ui/print.ts";
import type { JsonOption } from "./select.ts";

export default async function clean({
  force = false,
  dryRun = false,
  olderThan,
  json,
}: JsonOption & { force?: boolean; dryRun?: boolean; olderThan: string }): Promise<void> {
  const olderThanMs = toMs(olderThan);
  if (Number.isNaN(olderThanMs))
    throw usageError("--older-than needs a length and a unit, as in 7d, or 0s for all runs");
  const items: Leftover[] = [];
  const onLeftover = (item: Leftover): void => {
    items.push(item);
    // Under --json, stdout is for the JSON alone.
    const show = json ? say : print;
    show(describe(item, { dryRun }));
  };
  const repo = await openRepository(".");
  const findRemoteLeftovers = async (state: RunState): Promise<RemoteLeftovers | null> =>
    state.settings.cluster ? (await import("../cluster/leftovers.ts")).findRemoteLeftovers(repo, state, say) : null;
  await cleanRepository(repo, {
    force,
    dryRun,
    olderThanMs,
    onLeftover,
    notice: (text) => say(`note: ${text}`),
    findRemoteLeftovers,
  });
  // Deleting a branch frees nothing until git's next garbage collection.
  const freed = sizeOf(items.filter(({ removed, kind }) => removed && kind !== "branch"));
  const kept = items.filter(({ removed }) => !removed);
  const total = `${dryRun ? "This would free" : "Freed"} ${fileSize(freed)}.`;
  answer(json, { dryRun, freed, items }, [
    items.length === 0 ? "There is nothing to clean." : total,
    ...(kept.length > 0
      ? [`What never landed takes ${fileSize(sizeOf(kept))}. To remove it too, for good: pleach clean --force`]
      : []),
  ]);
}

function describe({ removed, unmerged, kind, name, bytes }: Leftover, { dryRun }: { dryRun: boolean }): string {
  const removing = dryRun ? "would remove" : "removing";
  const size = bytes !== null && `(${fileSize(bytes)})`;
  return [removed ? removing : "keeping", unmerged && "unmerged", kind, name, size].filter(Boolean).join(" ");
}

function sizeOf(items: readonly Leftover[]): number {
  return items.reduce((sum, { bytes }) => sum + (bytes ?? 0), 0);
}
