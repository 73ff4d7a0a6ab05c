// The names of the branches that `--separate` leaves.
import { type TaskSpec, titleOf } from "./spec.ts";

const SLUG_CHARACTERS = 50;

export function branchName(template: string, run: string, spec: TaskSpec): string {
  const values: Record<string, string> = { run, id: spec.id, title: slug(titleOf(spec)) || spec.id };
  return template.replace(/\{(run|id|title)\}/gi, (_, name: string) => values[name.toLowerCase()] ?? "");
}

/** Whole words, as far as they fit. */
function slug(title: string): string {
  const words = (title.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).join("-");
  return words.length <= SLUG_CHARACTERS ? words : words.slice(0, SLUG_CHARACTERS + 1).replace(/-[^-]*$|.$/u, "");
}
