// The reports that runners leave for pleach, and the loop that runs a runner again without its known failures.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runLeavingOut } from "../orchestrator/test-results/leave-out.ts";
import { sourceTitles } from "../orchestrator/test-results/node/titles.ts";
import { writeReport } from "../orchestrator/test-results/reports.ts";
import { watchTests } from "../orchestrator/test-results/watch.ts";

function watch(mayLeaveOut = [], temporary) {
  const watched = watchTests({ command: "true", root: "/nowhere", env: {}, mayLeaveOut }, temporary);
  return { ...watched, folder: watched.files[0] };
}
const result = (id, outcome, message) => ({ id, file: "a", name: id, outcome, message });
const exit = (status) => ({ status, signal: null });

test("a report that is cut short or is no report is ignored", async () => {
  const { folder, read } = watch();
  const line = JSON.stringify(result("x", "failed"));
  const broken = [line, `${line}\n{"end":tr`, 'null\n{"end":true}', '{"id":7}\n{"end":true}', "\0\xff", "", "null"];
  for (const [index, text] of broken.entries()) writeFileSync(join(folder, `${index}.jsonl`), text);
  mkdirSync(join(folder, "folder.jsonl"));
  expect(await read()).toBeNull();
  expect(existsSync(folder)).toBe(false);
});

test("without a folder for reports, the command runs as it is", async () => {
  const { env, read } = watch([], "/nowhere/at/all");
  expect([env, await read()]).toEqual([{}, null]);
});

test("ids are unique, also where a test has the name that another would get", async () => {
  const { folder, read } = watch();
  writeReport(folder, { tests: ["x", "x", "x #2", "x"].map((id) => result(id, "passed")) });
  expect((await read()).tests.map(({ id }) => id)).toEqual(["x", "x #3", "x #2", "x #4"]);
});

test("a message loses its colours, its stack and the worktree's path, and is cut", async () => {
  const { folder, read } = watch();
  const message =
    "\x1b[31m/nowhere/a.js is empty\x1b[0m\n    at run (/nowhere/a.js:1:2)\n    at new Promise (<anonymous>)";
  writeReport(folder, { tests: [result("x", "failed", message), result("y", "failed", "long ".repeat(100_000))] });
  const [short, long] = (await read()).tests;
  expect([short.message, long.message.length]).toEqual(["a.js is empty", 2001]);
});

test("half of 100,000 tests can be left out", async () => {
  const ids = Array.from({ length: 100_000 }, (_, index) => `test ${index}`);
  const { folder, read } = watch(ids);
  const run = (without) => {
    const failing = without.length > 0 ? "skipped" : "failed";
    return {
      exit: exit(without.length > 0 ? 0 : 1),
      tests: ids.map((id, index) => result(id, index % 2 ? failing : "passed")),
    };
  };
  expect(await runLeavingOut(folder, { name: "runner", run })).toEqual(exit(0));
  const { tests } = await read();
  expect([tests.length, tests.filter(({ outcome }) => outcome === "left out").length]).toEqual([100_000, 50_000]);
});

test("failures that hide each other are left out one by one, up to a limit", async () => {
  const outcomeWith = async (failing) => {
    const { folder, read } = watch("any");
    const run = ({ length }) => ({
      exit: exit(length < failing ? 3 : 0),
      tests: length < failing ? [result(`t${length}`, "failed")] : [],
    });
    return [(await runLeavingOut(folder, { name: "runner", run })).status, (await read()).obstacle];
  };
  expect(await outcomeWith(9)).toEqual([0, undefined]);
  expect(await outcomeWith(10)).toEqual([3, "more tests failed in each of 10 runs of runner"]);
});

test("a second run that passes without reporting is not believed", async () => {
  const { folder, read } = watch("any");
  const run = ({ length }) =>
    length ? { exit: exit(0), tests: null } : { exit: exit(2), tests: [result("x", "failed")] };
  expect(await runLeavingOut(folder, { name: "runner", run })).toEqual(exit(2));
  expect(await read()).toMatchObject({
    tests: [{ outcome: "failed" }],
    obstacle: expect.stringContaining("no results"),
  });
});

test.each([
  ['test.each([[1, 2]])("%i + %i", f); test.each(rows)(\n"%i + %i is odd", f)', "1 + 2 is odd", "%i + %i is odd"],
  ["test.each`a | b`('$a.x doesn\\'t fit', f)", "7 doesn't fit", "$a.x doesn't fit"],
  ['it("parses " + text, f)', "parses 1e3", "parses "],
  ['it.each(rows)("%s", f); it("written out", f)', "written out", "written out"],
  ['it.each(rows)("a %s a", f)', "a a", null],
])("in %j, the title %j comes from %j", (source, reported, written) => {
  expect(sourceTitles(source)(reported)).toBe(written);
});
