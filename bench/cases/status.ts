import { type Case, spread } from "../figures.ts";
import { numbered, PLEACH, seconds } from "../lab.ts";

const STARTS = 15;

export const status: Case = {
  async prepare(lab) {
    const root = await lab.repository(20);
    await lab.timePlan(root, { tasks: numbered(16, (file) => ({ command: `echo 1 > ${file}` })) });
    return async () => {
      const [ours, beside]: [number[], number[]] = [[], []];
      while (ours.length < STARTS) {
        beside.push(1000 * (await seconds(() => lab.run(root, [process.execPath, "-e", "0"]))));
        ours.push(1000 * (await seconds(() => lab.run(root, [...PLEACH, "status"]))));
      }
      const name = "pleach status, beside node -e 0";
      return [{ name, unit: "ms", ours: spread(ours).median, beside: spread(beside).median, goal: 3 }];
    };
  },
};
