// What the tests need beside git and Node. A test asks for one of these with `needs`, from test/support/needs.ts.
import { spawnSync } from "node:child_process";
import { join } from "node:path";

const ROOT = join(import.meta.dirname, "..");
const agent = (name) => `test -e .cache/agents/${name}/installed`;

/**
 * By name:
 * - `probe`: a shell command that succeeds once the program is installed. The default looks for the name on PATH.
 * - `debian`: the packages that system-programs.js installs for it. test-agents.js and test-runners.js install from npm and PyPI.
 * - `everyday`: `npm test` installs it. Any other program is only for tests that are tagged `full`.
 * - `optional`: no npm script installs it, so its tests are skipped in CI too.
 */
export const PROGRAMS = {
  tmux: { debian: ["tmux"], everyday: true },
  bwrap: { debian: ["bubblewrap"], everyday: true },
  make: { debian: ["make"], everyday: true },
  perl: { debian: ["perl"], everyday: true },
  bash: { debian: ["bash"], everyday: true },
  zsh: { debian: ["zsh"] },
  fish: { debian: ["fish"] },
  "git-lfs": { debian: ["git-lfs"] },
  "git-crypt": { debian: ["git-crypt"] },
  "ssh-keygen": { debian: ["openssh-client"] },
  prlimit: { debian: ["util-linux"] },
  exfat: { debian: ["exfat-fuse", "exfatprogs"], probe: "command -v mount.exfat-fuse && command -v mkfs.exfat" },
  "redis-server": { debian: ["redis-server"] },
  chromium: { debian: ["chromium"] },
  direnv: { debian: ["direnv"] },
  sccache: { debian: ["sccache"] },
  ninja: { debian: ["ninja-build"] },
  jq: { debian: ["jq"] },
  cmake: { debian: ["cmake"] },
  cargo: { debian: ["cargo"] },
  go: { debian: ["golang-go"] },
  "go with -skip": { probe: "go help testflag | grep -e -skip" },
  mvn: { debian: ["maven", "default-jdk-headless"], probe: "command -v mvn && command -v javac" },
  python: {
    debian: ["python3-venv", "python3-pytest", "python3-wheel-whl", "python3-pip"],
    probe: "/usr/bin/python3 -c 'import ensurepip, pip, pytest' && ls /usr/share/python-wheels/wheel-*.whl",
  },
  uv: { probe: ".cache/uv/bin/uv --version" },
  "pytest with plugins": { probe: ".cache/pytest/bin/python -c 'import pytest_cov, tox, xdist'" },
  micromamba: {},
  gh: { probe: "test -x .cache/gh/bin/gh" },
  mise: { probe: "test -x .cache/mise/bin/mise" },
  "the history of the releases": { probe: "git cat-file -e e534e1f && git cat-file -e 9d16f60" },
  "node-runners": { probe: "cd .cache/runners && ls new/installed old/installed node-20/installed node-22/installed" },
  "newest-pi": { probe: agent("newest-pi") },
  gemini: { probe: agent("gemini") },
  opencode: { probe: agent("opencode"), optional: true },
  claude: { probe: agent("claude"), optional: true },
  codex: { probe: agent("codex"), optional: true },
};

export function isInstalled(name) {
  const { probe = `command -v ${name}` } = PROGRAMS[name];
  return spawnSync("sh", ["-c", probe], { cwd: ROOT }).status === 0;
}

/** Returns the reason to skip a test that needs this program, or null if there is none. In CI it throws instead. */
export function reasonToSkip(name) {
  if (isInstalled(name)) return null;
  const reason = `${name} is missing`;
  if (process.env.CI && !PROGRAMS[name].optional) throw new Error(`${reason}, and CI may not skip what needs it`);
  return reason;
}
