// What pleach needs to know about one kind of test runner.

import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { MayLeaveOut } from "../core/model/test-results.ts";
import type { Report } from "./reports.ts";

export interface WatchedCommand {
  command: string;
  /** The root of the worktree in which the command runs. */
  root: string;
  env: NodeJS.ProcessEnv;
  mayLeaveOut: MayLeaveOut;
  /** For a clean check, in which a runner may not take a pass from an earlier run. */
  clean?: boolean;
}

/** One run of a command. Its `root` leads through no symbolic link, and its `env` has what earlier runners have set. */
export interface Watched extends WatchedCommand {
  /** A folder for this run alone, outside the worktree. The command can write to it, also in a sandbox. */
  folder: string;
}

export interface Runner {
  /** Called before every check, so it must be quick. Returns the variables to set, or none if the way in does not fit. */
  prepare(watched: Watched): NodeJS.ProcessEnv;
  /** Called after the command, for a runner whose results are not among the reports in the folder. */
  read?(watched: Watched): Report[] | Promise<Report[]>;
}

/** The path of the program that is built from `programs/NAME.ts`. */
export function programFile(name: string): string {
  return inPackage(`dist/test-results/${name}.cjs`);
}

/** The full path of a file of pleach's. This works from the source as from the build. */
export function inPackage(path: string): string {
  return join(dirname(createRequire(import.meta.url).resolve("pleach/package.json")), path);
}
