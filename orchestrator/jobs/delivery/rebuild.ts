// Brings the result onto what the destination holds now.

import { failure } from "../../../system/text/error.ts";
import { isAncestor } from "../../../worktrees/git/commits.ts";
import { MOST_REBUILDS } from "../../../worktrees/land/land.ts";
import type { Run } from "../../workspace/site.ts";
import { atDestination, destinationOf, type RunInRepository } from "./destination.ts";

/** Before a landing: finds out whether the destination is unchanged, already has the result, or has moved on. */
export function readDestination(run: Run): Promise<void> {
  return atDestination(run, "land", async (destination) => {
    const { base, tip, undone } = run.state.result;
    const current = await destination.current(base);
    if (!undone && current === base) run.append({ type: "found unchanged" });
    else if (!undone && (await isAncestor(run.repo, tip, current))) run.append({ type: "found landed" });
    else rebuild(run, current);
  });
}

export function rebuild(run: Run, onto: string): void {
  if (run.state.landing.rebuilds >= MOST_REBUILDS)
    throw failure(
      `it changed again each of the ${MOST_REBUILDS} times that the result was checked`,
      "Wait until it stands still for as long as a check takes.",
    );
  run.append({ type: "rebuilt", onto, toLand: true });
}

/** What the destination holds now. If it cannot be read, this gives the result's base, and the landing reports the error. */
export async function peekAtDestination(run: RunInRepository): Promise<string> {
  const { base } = run.state.result;
  try {
    return await destinationOf(run).current(base);
  } catch {
    return base;
  }
}

/** Whether the user has merged the result with git, so that the destination's `current` commit has it. */
export async function isMergedByHand({ repo, state }: RunInRepository, current: string): Promise<boolean> {
  const { tip, commits, undone } = state.result;
  return commits.length > 0 && !undone && isAncestor(repo, tip, current);
}

/**
 * Rebuilds the result on the destination before tasks start again, so that they see what the user has fixed there. Work that
 * the user has merged by hand counts as landed first, or a rebuild would bring back whatever they have removed of it since.
 */
export async function catchUpWithDestination(run: Run): Promise<void> {
  const { landing, result } = run.state;
  if (landing.stage.is === "moving" || result.undone) return;
  const current = await peekAtDestination(run);
  if (await isMergedByHand(run, current)) run.append({ type: "found landed" });
  if (current !== result.base) run.append({ type: "rebuilt", onto: current });
}

/** The job for a stale result. */
export async function catchUp(run: Run): Promise<void> {
  await catchUpWithDestination(run);
  run.append({ type: "caught up" });
}
