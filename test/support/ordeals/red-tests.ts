// Runs that begin with failing tests, under Node's own test runner.
import { expect } from "vitest";
import { createProject } from "../project.ts";
import { say } from "../script.ts";
import { checking, expectCheckedLandings, untilItGoesWell, wasTold } from "./parts.ts";

const CHECK = checking("node --test");
/** A test that passes if the file of its name has the line "ripe". */
const testOf = (name) =>
  `require("node:test")("${name}", () => require("assert").match(require("fs").readFileSync("${name}", "utf8"), /^ripe$/m));\n`;
const addOnce = (line, file) => `{ grep -qx ${line} ${file} || echo ${line} >> ${file}; }`;
const filesAt = (project, commit, names) => names.map((name) => project.git("show", `${commit}:${name}`));

/**
 * `-r fix` on two failing tests. In the first round one agent fixes apple, and that lands. The other changes berry to no
 * effect, which is taken back. In the second round a third agent goes on from that change, and fixes berry.
 */
export const FIX = {
  async create() {
    const project = createProject({
      apple: "green\n",
      berry: "green\n",
      "apple.test.js": testOf("apple"),
      "berry.test.js": testOf("berry"),
    });
    await project.model((request) => {
      const [prompt] = request.said;
      const [, fruit] = /^Fix 1 failing test in (\w+)/.exec(prompt);
      const isIdle = fruit === "berry" && !prompt.includes("Another agent has tried this");
      // The test's message quotes the file, so a change to no effect has to be in another one.
      return untilItGoesWell(request, isIdle ? addOnce("why", "notes") : addOnce("ripe", fruit)) ?? say();
    });
    return { project, run: ["run", "-r", "fix", "--check", CHECK] };
  },

  expectDelivered(project, report, { inParts }) {
    expect(report).toMatchObject({
      landed: true,
      failures: [2, 1, 0],
      tests: { ran: 2, known: [], flaky: [], fixed: ["apple.test.js > apple", "berry.test.js > berry"] },
    });
    expect(report.tasks.map(({ id, state, repairs, files }) => [id, state, repairs, files])).toEqual([
      ["fix-1-1", "merged", 0, ["apple"]],
      ["fix-1-2", "discarded", 0, ["notes"]],
      ["fix-2-1", "merged", 0, ["berry", "notes"]],
    ]);
    const landings = expectCheckedLandings(project, report.tasks);
    // The soak may kill the git that lands the first round. That round's work then lands with the second's.
    if (!inParts) expect(landings).toHaveLength(2);
    expect(project.landedTasks()).toEqual(["fix-1-1", "fix-2-1"]);
    expect(project.git("diff", "--name-only", "main~2", "main~")).toBe("apple");
    expect(filesAt(project, "main", ["apple", "berry", "notes"])).toEqual(["green\nripe", "green\nripe", "why"]);
    expect(new Set(project.requests.map(({ said }) => said[0])).size).toBe(3);
  },
};

/**
 * On the base, the tests of olive and apple fail. A command fixes apple, and nobody fixes olive. An agent adds berry with its
 * test, but breaks cherry, and puts that right once it is told.
 */
export const KNOWN_FAILURES = {
  async create() {
    const tests = ["olive", "apple", "cherry"].map(testOf).join("");
    const project = createProject({ olive: "green\n", apple: "green\n", cherry: "ripe\n", "fruit.test.js": tests });
    await project.model((request) => {
      const isTold = wasTold(request, /was not merged[^]*fruit\.test\.js > cherry/);
      const berry = `echo ripe > berry && printf %s '${tests}${testOf("berry")}' > fruit.test.js`;
      return untilItGoesWell(request, `${berry} && echo ${isTold ? "ripe" : "rotten"} > cherry`) ?? say();
    });
    const tasks = [
      { id: "apple", command: "echo ripe >> apple" },
      { id: "berry", prompt: "berry" },
    ];
    project.write({ "../plan.json": JSON.stringify({ check: CHECK, knownFailures: true, tasks }) });
    return { project, run: ["run", "-f", "../plan.json"] };
  },

  expectDelivered(project, report, { inParts }) {
    expect(report).toMatchObject({
      landed: true,
      tests: { ran: 4, known: ["fruit.test.js > olive"], flaky: [], fixed: ["fruit.test.js > apple"] },
      task: {
        apple: { state: "merged", repairs: 0, files: ["apple"], findings: [] },
        berry: { state: "merged", repairs: 1, files: ["berry", "fruit.test.js"], findings: [] },
      },
    });
    expect(project.landedTasks().sort()).toEqual(["apple", "berry"]);
    const landings = expectCheckedLandings(project, report.tasks);
    if (!inParts) expect(landings).toHaveLength(1);
    // A trial may pass without any test that fails, so a tree's pass alone does not show that cherry was whole.
    for (const commit of landings) expect(filesAt(project, commit, ["olive", "cherry"])).toEqual(["green", "ripe"]);
    expect(filesAt(project, "main", ["apple", "berry"])).toEqual(["green\nripe", "ripe"]);
  },
};
