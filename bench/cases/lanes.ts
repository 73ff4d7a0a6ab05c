import type { Case, Reading } from "../figures.ts";
import { ensure, type Lab, PLEACH, seconds } from "../lab.ts";

const [JOBS, CHECK_SECONDS] = [8, 10];
const TASK_SECONDS = Array.from({ length: 24 }, (_, at) => 3 + ((at * 7) % 13));
const CULPRITS = [5, 11, 19];

const WORKLOADS = [
  { name: "all green", culprits: [], flag: "-n", goal: 1.05 },
  { name: "3 culprits that are named", culprits: CULPRITS, flag: "-n", goal: 1.5 },
  { name: "3 culprits, a silent check", culprits: CULPRITS, flag: "-q", goal: 2 },
];

/** Takes the branches as their tasks end, up to $2 at a time. A red batch is halved. */
const SCRIPT = `
try() {
  before=$(git rev-parse HEAD); git merge -q --no-edit "$@" >/dev/null
  if sh -c "$CHECK" >/dev/null; then return; fi
  git reset -q --hard $before
  test $# -gt 1 || return 0
  try $(echo "$@" | cut -d' ' -f-$(($# / 2))); try $(echo "$@" | cut -d' ' -f$(($# / 2 + 1))-)
}
CHECK=$3; : > "$1/ended"; taken=0
xargs -d '\\n' -P ${JOBS} -n 2 sh -ec '
  flock "$0" git worktree add -q -b $1 "$0/$1" first; cd "$0/$1"; sh -c "$2"; git add -A; git commit -qm $1; echo $1 >> ../ended' "$1" < "$1/tasks" &
while test $taken -lt ${TASK_SECONDS.length}; do
  batch=$(tail -n +$((taken + 1)) "$1/ended" | head -n $2)
  if test -z "$batch"; then sleep 0.05; continue; fi
  try $batch; taken=$((taken + $(echo $batch | wc -w)))
done`;

/** What several checks in flight save. All sides mostly sleep, so the scripts run beside each other. */
export const lanes: Case = {
  mostRounds: 3,
  prepare: async (lab) => {
    const floor = floorOf(TASK_SECONDS);
    const sides = await Promise.all(
      WORKLOADS.map(async ({ name, culprits, flag, goal }) => {
        const work = toWork(TASK_SECONDS, culprits, flag);
        const [serial, batching] = await Promise.all([
          byScript(lab, work, 1),
          byScript(lab, work, TASK_SECONDS.length),
        ]);
        return { name, goal, work, serial, batching };
      }),
    );
    return async () => {
      const readings: Reading[] = [];
      for (const { name, goal, work, serial, batching } of sides) {
        const taken = { unit: "s", ours: await byPleach(lab, work) };
        readings.push(
          { ...taken, name: `24 tasks on 4 lanes, ${name}, beside the floor`, beside: floor, goal },
          { ...taken, name: `${name}, beside a batching queue`, beside: batching },
          { ...taken, name: `${name}, beside a serial queue`, beside: serial },
        );
      }
      return readings;
    };
  },
};

interface Work {
  commands: string[];
  check: string;
  culprits: number[];
}

/** `flag` is grep's, and decides whether the check names the culprits' files. */
export function toWork(taskSeconds: readonly number[], culprits: number[], flag: string): Work {
  const commands = taskSeconds.map(
    (time, at) => `sleep ${time}; echo ${culprits.includes(at) ? "BAD" : "ok"} > f${at}.txt`,
  );
  return { commands, check: `sleep ${CHECK_SECONDS}; ! grep -s ${flag} BAD /dev/null *.txt`, culprits };
}

/** The seconds that the tasks take, and one check. */
export function floorOf(taskSeconds: readonly number[]): number {
  const slots = Array<number>(JOBS).fill(0);
  for (const time of taskSeconds) slots[slots.indexOf(Math.min(...slots))] = Math.min(...slots) + time;
  return Math.max(...slots) + CHECK_SECONDS;
}

export async function byPleach(lab: Lab, work: Work): Promise<number> {
  const root = await lab.repository(10);
  const plan = { jobs: JOBS, checkJobs: 4, check: work.check, tasks: work.commands.map((command) => ({ command })) };
  const run = ["sh", "-c", '"$@" || true', "sh", ...PLEACH, "run", "-f", "-"];
  const taken = await seconds(() => lab.run(root, run, JSON.stringify(plan)));
  await ensureLanded(lab, root, work);
  return taken;
}

async function byScript(lab: Lab, work: Work, most: number): Promise<number> {
  const [root, folder] = [await lab.repository(10), lab.newFolder()];
  const tasks = work.commands.map((command, at) => `t${at}\n${command}\n`).join("");
  await lab.run(root, ["sh", "-c", 'git tag first; cat > "$0/tasks"', folder], tasks);
  const taken = await seconds(() => lab.run(root, ["sh", "-ec", SCRIPT, "sh", folder, String(most), work.check]));
  await ensureLanded(lab, root, work);
  return taken;
}

async function ensureLanded(lab: Lab, root: string, { commands, culprits }: Work): Promise<void> {
  const landed = await lab.run(root, ["sh", "-c", "cat *.txt"]);
  ensure(
    landed ===
      Array(commands.length - culprits.length)
        .fill("ok")
        .join("\n"),
    "the wrong tasks have landed",
  );
}
