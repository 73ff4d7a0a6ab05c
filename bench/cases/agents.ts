import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Case } from "../figures.ts";
import { ensure, numbered, PI, seconds } from "../lab.ts";

/** What pleach adds to the agents themselves. */
export const agents: Case = {
  async prepare(lab) {
    const bare = (root: string, files: string[]): Promise<unknown> =>
      Promise.all(files.map((file) => lab.run(root, [...PI, "-p", `Write ${file}`])));
    // Fills the compile caches of both.
    await bare(lab.newFolder(), ["file-0"]);
    await lab.timePlan(await lab.repository(20), { tasks: ["Write file-0"] });

    return async () => {
      const [root, files] = [await lab.repository(20), numbered(16, (file) => file)];
      const beside = await seconds(() => bare(root, files));
      ensure(
        files.every((file) => existsSync(join(root, file))),
        "a bare Pi wrote nothing",
      );
      const ours = await lab.timePlan(await lab.repository(20), {
        jobs: 16,
        tasks: files.map((file) => `Write ${file}`),
      });
      return [{ name: "16 Pi agents, beside 16 bare ones", unit: "s", ours, beside, goal: 1.3 }];
    };
  },
};
