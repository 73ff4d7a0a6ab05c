import { hash } from "node:crypto";
import type { Case } from "../figures.ts";
import { byPleach, floorOf, toWork } from "./lanes.ts";

const WORKLOADS = 10;
const TASKS = 24;
const CULPRITS = 3;

/** The time that culprits cost depends on when their tasks end, so one workload says little. This averages ten. */
export const workloads: Case = {
  mostRounds: 1,
  prepare: async (lab) => async () => {
    let [ours, beside] = [0, 0];
    for (let seed = 1; seed <= WORKLOADS; seed++) {
      const { taskSeconds, culprits } = seededWorkload(seed, CULPRITS);
      ours += (await byPleach(lab, toWork(taskSeconds, culprits, "-n"))) / WORKLOADS;
      beside += floorOf(taskSeconds) / WORKLOADS;
    }
    const name = `${CULPRITS} named culprits, the mean of ${WORKLOADS} workloads, beside the floor`;
    return [{ name, unit: "s", ours, beside, goal: 1.5 }];
  },
};

/** How long each task takes, and which tasks break the check. test/core/lanes.test.ts simulates the same workloads. */
export function seededWorkload(seed: number, culpritCount: number): { taskSeconds: number[]; culprits: number[] } {
  const draw = (what: string): number => hash("sha256", `${seed} ${what}`, "buffer").readUInt32BE();
  const positions = Array.from({ length: TASKS }, (_, at) => at);
  return {
    taskSeconds: positions.map((at) => 3 + (draw(`time ${at}`) % 13)),
    culprits: positions.toSorted((a, b) => draw(`culprit ${a}`) - draw(`culprit ${b}`)).slice(0, culpritCount),
  };
}
