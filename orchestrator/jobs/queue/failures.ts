// Lists what fails on a checked commit, for a recipe. The journal keeps the messages of only a few failing tests, so a run
// with a recipe writes all of them into a file beside the check's log.

import { writeFileSync } from "node:fs";
import { readIfExists } from "../../../system/files/files.ts";
import { hideSecrets } from "../../../system/secrets/hide.ts";
import { digest } from "../../../system/text/digest.ts";
import { clip, oneLine, printable } from "../../../system/text/text.ts";
import { filesIn } from "../../../worktrees/git/commits.ts";
import type { CheckRun } from "../../core/model/check-run.ts";
import { failedIn, neverPassed, runsOn } from "../../core/queue/test-facts.ts";
import type { Failure } from "../../start/recipes/public-types.ts";
import { readDiagnostics } from "../../test-results/diagnostics.ts";
import type { Run } from "../../workspace/site.ts";
import type { CheckOutcome } from "./check-once.ts";

const MOST_FAILURES = 10_000;
/** The messages of one check share this many characters, so that the list fits into one record. */
const ALL_MESSAGES = 2_000_000;
const LONGEST_ID = 300;
/** Times, dates, addresses and temporary folders differ from one run of the check to the next. */
const VOLATILE = /[\d.]+ ?(m?s|sec(ond)?s?)\b|\d+([:.-]\d+){2,}|\b[\da-f]*\d[\da-f]{4,}\b|\S*\/tmp\S*/g;

interface Details {
  /** The worktree in which the check ran. */
  root: string;
  /** The message of each failing test, by its id. */
  messages: [string, string][];
}

export function keepFailures({ run, root, results }: CheckOutcome): void {
  const failed = results?.tests.filter(({ outcome }) => outcome === "failed" || outcome === "left out") ?? [];
  if (run.green && failed.length === 0) return;
  const details: Details = { root, messages: failed.map(({ id, message = "" }) => [id, message]) };
  writeFileSync(detailsFile(run), JSON.stringify(details));
}

/** `verdict` is the run that has proved the commit to fail, or null if it passes. A commit that fails has at least one failure. */
export async function failuresOn(run: Run, commit: string, verdict: CheckRun | null): Promise<Failure[]> {
  const runs = runsOn(run.state.checks, commit).filter(({ clean }) => clean);
  const shown = verdict ?? runs.findLast(({ green }) => green);
  if (!shown) return [];
  const details = readDetails(shown);
  const messages = new Map(details.messages);
  const steady = neverPassed(runs);
  const tests = failedIn(shown).filter(({ id }) => steady.has(id));
  const ofTests = tests.map(({ id, file, name, message = "" }): Failure => {
    const text = readable(messages.get(id) ?? message, details);
    return { id, kind: name === null ? "suite" : "test", file, message: text };
  });

  // A runner also fails if no test is left to run once the files that cannot load are left out.
  const areTestsTheCause = tests.some(({ leftOut }) => !leftOut || shown.tests?.ran === 0);
  const others = verdict && !areTestsTheCause ? await otherFailures(run, commit, verdict, ofTests) : [];
  const failures = [...ofTests, ...others].slice(0, MOST_FAILURES);
  const share = Math.floor(ALL_MESSAGES / failures.length);
  return failures.map((failure) => ({ ...failure, message: clip(failure.message, share) }));
}

/** What the output says, apart from what it says of the failing tests. */
async function otherFailures(
  run: Run,
  commit: string,
  verdict: CheckRun,
  ofTests: readonly Failure[],
): Promise<Failure[]> {
  // A check that is refused only for changing files has passed, so its output is beside the point.
  const output = verdict.changedFiles ? "" : readable(readIfExists(verdict.log) ?? "", readDetails(verdict));
  const tracked = await filesIn(run.repo, commit);
  const saidByTests = new Set(ofTests.flatMap(({ message }) => message.split("\n").map((line) => line.trim())));
  const diagnostics = readDiagnostics(output, tracked).filter(
    ({ lines: [first = ""] }) => !saidByTests.has(first.trim()),
  );
  if (diagnostics.length === 0) return [wholeOutput(run, commit, verdict)];

  const counts = new Map<string, number>();
  return diagnostics.map(({ file, headline, lines }) => {
    const name = oneLine(`${file}: ${headline.replace(VOLATILE, "…")}`, LONGEST_ID);
    const number = (counts.get(name) ?? 0) + 1;
    counts.set(name, number);
    return { id: number > 1 ? `${name} #${number}` : name, kind: "diagnostic", file, message: lines.join("\n") };
  });
}

/** The id changes when the output does. Lines that differed between two runs on this very commit do not count. */
function wholeOutput({ state }: Run, commit: string, verdict: CheckRun): Failure {
  const linesOf = (one: CheckRun): Set<string> =>
    new Set(readable(one.output, readDetails(one)).replace(VOLATILE, "").split("\n"));
  const failed = runsOn(state.checks, commit).filter(({ clean, green }) => clean && !green);
  const steady = failed.reduce((lines, one) => lines.intersection(linesOf(one)), linesOf(verdict));
  const message = `${verdict.account}\n${readable(verdict.output, readDetails(verdict))}`.trim();
  return { id: `output ${digest([...steady].sort().join("\n"), 8)}`, kind: "output", file: null, message };
}

/** An agent works in another folder than the check did, so paths are given from the project's root. */
function readable(text: string, { root }: Details): string {
  const relative = root ? text.replaceAll(`file://${root}/`, "").replaceAll(`${root}/`, "") : text;
  return hideSecrets(printable(relative)).trim();
}

function readDetails(run: CheckRun): Details {
  const text = readIfExists(detailsFile(run));
  return text ? (JSON.parse(text) as Details) : { root: "", messages: [] };
}

function detailsFile({ log }: CheckRun): string {
  return `${log}.json`;
}
