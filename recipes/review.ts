import { defineRecipe } from "pleach";
import { z } from "zod";

export default defineRecipe({
  description: "A worker and a read-only reviewer take turns. Only approved work is merged",
  prompts: "some",
  options: z.object({
    rounds: z.int().min(1).max(10).default(3).describe("the most reviews for each prompt"),
    reviewer: z.string().optional().describe("the reviewer's model"),
  }),

  async run(run, { rounds, reviewer }) {
    const task = { role: "worker", reviewer: reviewer ?? true, repairs: rounds - 1 };
    await Promise.all(run.prompts.map((prompt, at) => run.start(`t${at + 1}`, { ...task, prompt })));
  },
});
