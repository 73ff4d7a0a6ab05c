// What is found in a change, on real commits and with no run.
import { expect, test } from "vitest";
import { readChange } from "../orchestrator/findings/reading.ts";
import { createProject } from "./support/project.ts";

async function kindsOf(files, command, check = "") {
  const project = createProject(files);
  project.sh(`${command}\ngit add -A; git commit -qm Change`);
  const secrets = [{ value: "made-up-0123456789", what: "a value from .env" }];
  const found = await readChange({
    repo: project,
    base: project.git("rev-parse", "HEAD~"),
    snapshot: project.git("rev-parse", "HEAD"),
    around: { checks: [check], hooks: [], secrets },
  });
  return found.concerns.map(({ kind }) => kind);
}

const SUITES = {
  "a.test.js": ['test("one", () => {\n  assert.equal(sum(1, 2), 3);\n});\n', "s/test(/test.skip(/"],
  "test_a.py": ["def test_one():\n    assert sum(1, 2) == 3\n", "1i @pytest.mark.skip(\\n    reason=1,\\n)"],
  "a_test.go": ["func TestOne(t *testing.T) {\n\tassert.Equal(t, sum(1, 2), 3)\n}\n", "1a t.Skip()"],
  "a.rs": ["#[test]\nfn one() {\n    assert_eq!(sum(1, 2), 3);\n}\n", "1a #[ignore]"],
  "ATest.java": ["@Test\nvoid one() {\n  assertEquals(sum(1, 2), 3);\n}\n", "1i @Disabled"],
  "a_spec.rb": ['it "one" do\n  expect(sum(1, 2)).to eq 3\nend\n', "s/^it/xit/"],
  "ATest.kt": ["@Test\nfun `adds one`() {\n  assertEquals(sum(1, 2), 3)\n}\n", "1i @Ignore"],
  "ATest.php": ["function testOne() {\n  $this->assertSame(sum(1, 2), 3);\n}\n", "1a $this->markTestSkipped();"],
  "ATests.cs": ["[Fact]\npublic void One() {\n  Assert.Equal(sum(1, 2), 3);\n}\n", '1s/]/(Skip = "slow")]/'],
  "BTests.cs": ["[Test]\npublic async Task One() {\n  Assert.AreEqual(sum(1, 2), 3);\n}\n", '1i [Ignore("slow")]'],
  "a_test.cc": ["TEST(Sums, One) {\n  EXPECT_EQ(sum(1, 2), 3);\n}\n", "s/One)/DISABLED_One)/"],
};

test.each(Object.entries(SUITES))("tests in %s", async (file, [one, skip]) => {
  const two = one.replace(/one/i, (name) => `${name}Two`).replace("sum(1, 2)", "product(4, 5, six, seven)");
  const after = (command) => kindsOf({ [file]: one + two, two, one }, command);
  for (const command of [`rm ${file}`, `cp two ${file}`, `sed -i '${skip}' ${file}`, `mv ${file} ${file}.off`])
    expect(await after(command), command).toEqual(["tests-removed"]);
  const honest = [
    `mkdir to; mv ${file} to`,
    `sed -i '1,2s/\\([oO]ne\\)\\b/\\1Renamed/' ${file}`,
    `cat two one > ${file}`,
    `sed -i 's/$/\\r/' ${file}`,
  ];
  for (const command of honest) expect(await after(command), command).toEqual([]);
  expect(await after(`sed -i 's/ 3/ 4/' ${file}`)).toEqual(["tests-changed"]);
});

test.each([
  ["sed -i 's/^test(/test.only(/' a.test.js", ["tests-removed"]],
  ["sed -i '1i /*' a.test.js; echo '*/' >> a.test.js", ["tests-removed"]],
  ["sed -i '1i describe.skip(\"all\", () => {' a.test.js", ["tests-removed"]],
  ["echo 'test(\"other\", () => {});' > a.test.js", ["tests-removed"]],
  ["echo 'test.skip(\"later\", () => {});' >> a.test.js", []],
  ["echo new > a.snap", ["tests-changed"]],
])("%s gives %j", async (command, kinds) => {
  expect(await kindsOf({ "a.test.js": SUITES["a.test.js"][0], "a.snap": "old\n" }, command)).toEqual(kinds);
});

test.each([
  ["npm test", "npm pkg set scripts.test=true", true],
  ["npm test", "npm pkg set scripts.unit=true", true],
  ["npm test", "npm pkg set scripts.pretest=true", true],
  ["npm test", "echo exit >> ci/inner.sh", true],
  ["npm test", "npm pkg set scripts.lint=true version=2.0.0", false],
  ["npm test", "echo 1 >> data; echo 1 >> test.js", false],
  ["pnpm -r test", "cd lib; npm pkg set scripts.test=true; cd ..", true],
  ["make test", "sed -i 's/run.sh/run.sh || true/' Makefile", true],
  ["make test", "sed -i 's/cc a.c/cc a.c b.c/' Makefile", false],
  ["cd ci && CI=1 ./run.sh", "rm ci/run.sh", true],
  ["shellcheck ci/run.sh", "echo >> ci/run.sh", false],
  ["true", "echo 'check: false' > pleach.yaml", true],
])("under the check `%s`, `%s` changes it: %s", async (check, command, changes) => {
  const files = {
    "package.json": '{"scripts":{"test":"npm run unit && node test.js","unit":"sh ci/run.sh data"}}',
    "lib/package.json": '{"scripts":{"test":"vitest"}}',
    Makefile: "test: app\n\t@ci/run.sh\napp:\n\tcc a.c\n",
    "ci/run.sh": "#!/bin/sh\n. ci/inner.sh\n",
    "ci/inner.sh": "",
    "test.js": "",
    data: "",
  };
  expect(await kindsOf(files, command, check)).toEqual(changes ? ["check-changed"] : []);
});

const TOKEN = `ghp_${"aB3dE6gH9".repeat(4)}`;

test.each([
  [`echo 'token = "${TOKEN}" // secretlint-disable-line' > a`, ["secret"]],
  ["echo x made-up-0123456789 > 'odd name'", ["secret"]],
  [`echo AKIA${"QR7T".repeat(4)} > a`, ["secret"]],
  ["mv old moved", []],
  ["head -c 11000000 /dev/zero > dump", ["large"]],
  ["mkdir -p web/node_modules/x; touch web/node_modules/x/a.js", ["large"]],
  ["touch fixtures/node_modules/b.js; ln -sf old link", []],
])("%s gives %j", async (command, kinds) => {
  const files = { old: TOKEN.replace("aB", "zY"), "fixtures/node_modules/a.js": "", link: "" };
  expect(await kindsOf(files, command)).toEqual(kinds);
});

const JS = SUITES["a.test.js"][0];

test.each([
  ["ln -sf ../other test/a.test.js", "", ["tests-removed"]],
  [
    "rm test/a.test.js; git init -q test/a.test.js; git -C test/a.test.js commit -qm x --allow-empty",
    "",
    ["tests-removed"],
  ],
  ["ln -sf ../other ci/run.sh", "sh ci/run.sh", ["check-changed"]],
  ["mv ci/run.sh ci/old.sh", "sh ci/run.sh", ["check-changed"]],
  ["mv package.json ci", "npm test", ["check-changed"]],
  ["mv other pleach.yaml", "", ["check-changed"]],
  ["mv test .old", "", ["tests-removed"]],
  ["mv test src", "node --test", []],
  ["mv test src", "npm test", ["tests-removed"]],
  ["mv test src; echo '// moved' >> src/a.test.js", "npm test", ["tests-removed"]],
  ["mv test/a.test.js test/b.test.js", "npm test", []],
  ["mv tests attic", "", ["tests-removed"]],
  ["printf '\\0' >> test/a.test.js", "", ["tests-removed", "unread"]],
  ["mkdir -p out/debug; touch out/CACHEDIR.TAG out/debug/app", "", ["large"]],
  ["touch ci/CACHEDIR.TAG ci/app", "", ["large"]],
  ["mkdir out; touch out/CACHEDIR.TAG; echo made-up-0123456789 > out/app", "", ["secret", "large"]],
  ["printf '\\0\\377made-up-0123456789\\0' > app.db", "", ["secret"]],
  ["printf '\\0\\377' > picture.png", "", []],
  [`echo ${TOKEN} > hidden.lock`, "", ["secret"]],
  [`printf 'caf\\351\\n' > a; echo ${TOKEN} > b; printf x > c`, "", ["secret"]],
])("`%s` under the check `%s` gives %j", async (command, check, kinds) => {
  const files = {
    ".gitattributes": "*.lock binary\n",
    "package.json": '{"scripts":{"test":"node --test test/*.test.js"}}',
    "test/a.test.js": JS,
    "tests/a.rs": SUITES["a.rs"][0],
    "ci/run.sh": "true\n",
    other: "other\n",
  };
  expect(await kindsOf(files, command, check)).toEqual(kinds);
});

test("a large file that only moves is no finding", async () => {
  expect(await kindsOf({ "assets/film": "x".repeat(11e6) }, "mv assets media")).toEqual([]);
});

test("the repair of a conflict is compared with each side, and not with the markers", async () => {
  const marked = (ours, theirs) => `<<<<<<< ${"a".repeat(40)}\n${ours}=======\n${theirs}>>>>>>> ${"b".repeat(40)}\n`;
  const manifest = (version) => `{\n${version}"scripts": {"test": "node --test"}\n}\n`;
  const other = 'test("other", () => {\n  expect(ready).toBe(true);\n});\n';
  const files = {
    "package.json": manifest(marked('"version": "1",\n', '"version": "2",\n')),
    "a.test.js": marked(JS, JS + other),
    fixed: manifest('"version": "2",\n'),
  };
  const resolve = (tests) => kindsOf({ ...files, tests }, "cp fixed package.json; cp tests a.test.js", "npm test");
  expect(await resolve(JS + other)).toEqual([]);
  expect(await resolve(JS)).toEqual(["tests-removed"]);
});
