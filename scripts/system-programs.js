// Installs the programs that some tests need, where it can. Elsewhere it names what will be skipped, except in CI.
import { spawnSync } from "node:child_process";

/** By Debian package: a command that succeeds once it is installed, and what needs it. */
const NEEDED = {
  tmux: ["tmux -V", "the tmux and dashboard suites"],
  "git-lfs": ["git-lfs version", "the Git LFS test"],
  "git-crypt": ["git-crypt --version", "the git-crypt tests"],
  "exfat-fuse": ["command -v mount.exfat-fuse", "the tests of letter case"],
  exfatprogs: ["command -v mkfs.exfat", "the tests of letter case"],
  zsh: ["zsh --version", "a test of completion"],
  fish: ["fish --version", "a test of completion"],
  bubblewrap: ["bwrap --version", "the sandbox suite"],
  "redis-server": ["redis-server --version", "the cluster suite"],
  chromium: ["chromium --version", "the test of the report's page"],
  jq: ["jq --version", "the test of the workflow for GitHub"],
  make: ["make --version", "the tests of a guessed check"],
  cmake: ["cmake --version", "the CMake project test"],
  cargo: ["cargo --version", "the Cargo project test"],
  "golang-go": ["go version", "the Go project test"],
  "python3-venv": ["/usr/bin/python3 -c 'import ensurepip'", "the Python project tests"],
  "python3-pytest": ["/usr/bin/python3 -c 'import pytest'", "the Python project tests"],
  "python3-wheel-whl": ["ls /usr/share/python-wheels/wheel-*.whl", "the Python project tests"],
};

const succeeds = (command) => spawnSync("sh", ["-c", command]).status === 0;
const missing = () => Object.keys(NEEDED).filter((program) => !succeeds(NEEDED[program][0]));

if (missing().length > 0 && process.getuid() === 0 && succeeds("command -v apt-get")) {
  const options = { stdio: "inherit", env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" } };
  spawnSync("apt-get", ["update", "-qq"], options);
  spawnSync("apt-get", ["install", "-y", "-qq", "--no-install-recommends", ...missing()], options);
}
// Debian has no uv.
if (!succeeds(".cache/uv/bin/uv --version"))
  succeeds("/usr/bin/python3 -m venv .cache/uv && .cache/uv/bin/pip install uv || rm -rf .cache/uv");
for (const program of missing()) {
  console.error(
    `${program} is not installed, ${process.env.CI ? "and CI may not skip" : "so this skips"} ${NEEDED[program][1]}.`,
  );
  if (process.env.CI) process.exitCode = 1;
}
