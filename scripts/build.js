// Runs as `prepare`, so it must work on Node 20 and without devDependencies.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";

const shared = {
  bundle: true,
  platform: "node",
  target: "node22",
  format: "esm",
  outdir: "dist",
  jsx: "automatic",
  logLevel: "warning",
  metafile: true,
  // React's development build is slower, and keeps a record of every render.
  define: { "process.env.NODE_ENV": '"production"' },
  // Its main file loads its parts in a way that no bundler can follow.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  // Bundled CommonJS libraries still call require() for Node's own modules.
  banner: { js: 'import { createRequire as __req } from "node:module"; const require = __req(import.meta.url);' },
};

/**
 * Scripts and shell prompts call these commands often. Each gets the CLI as one file, `cli-NAME.js`, without the other
 * commands. Node loads that a fifth faster than the 50 files that the command would share with the others.
 */
const QUICK_COMMANDS = ["status", "ls"];

const onlyCommand = (command) => ({
  name: "only one command",
  setup: (bundler) =>
    bundler.onResolve({ filter: /\.ts$/ }, ({ kind, importer, path }) => {
      const isCommand = kind === "dynamic-import" && basename(importer) === "program.ts";
      return isCommand && path !== `./${command}.ts` ? { external: true } : undefined;
    }),
});

rmSync("dist", { recursive: true, force: true });
const tsc = fileURLToPath(new URL("bin/tsc", import.meta.resolve("typescript/package.json")));
await promisify(execFile)(process.execPath, [tsc, "--project", "scripts/tsconfig.types.json"]);
const results = await Promise.all([
  build({
    ...shared,
    entryPoints: {
      cli: "orchestrator/cli/main.ts",
      supervisor: "orchestrator/supervisor-main.ts",
      reaper: "system/process/reaper-main.ts",
      reading: "orchestrator/findings/reading-main.ts",
      "text-rules": "worktrees/merge/auto-merge/text-rules-main.ts",
      // Pi lists an extension by the name of its file.
      pleach: "orchestrator/parent/pi/main.ts",
      index: "orchestrator/library/index.ts",
      worktrees: "orchestrator/library/worktrees.ts",
      "check-client": "orchestrator/library/check-client-main.ts",
      pane: "agent/tmux/pane-main.ts",
    },
    splitting: true,
    // The first is native code. Ink and BullMQ do without the others.
    external: ["fs-native-extensions", "react-devtools-core", "ws", "msgpackr-extract"],
  }),
  ...QUICK_COMMANDS.map((command) =>
    build({
      ...shared,
      entryPoints: { [`cli-${command}`]: "orchestrator/cli/main.ts" },
      plugins: [onlyCommand(command)],
    }),
  ),
  // Pi loads one .mjs file without compiling it, which keeps each agent's start short.
  build({ ...shared, entryPoints: { bridge: "agent/pi/bridge/main.ts" }, outExtension: { ".js": ".mjs" } }),
  // Node will not strip types under node_modules. The built-in recipes import pleach as anyone's do.
  build({ ...shared, entryPoints: ["recipes/*.ts"], outdir: "dist/recipes", external: ["pleach", "zod"] }),
  // These run inside a check, on whichever Node the project uses.
  build({
    entryPoints: ["orchestrator/test-results/programs/*.ts"],
    outdir: "dist/test-results",
    outExtension: { ".js": ".cjs" },
    bundle: true,
    platform: "node",
    target: "node16",
    external: ["@jest/globals"],
    logLevel: "error",
    metafile: true,
  }),
]);

// What is bundled keeps its licence.
const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const libraries = new Set(inputs.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
const licences = [...libraries].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), "utf8"))].join(
    "\n\n",
  );
});
writeFileSync("dist/LICENSES.txt", licences.join(`\n${"-".repeat(80)}\n`));
