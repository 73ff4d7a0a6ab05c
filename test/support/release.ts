// The last release, built from this repository's history, to make what its users have on their disks.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { ROOT } from "./project.ts";

const COMMIT = "e534e1f";
const FOLDER = join(ROOT, ".cache", `release-${COMMIT}`);

/** False in a shallow clone. */
export const hasRelease = spawnSync("git", ["cat-file", "-e", COMMIT], { cwd: ROOT }).status === 0;

/** Runs a command of that release. A last argument may hold its `input`, and more variables as `env`. */
export function release(project, ...args) {
  const build = `mkdir -p "$0"; git archive ${COMMIT} | tar -xC "$0"; cd "$0"; ln -sfn ../../node_modules .; "$1" scripts/build.js; touch built`;
  if (!existsSync(join(FOLDER, "built"))) execFileSync("sh", ["-ec", build, FOLDER, process.execPath], { cwd: ROOT });
  const { input = "", env } = typeof args.at(-1) === "object" ? args.pop() : {};
  const options = { cwd: project.root, env: { ...project.env, ...env }, extendEnv: false, reject: false, input };
  return execa(process.execPath, [join(FOLDER, "bin/pleach.js"), ...args], options);
}

export async function runRelease(project, plan, ...flags) {
  return JSON.parse(
    (await release(project, "run", "--json", "-f", "-", ...flags, { input: JSON.stringify(plan) })).stdout,
  );
}
