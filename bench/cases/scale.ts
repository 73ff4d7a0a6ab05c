import type { Case } from "../figures.ts";
import { numbered } from "../lab.ts";

/** Whether a run's cost for each task stays the same as it grows. */
export const scale: Case = {
  mostRounds: 3,
  prepare: async (lab) => async () => {
    const time = async (count: number): Promise<number> =>
      lab.timePlan(await lab.repository(20), { tasks: numbered(count, (file) => ({ command: `echo 1 > ${file}` })) });
    const beside = await time(100);
    return [{ name: "1,000 command tasks, beside 100", unit: "s", ours: await time(1000), beside, goal: 12 }];
  },
};
