// Decides which failures go to the same agent.

import type { Failure } from "pleach";
import type { History } from "./history.ts";

/** The failures of one file, or of one cause. */
type Group = Failure[];

/** Groups are bundled once there are more of them than this for each job. */
const AGENTS_FOR_EACH_JOB = 4;
/** Bundling stops at this many failures. A single group may have more. */
const LARGEST_BUNDLE = 30;
/** A bundle that has not fixed its failures is split into about this many parts. */
const PARTS = 4;

/** Each pattern finds the name of a module that cannot be loaded, in the words of Node, tsc, Vite, Python, Go or Rust. */
const MISSING_MODULE: readonly RegExp[] = [
  /(?:Cannot find|declaration file for) (?:module|package) ['"]([^'"\n]+)/,
  /Failed to (?:resolve import|load url) "?([^"\s]+)/,
  /[Mm]odule '"?([^'"\n]+)"?' (?:does not provide an export|has no exported member)/,
  /(?:No module named|cannot import name '\w+' from) '([^'\n]+)/,
  /no required module provides package ([^\s;]+)|unresolved import `([^`\n]+)/,
  /install type definitions for ([\w ]+)/,
];

/** Returns one bundle of groups for each agent. */
export function shareOut(failures: readonly Failure[], jobs: number, history: History): Group[][] {
  const groups = toGroups(failures);
  const agents = jobs * AGENTS_FOR_EACH_JOB;
  if (groups.length <= agents) return groups.map((group) => [group]);

  const mostFailures = Math.min(Math.ceil(failures.length / agents), LARGEST_BUNDLE);
  const mostGroupsWith = (group: Group): number =>
    Math.ceil(Math.min(...group.map((failure) => history.lastTry(failure)?.groups ?? Infinity)) / PARTS);
  return [...Map.groupBy(groups, mostGroupsWith)].flatMap(([mostGroups, alike]) =>
    toBundles(alike, mostFailures, mostGroups),
  );
}

/** The groups are in the order of their files' paths, so that a bundle holds neighbours. */
function toGroups(failures: readonly Failure[]): Group[] {
  const byCause = Map.groupBy(failures, causeOf);
  byCause.delete(null);
  const shared = [...byCause.values()].filter((group) => new Set(group.map(({ file }) => file)).size > 1);
  const taken = new Set(shared.flat());
  const byFile = Map.groupBy(
    failures.filter((failure) => !taken.has(failure)),
    ({ file }) => file ?? "",
  );
  return [...shared, ...[...byFile.keys()].sort().map((file) => byFile.get(file) ?? [])];
}

/** Null unless the message shows a cause that failures in other files may share. */
function causeOf({ kind, message }: Failure): string | null {
  for (const pattern of MISSING_MODULE) {
    const name = pattern.exec(message)?.slice(1).find(Boolean);
    // Files in different folders reach the same module by different paths.
    if (name) return name.replace(/^(\.\.?\/)+/, "");
  }
  // Test files that all fail to load with the same error have most likely loaded the same module.
  return kind === "suite" ? (/\b\w*(Error|Exception): .+/.exec(message)?.[0] ?? null) : null;
}

function toBundles(groups: readonly Group[], mostFailures: number, mostGroups: number): Group[][] {
  const bundles: Group[][] = [];
  for (const group of groups) {
    const last = bundles.at(-1);
    const fits = last && last.length < mostGroups && last.flat().length + group.length <= mostFailures;
    if (fits) last.push(group);
    else bundles.push([group]);
  }
  return bundles;
}
