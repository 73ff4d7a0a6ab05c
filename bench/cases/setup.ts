import { setTimeout as delay } from "node:timers/promises";
import type { Reply } from "../../orchestrator/demo/scripted-model.ts";
import type { Case } from "../figures.ts";

const SECONDS = 10;
const STEPS: readonly Reply[] = [
  { tool: "read", args: { path: "src/0/0.js" } },
  { tool: "bash", args: { command: "cp deps result" } },
];

/** How much of the wait for setup an agent spends on reading and thinking. */
export const setup: Case = {
  mostRounds: 3,
  prepare: async (lab) => {
    lab.script = ({ step }) => (STEPS[step] ? delay((1000 * SECONDS) / STEPS.length, STEPS[step]) : { text: "Done." });
    return async () => {
      const plan = { setup: `sleep ${SECONDS}; echo 1 > deps`, check: false, tasks: ["Copy deps."] };
      const ours = await lab.timePlan(await lab.repository(20), plan);
      const name = `a task with ${SECONDS} s of setup and ${SECONDS} s of the model, beside the longer`;
      return [{ name, unit: "s", ours, beside: SECONDS, goal: 1.4 }];
    };
  },
};
