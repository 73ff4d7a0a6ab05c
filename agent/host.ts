// A host is where an agent's process runs: headless, or in a tmux pane.
import type { Launch } from "../system/launch.ts";

export type { Launch };

export type Exit =
  | { kind: "exited"; code: number | null; signal: string | null; stderr: string }
  /** Its terminal went away. */
  | { kind: "closed" };

export interface Hosted {
  exited: Promise<Exit>;
  /** Called once its processes have ended. */
  close(options: { keepScreen: boolean }): Promise<void>;
}

/** Runs a program on a terminal that a person can see and type into. */
export type Terminal = (launch: Launch, socket: string) => Promise<Hosted>;

export const STDERR_KEPT = 4000;

/** Agents catch SIGHUP and SIGTERM and exit with a status of their own, and a sandbox reports SIGKILL so. */
export function wasSignalled(code: number | null, signal: string | null): boolean {
  return Boolean(signal) || [129, 137, 143].includes(code ?? 0);
}
