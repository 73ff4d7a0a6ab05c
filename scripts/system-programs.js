// Installs the programs that the everyday tests need, and with --full those of all tests. That takes root on Debian.
// Elsewhere it names what is missing.
import { spawnSync } from "node:child_process";
import { isInstalled, PROGRAMS } from "./test-programs.js";

const full = process.argv.includes("--full");
const wanted = Object.keys(PROGRAMS).filter((name) => PROGRAMS[name].debian && (full || PROGRAMS[name].everyday));
const missing = wanted.filter((name) => !isInstalled(name));
const succeeds = (command) => spawnSync("sh", ["-c", command]).status === 0;

if (missing.length > 0 && process.getuid() === 0 && succeeds("command -v apt-get")) {
  const options = { stdio: "inherit", env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" } };
  const packages = missing.flatMap((name) => PROGRAMS[name].debian);
  spawnSync("apt-get", ["update", "-qq"], options);
  spawnSync("apt-get", ["install", "-y", "-qq", "--no-install-recommends", ...packages], options);
}
// Debian has no uv.
if (full && !isInstalled("uv"))
  succeeds("/usr/bin/python3 -m venv .cache/uv && .cache/uv/bin/pip install uv || rm -rf .cache/uv");
// Nor has it mise, or a recent gh.
for (const name of full ? ["mise", "gh"].filter((name) => !isInstalled(name)) : [])
  succeeds(`micromamba create --yes --quiet --prefix "$PWD/.cache/${name}" --channel conda-forge ${name}`);

for (const name of missing.filter((name) => !isInstalled(name)))
  console.error(`${name} is missing. Tests that need it are skipped, and in CI they fail.`);
