import { PleachError } from "../../../system/text/error.ts";
import type { Action } from "./action.ts";
import type { RunState } from "./state.ts";

/** An error that stops a run, with the commands that take the run further. Its text names none of them. */
export class RunError extends PleachError {
  readonly remedy: Action[];

  constructor(message: string, hints: string[], remedy: Action[]) {
    super("failed", message, hints);
    this.remedy = remedy;
  }
}

export function resumeAction(run: string, ...flags: string[]): Action {
  return { command: "resume", args: [run, ...flags] };
}

/** Merges branches in a new run. The target is named, since the user may be on another branch by now. */
export function mergeAction({ header: { target } }: RunState, args: readonly string[]): Action {
  return { command: "merge", args: [...args, ...(target === null ? [] : ["--into", target])] };
}
