import { PleachError } from "../../../system/text/error.ts";
import type { Action } from "../model/action.ts";
import type { Step } from "../model/records.ts";

/** The tasks that a request affects, and the steps to write. */
export interface Decision {
  tasks: string[];
  steps: Step[];
}

/** Tries a decision, which changes nothing until its steps are journalled. Returns the action unless it is refused. */
export function ifAccepted(action: Action, decide: () => Decision): Action[] {
  try {
    decide();
    return [action];
  } catch (error) {
    if (error instanceof PleachError) return [];
    throw error;
  }
}
