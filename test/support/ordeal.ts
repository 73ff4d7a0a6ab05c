// The run that the crash tests cut short: it has a dependency, a conflict and a red check.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { createGate } from "./gate.ts";
import { createProject } from "./project.ts";
import { bash, say } from "./script.ts";

// Each agent's one command does the right thing whatever state its files are in, as a real agent would after a resume.
const enlist = (name) =>
  `{ grep -v '^[<=>]' list; echo ${name}; } | sort -u > $TMPDIR/${name}; cp $TMPDIR/${name} list`;
const flag = (own, other) => `touch ${own}; ! test -f ${other} || touch peace`;
const WORK = { a: enlist("a"), b: enlist("b"), x: flag("x", "y"), y: flag("y", "x"), docs: "cp list docs" };
const RULE = "! grep -q '^[<=>]' list && { ! test -f x || ! test -f y || test -f peace; }";

/** `hold` is a gate that holds the agents in mid-work, or the check. */
export async function createOrdeal({ hold } = {}) {
  const gate = await createGate();
  const project = await createProject({ list: "" }).model(({ said, step }) => {
    if (step === 0) return bash(WORK[said[0].split("\n")[0]]);
    return hold === "agents" ? gate.before(say())() : say();
  });
  const plan = {
    check: `${hold === "check" ? `{ ! test -s list || ${gate.command}; } &&` : ""} test -z "$(git status --porcelain)" && ${RULE} && git rev-parse HEAD^{tree} >> $HOME/passed`,
    tasks: Object.keys(WORK).map((id) => ({ id, prompt: id, after: id === "docs" ? ["a", "b"] : [] })),
  };
  project.write({ "../plan.json": JSON.stringify(plan) });
  return { project, gate, run: ["run", "-f", "../plan.json"] };
}

export function journalOf(project) {
  const runs = join(project.root, ".git/pleach/runs");
  const lines = project.read(join(runs, readdirSync(runs)[0], "journal.jsonl")).split("\n");
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}

/** Every task has landed exactly once, on a tree that passed the check, and nothing is left behind. */
export async function expectWhole(project, report, { inParts = false } = {}) {
  expect(report, report.stderr).toMatchObject({ exitCode: 0, ok: true, landed: true });
  expect(project.landedTasks().sort()).toEqual(["a", "b", "docs", "x", "y"]);
  expect([project.git("ls-files"), project.read("list"), project.read("docs")]).toEqual([
    "docs\nlist\npeace\nx\ny",
    "a\nb\n",
    "a\nb\n",
  ]);
  const positions = project.git("reflog", "--format=%T", "main").split("\n");
  if (!inParts) expect(positions).toHaveLength(2);
  for (const tree of positions.slice(0, -1)) expect(project.read("../home/passed")).toContain(tree);
  expect([project.git("status", "--porcelain"), project.git("branch", "--list", "pleach/*")]).toEqual(["", ""]);
  expect(project.sh("find $HOME .git -name '*.lease' -o -name index.lock")).toBe("");
  // A dead supervisor's reaper is no child of ours, so its exit gives no event.
  await expect.poll(() => project.processes()).toEqual([]);
}
