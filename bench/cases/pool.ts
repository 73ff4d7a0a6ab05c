import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Case } from "../figures.ts";
import { numbered, seconds } from "../lab.ts";

/** A large repository: what a task costs on a new worktree and on a warm one, and what stays on disk. */
export const pool: Case = {
  mostRounds: 3,
  async prepare(lab) {
    const root = await lab.repository(100_000);
    const checkout = (await lab.megabytesOnDisk(root)) - (await lab.megabytesOnDisk(join(root, ".git")));
    let made = 0;
    const run = (count: number): Promise<number> =>
      lab.timePlan(root, {
        tasks: numbered(count, (file) => ({ command: `echo 1 > ${file}` }), (made += count) * 100),
      });

    return async () => {
      const [home, bare] = [lab.newFolder(), lab.newFolder()];
      lab.env["PLEACH_HOME"] = home;
      const beside = await seconds(() => lab.run(root, ["git", "worktree", "add", "-q", "--detach", bare]));
      const [cold, warm] = [await run(1), await run(1)];
      const records = await lab.megabytesOnDisk(join(root, ".git/pleach"));
      await run(16);
      const readings = [
        { name: "100,000 files: a run, cold, beside worktree add", unit: "s", ours: cold, beside },
        { name: "100,000 files: a run, warm", unit: "s", ours: warm, beside },
        {
          name: "disk: 4 jobs' pool, beside one checkout",
          unit: "MB",
          ours: await lab.megabytesOnDisk(home),
          beside: checkout,
        },
        {
          name: "disk: the records of 16 command tasks",
          unit: "KB",
          ours: 1024 * ((await lab.megabytesOnDisk(join(root, ".git/pleach"))) - records),
        },
      ];
      for (const folder of [home, bare]) rmSync(folder, { recursive: true });
      return readings;
    };
  },
};
