import { type Case, spread } from "../figures.ts";
import { ensure, type Lab, numbered, PLEACH, seconds } from "../lab.ts";

const LANDED = 1000;
const STARTS = 9;

/** Whether a run that goes on for a long time stays as quick as a new one. */
export const landed: Case = {
  async prepare(lab) {
    const old = await lab.repository(20);
    await lab.timePlan(old, { check: false, tasks: numbered(LANDED, (file) => ({ command: `echo 1 > ${file}` })) });
    let round = 0;
    return async () => {
      round++;
      // The new run has the same files and history, so that only the runs differ.
      const fresh = lab.newFolder();
      await lab.run(fresh, ["git", "clone", "--quiet", "--single-branch", old, "."]);
      await lab.timePlan(fresh, { check: false, tasks: [{ command: "echo 1 > first" }] });
      const [beside, ours] = [await measure(lab, fresh, round), await measure(lab, old, round)];
      const where = `in a run that has landed ${LANDED.toLocaleString("en")}, beside a new run`;
      return [
        { name: `pleach status ${where}`, unit: "s", ours: ours.status, beside: beside.status, goal: 1.5 },
        { name: `one more task ${where}`, unit: "s", ours: ours.task, beside: beside.task, goal: 1.5 },
      ];
    };
  },
};

async function measure(lab: Lab, root: string, round: number): Promise<{ status: number; task: number }> {
  const starts: number[] = [];
  while (starts.length < STARTS) starts.push(await seconds(() => lab.run(root, [...PLEACH, "status"])));
  const before = await lab.commits(root);
  const plan = JSON.stringify({ tasks: [{ command: `echo 1 > more-${round}` }] });
  const task = await seconds(async () => {
    await lab.run(root, [...PLEACH, "add", "-f", "-"], plan);
    await lab.run(root, [...PLEACH, "wait"]);
  });
  ensure((await lab.commits(root)) === before + 1, "the added task did not land");
  return { status: spread(starts).median, task };
}
