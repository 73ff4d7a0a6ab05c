// Picks the part of a run's test results that the journal keeps. A suite may have 100,000 tests, and a run 1,000 checks.

import { hideSecrets } from "../../../system/secrets/hide.ts";
import { clip, printable } from "../../../system/text/text.ts";
import type { CheckJob } from "../../core/model/jobs.ts";
import type { RunState } from "../../core/model/state.ts";
import type { FailedTest, MayLeaveOut, TestFacts, TestResult, TestResults } from "../../core/model/test-results.ts";
import { originOf } from "../../core/queue/known-failures.ts";
import { runsOn } from "../../core/queue/test-facts.ts";

const MOST = { failures: 5000, skipped: 500, messages: 20 };
const MESSAGE_CHARACTERS = { ofFailure: 1500, ofLeftOut: 300 };

export interface Interest {
  mayLeaveOut: MayLeaveOut;
  /** The tests that the repository remembers as flaky. */
  flaky: ReadonlySet<string>;
  /** Whether the journal is to say that this test has passed. */
  keepsPass: (test: TestResult) => boolean;
}

export function keptResults({ tests, obstacle }: TestResults, { mayLeaveOut, flaky, keepsPass }: Interest): TestFacts {
  const byOutcome = Object.groupBy(tests, ({ outcome }) => outcome);
  const { passed = [], skipped = [], failed = [], "left out": leftOut = [] } = byOutcome;
  const excusable = new Set(mayLeaveOut === "any" ? tests.map(({ id }) => id) : mayLeaveOut);
  // The failures that nobody expected come first, so that it is they that keep their messages.
  const failures = [...failed, ...leftOut].toSorted(
    (a, b) => Number(excusable.has(a.id)) - Number(excusable.has(b.id)),
  );

  const toFailedTest = (test: TestResult, at: number): FailedTest => ({
    id: test.id,
    file: test.file,
    name: test.name,
    family: test.family,
    message: at < MOST.messages ? messageOf(test) : undefined,
    excusable: excusable.has(test.id) || undefined,
    leftOut: test.outcome === "left out" || undefined,
    flaky: flaky.has(test.id) || undefined,
  });
  // A file that cannot load is a failure, but no test that ran.
  const ran = [...passed, ...failures.filter(({ name }) => name !== null)];
  const byFile = Map.groupBy(ran, ({ file }) => file);
  return {
    ran: ran.length,
    passes: passed.length,
    ranByFile: Object.fromEntries(byFile.entries().map(([file, inFile]) => [file, new Set(inFile.map(sourceOf)).size])),
    failed: failures.slice(0, MOST.failures).map(toFailedTest),
    passed: passed.filter(keepsPass).map(({ id }) => id),
    skipped: skipped.slice(0, MOST.skipped).map(({ id }) => id),
    obstacle: failures.length > MOST.failures ? `more than ${MOST.failures} tests fail` : obstacle,
  };
}

/** That a test has passed matters if it has failed in another run. A trial also keeps the neighbours of its own failures. */
export function whichPassesMatter(
  state: RunState,
  job: CheckJob,
  { tests }: TestResults,
): (test: TestResult) => boolean {
  const {
    baseIsKnown,
    tests: { failed },
  } = state.checks;
  const origin = originOf(state);
  // Until the base has had its first run, any test may yet turn out to fail there.
  if (job.commit !== origin && !baseIsKnown && runsOn(state.checks, origin).length === 0) return () => true;
  const failures = job.trial ? tests.filter(({ outcome }) => outcome === "failed" || outcome === "left out") : [];
  const filesWithFailures = new Set(failures.map(({ file }) => file));
  return ({ id, file }) => failed.has(id) || filesWithFailures.has(file);
}

/** The same for all the tests that one piece of source makes, be it from a table, in a loop or by running again. */
function sourceOf({ pattern, family }: TestResult): string {
  return pattern ?? family.replace(/( #\d+)+$/, "");
}

function messageOf({ message, outcome }: TestResult): string | undefined {
  const most = outcome === "left out" ? MESSAGE_CHARACTERS.ofLeftOut : MESSAGE_CHARACTERS.ofFailure;
  return message && clip(hideSecrets(printable(message)).trim(), most);
}
