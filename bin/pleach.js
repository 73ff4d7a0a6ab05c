#!/usr/bin/env node
// An old Node must get as far as the message below, so this file imports nothing of pleach's until it has checked.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import module from "node:module";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";

const [major, minor] = process.versions.node.split(".").map(Number);
const bundled = fileURLToPath(new URL("../node_modules/node/bin/node", import.meta.url));

if (major > 22 || (major === 22 && minor >= 19)) {
  module.enableCompileCache();
  // The build gives some commands a file of their own, which loads faster.
  const own = `../dist/cli-${encodeURIComponent(process.argv[2])}.js`;
  void import(existsSync(new URL(own, import.meta.url)) ? own : "../dist/cli.js");
} else if (existsSync(bundled)) {
  const child = spawn(bundled, process.argv.slice(1), { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
  child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
} else {
  console.error(`error: pleach and Pi need Node 22.19 or newer, and this is ${process.version}`);
  console.error("  Install a newer Node (https://nodejs.org), then run this again.");
  process.exitCode = 2;
}
