// The trial of a guessed check on the base, in a run and in `init`. test/core/gates.test.ts has the decisions.
// @module-tag full

import { beforeEach, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { plan } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";

beforeEach(() => needs("make"));

/** A project with these targets in its Makefile, each of which its CI runs. */
function withTargets(targets, files = {}) {
  const steps = Object.keys(targets).map((name) => ({ run: `make ${name}` }));
  const rules = Object.entries(targets).map(([name, recipe]) => `${name}:\n\t${String(recipe)}\n`);
  const workflow = { on: ["pull_request"], jobs: { ci: { "runs-on": "ubuntu-latest", steps } } };
  return createProject({ Makefile: rules.join(""), ".github/workflows/ci.yml": stringify(workflow), ...files });
}

const GATES = {
  test: "true",
  typecheck: "echo >> ~/typechecks; false",
  build: "echo built > source",
  lint: "grep -qx clean source",
};

test("a gate that holds keeps work out, and those that do not are named and never run again", async () => {
  const project = withTargets(GATES, { source: "clean\n" });
  const tasks = { bad: "echo dirty > source", good: "touch good" };
  const { states, notices, check } = await project.run(plan(tasks));

  expect([states, check]).toEqual([{ bad: "failed", good: "merged" }, "export CI=true && make test && make lint"]);
  expect(notices.join("\n")).toMatch(/out `make typecheck`, which exited[^]*out `make build`, which changes source/);
  // The second run of it was the try against a flake.
  expect(project.read("../home/typechecks")).toBe("\n\n");
});

test("a guessed check cannot push, even where the guess does not see that it would", async () => {
  const project = withTargets({ test: "true", lint: "sh ~/hidden" });
  project.write({ "../home/hidden": "git push origin HEAD:refs/heads/site" });
  project.sh("git init -q --bare ../origin; git remote add origin $PWD/../origin");
  const { ok, notices } = await project.run(plan({ a: "touch a" }));

  expect([ok, project.git("ls-remote", "origin")]).toEqual([true, ""]);
  expect(notices.join("\n")).toContain("out `make lint`, which exited");
});

test("a run that is killed while it tries a gate still has that gate when it resumes", async () => {
  const wait = await createGate();
  const project = withTargets({ test: "true", lint: "sh ~/wait; test ! -e bad" });
  project.write({ "../home/wait": wait.command });
  const { pid } = await project.run(plan({ bad: "touch bad" }), "--detach");
  await wait.reached();
  process.kill(pid, "SIGKILL");
  await expect.poll(() => project.processes()).toEqual([]);
  wait.open();

  const { tasks, check } = await project.json("resume");
  expect([tasks[0].state, check, project.read("bad")]).toEqual(["failed", expect.stringContaining("make lint"), null]);
});

test("init writes what held, leaves no run behind, and names a manifest that the trial did not see", async () => {
  const project = withTargets(GATES, { source: "clean\n" });
  project.sh("echo '# edited' >> Makefile");
  const { exitCode, stdout } = await project.pleach("init");

  expect([exitCode, parse(project.read("pleach.yaml"))]).toEqual([
    0,
    { check: "export CI=true && make test && make lint" },
  ]);
  expect(stdout).toMatch(/uncommitted changes to Makefile[^]*left out[^]*make typecheck[^]*make build[^]*has passed/);
  expect((await project.pleach("status")).stderr).toContain("no runs yet");
});

test("init writes the tests alone if they fail, and --dry-run runs and writes nothing", async () => {
  const project = withTargets({ test: "touch ~/ran; false", lint: "true" });
  expect(await project.json("init", "--dry-run")).toMatchObject({ check: expect.stringContaining("make lint") });
  expect([project.read("pleach.yaml"), project.read("../home/ran")]).toEqual([null, null]);

  expect(await project.json("init")).toMatchObject({ trial: "failed", check: "export CI=true && make test" });
});

test("init leaves nothing behind when its terminal is closed", async () => {
  const wait = await createGate();
  const project = withTargets({ test: "sh ~/wait" });
  project.write({ "../home/wait": wait.command });
  const running = project.pleach("init");
  await wait.reached();
  running.kill("SIGHUP");
  await running;

  expect([project.read("pleach.yaml"), project.processes()]).toEqual([null, []]);
  expect((await project.pleach("status")).stderr).toContain("no runs yet");
});
