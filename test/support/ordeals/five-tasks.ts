// Five tasks with a dependency, a conflict and a red check, and each route that their work can take.
import { expect } from "vitest";
import { createGate } from "../gate.ts";
import { createProject } from "../project.ts";
import { say } from "../script.ts";
import { checking, expectCheckedLandings, untilItGoesWell, wasTold } from "./parts.ts";

// Each task's one command does the right thing whatever state its files are in, as a real agent would after a resume.
const enlist = (name) =>
  `f=$(mktemp) && sed '/^[<=>]/d' list > $f && echo ${name} >> $f && sort -uo $f $f && mv $f list`;
const flag = (own, other) => `touch ${own} && { ! test -f ${other} || touch peace; }`;
const WORK = { a: enlist("a"), b: enlist("b"), x: flag("x", "y"), y: flag("y", "x"), docs: "cp list docs" };
const RULE = "! grep -q '^[<=>]' list && { ! test -f x || ! test -f y || test -f peace; }";
export const IDS = Object.keys(WORK).sort();

export const PLAIN = { create: fiveTasks({ agents: IDS }), expectDelivered: expectLanded };

export const LANES = {
  create: fiveTasks({ settings: { checkJobs: 3 }, agents: ["a", "b", "x", "y"], slow: true }),
  expectDelivered: expectLanded,
};

export const WITH_CHANGES = {
  create: fiveTasks({ settings: { withChanges: true }, agents: ["x", "y"] }),
  expectDelivered: expectApplied,
};

export const LAND_EACH = {
  create: fiveTasks({ settings: { landEach: true, checkJobs: 2 }, agents: ["x", "y", "unsure"] }),
  unfinished: ["unsure"],
  expectDelivered(project, report) {
    expect(report.task.unsure).toMatchObject({ reason: "blocked", question: "Which colour?", files: ["draft"] });
    project.git("cat-file", "-e", `${report.task.unsure.branch}:draft`);
    expectLanded(project, report, { inParts: true });
  },
};

export const SEPARATE = {
  create: fiveTasks({
    settings: { separate: true, branch: "pr/{id}", onReady: 'echo "$PLEACH_BRANCH" >> $HOME/ready' },
    agents: ["x"],
    // On a branch of its own, x meets no y, so there it goes wrong by itself.
    work: (request) => (wasTold(request, /was not merged/) ? "touch x y peace" : "touch x y"),
  }),
  expectDelivered: expectPublished,
};

/**
 * Returns a function that creates the project. Tasks that are not among the `agents` are commands, which cost far less. The
 * agent `unsure` is a sixth task, which ends blocked. `work` may give the agents another command for each request. A `slow`
 * check lasts long enough for several to overlap. With `hold: "agents"`, the gate holds the agents in mid-work.
 */
export function fiveTasks({ settings = {}, agents, work, slow }) {
  return async ({ hold }) => {
    const gate = await createGate();
    const project = await createProject({ list: "" }).model((request) => {
      const id = request.said[0].split("\n")[0];
      const call = untilItGoesWell(request, work?.(request) ?? WORK[id] ?? "touch draft");
      if (call) return call;
      if (id === "unsure") return say("Which colour?\n\nOutcome: blocked");
      return hold === "agents" ? gate.before(say())() : say();
    });
    const tasks = [...new Set([...Object.keys(WORK), ...agents])].map((id) => ({
      id,
      ...(agents.includes(id) ? { prompt: id } : { command: WORK[id] }),
      after: id === "docs" ? (settings.separate ? ["a"] : ["a", "b"]) : [],
    }));
    const check = checking(slow ? `sleep 0.4 && ${RULE}` : RULE);
    project.write({ "../plan.json": JSON.stringify({ ...settings, check, tasks }) });
    if (settings.withChanges) project.write({ list: "0\n", mine: "uncommitted" });
    return { project, gate, run: ["run", "-f", "../plan.json"] };
  };
}

function expectLanded(project, { landed, tasks }, { inParts }) {
  expect([landed, project.landedTasks().sort()]).toEqual([true, IDS]);
  expect([project.git("ls-files"), project.read("list"), project.read("docs")]).toEqual([
    "docs\nlist\npeace\nx\ny",
    "a\nb\n",
    "a\nb\n",
  ]);
  const landings = expectCheckedLandings(project, tasks);
  if (!inParts) expect(landings).toHaveLength(1);
}

function expectApplied(project, { landed }) {
  expect([landed, project.git("rev-list", "--count", "main")]).toEqual([true, "1"]);
  expect(project.git("status", "--porcelain")).toBe(" M list\n?? docs\n?? mine\n?? peace\n?? x\n?? y");
  expect(["list", "docs", "mine"].map((file) => project.read(file))).toEqual(["0\na\nb\n", "0\na\nb\n", "uncommitted"]);
  expect(project.read("../home/passed")).toContain(
    project.sh("export GIT_INDEX_FILE=../index; git add -A; git write-tree"),
  );
}

function expectPublished(project) {
  expect([project.git("rev-list", "--count", "main"), project.git("status", "--porcelain")]).toEqual(["1", ""]);
  const branches = IDS.map((id) => `pr/${id}`);
  expect(project.git("branch", "--list", "--format=%(refname:short)", "pr/*").split("\n")).toEqual(branches);
  expect(branches.map((branch) => project.landedTasks(branch).join())).toEqual(["a", "b", "a,docs", "x", "y"]);
  for (const branch of branches) {
    expect(project.read("../home/passed")).toContain(project.git("rev-parse", `${branch}^{tree}`));
    expect(project.read("../home/ready")).toContain(`${branch}\n`);
  }
}
