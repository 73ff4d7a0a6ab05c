// Starts a supervisor's process, which then waits for its `Handoff`. This file imports little, so that a command can
// start the process before it loads the rest of pleach.

import { type ChildProcess, fork } from "node:child_process";
import { builtFile } from "../../system/files/places.ts";
import { leanNodeFlags } from "../../system/process/node-flags.ts";
import { PASSWORD_VARIABLE } from "../settings/credentials.ts";

/** A process that was started ahead of time, and that no run has taken yet. */
let spare: ChildProcess | undefined;

/** Lets a supervisor load in parallel with work that is likely to start a run. The process is killed if no run takes it. */
export async function withHeadStart<T>(work: () => Promise<T>): Promise<T> {
  // If the spare process fails to start, `takeSupervisorProcess` starts another.
  spare ??= start().on("error", () => {});
  try {
    return await work();
  } finally {
    spare?.kill();
    spare = undefined;
  }
}

export function takeSupervisorProcess(): ChildProcess {
  const taken = spare?.connected ? spare : start();
  spare = undefined;
  return taken;
}

/** The process is detached into its own session, so closing the terminal does not end it. */
function start(): ChildProcess {
  // The password is sent in the handoff instead. A process can unset a variable, but /proc would still show it.
  const { [PASSWORD_VARIABLE]: _, ...env } = process.env;
  return fork(builtFile("supervisor.js"), {
    cwd: "/",
    env,
    detached: true,
    execArgv: [...leanNodeFlags()],
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
}
