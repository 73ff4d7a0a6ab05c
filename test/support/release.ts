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

/** `pleach run --json` of that release. */
export async function runRelease(project, plan, ...flags) {
  const build = `mkdir -p "$0"; git archive ${COMMIT} | tar -xC "$0"; cd "$0"; ln -sfn ../../node_modules .; "$1" scripts/build.js; touch built`;
  if (!existsSync(join(FOLDER, "built"))) execFileSync("sh", ["-ec", build, FOLDER, process.execPath], { cwd: ROOT });
  const { stdout } = await execa(
    process.execPath,
    [join(FOLDER, "bin/pleach.js"), "run", "--json", "-f", "-", ...flags],
    {
      cwd: project.root,
      env: project.env,
      extendEnv: false,
      reject: false,
      input: JSON.stringify(plan),
    },
  );
  return JSON.parse(stdout);
}
