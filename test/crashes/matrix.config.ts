// One file's tests run one after another, so the matrix is split into a part for each core. The parts take the records in turn.
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import usual from "../../vitest.config.js";

const parts = availableParallelism();
const { test } = usual({ mode: "slow" });

export default defineConfig({
  test: {
    // A part has no record when only one is chosen.
    passWithNoTests: true,
    reporters: ["default", { onTestRunEnd: printCounts }],
    projects: Array.from({ length: parts }, (_, part) => ({
      test: { ...test, name: `part ${part + 1}`, include: ["test/crashes/matrix.slow.ts"], provide: { part, parts } },
    })),
  },
});

function printCounts(files) {
  const runs = files.flatMap(({ children }) => [...children.allTests("passed"), ...children.allTests("failed")]);
  for (const [kind, ofKind] of Map.groupBy(runs, ({ parent }) => parent.name)) {
    const whole = ofKind.filter((run) => run.ok()).length;
    const seconds = ofKind.reduce((sum, run) => sum + run.diagnostic().duration, 0) / ofKind.length / 1000;
    console.log(`${kind}: ${whole} of ${ofKind.length} runs ended whole, in ${seconds.toFixed(1)} s each`);
  }
}
