import { shellWord } from "../../system/text/text.ts";
import type { Action } from "../core/model/action.ts";

/** An action as the user would type it in a shell. */
export function shellCommand({ command, args }: Action): string {
  return ["pleach", command, ...args.map(shellWord)].join(" ");
}

/** Joins alternatives as "a", "a, or b", or "a, b, or c". */
export function oneOf(choices: readonly string[]): string {
  const last = choices.at(-1) ?? "";
  return choices.length > 1 ? `${choices.slice(0, -1).join(", ")}, or ${last}` : last;
}
