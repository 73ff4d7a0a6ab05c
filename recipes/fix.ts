import { defineRecipe, type Failure, type RecipeRun } from "pleach";
import { z } from "zod";
import { shareOut } from "./fix/groups.ts";
import { History, type Try } from "./fix/history.ts";
import { describeLeft, promptFor } from "./fix/words.ts";

/** The recipe stops after this many rounds in a row in which no failure has gone away. */
const MOST_IDLE_ROUNDS = 2;

export default defineRecipe({
  description: "Shares the check's failures out among agents, round after round, until the check passes",
  fixesCheck: true,
  options: z.object({ rounds: z.int().min(1).max(1000).default(25).describe("the most rounds") }),

  async run(run, { rounds }) {
    const history = new History();
    let left = await measure(run, 0);
    history.noteRound(left);

    for (let round = 1; left.length > 0; round++) {
      const open = left.filter((failure) => history.lastTry(failure)?.task.state !== "held");
      const whyStop =
        (open.length === 0 && "the work on the rest is held for you") ||
        (history.idleRounds === MOST_IDLE_ROUNDS && `${MOST_IDLE_ROUNDS} rounds in a row fixed nothing`) ||
        (round > rounds && `-o rounds=${rounds} allows no more`);
      if (whyStop) return { error: describeLeft(left, history, whyStop) };

      const tries = await startAgents(run, round, open, history);
      history.add(tries);
      await takeBackIdleWork(run, round, tries);
      await run.land(`land ${round}`);
      left = await measure(run, round);
      history.noteRound(left);
      await dismissOutdated(run, round, left, history);
    }
    if (history.tries.length === 0) run.note("the check passes already, so there is nothing to fix");
    return {};
  },
});

async function measure(run: RecipeRun, round: number): Promise<Failure[]> {
  const { failures } = await run.check(`failures after ${round}`);
  await run.progress(`count after ${round}`, failures.length);
  return failures;
}

/** Resolves once all the round's agents have ended. */
async function startAgents(run: RecipeRun, round: number, failures: Failure[], history: History): Promise<Try[]> {
  const { jobs, escalate } = await run.step(`settings ${round}`, () => run.settings);
  return Promise.all(
    shareOut(failures, jobs, history).map(async (bundle, at) => {
      const own = bundle.flat();
      const earlier = [...new Set(own.flatMap((failure) => history.lastTry(failure) ?? []))];
      const model = earlier.length > 0 ? escalate : undefined;
      const task = await run.start(`fix-${round}-${at + 1}`, { prompt: promptFor(own, earlier, run.prompts), model });
      return { task, failures: own, groups: bundle.length };
    }),
  );
}

/** A change after which all of its agent's tests fail just as they did is no progress, so it does not land. */
async function takeBackIdleWork(run: RecipeRun, round: number, tries: readonly Try[]): Promise<void> {
  const { failures } = await run.check(`failures in ${round}`);
  const messages = new Map(failures.map(({ id, message }) => [id, message]));
  const isUnchanged = ({ id, kind, message }: Failure): boolean => kind === "test" && messages.get(id) === message;
  for (const one of tries.filter(({ task, failures: own }) => task.state === "merged" && own.every(isUnchanged))) {
    // The call is refused if the work has landed already, as it has under `landEach`.
    const discarding = run.discard(`take back ${one.task.id}`, one.task.id);
    one.wasTakenBack = await discarding.then(() => true).catch(() => false);
  }
}

/** A task that failed or is held needs nobody once its failures have gone, or have been given to another agent. */
async function dismissOutdated(
  run: RecipeRun,
  round: number,
  left: readonly Failure[],
  history: History,
): Promise<void> {
  const current = new Set(left.map((failure) => history.lastTry(failure)));
  for (const one of history.tries.filter(({ isSettled }) => !isSettled)) {
    // The merge queue may have sent a task back since, and the user may have accepted one.
    const { id } = one.task;
    one.task = await run.outcome(`${id} after ${round}`, id);
    const needsUser = !["merged", "done", "discarded"].includes(one.task.state);
    if (needsUser && current.has(one)) continue;
    if (needsUser) await run.discard(`dismiss ${id}`, id);
    one.isSettled = true;
  }
}
