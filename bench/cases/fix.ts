import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Case } from "../figures.ts";
import { type Lab, numbered, PI, PLEACH, seconds } from "../lab.ts";

const FAILURES = 64;
const JOBS = 8;
const SECONDS_FOR_A_FIX = 10;
/** One process runs all the tests, as in most runners. */
const CHECK = "node --test --test-isolation=none";

/** How well `-r fix` keeps its jobs busy. */
export const fix: Case = {
  mostRounds: 1,
  async prepare(lab) {
    lab.script = async ({ said: [prompt = ""], step }) => {
      const name = [...new Set(prompt.match(/file-\d+/g))][step];
      if (!name) return { text: "Done." };
      await sleep(SECONDS_FOR_A_FIX * 1000);
      return { tool: "write", args: { path: `${name}.js`, content: "module.exports = 1;\n" } };
    };

    return async () => {
      const root = await redProject(lab);
      const ours = await seconds(() =>
        lab.run(root, [...PLEACH, "run", "-r", "fix", "-j", `${JOBS}`, "--check", CHECK]),
      );
      // This throws unless all the fixes have landed.
      const check = await seconds(() => lab.run(root, ["sh", "-c", CHECK]));
      const floor = (FAILURES / JOBS) * SECONDS_FOR_A_FIX + 2 * check;

      const alone = await redProject(lab);
      const loop = `until ${CHECK} > ../output; do "$@" -p "$(grep -o 'file-[0-9]*' ../output | sort -u)" < /dev/null; done`;
      const inALoop = await seconds(() => lab.run(alone, ["sh", "-c", loop, "loop", ...PI]));
      return [
        {
          name: `${FAILURES} failing tests with ${JOBS} jobs, beside the floor`,
          unit: "s",
          ours,
          beside: floor,
          goal: 1.3,
        },
        { name: "the same, beside one agent in a loop", unit: "s", ours, beside: inALoop, goal: 0.2 },
      ];
    };
  },
};

/** Each module has a test of its own, which fails. */
async function redProject(lab: Lab): Promise<string> {
  const root = await lab.repository(1);
  mkdirSync(join(root, "test"));
  for (const name of numbered(FAILURES, (file) => file)) {
    const test = `require("node:test")("is one", () => require("assert").equal(require("../${name}.js"), 1));\n`;
    writeFileSync(join(root, `${name}.js`), "module.exports = 0;\n");
    writeFileSync(join(root, "test", `${name}.test.js`), test);
  }
  await lab.run(root, ["sh", "-ec", "git add -A; git commit -qm 'Add failing tests'"]);
  return root;
}
