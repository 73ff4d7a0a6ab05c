import type { Case } from "../figures.ts";
import { numbered } from "../lab.ts";

const REFS = 50_000;
const TASKS = 20;

/** What it costs to give each task its own copy of the refs: tasks in a row on one warm worktree. */
export const refs: Case = {
  async prepare(lab) {
    const [few, many] = [await lab.repository(1000), await lab.repository(1000)];
    const tags = numbered(REFS, (name) => `create refs/tags/${name} main\n`).join("");
    await lab.run(many, ["git", "update-ref", "--stdin"], tags);
    let made = 0;
    const perTask = async (root: string): Promise<number> => {
      const tasks = numbered(TASKS, (file) => ({ command: `echo 1 > ${file}` }), (made += TASKS));
      return (1000 * (await lab.timePlan(root, { jobs: 1, tasks }))) / TASKS;
    };
    for (const root of [few, many]) await perTask(root);

    return async () => [
      {
        name: "a warm task with 50,000 refs, beside one without",
        unit: "ms",
        ours: await perTask(many),
        beside: await perTask(few),
        goal: 1.5,
      },
    ];
  },
};
