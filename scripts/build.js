// Runs as `prepare`, so it must work on Node 20 and without devDependencies.
import { rmSync } from "node:fs";
import { build } from "esbuild";

const shared = {
  bundle: true,
  platform: "node",
  target: "node22",
  format: "esm",
  outdir: "dist",
  jsx: "automatic",
  logLevel: "warning",
  // Its main file loads its parts in a way that no bundler can follow.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  // Bundled CommonJS libraries still call require() for Node's own modules.
  banner: { js: 'import { createRequire as __req } from "node:module"; const require = __req(import.meta.url);' },
};

rmSync("dist", { recursive: true, force: true });
await build({
  ...shared,
  entryPoints: {
    cli: "orchestrator/cli/main.ts",
    supervisor: "orchestrator/supervisor-main.ts",
    reaper: "system/reaper-main.ts",
    // Pi lists an extension by the name of its file.
    pleach: "orchestrator/parent/pi/main.ts",
    index: "orchestrator/index.ts",
    worktrees: "worktrees/index.ts",
    pane: "agent/tmux/pane-main.ts",
  },
  splitting: true,
  external: [
    "fs-native-extensions",
    "ink",
    "react",
    "wrap-ansi",
    "@modelcontextprotocol/sdk",
    "@agentclientprotocol/sdk",
    "bullmq",
    "ioredis",
  ],
});
// Pi loads one .mjs file without compiling it, which keeps each agent's start short.
await build({ ...shared, entryPoints: { bridge: "agent/pi/bridge/main.ts" }, outExtension: { ".js": ".mjs" } });
// Node will not strip types under node_modules. The built-in recipes import pleach as anyone's do.
await build({ ...shared, entryPoints: ["recipes/*.ts"], outdir: "dist/recipes", external: ["pleach", "zod"] });
