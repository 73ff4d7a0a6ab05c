// Each process that pleach starts carries a mark, which its descendants inherit. sweep.ts finds and ends them all by it.

import { hash, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import type { Launch } from "./launch.ts";
import { pidFilePrefix, PID_FILE_VARIABLE } from "./pid-files.ts";

/** A mark is an entry of the environment, of the form `NAME=a/b/`. The name is unique, so a process of a nested run carries both marks. */
export type Mark = string;

/** Whether processes can be found through /proc. To run the code that macOS uses, tests name a `ps` in the variable. */
export const HAS_PROC: boolean = process.platform === "linux" && !process.env["PLEACH_NO_PROC"];

export function newMark(): Mark {
  return `PLEACH_MARK_${randomBytes(8).toString("hex")}=`;
}

/** A mark within `mark`: sweeping the outermost one ends the processes of all inner ones too. */
export function subMark(mark: Mark, name: string): Mark {
  return `${mark}${name}/`;
}

export function markEnv(mark: Mark): Record<string, string> {
  const [name = "", value = ""] = mark.split("=");
  return { [name]: value };
}

/** The mark as 19 digits: nine for its name, and ten for its value. An outermost mark has no value, and only nine. */
export function digitsOf(mark: Mark): string {
  const [name = "", value = ""] = mark.split("=");
  const digits = (text: string, count: number): string =>
    String(hash("sha256", text, "buffer").readUIntBE(0, 6))
      .padStart(count, "0")
      .slice(-count);
  return `1${digits(name, 8)}${value && digits(value, 10)}`;
}

/**
 * A server that sets its own title overwrites its environment, and `env -i` drops it. So the mark is also the limit
 * on file locks, which Linux passes on and does not enforce. Without /proc, the process writes a pid file for itself.
 */
export function marked({ argv, cwd, env }: Launch, mark: Mark): Launch {
  const number = digitsOf(mark).padEnd(19, "0");
  const launch = { cwd, env: { ...env, ...markEnv(mark) } };
  if (HAS_PROC) return { ...launch, argv: [...limitLocksTo(number), ...argv] };
  return {
    cwd,
    env: { ...launch.env, [PID_FILE_VARIABLE]: pidFilePrefix(number) },
    argv: [...inShell(`: >"$${PID_FILE_VARIABLE}$$"`), ...argv],
  };
}

/**
 * The start of a command line that sets the limit on file locks. prlimit is preferred, since a shell drops variables
 * with unusual names. Under a hard limit prlimit would fail, so then a shell is used.
 */
function limitLocksTo(number: string): string[] {
  const hasNoHardLimit = /^Max file locks +\S+ +unlimited/m.test(readFileSync("/proc/self/limits", "latin1"));
  if (hasNoHardLimit && existsSync("/usr/bin/prlimit")) return ["/usr/bin/prlimit", `--locks=${number}:`, "--"];
  return inShell(`{ ulimit -Sx ${number} || ulimit -Sw ${number}; } 2>/dev/null`);
}

/** The start of a command line that runs `first` in a shell, and then replaces that shell with the program. */
function inShell(first: string): string[] {
  return ["/bin/sh", "-c", `${first}; exec "$@"`, "sh"];
}
