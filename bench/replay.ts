// node bench/replay.ts REPOSITORY --check COMMAND [--setup COMMAND] [--commits N] [--env NAME]...
//
// Counts how many of a repository's latest commits pleach would hold, had an agent made each as a task on its parent.
// The commands run in a scratch HOME, and get only those of your variables that --env names. See docs/performance.md.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { execa } from "execa";
import type { Finding } from "../orchestrator/core/model/public-types.ts";
import { mixTests } from "../orchestrator/findings/mix-tests.ts";
import { readChange } from "../orchestrator/findings/reading.ts";
import type { Report } from "../orchestrator/reports/public-types.ts";
import { HOLDING } from "../orchestrator/settings/table.ts";
import { treeOf } from "../worktrees/git/commits.ts";
import { openRepository } from "../worktrees/git/repository.ts";
import { ensure, Lab, PLEACH } from "./lab.ts";

interface Replayed {
  outcome: string;
  findings: Finding[];
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    check: { type: "string" },
    setup: { type: "string" },
    commits: { type: "string", default: "50" },
    env: { type: "string", multiple: true, default: [] },
  },
});
const { check = "", setup, commits } = values;
const [source] = positionals;
if (!source || !check) throw new Error("give a repository, and its test command as --check");

const lab = await Lab.open();
const root = lab.newFolder();
const git = (...args: string[]): Promise<string> => lab.run(root, ["git", ...args]);
try {
  for (const name of values.env) lab.env[name] = process.env[name];
  await git("clone", "--quiet", resolve(source), ".");
  const history = await git("log", "--first-parent", "--min-parents=1", `--max-count=${commits}`, "--format=%H %P");
  const counts = new Map<string, number>();
  for (const [commit = "", parent = ""] of history.split("\n").map((line) => line.split(" "))) {
    const { outcome, findings } = (await byReading(commit, parent)) ?? (await byRunning(commit, parent));
    counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
    console.error([`${commit.slice(0, 7)} ${outcome}`, ...findings.map(({ text }) => `  ${text}`)].join("\n"));
  }
  console.log(JSON.stringify(Object.fromEntries(counts)));
} finally {
  await lab.close();
}

/** Null if only a run can tell. No run is needed where the old tests on the new code are just the parent's files. */
async function byReading(commit: string, parent: string): Promise<Replayed | null> {
  const repo = await openRepository(root);
  const around = { checks: [check], hooks: [], secrets: [] };
  const { concerns: findings, tests } = await readChange({ repo, base: parent, snapshot: commit, around });
  if (holdingKinds(findings)) return { outcome: `read: held for ${holdingKinds(findings)}`, findings };
  const mixed = tests && (await mixTests(repo, { code: commit, tests: parent, files: tests.files }));
  const needsTrial = mixed !== undefined && mixed !== (await treeOf(repo, parent));
  return needsTrial ? null : { outcome: "read: not held", findings };
}

/** The agent makes the commit's change, and stands by it when it is asked about a finding. */
async function byRunning(commit: string, parent: string): Promise<Replayed> {
  await git("checkout", "--quiet", "--force", "-B", "replay", parent);
  const command = `git read-tree --reset -u ${commit}`;
  lab.script = ({ said, step }) =>
    said.length === 1 && step === 0 ? { tool: "bash", args: { command } } : { text: "Done." };
  const plan = { check, setup, knownFailures: true, repairs: 0, tasks: ["Make the change."] };
  const options = { cwd: root, env: lab.env, extendEnv: false, input: JSON.stringify(plan), reject: false };
  const [node = "", ...program] = PLEACH;
  const { stdout, stderr } = await execa(node, [...program, "run", "--json", "-f", "-"], options);
  ensure(stdout !== "", stderr);
  const report = JSON.parse(stdout) as Report;
  const findings = report.tasks.flatMap((task) => task.findings);
  if (holdingKinds(findings)) return { outcome: `run: held for ${holdingKinds(findings)}`, findings };
  const hasLanded = (await git("diff", "--name-only", "replay", commit)) === "";
  if (!hasLanded) console.error(stderr);
  return { outcome: hasLanded ? "run: landed" : "run: did not land", findings };
}

/** `suppressed` holds a task only in a run that fixes the check. */
function holdingKinds(findings: readonly Finding[]): string {
  return HOLDING.filter((held) => held !== "suppressed" && findings.some(({ kind }) => kind === held)).join(", ");
}
