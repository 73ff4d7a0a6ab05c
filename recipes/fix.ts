import { defineRecipe, type Failure, type RecipeRun } from "pleach";
import { z } from "zod";
import { shareOut } from "./fix/groups.ts";
import { History, type Try, workToGoOnFrom } from "./fix/history.ts";
import { describeLeft, promptFor } from "./fix/words.ts";

/** The recipe stops after this many rounds in a row in which no failure has gone away. */
const MOST_IDLE_ROUNDS = 2;

export default defineRecipe({
  description: "Shares the check's failures out among agents, round after round, until the check passes",
  fixesCheck: true,
  options: z.object({ rounds: z.int().min(1).max(1000).default(25).describe("the most rounds") }),

  async run(run, { rounds }) {
    const history = new History();
    for (let round = 0; ; round++) {
      const hasLanded = round > 0 && (await run.land(`land ${round}`));
      const { failures: left } = await run.check(`left after ${round}`);
      await run.progress(`count after ${round}`, left.length);
      history.noteRound(left);
      await readOutcomes(run, round, history, { hasLanded });

      const { held = [], open = [] } = Object.groupBy(left, (failure) =>
        history.lastTry(failure)?.task.state === "held" ? "held" : "open",
      );
      const whyStop =
        (open.length === 0 && "the work on the rest is held for you") ||
        (history.idleRounds === MOST_IDLE_ROUNDS && `${MOST_IDLE_ROUNDS} rounds in a row fixed nothing`) ||
        (round === rounds && `-o rounds=${rounds} allows no more`);
      await dismissOutdated(run, whyStop ? left : held, history);
      if (left.length === 0 && round === 0) run.note("the check passes already, so there is nothing to fix");
      if (left.length === 0) return {};
      if (whyStop) return { error: describeLeft(left, history, whyStop) };

      const tries = await startAgents(run, round + 1, open, history);
      history.add(tries);
      await takeBackIdleWork(run, round + 1, tries);
    }
  },
});

/** Resolves once all the round's agents have ended. */
async function startAgents(run: RecipeRun, round: number, failures: Failure[], history: History): Promise<Try[]> {
  const { jobs, escalate } = await run.step(`settings ${round}`, () => run.settings);
  return Promise.all(
    shareOut(failures, jobs, history).map(async (bundle, at) => {
      const own = bundle.flat();
      const earlier = [...new Set(own.flatMap((failure) => history.lastTry(failure) ?? []))];
      const model = earlier.length > 0 ? escalate : undefined;
      const from = workToGoOnFrom(earlier)?.task.id;
      const task = await run.start(`fix-${round}-${at + 1}`, {
        prompt: promptFor(own, earlier, run.prompts),
        model,
        from,
      });
      return { task, failures: own, groups: bundle.length };
    }),
  );
}

/** A change after which all of its agent's tests fail just as they did is no progress, so it does not land. */
async function takeBackIdleWork(run: RecipeRun, round: number, tries: readonly Try[]): Promise<void> {
  const merged = tries.filter(({ task, failures }) => task.state === "merged" && failures.every(isTest));
  if (merged.length === 0) return;
  // The next round cannot use this list, since a landing may bring in new commits of the target.
  const { failures } = await run.check(`failures in ${round}`);
  const messages = new Map(failures.map(({ id, message }) => [id, message]));
  const isUnchanged = ({ id, message }: Failure): boolean => messages.get(id) === message;
  for (const one of merged.filter(({ failures: own }) => own.every(isUnchanged))) {
    // The call is refused if the work has landed already, as it has under `landEach`.
    const discarding = run.discard(`take back ${one.task.id}`, one.task.id);
    one.wasTakenBack = await discarding.then(() => true).catch(() => false);
  }
}

function isTest({ kind }: Failure): boolean {
  return kind === "test";
}

/** Until its work has landed, the merge queue may still send a task back or hold it. The user may accept one that is held. */
async function readOutcomes(
  run: RecipeRun,
  round: number,
  history: History,
  { hasLanded }: { hasLanded: boolean },
): Promise<void> {
  for (const one of history.unsettled) {
    one.task = await run.outcome(`${one.task.id} after ${round}`, one.task.id);
    const { state } = one.task;
    if (state === "done" || state === "discarded" || (state === "merged" && hasLanded)) history.unsettled.delete(one);
  }
}

/** A task that has failed or is held stays open for the user only if it was the last to try one of `theirs`. */
async function dismissOutdated(run: RecipeRun, theirs: readonly Failure[], history: History): Promise<void> {
  const current = new Set(theirs.map((failure) => history.lastTry(failure)));
  for (const one of history.unsettled.difference(current)) {
    if (one.task.state === "merged") continue;
    await run.discard(`dismiss ${one.task.id}`, one.task.id);
    history.unsettled.delete(one);
  }
}
