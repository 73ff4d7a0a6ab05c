// A small project of each kind, offline and with no pleach.yaml. projects.test.ts has those of pnpm and pip.
// @module-tag full

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { plan } from "./support/commands.ts";
import { needs } from "./support/needs.ts";
import { createProject, ROOT } from "./support/project.ts";

const UV = join(ROOT, ".cache/uv/bin");

/** Of the breaking task and a harmless one, only that lands, with no stray file. */
async function expectCaught(project, breaks, complaint) {
  const base = project.git("rev-parse", "main");
  const report = await project.run(plan({ harmless: "echo notes > NOTES", breaks }, { jobs: 1 }));
  expect(report.states, report.error).toEqual({ harmless: "merged", breaks: "failed" });
  expect([report.task.breaks.error, project.git("diff", "--name-only", base, "main")]).toEqual([
    expect.stringMatching(complaint),
    "NOTES",
  ]);
}

test("a TypeScript workspace whose build leaves the output of a renamed source", async () => {
  const project = createProject({
    ".gitignore": "dist/\n",
    "package.json": JSON.stringify({
      workspaces: ["lib"],
      dependencies: { lib: "*" },
      scripts: { test: "node test.js" },
    }),
    "lib/package.json": JSON.stringify({
      name: "lib",
      version: "1.0.0",
      main: "dist/index.js",
      scripts: { build: "esbuild src/*.ts --outdir=dist --format=cjs" },
    }),
    "lib/src/index.ts": "export const answer: number = 42;\n",
    "test.js": 'require("lib");\n',
  });
  Object.assign(project.env, { PATH: `${project.env.PATH}:${ROOT}/node_modules/.bin`, npm_config_offline: "true" });
  await expectCaught(project, "git mv lib/src/index.ts lib/src/main.ts", /Cannot find module/);
});

test("a Python project with uv that drops a dependency", async () => {
  needs("uv", "python");
  const built = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n';
  const project = createProject({
    // The marker keeps uv from installing pytest, and Debian's stands in for it.
    "pyproject.toml": `[project]\nname = "app"\nversion = "1"\ndependencies = ["lib"]\n[dependency-groups]\ndev = ["pytest; python_version < '3'"]\n[tool.uv.sources]\nlib = { path = "vendored", editable = true }\n`,
    "vendored/pyproject.toml": `[project]\nname = "lib"\nversion = "1"\n${built}`,
    "vendored/src/lib/__init__.py": "",
    "test_app.py": "import lib\n\ndef test_it():\n    pass\n",
  });
  const python = {
    UV_PYTHON: "/usr/bin/python3",
    PYTHONPATH: "/usr/lib/python3/dist-packages",
    PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1",
  };
  Object.assign(project.env, python, { PATH: `${project.env.PATH}:${UV}`, UV_OFFLINE: "1" });
  await expectCaught(project, "sed -i /^dependencies/d pyproject.toml", /No module named 'lib'/);
});

test.each([
  ["a venv on PATH", "venv", (env, path) => ({ VIRTUAL_ENV: env, PATH: `${env}/bin:${path}` })],
  ["a venv that uv is told to use", "venv", (env) => ({ UV_PYTHON: `${env}/bin/python` })],
  ["the system's Python", "conda", (env, path) => ({ UV_SYSTEM_PYTHON: "1", PATH: `${env}/bin:${path}` })],
  ["a conda environment", "conda", (env) => ({ CONDA_PREFIX: env, CONDA_DEFAULT_ENV: "env" })],
])("uv installs nothing into %s", async (_, kind, variables) => {
  needs("uv", "python");
  const project = createProject();
  const env = join(project.scratch, "env");
  Object.assign(project.env, { PATH: `${UV}:/usr/bin:${project.env.PATH}`, UV_OFFLINE: "1" });
  // A Python that is no venv, with the folder by which conda's environments are known.
  const conda = `mkdir -p ${env}/bin ${env}/lib ${env}/conda-meta; cp /usr/bin/python3 ${env}/bin
    cp -rs /usr/lib/python3.* ${env}/lib; rm -f ${env}/lib/*/EXTERNALLY-MANAGED`;
  project.sh(kind === "venv" ? `uv venv -q ${env}` : conda);
  const install = "uv pip install --no-index --find-links /usr/share/python-wheels wheel";
  const command = `${install}; uv venv && ${install} && ls .venv/bin > seen`;
  Object.assign(project.env, variables(env, project.env.PATH));
  await project.run(plan({ work: command }));

  expect(project.sh(`find ${env} -name 'wheel-*'`)).toBe("");
  expect(project.read("seen")).toContain("wheel");
});

test("a Cargo workspace whose user builds everything in one folder", async () => {
  needs("cargo");
  const project = createProject({
    "Cargo.toml": '[workspace]\nmembers = ["lib"]\nresolver = "2"\n',
    "lib/Cargo.toml": '[package]\nname = "lib"\nversion = "1.0.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "lib/src/lib.rs": "mod answer;\n#[test]\nfn it() { assert_eq!(answer::IT, 42) }\n",
    "lib/src/answer.rs": "pub const IT: u8 = 42;\n",
  });
  const shared = join(project.home, "builds");
  project.write({ "../home/.cargo/config.toml": `[build]\ntarget-dir = "${shared}"\nbuild-dir = "${shared}"\n` });
  Object.assign(project.env, {
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
    CARGO_NET_OFFLINE: "true",
  });
  await expectCaught(
    project,
    "git mv lib/src/answer.rs lib/src/other.rs; cargo build; true",
    /file not found for module/,
  );
  expect(existsSync(shared)).toBe(false);
});

test("a Go module whose test reads a file", async () => {
  needs("go");
  const project = createProject({
    "go.mod": "module example.invalid/app\n\ngo 1.19\n",
    "app_test.go":
      'package app\n\nimport ("os"; "testing")\n\nfunc TestIt(t *testing.T) {\n\tif _, err := os.Stat("data"); err != nil { t.Fatal(err) }\n}\n',
    data: "",
  });
  Object.assign(project.env, { GOCACHE: join(ROOT, "node_modules/.cache/go"), GOPROXY: "off", GOFLAGS: "-vet=off" });
  await expectCaught(project, "git mv data other", /no such file/);
});

test("a CMake project that changes a generator's input", async () => {
  needs("cmake");
  const project = createProject({
    "CMakeLists.txt": `cmake_minimum_required(VERSION 3.10)
project(app NONE)
enable_testing()
add_custom_command(OUTPUT generated COMMAND cp \${CMAKE_SOURCE_DIR}/input generated)
add_custom_target(generate ALL DEPENDS generated)
add_test(NAME answer COMMAND grep -qx 42 generated)
`,
    input: "42\n",
  });
  await expectCaught(project, "echo 41 > input", /answer \(Failed\)/);
});
