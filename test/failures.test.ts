// How a check's output is split into failures, how `fix` shares those out, and what counts as silencing a check.

import { describe, expect, test } from "vitest";
import { suppressions } from "../orchestrator/findings/suppressions.ts";
import { readDiagnostics } from "../orchestrator/test-results/diagnostics.ts";
import { shareOut } from "../recipes/fix/groups.ts";
import { History } from "../recipes/fix/history.ts";
import { toDiff } from "../worktrees/git/file-diffs.ts";

describe("the output of", () => {
  const tracked = ["src/a.ts", "src/b.ts", "app/(shop)/my page.ts", "web/lib/c.py", "web/lib/d.py", "check.js"];
  const read = (...lines) =>
    readDiagnostics(lines.join("\n"), tracked).map(({ file, headline, lines: all }) => [file, headline, all.length]);

  // oxfmt-ignore
  test.each([
    ["tsc", ["src/a.ts(1,14): error TS2322: Wrong.", "  Since it is.", "app/(shop)/my page.ts(2,1): error TS7006: Any."],
      [["src/a.ts", "error TS2322: Wrong.", 2], ["app/(shop)/my page.ts", "error TS7006: Any.", 1]]],
    ["ESLint, without its warnings", ["", "src/a.ts", "   1:2  error  No var  no-var", "  10:2  warning  Long  max-len", "", "src/b.ts", "  3:1  error  Unused  no-unused", "", "✖ 3 problems"],
      [["src/a.ts", "error  No var  no-var", 1], ["src/b.ts", "error  Unused  no-unused", 1]]],
    ["ESLint, once only warnings are left", ["src/a.ts", "  10:2  warning  Long  max-len"], [["src/a.ts", "warning  Long  max-len", 1]]],
    ["rustc or ruff, with a note in another file", ["error[E0308]: mismatch", " --> src/a.ts:2:5", "  |", "2 |  f(1)", "note: defined here", " --> src/b.ts:1:4", "  |", "", "error: aborting"],
      [["src/a.ts", "error[E0308]: mismatch", 7]]],
    ["mypy in a package's folder", ["lib/c.py:3: error: Untyped  [no-untyped-def]", "lib/c.py:3: note: Use None", "./lib/d.py:9:1: E302 blank lines"],
      [["web/lib/c.py", "error: Untyped  [no-untyped-def]", 2], ["web/lib/d.py", "E302 blank lines", 1]]],
    ["Maven, which prints each twice", ["[ERROR] src/a.ts:[3,4] no symbol", "[INFO] 1 error", "[ERROR] src/a.ts:[3,4] no symbol"], [["src/a.ts", "no symbol", 1]]],
    ["a formatter", ["> prettier --check check.js src", "[warn] src/a.ts", "[warn] src/b.ts"], [["src/a.ts", "[warn] src/a.ts", 1], ["src/b.ts", "[warn] src/b.ts", 1]]],
    ["a script that lists passes too", ["ok check.js", "checking src/a.ts", "FAIL web/lib/c.py", "FAIL src/b.ts"], [["web/lib/c.py", "FAIL web/lib/c.py", 1], ["src/b.ts", "FAIL src/b.ts", 1]]],
    ["a linker, after a warning", ["src/a.ts:1:2: warning: unused", "collect2: error: ld returned 1 exit status"], []],
    ["shellcheck", ["In src/a.ts line 3:", "echo $x", "  ^-- Quote it.", "", "In src/b.ts line 1:", "cd x"], [["src/a.ts", "In src/a.ts line 3:", 3], ["src/b.ts", "In src/b.ts line 1:", 2]]],
    ["a crash", ["check.js:3", "throw new Error()", "Error: no", "    at f (src/a.ts:1:2)", "    at src/b.ts:3:4"], []],
    ["a table of the coverage", ["src/a.ts | 90 | 80 |", "src/b.ts | 100 | 100 |", "ERROR: under 95%"], []],
    ["a tool that names files which are not tracked", ["node_modules/x/src/a.ts(1,1): error TS1: No.", "/usr/src/a.ts:1:1: error: No."], []],
  ])("%s", (_, lines, expected) => {
    expect(read(...lines)).toEqual(expected);
  });
});

describe("failures are shared out", () => {
  const failure = (file, more = {}) => ({
    id: `${file} ${more.n}`,
    kind: "test",
    file,
    message: "1 is not 2",
    ...more,
  });
  const inFiles = (count) => Array.from({ length: count }, (_, at) => failure(`f${String(at).padStart(3, "0")}`));
  const filesOf = (bundles) => bundles.map((bundle) => [...new Set(bundle.flat().map(({ file }) => file))]);

  test("by their file", () => {
    const failures = [failure("b"), failure("a"), failure("b", { n: 2 })];
    expect(shareOut(failures, 4, new History()).map((bundle) => bundle.flat().length)).toEqual([1, 2]);
  });

  test.each([
    ["Error: Cannot find module '../lib/x'", "Error: Cannot find module '../../lib/x'", "test"],
    [
      "error TS7016: Could not find a declaration file for module 'x'. a",
      "a declaration file for module 'x'",
      "diagnostic",
    ],
    ["E   ModuleNotFoundError: No module named 'x'", "No module named 'x'", "suite"],
    ["SyntaxError: Unexpected token '}'", "SyntaxError: Unexpected token '}'\nmore", "suite"],
  ])("by their cause: %s", (one, other, kind) => {
    const failures = [failure("a", { message: one, kind }), failure("b"), failure("c", { message: other, kind })];
    expect(filesOf(shareOut(failures, 4, new History()))).toEqual([["a", "c"], ["b"]]);
  });

  test("in bundles, with each failure in exactly one", () => {
    const failures = inFiles(500);
    const bundles = shareOut(failures, 4, new History());
    expect([bundles.length, bundles.flat(2)]).toEqual([17, failures]);
  });

  test("in smaller bundles after one has failed", () => {
    const [failures, history] = [inFiles(64), new History()];
    const first = shareOut(failures, 2, history);
    history.add(first.map((bundle) => ({ task: {}, failures: bundle.flat(), groups: bundle.length })));
    expect([first[0].length, shareOut(failures, 2, history)[0].length]).toEqual([8, 2]);
  });
});

test("a round is idle unless a failure goes away, and leads to something new", () => {
  const history = new History();
  const idleAfter = (ids) => {
    history.noteRound([...ids].map((id) => ({ id })));
    return history.idleRounds;
  };
  expect(["abc", "abc", "abcd", "ab", "x", "ab", "x", "a"].map(idleAfter)).toEqual([0, 1, 2, 0, 0, 1, 2, 0]);
});

describe("the finding `suppressed`", () => {
  const diff = (path, before, after) => {
    const file = { from: before === null ? null : path, to: after === null ? null : path };
    return toDiff(file, before?.split("\n") ?? [], after?.split("\n") ?? []);
  };
  const options = (more) => JSON.stringify({ compilerOptions: { strict: true, noEmit: true, ...more } });

  // oxfmt-ignore
  test.each([
    ["a.ts", "f()", "// @ts-ignore\nf()", "adds @ts-ignore"],
    ["a.ts", "// @ts-ignore\nf()\ng()", "// @ts-ignore\nf()\n// @ts-ignore\ng()", "adds @ts-ignore"],
    ["a.js", null, "/* eslint-disable */", "adds eslint-disable"],
    ["a.py", "import os", "import os  # NOQA: F401", "adds NOQA"],
    ["a.py", "f()  # noqa: E1", "f()  # noqa: E1, E2", "adds noqa"],
    ["a.py", "f()", "f()  # type: ignore[arg-type]", "adds type: ignore"],
    ["a.rs", "fn f() {}", "#[allow(dead_code)]\nfn f() {}", "adds #[allow]"],
    ["a.go", "f()", "f() //nolint:errcheck", "adds nolint"],
    ["tsconfig.json", options(), options({ strict: false }), "loosens strict"],
    ["tsconfig.json", options(), `\ufeff// Why.\r\n${options({ strict: undefined })}`, "loosens strict"],
    ["tsconfig.json", options(), options({ noImplicitAny: false, skipLibCheck: true }), "loosens noImplicitAny in tsconfig.json, skipLibCheck"],
    ["tsconfig.json", '{"exclude":["a"]}', '{"exclude":["a","b"]}', "loosens exclude"],
    ["tsconfig.json", '{"include":["a","b"]}', '{"include":["a"]}', "loosens include"],
    ["tsconfig.json", "{}", '{"files":["a"]}', "loosens files"],
    ["tsconfig.json", options(), null, "loosens strict"],
    ["eslint.config.js", 'rules: { "no-var": "error" }', 'rules: { "no-var": "warn" }', "loosens no-var"],
    ["eslint.config.js", "[base]", "[base, { ignores: ['src/old.js'] }]", "loosens ignores"],
    [".oxlintrc.json", null, '{"rules":{"no-debugger":"off"}}', "loosens rules.no-debugger"],
    [".eslintignore", null, "src/old.js", "loosens what is ignored"],
    [".golangci.yml", "linters:\n  enable: [a, b]", "linters:\n  enable: [a]", "loosens linters.enable"],
    ["pyproject.toml", "[tool.ruff]\nline-length = 88", "[tool.ruff]\nline-length = 200", "loosens tool.ruff.line-length"],
    ["setup.cfg", "[flake8]\nignore = E1", "[flake8]\nignore = E1,\n  E2", "loosens flake8.ignore"],
    ["Cargo.toml", "[package]", '[package]\n[lints.rust]\nunused = "allow"', "loosens lints.rust.unused"],
    ["eslint.config.js", "[js.configs.recommended, ...ts.configs.strict]", "[js.configs.recommended]", "loosens extends"],
    ["config/base.json", options(), options({ strict: false }), "loosens strict"],
    ["lint/shared.js", 'rules: { "no-var": "error" }', 'rules: { "no-var": "off" }', "loosens no-var"],
    [".cargo/config.toml", null, '[build]\nrustflags = ["-A", "warnings"]', "adds -A warnings"],
    ["build.sh", "cargo build", "RUSTFLAGS=-Awarnings cargo build", "adds -Awarnings"],
    ["CMakeLists.txt", "add_compile_options(-Wall)", "add_compile_options(-Wall -Wno-unused)", "adds -Wno-unused"],
    ["Makefile", "CFLAGS = -Werror -O2", "CFLAGS = -O2", "drops -Werror"],
    ["src/lib.rs", "#![deny(missing_docs)]\nfn f() {}", "fn f() {}", "drops #[deny]"],
  ])("is made for %s: %j to %j", (path, before, after, what) => {
    expect(suppressions([diff(path, before, after)])).toEqual([{ kind: "suppressed", files: [path], text: `it ${what} in ${path}` }]);
  });

  // oxfmt-ignore
  test.each([
    ["a.py", "f(1)  # noqa: E1", "f(2)  # noqa: E1"],
    ["README.md", "", "Never write @ts-ignore."],
    ["tsconfig.json", options(), options({ noUnusedLocals: true, types: ["node"], allowJs: true, noEmit: false })],
    ["tsconfig.json", '{"exclude":["a","b"],"include":["c"]}', '{"exclude":["a"],"include":["c","d"]}'],
    ["eslint.config.js", 'rules: { "no-var": "off" }', 'rules: { "no-var": "warn" }'],
    ["pyproject.toml", "[tool.mypy]\n[tool.poetry]", '[tool.mypy]\ndisallow_any_generics = true\n[tool.poetry]\nexclude = ["x"]'],
    ["package.json", '{"private":true}', '{"private":false}'],
    ["Makefile", "CFLAGS = -Werror -O2", "CFLAGS = -Werror -O3 -Wall"],
    ["eslint.config.js", "[js.configs.recommended]", "[js.configs.recommended, ...ts.configs.strict]"],
    ["form.js", "rules: { required: true }", "rules: { required: false }"],
  ])("is not made for %s: %j to %j", (path, before, after) => {
    expect(suppressions([diff(path, before, after)])).toEqual([]);
  });

  test("is not made for a mark that has moved to another file", () => {
    expect(suppressions([diff("new.ts", null, "// @ts-ignore: old"), diff("a.ts", "// @ts-ignore: old", "")])).toEqual(
      [],
    );
  });
});
