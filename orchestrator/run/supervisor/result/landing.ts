import { failure, toProblem } from "../../../../system/error.ts";
import { isAncestor } from "../../../../worktrees/commits.ts";
import { MOST_REBUILDS } from "../../../../worktrees/land.ts";
import { InTheWay } from "../../../../worktrees/obstacles.ts";
import { resultBranch } from "../../journal/files.ts";
import type { Verdict } from "../../journal/records.ts";
import { hasAgent } from "../../plan/spec.ts";
import { destinationName } from "../../reports/summary.ts";
import { hasRepairsLeft } from "../../state/limits.ts";
import type { Run } from "../context.ts";
import { check } from "./checker.ts";
import { type Destination, destinationOf } from "./destination.ts";
import { sendBack } from "./merging.ts";

/** Takes a finished result to its destination. Each call makes one step, and journals it. */
export class Lander {
  readonly #run: Run;
  /** The last tip that was found green when it was not to land. */
  #approved: string | null = null;
  #rebuilds: number = 0;

  constructor(run: Run) {
    this.#run = run;
  }

  get hasWork(): boolean {
    const { links, lands, tip } = this.#run.state;
    return links.length > 0 && (lands || (this.#approved !== tip && !this.#run.state.undone));
  }

  async step(): Promise<void> {
    const run = this.#run;
    const { state } = run;
    const { lands } = state;
    if (lands && !(await orBlocked(run, "land", (destination) => this.#isCurrent(destination)))) return;
    const { onto, tip } = state;
    const verdict = await check(run, tip);
    if (!verdict.green) return this.#endedRed(verdict, (await check(run, onto)).green);
    this.#approved = tip;
    if (!state.lands && state.recalled.size === 0) this.#offerResult();
    if (!lands || !state.lands || state.recalled.size > 0) return;
    await orBlocked(run, "land", async (destination) => {
      if (await makeMove(run, destination, { purpose: "land", from: onto, to: tip })) this.#rebuilds = 0;
      else await this.#rebuild(await destination.current(onto));
    });
  }

  /** Whether the result is built on what the destination holds now. If not, it has been dealt with. */
  async #isCurrent(destination: Destination): Promise<boolean> {
    const { repo, state } = this.#run;
    // Working files never stand still. Once merged with them, only the paths that we write have to be unchanged.
    if (state.header.destination === "files" && this.#rebuilds > 0) return true;
    const current = await destination.current(state.onto);
    if (current === state.onto && !state.undone) return true;
    if (!state.undone && (await isAncestor(repo, state.tip, current))) {
      // Someone has merged the result by hand.
      this.#run.append({ type: "moving", purpose: "land", from: state.onto, to: state.tip });
      this.#run.append({ type: "moved" });
    } else {
      await this.#rebuild(current);
    }
    return false;
  }

  async #rebuild(onto: string): Promise<void> {
    if (++this.#rebuilds > MOST_REBUILDS)
      throw failure(
        `it changed again each of the ${MOST_REBUILDS} times that the result was checked`,
        "Wait until it stands still for as long as a check takes.",
      );
    this.#run.append({ type: "rebuilt", onto });
  }

  #offerResult(): void {
    const run = this.#run;
    const { header, offers, onto, tip } = run.state;
    const branch = resultBranch(header.id);
    if (offers.get(branch)?.commit !== tip)
      run.append({ type: "offered", of: null, branch, commit: tip, parent: onto, into: header.target });
  }

  /** The base was red too, or the check was deferred. Nobody is to blame, but the last agent gets to try. */
  #endedRed(verdict: Verdict, baseIsGreen: boolean): void {
    const run = this.#run;
    const { state } = run;
    const { id } = state.header;
    const last = state.links.findLast(({ task }) => hasAgent(task.spec))?.task;
    if (state.recalled.size > 0) return;
    if (last && hasRepairsLeft(state, last)) return sendBack(run, last, { kind: "check", verdict });
    const error = [
      `nothing landed, because the result is red: ${verdict.account}`,
      `The check ${baseIsGreen ? "passes without the tasks' work" : "fails without the tasks' work too"}. Its log: ${verdict.log}`,
      `The result is on ${resultBranch(id)}.`,
      baseIsGreen
        ? `Have an agent go on: pleach retry ${id}/TASK MESSAGE. Or mend it on a branch from that one, and pleach merge it.`
        : `Mend ${destinationName(state)}, then run: pleach land ${id}`,
    ];
    run.append({ type: "blocked", error: error.join("\n") });
  }
}

/** Brings the result onto what the destination holds now, so that tasks see what the user has mended there. */
export async function catchUpWithDestination(run: Run): Promise<void> {
  const { repo, state } = run;
  if (state.moving || state.undone) return;
  // What keeps it from being read is reported when it comes to landing.
  const current = await (async () => destinationOf(run).current(state.onto))().catch(() => state.onto);
  const mergedByHand = state.links.length > 0 && (await isAncestor(repo, state.tip, current));
  if (current !== state.onto && !mergedByHand) run.append({ type: "rebuilt", onto: current });
}

type Intent = NonNullable<Run["state"]["moving"]>;

/** The intent is journalled before the first write, and the outcome before the files that tell it are cleared away. */
export function makeMove(
  run: Run,
  destination: Destination,
  intent: Intent,
  unfinished: boolean = false,
): Promise<boolean> {
  const records = {
    started: { type: "moving", ...intent },
    done: { type: "moved" },
    undone: { type: "abandoned" },
  } as const;
  return destination.move({ ...intent, unfinished, onStep: (step) => run.append(records[step]) });
}

/** Completes a landing or an undo that a crash cut short. */
export async function finishMove(run: Run, intent: Intent): Promise<void> {
  await orBlocked(run, intent.purpose, async (destination) => {
    try {
      if (await destination.hasMoved(intent)) run.append({ type: "moved" });
      else if (!(await makeMove(run, destination, intent, true)) && run.state.moving) run.append({ type: "abandoned" });
    } catch (error) {
      if (!(error instanceof InTheWay) || !run.state.moving) throw error;
      throw failure(
        error.message,
        "An earlier try was cut short, and has written some of the files.",
        `Copy your version elsewhere. Then delete the file if it is new, or put it back: git restore --source=${intent.from.slice(0, 12)} -- FILE`,
      );
    }
  });
}

/** What keeps a destination from moving is the user's to mend. It is journalled as the run's error, with the remedy. */
export async function orBlocked<T>(
  run: Run,
  purpose: Intent["purpose"],
  work: (destination: Destination) => Promise<T>,
): Promise<T | undefined> {
  try {
    return await work(destinationOf(run));
  } catch (error) {
    run.halted.throwIfAborted();
    const { header } = run.state;
    const { message, hints } = toProblem(error);
    const aimless = header.target === null && header.destination === "branch";
    const verb = header.destination === "files" ? "change" : "move";
    const lines = [
      `${aimless ? "nothing landed" : `${destinationName(run.state)} did not ${verb}`}: ${message}`,
      ...(purpose === "land"
        ? [`The ${run.state.settings.check ? "checked " : ""}result is on ${resultBranch(header.id)}.`]
        : []),
      ...hints,
      ...(aimless ? [] : [`Then run: pleach ${purpose} ${header.id}`]),
    ];
    run.append({ type: "blocked", error: lines.join("\n") });
    return undefined;
  }
}
