// A host is where an agent's process runs: headless, or in a tmux pane.

import type { Launch } from "../../system/process/launch.ts";
import type { ProcessEnd } from "./process.ts";

/** `closed` means that the process's terminal went away. */
export type Exit = ProcessEnd | { kind: "closed" };

/** An agent's process that has been started in a host. */
export interface Hosted {
  exited: Promise<Exit>;
  /** Called once the agent's processes have ended. `keepScreen` leaves its pane open, for the user to read. */
  close(options: { keepScreen: boolean; restarts: boolean }): Promise<void>;
}

/** Runs a program on a terminal that a person can see and type into. */
export type Terminal = (launch: Launch, socket: string) => Promise<Hosted>;
