import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === "slow" ? "test/**/*.slow.ts" : "test/**/*.test.ts"],
    // Tests wait on events. These limits only end one that hangs, so they are far above what a loaded machine needs.
    testTimeout: 600_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
    maxWorkers: "100%",
  },
}));
