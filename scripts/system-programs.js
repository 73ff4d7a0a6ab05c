// Installs the programs that some tests need, where it can. Elsewhere it names what will be skipped, except in CI.
import { spawnSync } from "node:child_process";

/** By Debian package, which is also the program's name. */
const NEEDED = { tmux: "the tmux and dashboard suites", "git-lfs": "the Git LFS test" };

const has = (program) => spawnSync("sh", ["-c", 'command -v "$0"', program]).status === 0;
const missing = () => Object.keys(NEEDED).filter((program) => !has(program));

if (missing().length > 0 && process.getuid() === 0 && has("apt-get")) {
  const options = { stdio: "inherit", env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" } };
  spawnSync("apt-get", ["update", "-qq"], options);
  spawnSync("apt-get", ["install", "-y", "-qq", "--no-install-recommends", ...missing()], options);
}
for (const program of missing()) {
  console.error(
    `${program} is not installed, ${process.env.CI ? "and CI may not skip" : "so this skips"} ${NEEDED[program]}.`,
  );
  if (process.env.CI) process.exitCode = 1;
}
