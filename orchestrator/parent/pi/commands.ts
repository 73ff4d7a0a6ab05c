// Runs one of pleach's commands for a user who typed it after /pleach in Pi.

import { execa } from "execa";
import { builtFile } from "../../../system/files/places.ts";
import { keepFirstLineAndEnd } from "../../../system/text/cut.ts";
import { failure } from "../../../system/text/error.ts";
import { printable } from "../../../system/text/text.ts";

const MOST_CHARACTERS = 15_000;

/** Returns what the command printed. A command that fails but prints a summary, as `land` may, does not throw. */
export async function runCommand(args: readonly string[], cwd: string): Promise<string> {
  const options = { cwd, stdin: "ignore", reject: false } as const;
  const { stdout, stderr, failed } = await execa(process.execPath, [builtFile("cli.js"), ...args], options);
  if (failed && !stdout) throw failure(printable(stderr).replace(/^error: /, ""));
  // With --detach, stdout has only the run's id.
  const text = args.includes("--detach") ? stderr || stdout : stdout || stderr;
  return keepFirstLineAndEnd(printable(text), MOST_CHARACTERS, `pleach ${args[0]}, in a terminal`);
}
