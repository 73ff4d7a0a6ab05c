// Tries the gates of a guessed check on the base, one after another, and journals which of them join the check.

import type { ShellResult } from "../../../system/process/shell.ts";
import { some } from "../../../system/text/text.ts";
import { git, nulTerminated } from "../../../worktrees/git/git.ts";
import type { GuessedGate, LeftOutGate } from "../../core/model/guess.ts";
import type { CheckJob } from "../../core/model/jobs.ts";
import { fixesCheck } from "../../core/model/state.ts";
import { knownFailures } from "../../core/queue/known-failures.ts";
import { joinCommands } from "../../project/propose.ts";
import type { Run } from "../../workspace/site.ts";
import { checkOnce, type CheckPlace } from "./check-once.ts";

/** A command that fails within this time gets a second try, so that one flake does not cost a run its gate. */
const SECOND_TRY_MS = 60_000;

/** Why a gate does not hold, and the file that has the output. */
interface Refusal {
  why: string;
  log: string;
}

/** Call once the tests have run in `place`, which is as they have left it. */
export async function tryGates(run: Run, { commit, version }: CheckJob, place: CheckPlace): Promise<void> {
  const { guessed } = run.state.checks;
  if (!guessed) return;
  const runner = new GateRunner(run, commit, place);
  const held: GuessedGate[] = [];
  const refused: (LeftOutGate & Refusal)[] = [];
  for (const gate of guessed.gates) {
    run.append({ type: "trying gate", name: gate.name });
    const refusal = await runner.tryGate(guessed.setup ? gate : { ...gate, setups: [] });
    if (refusal) refused.push({ name: gate.name, ...refusal });
    else held.push(gate);
  }

  // The user may have replaced the commands meanwhile.
  if (version !== run.state.checks.version) return;
  for (const { name, why, log } of refused)
    run.notice(`the check leaves out \`${name}\`, which ${why}. Its log: ${log}`);
  const check = joinCommands([guessed.tests.check, ...held.map(({ command }) => command)]);
  if (!check) run.notice("no gate has passed on the base and there are no tests, so the work lands unchecked");
  run.append({
    type: "gates tried",
    version,
    check,
    setup: joinCommands([guessed.tests.setup, ...held.flatMap(({ setups }) => setups)]),
    held: held.map(({ name }) => name),
    leftOut: refused.map(({ name, why }) => ({ name, why })),
  });
}

/** For a project that has gates and no tests. A command that does nothing gets them a check's worktree. */
export async function tryGatesWithoutTests(run: Run, job: CheckJob, signal: AbortSignal): Promise<void> {
  const order = {
    command: "true",
    commit: job.commit,
    clean: true,
    alone: false,
    name: "gates",
    mayLeaveOut: [],
    signal,
  };
  await checkOnce(run, { ...order, afterwards: (_, place) => tryGates(run, job, place) });
}

class GateRunner {
  readonly #run: Run;
  readonly #commit: string;
  readonly #place: CheckPlace;
  /** What has come of each setup command, since several gates may share one. */
  readonly #setups: Map<string, Refusal | null> = new Map();
  #logs: number = 0;

  constructor(run: Run, commit: string, place: CheckPlace) {
    this.#run = run;
    this.#commit = commit;
    this.#place = place;
  }

  /** Null if the gate holds. */
  async tryGate({ command, setups }: GuessedGate): Promise<Refusal | null> {
    for (const setup of setups) {
      const refusal = await this.#install(setup);
      if (refusal) return refusal;
    }
    const { worktree } = this.#place;
    const before = new Map((await worktree.editsOfCheck(this.#commit)).map(({ path, to }) => [path, to]));
    const log = this.#nextLog();
    // A gate may run the tests again, as a build often does.
    const known = [...knownFailures(this.#run.state)];
    const runGate = async (): Promise<ShellResult> => (await this.#place.runCheck(command, log, known)).result;
    const mayFail = fixesCheck(this.#run.state);
    const result = await (mayFail ? runGate() : withSecondTry(runGate));
    const edits = await worktree.editsOfCheck(this.#commit);
    const changed = edits.filter(({ path, to }) => before.get(path) !== to).map(({ path }) => path);

    const isToBeFixed = mayFail && (result.status === "ok" || result.status === "failed");

    // The gates after this one must see the base's own files.
    if (changed.length > 0) {
      const restore = [
        "--literal-pathspecs",
        "checkout",
        this.#commit,
        "--pathspec-from-file=-",
        "--pathspec-file-nul",
      ];
      await git(worktree.checkout, restore, nulTerminated(changed));
      if (!isToBeFixed) return { why: `changes ${some(changed, 3)} on the base`, log };
    }
    if (result.status === "ok" || isToBeFixed) return null;
    const why =
      result.status === "unrunnable" ? `cannot run on the base: it ${result.how}` : `${result.how} on the base`;
    return { why, log };
  }

  async #install(command: string): Promise<Refusal | null> {
    const known = this.#setups.get(command);
    if (known !== undefined) return known;
    const log = this.#nextLog();
    const { status, how } = await withSecondTry(() => this.#place.runSetup(command, log));
    const refusal = status === "ok" ? null : { why: `could not be installed: its setup ${how}`, log };
    this.#setups.set(command, refusal);
    return refusal;
  }

  #nextLog(): string {
    return this.#run.files.log("check", `gate-${this.#run.state.checks.version}-${++this.#logs}`);
  }
}

async function withSecondTry(attempt: () => Promise<ShellResult>): Promise<ShellResult> {
  const began = performance.now();
  const first = await attempt();
  const mayBeAFlake = first.status === "failed" || first.status === "killed";
  const isCheap = performance.now() - began < SECOND_TRY_MS;
  return mayBeAFlake && isCheap ? attempt() : first;
}
