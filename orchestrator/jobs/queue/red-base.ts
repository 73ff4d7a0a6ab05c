// What the user is told when the check fails on the base. A worktree may lack something that their checkout has, so the
// messages name likely causes, and never call the branch broken.

import type { ShellResult } from "../../../system/process/shell.ts";
import { type PleachError } from "../../../system/text/error.ts";
import { quoteOutput, some } from "../../../system/text/text.ts";
import { isCache, listIgnored, withoutSlash } from "../../../worktrees/files/ignored.ts";
import type { Action } from "../../core/model/action.ts";
import type { CheckRun } from "../../core/model/check-run.ts";
import { resumeAction, RunError } from "../../core/model/run-error.ts";
import { fixesCheck, type RunState } from "../../core/model/state.ts";
import { allowsKnownFailures } from "../../core/queue/known-failures.ts";
import { aboutKnownFailures, allowKnownFailures } from "../../core/queue/red-base.ts";
import { describeFailure, quoteFailure } from "../../core/tasks/failing-tests.ts";
import { isSeparate } from "../../settings/route.ts";
import type { Run } from "../../workspace/site.ts";

const IN_A_SANDBOX =
  "The sandbox lets it write only there and in /tmp, and hides secrets. If it needs more: --sandbox-write ~/.npm, --sandbox-hide '!~/.npmrc'";
const MOST_NAMED = 8;

/** The run goes on, since its job may be to make the check pass. But a guessed check may be wrong, and for that this throws. */
export async function reportRedBase(run: Run, onBase: CheckRun): Promise<void> {
  const { output, log } = onBase;
  const account = describeFailure(onBase);
  const { state } = run;
  const { version } = state.checks;
  if (fixesCheck(state)) return run.append({ type: "red base reported" });
  // A run that goes on offers known failures only at its end, if the result is still red.
  const whyNot = allowsKnownFailures(state) || state.checks.guessed ? aboutKnownFailures(state, onBase) : [];
  const details = [...quoteFailure(onBase, 8), `Its log: ${log}`, ...whyNot, ...(await likelyCauses(run, output))];
  if (state.checks.guessed)
    throw stopError(state, `the guessed check is red on the base, in a clean worktree: ${account}`, details, [
      ...otherCheck(state),
      ...allowKnownFailures(state, onBase),
    ]);
  const rule = isSeparate(state.route)
    ? "A task gets its branch only if it turns that green."
    : "Work lands only if the result turns green.";
  const text = [`the base is red in a clean worktree, before any task: ${account}`, ...details, rule].join("\n  ");
  if (state.checks.version !== version) return;
  run.notice(text);
  run.append({ type: "red base reported", text });
}

/** The error for a setup or check that cannot run on the base at all. With that, nothing could ever land. */
export async function unrunnableOnBase(
  run: Run,
  what: "setup" | "check",
  { how, output }: ShellResult,
  log: string,
): Promise<PleachError> {
  const { state } = run;
  const { guessed } = state.checks;
  const isGuessed = guessed !== null && (what === "check" || guessed.setup);
  const message = `the ${isGuessed ? "guessed " : ""}${what} \`${state.settings[what]}\` cannot run on the base commit: it ${how}`;
  const details = [
    ...quoteOutput(output, 8),
    `It runs in a clean worktree, without your ignored files. Its log: ${log}`,
    ...(await likelyCauses(run, output)),
  ];
  return stopError(state, message, details, what === "check" ? otherCheck(state) : []);
}

function otherCheck({ header }: RunState): Action[] {
  return [resumeAction(header.id, "--check", "COMMAND")];
}

/** A run that only tries its check on the base is not resumed. */
function stopError({ header, checks }: RunState, message: string, details: string[], more: Action[]): RunError {
  if (header.onlyChecksBase) return new RunError(message, details, []);
  const resume = (...flags: string[]): Action => resumeAction(header.id, ...flags);
  const unchecked = checks.guessed ? " --no-check lets the work land unchecked." : "";
  return new RunError(
    message,
    [...details, `Fix the cause, or give other commands.${unchecked}`],
    [resume(), ...more, resume("--setup", "COMMAND"), ...(checks.guessed ? [resume("--no-check")] : [])],
  );
}

async function likelyCauses({ repo, state: { header, settings } }: Run, output: string): Promise<string[]> {
  const ignored = await listIgnored(repo).catch(() => []);
  const lacking = ignored.filter((top) => !header.included.some((file) => file === top || file.startsWith(top)));
  const { built = [], own = [] } = Object.groupBy(lacking, (path) =>
    path.endsWith("/") && isCache(repo.root, withoutSlash(path)) ? "built" : "own",
  );
  const isNamed = (path: string): number => Number(output.includes(withoutSlash(path)));
  const files = own.toSorted((a, b) => isNamed(b) - isNamed(a)).slice(0, MOST_NAMED);
  const list = files.map((path) => (/^[\w./-]+$/.test(path) ? path : JSON.stringify(path))).join(", ");

  const causes: string[] = [];
  if (files.length > 0)
    causes.push(
      `If it passes for you, it may need ignored files of yours. For the next run, in pleach.yaml: include: [${list}]`,
    );
  if (settings.setup === undefined) {
    const example = built.length > 0 ? `, such as your ${some(built, 3)}` : "";
    const advice = header.onlyChecksBase ? "" : " pleach init proposes one.";
    causes.push(`No \`setup\` is set, so nothing is installed or built there${example}.${advice}`);
  }
  if (settings.sandbox) causes.push(IN_A_SANDBOX);
  return causes;
}
