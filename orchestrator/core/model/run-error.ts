import { PleachError } from "../../../system/text/error.ts";
import type { Action } from "./action.ts";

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
