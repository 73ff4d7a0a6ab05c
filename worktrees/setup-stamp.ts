import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { isGitlink } from "./commits.ts";
import type { Index } from "./index-file.ts";

/** Says that setup has run in a worktree, and for what. */
export interface SetupStamp {
  /** A hash of the command and the manifests. */
  inputs: string;
  /** The untracked files and folders that were there afterwards. */
  outputs: string[];
}

const MANIFEST =
  /^(package\.json|.*[-.]lock\.(json|yaml)|.*\.lockb?|npm-shrinkwrap\.json|pnpm-workspace\.yaml|\.npmrc|pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|Pipfile|Cargo\.toml|go\.(mod|sum|work)|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?|mix\.exs|\.gitmodules)$/;

export function isManifest(path: string): boolean {
  return MANIFEST.test(basename(path));
}

export function setupInputs(command: string, index: Index): string {
  const hash = createHash("sha256").update(command);
  // A script that the command names is one of its inputs too.
  const words = new Set(command.split(/[\s;&|"']+/).map((word) => word.replace(/^\.\//, "")));
  for (const [path, { blob }] of index) {
    if (isManifest(path) || isGitlink(blob) || words.has(path)) hash.update(`\0${path}\0${blob}`);
  }
  return hash.digest("hex");
}

export function stillHolds(stamp: SetupStamp | undefined, inputs: string, root: string): boolean {
  return stamp?.inputs === inputs && stamp.outputs.every((path) => existsSync(join(root, path)));
}
