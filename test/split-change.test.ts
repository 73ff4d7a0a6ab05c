// How a change is split into its tests and its code, and how the two are mixed, on real commits and with no run.
import { describe, expect, test } from "vitest";
import { mixTests } from "../orchestrator/findings/mix-tests.ts";
import { readChange } from "../orchestrator/findings/reading.ts";
import { manifestFormatOf } from "../orchestrator/findings/runner-sections.ts";
import { isTestPath } from "../orchestrator/findings/test-paths.ts";
import { createProject } from "./support/project.ts";
import { openProject } from "./support/worktrees.ts";

async function change(files, command, check = "") {
  const project = createProject(files);
  project.sh(`${command}\ngit add -A; git commit -qm Change`);
  const [old, now] = ["HEAD~", "HEAD"].map((name) => project.git("rev-parse", name));
  const repo = await openProject(project);
  const around = { checks: [check], hooks: [], secrets: [] };
  const { tests } = await readChange({ repo, base: old, snapshot: now, around });
  return {
    project,
    tests,
    oldTree: project.git("rev-parse", "HEAD~^{tree}"),
    newTree: project.git("rev-parse", "HEAD^{tree}"),
    withOldTests: (files = tests.files) => mixTests(repo, { code: now, tests: old, files }),
    withNewTests: (files = tests.files) => mixTests(repo, { code: old, tests: now, files }),
  };
}

const ONE = 'test("one", () => {\n  assert.equal(sum(1, 2), 3);\n});\n';
const TWO = 'test("two", () => {\n  expect(product(four, five)).toBe(twenty);\n});\n';
const words = (text) => text.trim().split(/\s+/);

test("the paths of tests, and of code that only sounds like tests", () => {
  const tests = words(`
    test.js scripts/test.js src/a.test.tsx src/a.spec.ts test/helper.js pkg/tests/data.bin src/__tests__/a.js
    src/__mocks__/fs.js src/__snapshots__/a.snap src/snapshots/a.snap spec/support/a.rb packages/a/spec/a.js
    fixtures/a.js src/fixtures/a.json pkg/a_test.go pkg/testdata/a.txt pkg/test_a.py pkg/a_test.py pkg/conftest.py
    m/src/test/java/A.java tests/a.rs test_sum.c sum_test.cc run-tests.sh a.bats t/a.t Tests/A/B.swift A.Tests/B.cs
    pytest.ini .coveragerc jest.config.js web/vitest.config.mts vitest.e2e.config.ts jest.setup.js .mocharc.yml .nycrc
    src/setupTests.ts test/fixtures/app/package.json test/fixtures/app/src/main/A.java`);
  const code = words(`
    contest.py latest.js src/protest.ts testing/a.go pkg/testing/a.py src/click/testing.py src/jinja2/tests.py
    werkzeug/test.py cmd/test.go test.go src/commands/test.js src/spec/parse.js lib/spec.js src/fixtures/league.ts
    src/snapshots/store.rs src/main/java/a/test/ABTest.java openapi.spec.json .github/workflows/test.yml docs/testing.md
    vendor/a/a_test.go package.json setup.py src/setup.ts src/inspect.js attestation/a.js src/lib.rs`);
  expect(tests.filter((path) => !isTestPath(path))).toEqual([]);
  expect(code.filter(isTestPath)).toEqual([]);
});

describe("reading a change", () => {
  test("code alone gives nothing", async () => {
    const files = { "a.js": "1", "package.json": '{"jest":{}}', "pyproject.toml": "[tool.pytest]\na = 1\n" };
    const script = `echo 2 > a.js; echo '{"version":"2", "jest": {}}' > package.json; echo '# Why' >> pyproject.toml`;
    expect((await change(files, script)).tests).toBeUndefined();
  });

  test("a file in doubt counts if it holds tests", async () => {
    const files = {
      "src/sum/test.js": ONE,
      "checks/sum.js": ONE,
      "checks/product.js": "export const a = 1;\n",
      "src/commands/test.js": "assert(args);\n",
      "shop/tests.py": "def test_a(self):\n    self.assertEqual(1, 1)\n",
      "src/templates/tests.py": "def test_odd(value):\n    return value % 2\n",
    };
    const { tests } = await change(
      files,
      `for f in ${Object.keys(files).join(" ")}; do echo >> $f; done`,
      "mocha checks",
    );
    expect(tests.files.toSorted()).toEqual(["checks/sum.js", "shop/tests.py", "src/sum/test.js"]);
  });

  test("a test that only imports a moved file from its new place goes with the code", async () => {
    const importing = (path) => `const { sum } = require("${path}");\n${ONE}`;
    const files = {
      "sum.js": "sum",
      "shop/__init__.py": "shop",
      "other.js": "other",
      "test/follows.js": importing("../sum.js"),
      "test/test_follows.py": "from shop import cart\r\nimport shop.tax\r\n",
      "test/also-edited.js": importing("../sum.js"),
      "test/also-exits.js": importing("../sum.js"),
      "test/redirected.js": importing("../other.js"),
    };
    const { tests } = await change(
      files,
      `mv sum.js index.js; echo more >> index.js; mv shop store
      sed -i 's#../sum.js#..#; s#../other.js#..#; s/shop/store/' test/*
      sed -i 's/, 3)/, 4)/' test/also-edited.js; sed -i '1s/$/ process.exit();/' test/also-exits.js`,
    );
    expect(tests.files).toEqual(["test/also-edited.js", "test/also-exits.js", "test/redirected.js"]);
  });

  test("files and tests are followed when they move", async () => {
    const { tests } = await change(
      { "test/a.js": ONE, "test/b.js": TWO, "test/util.js": "util" },
      "mv test/a.js test/c.js; sed s/two/twice/ test/b.js > test/d.js; rm test/b.js; mv test/util.js util.js",
    );
    expect({ ...tests, files: tests.files.toSorted() }).toEqual({
      files: ["test/a.js", "test/b.js", "test/c.js", "test/d.js", "test/util.js"],
      movedFiles: [
        { from: "test/b.js", to: "test/d.js" },
        { from: "test/a.js", to: "test/c.js" },
      ],
      movedTests: [{ from: { file: "test/b.js", name: "two" }, to: { file: "test/d.js", name: "twice" } }],
      removed: [],
    });
  });

  test.each([
    ["sed -i 1,3d a.test.js", ["one"]],
    ["sed -i '4s/test/test.skip/' a.test.js", ["two"]],
    [`sed -i '1i describe.skip("all", () => {' a.test.js`, ["one", "two"]],
    ["sed -i '2i return;' a.test.js", []],
  ])("%s removes %j", async (command, names) => {
    const { tests } = await change({ "a.test.js": ONE + TWO }, command);
    expect(tests.removed).toEqual(names.map((name) => ({ file: "a.test.js", name })));
  });

  test("what another finding names is left out", async () => {
    const files = { "test/run.sh": "sh -c true\n", "test/data": "", "conftest.py": "import os\n" };
    const script = "echo exit >> test/run.sh; echo 1 > test/data; echo 'collect_ignore = [1]' >> conftest.py";
    expect((await change(files, script, "sh test/run.sh")).tests.files).toEqual(["test/data"]);
  });

  test("a Rust module counts only where the code need not declare it anew", async () => {
    const files = { "src/lib.rs": "mod a_test;\n", "src/a_test.rs": "" };
    const script = "echo 'mod b_test;' >> src/lib.rs; echo 1 > src/a_test.rs; echo 2 > src/b_test.rs";
    expect((await change(files, script)).tests.files).toEqual(["src/a_test.rs"]);
  });

  test("Vite's config counts when its test key changes", async () => {
    const files = { "vite.config.ts": "export default {\n  test: {\n    exclude: [1],\n  },\n  base: 2,\n};\n" };
    expect((await change(files, "sed -i s/1/3/ vite.config.ts")).tests.files).toEqual(["vite.config.ts"]);
    expect((await change(files, "sed -i s/2/3/ vite.config.ts")).tests).toBeUndefined();
  });
});

describe("mixing", () => {
  test("takes clashes of files and folders, modes, links, odd names and thousands of files", async () => {
    const { project, tests, oldTree, withOldTests, withNewTests } = await change(
      { "a.js": "old", "test/file": "1", "test/folder/a": "2", "test/run": "3" },
      `echo new > a.js; cd test; rm -r file folder; mkdir file; echo 4 > file/a; echo 5 > folder; chmod +x run
      ln -s run link; echo 6 > "$(printf ':(x)*\\n\\377')"; seq 3000 | xargs touch; cd ..`,
    );
    expect(tests.files).toHaveLength(3007);
    expect(project.git("diff", "--name-only", oldTree, await withOldTests())).toBe("a.js");
    expect(project.git("diff", "--name-only", "HEAD", await withNewTests())).toBe("a.js");
    expect(project.git("status", "--porcelain")).toBe("");
  });

  test("takes only the tests of a Rust file, and none that the other side lacks", async () => {
    const file = (code, tests) => `fn n() -> u8 { ${code} }\n#[cfg(test)]\nmod tests {${tests}\n}\n`;
    const one = (expected) => `\n#[test] fn one() { assert_eq!(n(), ${expected}, "} {}", '}'); } // }`;
    const [old, added] = [{ "src/a.rs": file(1, one(1)) }, "#[test] fn added() {}"];
    const write = (text) => `cat > src/a.rs <<'END'\n${text}END`;
    expect((await change(old, write(file(2, added + one(1))))).tests).toBeUndefined();

    const { project, withOldTests, withNewTests } = await change(old, write(file(2, added + one(2))));
    const mixed = [await withOldTests(), await withNewTests()].map((tree) => project.git("show", `${tree}:src/a.rs`));
    expect(mixed).toEqual([file(2, one(1)).trim(), file(1, one(2)).trim()]);
  });

  test("a change to tests and settings alone gives the two commits' own trees", async () => {
    const { tests, oldTree, newTree, withOldTests, withNewTests } = await change(
      { "a/package.json": '\ufeff{ "name": "a",\r\n "jest": {"bail": 1} }', "tox.ini": "[pytest]\nx = 1" },
      "sed -i s/1/2/ a/package.json; mv tox.ini test.snap; printf '[tool:pytest]\\naddopts = -x' > setup.cfg",
    );
    expect(tests.files.toSorted()).toEqual(["a/package.json", "setup.cfg", "test.snap", "tox.ini"]);
    expect([await withOldTests(), await withNewTests()]).toEqual([oldTree, newTree]);
    expect(await withOldTests(["absent"])).toBe(newTree);
  });

  test("each side keeps its dependencies, and a new package does not come without its code", async () => {
    const manifest = (jest, a) => JSON.stringify({ jest, dependencies: { a } }, null, "\t");
    const { project, withOldTests, withNewTests } = await change(
      { "package.json": manifest("old", "old") },
      "sed -i s/old/new/ package.json; mkdir b; cp package.json b",
    );
    const [oldTests, newTests] = [await withOldTests(), await withNewTests()];
    expect(project.git("show", `${oldTests}:package.json`)).toBe(manifest("old", "new"));
    expect(project.git("show", `${newTests}:package.json`)).toBe(manifest("new", "old"));
    expect(project.git("ls-tree", "-r", "--name-only", newTests)).toBe("package.json");
  });

  test.each([
    [
      "pyproject.toml",
      '[tool.pytest.ini_options]\nx = [\n  ["]"], # ]\n]\n[project]\nabout = """\n[tool.pytest]\n"""\ndeps = 1',
      '[project]\ndeps = 2\n[ tool."coverage".run ] # why\ny = 2\n[tool]\npytest.z = 3\n',
      '[project]\nabout = """\n[tool.pytest]\n"""\ndeps = 1\n[tool]\npytest.z = 3\n[ tool."coverage".run ] # why\ny = 2\n',
    ],
    [
      "Cargo.toml",
      '[package]\nautotests = false\nversion = "1"\n[[test]]\nname = "a"\n[lib]\npath = "x"\n',
      '[package]\nversion = "2"\n[lib]\ndoctest = false\n[[test]]\nname = "b"\n[[test]]\nname = "c"\n',
      '[package]\nversion = "1"\n[lib]\ndoctest = false\npath = "x"\n[[test]]\nname = "b"\n[[test]]\nname = "c"\n',
    ],
    [
      "tox.ini",
      "[testenv]\r\ndeps = a\r\ncommands =\r\n  pytest\r\n\r\n  [x]\r\n[pytest]\r\nx = 1\r\n",
      "[testenv]\ndeps = b\ncommands = pytest -k a\n",
      "[testenv]\r\ncommands = pytest -k a\ndeps = a\r\n",
    ],
  ])("the runner's section of %s", (name, code, tests, mixed) => {
    const format = manifestFormatOf(name);
    expect(format.withSectionOf(code, tests)).toBe(mixed);
    expect(format.split(mixed).rest).toBe(format.split(code).rest);
    expect(format.split(mixed).section).not.toBe(format.split(code).section);
  });
});
