// How many checks run at once, and which. A lane is the room for one check to run.

import { isSeparate } from "../../settings/route.ts";
import type { CheckJob } from "../model/jobs.ts";
import { isBase, type RunState } from "../model/state.ts";
import { needsTestsOfBase } from "./known-failures.ts";
import { mayComeToTrustOverlap } from "./overlap.ts";

const MOST_DEFAULT_LANES = 4;
/** A check that is quick, or cannot run at all, has ended within this time. */
const HEAD_START_MS = 1000;

export function lanesOf({ settings, route, checks }: RunState): number {
  if (checks.canOverlap === false) return 1;
  if (settings.checkJobs !== undefined) return settings.checkJobs;
  if (isSeparate(route)) return settings.jobs;
  return Math.min(Math.max(Math.floor(checks.cores / 2), 1), MOST_DEFAULT_LANES);
}

/**
 * Whether the queue tries to get two checks to pass side by side, before it goes on with its suspects. Until two have, each
 * suspect costs two runs during which all other lanes are idle (overlap.ts). A failure that names no task may well come from
 * a collision, so it is repeated alone without delay.
 */
export function isLearningOverlap(state: RunState): boolean {
  const { queue, checks } = state;
  const areAllNamed = queue.suspects.size > 0 && !queue.hadUnnamedSuspect;
  return areAllNamed && lanesOf(state) > 1 && mayComeToTrustOverlap(checks);
}

/**
 * From when the run's last check may cancel the check of the base to take its lane. If the last check passes, nobody needs
 * to know about the base. A check that must run one at a time may hold something outside its worktree, so it is left to end.
 */
export function baseGivesWayAt(state: RunState): number {
  const { settings, checks } = state;
  if (lanesOf(state) > 1) return 0;
  if (needsTestsOfBase(state)) return Infinity;
  if (settings.checkJobs === 1 || checks.canOverlap === false) return Infinity;
  return (checks.firstBeganAt ?? Infinity) + HEAD_START_MS;
}

/**
 * Picks the running checks that go on, and the checks that start now. `wanted` has the most useful first. Only an urgent
 * check takes the lane of another, and it starts once the processes of the cancelled one have ended.
 */
export function fillLanes(
  state: RunState,
  wanted: readonly CheckJob[],
  running: readonly CheckJob[],
  now: number,
): { keep: CheckJob[]; start: CheckJob[] } {
  const lanes = lanesOf(state);
  const oneForEachCommit = [...Map.groupBy(wanted, ({ commit }) => commit).values()].flatMap((same) => same[0] ?? []);
  const runningAs = ({ commit, version }: CheckJob): CheckJob | undefined =>
    running.find((job) => job.commit === commit && job.version === version);
  const keep = oneForEachCommit.flatMap((job) => runningAs(job) ?? []);
  const due = oneForEachCommit.filter((job) => !runningAs(job) && (job.notBefore ?? 0) <= now);

  if (running.some(({ alone }) => alone)) return { keep, start: [] };
  if (due[0]?.alone) return { keep, start: running.length === 0 ? [due[0]] : [] };

  // With one lane, only the base's check is cancelled. Any other may narrow the search for a culprit.
  const onlyBaseIsRunning = !state.checks.baseIsKnown && keep.every(({ commit }) => isBase(state, commit));
  const urgent = lanes > 1 || onlyBaseIsRunning ? due.find((job) => job.urgent) : undefined;
  const inOrder = urgent ? [urgent, ...due.filter((job) => job !== urgent)] : due;
  const freeLanes = Math.max(lanes - running.length, 0);
  return {
    keep: keep.slice(0, urgent ? lanes - 1 : lanes),
    start: inOrder.filter(({ alone }) => !alone).slice(0, freeLanes),
  };
}
