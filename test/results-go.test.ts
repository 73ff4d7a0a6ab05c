// The results of `go test`, on the real go.
// @module-tag full

import { join } from "node:path";
import { expect, test } from "vitest";
import { needs } from "./support/needs.ts";
import { ROOT } from "./support/project.ts";
import { watchedProject } from "./support/watched.ts";

const source = (body, ...imports) =>
  `package p\nimport (${["testing", ...imports].map((name) => `"${name}"`).join("; ")})\n${body}\n`;
const fn = (name, body = "") => `func ${name}(t *testing.T) { ${body} }\n`;
const ROWS = fn(
  "TestRows",
  't.Run("a (b)", func(t *testing.T) { t.Error("1 is not 2") }); t.Run("c", func(t *testing.T) {})',
);
const withoutTimes = (output) => output.replace(/[\d.]+s\b/g, "");

function module(files) {
  needs("go");
  const env = { GOCACHE: join(ROOT, "node_modules/.cache/go"), GOPROXY: "off", GOTOOLCHAIN: "local" };
  return watchedProject({ "go.mod": "module example.invalid/app\n\ngo 1.19\n", ...files }, env);
}

test("names each test by its package's folder, and prints what go prints", async () => {
  const { check, unwatched } = module({
    "root_test.go": source(fn("TestRoot", 't.Log("quiet")')),
    "a/a_test.go": source(ROWS + fn("TestOff", "t.Skip()")),
    "none/none.go": "package none\n",
  });
  const result = await check("go test -count=1 ./...");
  expect([result.how, result.outcomes]).toEqual([
    "exited with status 1",
    { TestRoot: "passed", "a > TestRows/a_(b)": "failed", "a > TestRows/c": "passed", "a > TestOff": "skipped" },
  ]);
  expect(result.test("a > TestRows/a_(b)")).toMatchObject({
    file: "a/a_test.go",
    name: "TestRows",
    family: "a > TestRows",
    message: "a_test.go:3: 1 is not 2",
  });
  const lines = ({ output }) => withoutTimes(output).split("\n").sort();
  for (const command of ["go test -count=1 ./...", "go test -count=1 -v .", "go test -count=1 -cover ."])
    expect(lines(await check(command)), command).toEqual(lines(await unwatched(command)));
  const json = await check("cd a && go test -json -run TestOff");
  expect([json.outcomes, JSON.parse(json.output.trim().split("\n").at(-1)).Action]).toEqual([
    { "a > TestOff": "skipped" },
    "pass",
  ]);
});

test("a package that go has cached is still cached, and still reported", async () => {
  const { check } = module({ "a/a_test.go": source(fn("TestIt")) });
  await check("go test ./...");
  const { output, outcomes } = await check("go test ./...");
  expect([output, outcomes]).toEqual([expect.stringContaining("(cached)"), { "a > TestIt": "passed" }]);
});

test("a clean check takes no pass from go's cache, which misses what a test's own programs read", async () => {
  const runsScript = fn("TestIt", 'if exec.Command("sh", "run.sh").Run() != nil { t.Fail() }');
  const { project, check } = module({ "a_test.go": source(runsScript, "os/exec"), "run.sh": "exit 0" });
  await check("go test ./...");
  project.write({ "run.sh": "exit 1" });
  expect((await check("go test ./...")).green).toBe(true);
  expect((await check("go test ./...", [], { clean: true })).outcomes).toEqual({ TestIt: "failed" });
});

test("a known panic hides no later test, also of a name that is known in another package", async () => {
  const { check } = module({
    "a/a_test.go": source(
      fn("TestOld", 'panic("boom")') + fn("TestExits", "os.Exit(3)") + fn("TestSame", "t.Fail()"),
      "os",
    ),
    "b/b_test.go": source(fn("TestSame", "t.Fail()") + ROWS),
  });
  needs("go with -skip");
  const known = ["a > TestOld", "a > TestExits", "b > TestSame", "b > TestRows/a_(b)"];
  const broken = await check("go test ./...", known);
  expect([broken.green, broken.outcomes["a > TestSame"]], broken.output).toEqual([false, "failed"]);
  expect(broken.test("a > TestOld").message).toMatch(/^panic: boom[^\n]*$/);
  const all = await check("go test -failfast ./...", "any");
  const leftOut = all.tests.filter(({ outcome }) => outcome === "left out").map(({ id }) => id);
  expect([all.green, leftOut.sort(), all.outcomes["b > TestRows/c"]], all.output).toEqual([
    true,
    [...known, "a > TestSame"].sort(),
    "passed",
  ]);
});

test("a known subtest excuses neither its parent nor TestMain", async () => {
  const { project, check } = module({
    "a_test.go": source(fn("TestRows", 't.Run("a", func(t *testing.T) { t.Fail() }); t.Fail()')),
  });
  needs("go with -skip");
  const parent = await check("go test .", ["TestRows/a"]);
  expect([parent.green, parent.outcomes.TestRows]).toEqual([false, "failed"]);
  project.write({ "a_test.go": source(`${ROWS}func TestMain(m *testing.M) { m.Run(); os.Exit(1) }`, "os") });
  const main = await check("go test .", "any");
  expect([main.green, main.test(".").name]).toEqual([false, null]);
});

test("a package that does not build stays red", async () => {
  const { check } = module({ "a/a_test.go": source(fn("TestIt", "missing()")) });
  const result = await check("go test ./...", "any");
  expect([result.green, result.output]).toEqual([false, expect.stringContaining("undefined: missing")]);
  expect(result.tests).toMatchObject([{ id: "a", name: null, outcome: "failed" }]);
  expect(result.obstacle).toContain("does not build");
});

test("the user's own -exec and GOFLAGS still apply, and go's other commands are left alone", async () => {
  const { check } = module({
    "a_test.go": `//go:build own\n\n${source(fn("TestIt", 'if os.Getenv("WRAPPED") == "" { t.Fail() }'), "os")}`,
    "cmd/main.go": 'package main\nfunc main() { println("ran") }\n',
  });
  const result = await check("go env -w GOFLAGS=-tags=own && go run ./cmd && go test -exec 'env WRAPPED=1' ./...");
  expect([result.green, result.outcomes], result.output).toEqual([true, { TestIt: "passed" }]);
  const kept = await check("GOFLAGS='-tags=own -exec=env' go test .", "any");
  expect([kept.green, kept.obstacle]).toEqual([false, "go test runs with its own -exec"]);
  expect((await check("go test ./cmd")).tests).toEqual([]);
  expect(await check("go test -list . .")).toMatchObject({ outcomes: null, output: expect.stringContaining("TestIt") });
});

test("a go test that a test starts is left alone", async () => {
  const { check } = module({
    "a_test.go": source(fn("TestOuter", 'if exec.Command("go", "test", "./bad").Run() == nil { t.Fail() }'), "os/exec"),
    "bad/b_test.go": source(fn("TestBad", "t.Fail()")),
  });
  const result = await check("go test .", "any");
  expect([result.green, result.outcomes]).toEqual([true, { TestOuter: "passed" }]);
});
