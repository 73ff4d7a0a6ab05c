import { changedPaths } from "./commits.ts";
import type { Place } from "./git.ts";

/** The changed paths that the patterns cover. They read as in .gitignore, except that a `!` always wins. */
export async function protectedChanges(
  place: Place,
  from: string,
  to: string,
  patterns: readonly string[],
): Promise<string[]> {
  if (patterns.every((pattern) => pattern.startsWith("!"))) return [];
  return changedPaths(place, from, to, patterns.flatMap(toPathspecs));
}

function toPathspecs(pattern: string): string[] {
  const magic = pattern.startsWith("!") ? ":(glob,exclude)" : ":(glob)";
  const body = pattern.replace(/^!/, "").replace(/\/+$/, "");
  const glob = body.includes("/") ? body.replace(/^\.?\/+/, "") : `**/${body}`;
  return [magic + glob, `${magic}${glob}/**`];
}
