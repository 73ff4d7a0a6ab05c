import type { Case, Reading } from "../figures.ts";
import { ensure, type Lab, numbered, seconds } from "../lab.ts";

const TASKS = 16;

/** What one would write by hand: worktrees four at a time, then each merge with its check. It leaves them on disk. */
const SCRIPT = `
seq 0 ${TASKS - 1} | xargs -P 4 -I N sh -ec '
  git worktree add -q --no-track -b task-N "$0/N" main || git worktree add -q -B task-N "$0/N" main
  cd "$0/N"; echo 1 > file-N; git add -A; git commit -qm N' "$1"
for n in $(seq 0 ${TASKS - 1}); do
  git merge -q --no-ff --no-edit task-$n
  $2 || git reset -q --hard HEAD~
done`;

/** What the pool and the batching queue save. */
export const queue: Case = {
  mostRounds: 3,
  prepare: async (lab) => async () => [
    ...(await compare(lab, "sleep 2", "a 2 s check", [1 / 6, 1 / 8])),
    ...(await compare(lab, undefined, "no check")),
  ],
};

async function compare(lab: Lab, check: string | undefined, label: string, goals: number[] = []): Promise<Reading[]> {
  const [theirs, ours] = [await lab.repository(10_000), await lab.repository(10_000)];
  const beside = await seconds(() => lab.run(theirs, ["sh", "-ec", SCRIPT, "sh", lab.newFolder(), check ?? "true"]));
  ensure((await lab.commits(theirs)) === TASKS + 1, "the script did not merge every branch");
  const readings: Reading[] = [];
  for (const [round, pool] of ["cold", "warm"].entries()) {
    const tasks = numbered(TASKS, (file) => ({ command: `echo 1 > ${file}` }), round * TASKS);
    const taken = await lab.timePlan(ours, { jobs: 4, check, tasks });
    readings.push({
      name: `16 tasks, ${label}, ${pool}, beside a script`,
      unit: "s",
      ours: taken,
      beside,
      goal: goals[round],
    });
  }
  return readings;
}
