// The guess, on small projects that are held in memory.

import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { proposeFor } from "../orchestrator/project/propose.ts";
import { BUILT, TESTED, workspace } from "./support/packages.ts";

const json = JSON.stringify;
const PLACEHOLDER = { scripts: { test: 'echo "Error: no test specified" && exit 1' } };

/** The proposal, with each command less the `CI=true` that all of them must start with. */
function guess(files) {
  const proposal = proposeFor({
    folder: ".",
    files: Object.keys(files).toSorted(),
    has: (file) => file in files,
    isExecutable: (file) => files[file].startsWith("#!"),
    read: (file) => files[file] ?? "",
  });
  const bare = (command) => command && /^export CI=true && (.*)/s.exec(command)[1];
  return {
    ...proposal,
    setup: bare(proposal.setup),
    check: bare(proposal.check),
    gates: proposal.gates.map(({ command }) => bare(command)),
    setups: proposal.gates.map(({ setup }) => bare(setup)),
  };
}

const job = (steps, more = {}) => ({
  steps: steps.map((step) => (typeof step === "string" ? { run: step } : step)),
  ...more,
});
const workflow = (jobs, more = {}, name = "ci") => ({
  [`.github/workflows/${name}.yml`]: stringify({ on: ["pull_request"], jobs, ...more }),
});
const ci = (...steps) => workflow({ ci: job(steps) });
const scripts = (all, folder = "") => ({
  [`${folder}package.json`]: json({ scripts: { test: "vitest run", ...all } }),
});
const LINTED = scripts({ lint: "eslint .", types: "tsc" });
const UV = {
  "pyproject.toml": '[project]\n[dependency-groups]\ndev = ["pytest", "ruff"]\ntyping = ["mypy"]\n',
  "uv.lock": "",
  "tests/test_a.py": "",
};

describe("from its manifests, a project gets a setup and tests", () => {
  const venv = "python3 -m venv --clear .venv && echo '*' > .venv/.gitignore";
  const pip = ".venv/bin/python -m pip install";
  const pytest = ".venv/bin/python -m pytest";
  const tests = { "tests/test_app.py": "" };
  const unlocked = "npm install --no-package-lock --include=dev";

  test.each([
    ["npm", { "package.json": json(TESTED), "package-lock.json": "" }, "npm ci --include=dev", "npm test"],
    ["npm's placeholder test", { "package.json": json(PLACEHOLDER) }, unlocked, null],
    ["a workspace with a test at its root", workspace(TESTED, {}), unlocked, "npm test"],
    ["a workspace with none at its root", workspace({}, {}), unlocked, "npm run test --workspaces --if-present"],
    [
      "a workspace whose tested member is left out",
      workspace({ workspaces: ["packages/*", "!packages/app"] }, {}),
      unlocked,
      null,
    ],
    [
      "a workspace with a placeholder, and an odd folder name",
      workspace({}, PLACEHOLDER, { "packages/$(x) y/package.json": json(TESTED) }),
      unlocked,
      "npm run test --workspace './packages/$(x) y' && npm run test --workspace ./packages/app",
    ],
    [
      "members that must be built in order",
      workspace(
        TESTED,
        { ...BUILT, dependencies: { util: "*" } },
        { "packages/util/package.json": json({ name: "util", ...BUILT }) },
      ),
      unlocked,
      "npm run build --workspace ./packages/util && npm run build --workspace ./packages/lib && npm test",
    ],
    [
      "a package that is built on install",
      { "package.json": json({ scripts: { prepare: "npm run build", build: "tsc", test: "vitest" } }) },
      unlocked,
      "npm run build && npm test",
    ],
    ["tests that build by themselves", workspace({ scripts: { test: "turbo test" } }, BUILT), unlocked, "npm test"],
    [
      "a packageManager field beside another manager's lockfile",
      { "package.json": json({ ...TESTED, packageManager: "pnpm@10.1.0" }), "yarn.lock": "" },
      "NODE_ENV= pnpm install --no-frozen-lockfile",
      "pnpm test",
    ],
    [
      "yarn 1",
      workspace({}, TESTED, { "yarn.lock": "" }),
      "yarn install --frozen-lockfile --production=false",
      "yarn workspaces run test",
    ],
    [
      "yarn 1, with a member that has no test",
      workspace({ packageManager: "yarn@1.22.22", workspaces: { packages: ["./packages/*/"] } }, {}),
      "yarn install --no-lockfile --production=false",
      "yarn --cwd ./packages/app test",
    ],
    [
      "a later yarn, known by its lockfile",
      workspace({}, {}, { "yarn.lock": "__metadata:\r\n  version: 6\r\n" }),
      "yarn install --immutable",
      "yarn --cwd ./packages/app test",
    ],
    [
      "yarn 4",
      workspace({ packageManager: "yarn@4.1.0" }, {}),
      "yarn install --no-immutable",
      "yarn workspaces foreach --all --topological-dev --exclude . run test",
    ],
    ["bun", { "package.json": json(TESTED), "bun.lock": "" }, "bun install --frozen-lockfile", "bun run test"],
    [
      "uv",
      {
        ...tests,
        "pyproject.toml": "[project.optional-dependencies]\ntest = []\ngpu = []",
        "uv.lock": 'name = "pytest"',
      },
      "uv sync --locked --all-packages --compile-bytecode --extra test",
      "uv run --no-sync python -m pytest",
    ],
    [
      "uv with no lockfile and no pytest",
      { ...tests, "pyproject.toml": "[project]\n[tool.uv]" },
      "uv sync --all-packages --compile-bytecode && uv pip install --python .venv pytest",
      "uv run --no-sync python -m pytest",
    ],
    [
      "pip with extras and groups",
      { ...tests, "pyproject.toml": "[project]\noptional-dependencies.dev = []\n[dependency-groups]\ntest = []" },
      `${venv} && ${pip} 'pip>=25.1' && ${pip} -e '.[dev]' --group test pytest`,
      pytest,
    ],
    [
      "requirements, beside a linter's pyproject.toml",
      { ...tests, "pyproject.toml": "[tool.ruff]", "requirements.txt": "", "requirements/dev.txt": "" },
      `${venv} && ${pip} -r requirements.txt -r requirements/dev.txt && ${pip} pytest`,
      pytest,
    ],
    ["Python with no tests", { "setup.py": "" }, `${venv} && ${pip} -e . pytest`, null],
    [
      "Cargo and Go together",
      { "Cargo.toml": "", "Cargo.lock": "", "go.mod": "" },
      "cargo fetch --locked",
      "cargo test --workspace --target-dir target && go test ./...",
    ],
    [
      "nested Go modules",
      {
        "go.mod": "",
        "api/go.mod": "",
        "api/a_test.go": "",
        "tools/go.mod": "",
        "testdata/go.mod": "",
        "testdata/a_test.go": "",
      },
      null,
      "go test ./... && go -C ./api test ./...",
    ],
    ["a Go workspace", { "go.work": "", "api/go.mod": "" }, null, "go test $(go list -m -f '{{.Path}}/...')"],
    ["make's other name for it", { GNUmakefile: "check:\n" }, null, "make check"],
    ["CMake without tests", { "CMakeLists.txt": "project(p)\n" }, null, null],
    ["make", { Makefile: "all:\ntest: all\n" }, null, "make test"],
    [
      "a shrinkwrap file, which npm 12 does not read",
      { "package.json": json(TESTED), "npm-shrinkwrap.json": "" },
      "cp npm-shrinkwrap.json package-lock.json && npm ci --include=dev",
      "npm test",
    ],
    [
      "Bun's own runner",
      { "package.json": "{}", "bun.lock": "", "a.test.ts": "" },
      "bun install --frozen-lockfile",
      "bun test",
    ],
    [
      "an old pip",
      { ...tests, "pyproject.toml": "[project]" },
      `${venv} && ${pip} 'pip>=21.3' && ${pip} -e . pytest`,
      pytest,
    ],
    [
      "Django",
      { "manage.py": "", "requirements.txt": "django", "app/tests.py": "" },
      `${venv} && ${pip} -r requirements.txt`,
      ".venv/bin/python manage.py test",
    ],
    ["a rule for two targets", { Makefile: "check test:\n\ttrue\n" }, null, "make test"],
    ["Maven", { "pom.xml": "", "core/pom.xml": "" }, null, "mvn -B verify"],
    [
      "Maven's wrapper",
      { "pom.xml": "", mvnw: "#!/bin/sh", ".mvn/wrapper/maven-wrapper.properties": "" },
      null,
      "./mvnw -B verify",
    ],
    ["Gradle's wrapper, saved without its mode", { "build.gradle.kts": "", gradlew: "" }, null, "sh ./gradlew check"],
    ["RSpec", { Gemfile: "", "spec/a_spec.rb": "" }, "bundle install", "bundle exec rspec"],
    ["Rails", { Gemfile: "", "bin/rails": "", "test/a_test.rb": "" }, "bundle install", "bin/rails test"],
    [
      "PHP",
      { "composer.json": "{}", "phpunit.xml.dist": "" },
      "composer install --no-interaction",
      "vendor/bin/phpunit",
    ],
    [
      ".NET",
      { "My App.sln": "", "src/A/A.csproj": "", "test/A.Tests/A.Tests.csproj": "" },
      "dotnet restore 'My App.sln'",
      "dotnet build 'My App.sln' && dotnet test 'My App.sln' --no-build",
    ],
    [
      "parts in subfolders, but not the examples",
      { "frontend/package.json": json(TESTED), "backend/go.mod": "", "examples/a/package.json": "{ broken" },
      `(cd frontend && ${unlocked})`,
      "(cd frontend && npm test) && (cd backend && go test ./...)",
    ],
    [
      "a root whose script only passes the work on",
      {
        "package.json": json({ scripts: { test: "cd web && npm test" } }),
        "web/package.json": json({ scripts: { test: "jest" } }),
      },
      `${unlocked} && (cd web && ${unlocked})`,
      "(cd web && npm test)",
    ],
  ])("%s", (_, files, setup, check) => {
    expect(guess(files)).toMatchObject({ setup, check, gates: [] });
  });

  test("Poetry installs its lockfile and groups into the worktree's venv", () => {
    const pyproject = '[tool.poetry]\n[tool.poetry.group.test]\noptional = true\ndependencies.pytest = "*"';
    const { setup, check } = guess({ ...tests, "pyproject.toml": pyproject, "poetry.lock": "" });
    expect(setup).toMatch(
      /^python3 -m venv.*\(\. \.venv\/bin\/activate && REQUESTS_CA_BUNDLE=.*PIP_CERT.* poetry install --no-interaction --with test\)$/,
    );
    expect(check).toBe(pytest);
  });

  test("a broken manifest is named with its folder", () => {
    expect(() => guess({ "frontend/package.json": "{" })).toThrow("cannot read frontend/package.json");
  });
});

describe("CI shows which gates there are", () => {
  const lint = job(["npm run lint"]);

  test.each([
    ["plain steps", ci("npm ci", "npm run types && npm run lint", "npm test"), ["npm run lint", "npm run types"]],
    ["a script that CI does not run", ci("npm test"), []],
    [
      "a matrix",
      workflow({
        a: job(["npm run ${{ matrix.task }}"], {
          strategy: { matrix: { task: ["lint"], include: [{ task: "types" }] } },
        }),
      }),
      ["npm run lint", "npm run types"],
    ],
    [
      "an expression with a default",
      workflow({ a: job(["npm run ${{ matrix.task || 'lint' }}"], { strategy: { matrix: { node: [22] } } }) }),
      ["npm run lint"],
    ],
    ["a variable", workflow({ a: job(['npm run "$TASK"']) }, { env: { TASK: "lint" } }), ["npm run lint"]],
    [
      "comments, documents and continued lines",
      ci("# npm run types\ncat <<END\nnpm run types\nEND\nnpm run \\\n  lint > log 2>&1"),
      ["npm run lint"],
    ],
    ["steps that may fail", ci("npm run lint || true", { run: "npm run types", "continue-on-error": true }), []],
    ["a step for Windows", ci({ run: "npm run lint", if: "runner.os == 'Windows'" }), []],
    ["a workflow for tags", workflow({ lint }, { on: { push: { tags: ["v*"] } } }), []],
    ["a workflow for every push", workflow({ lint }, { on: "push" }), ["npm run lint"]],
    ["a job that deploys", workflow({ deploy: lint }), []],
    [
      "a workflow that is called",
      {
        ...workflow({ a: { uses: "./.github/workflows/part.yml", with: { task: "types" } } }),
        ...workflow(
          { a: job(["npm run ${{ inputs.task }}"]), again: { uses: "./.github/workflows/part.yml" } },
          { on: "workflow_call" },
          "part",
        ),
      },
      ["npm run types"],
    ],
    [
      "a composite action",
      {
        ...ci({ uses: "./.github/gate" }),
        ".github/gate/action.yml": stringify({
          inputs: { task: { default: "lint" } },
          runs: job(["npm run ${{ inputs.task }}"]),
        }),
      },
      ["npm run lint"],
    ],
    [
      "a workflow of another repository, by convention",
      workflow({ a: { uses: "org/ci/.github/workflows/node.yml@v1" } }),
      ["npm run lint"],
    ],
    [
      "GitLab's file",
      {
        ".gitlab-ci.yml":
          "include: [{local: /ci/types.yml}]\n.base: &base\n  script: [npm run lint]\nlint:\n  <<: *base\nship:\n  stage: deploy\n  script: [npx knip]\n",
        "ci/types.yml":
          ".steps:\n  script: [npm run types]\n.parent:\n  script:\n    - !reference [.steps, script]\ntypes:\n  extends: .parent\n",
      },
      ["npm run lint", "npm run types"],
    ],
  ])("%s", (_, files, gates) => {
    expect(guess({ ...LINTED, ...files })).toMatchObject({ check: "npm test", gates });
  });

  test("a GitLab job may repeat keys, and parents that lead back to it", () => {
    const file =
      ".a: &a {extends: j}\n.b: &b {script: [npm run lint]}\nj:\n  <<: *a\n  <<: *b\n  extends: x\n  extends: [j, j, .a]\n";
    expect(guess({ ...LINTED, ".gitlab-ci.yml": file }).gates).toEqual(["npm run lint"]);
  });

  const tenTimes = (item) => Array(10).fill(item);
  const levels = (make) => Object.fromEntries(Array.from({ length: 12 }, (_, level) => make(level)));
  test.each([
    ["a long step", ci("cat <<A\n".repeat(20_000))],
    ["a long command", ci(`${"env ".repeat(2000)}x`)],
    [
      "actions that multiply",
      {
        ...ci({ uses: "./a0" }),
        ...levels((at) => [`a${at}/action.yml`, json({ runs: job(tenTimes({ uses: `./a${at + 1}` })) })]),
      },
    ],
    [
      "scripts that multiply",
      {
        ...ci("npm run lint:0"),
        ...scripts(levels((at) => [`lint:${at}`, tenTimes(`npm run lint:${at + 1}`).join(";")])),
      },
    ],
  ])("past the limits, %s is named and the tests still run", (_, files) => {
    const { check, unchecked } = guess({ ...scripts({}), ...files });
    expect(check).toBe("npm test");
    expect(unchecked[0]).toContain("is too long to follow");
  });

  test("a workflow that is not YAML is named, and stops nothing", () => {
    expect(guess({ ...LINTED, ".github/workflows/ci.yml": "on: [" })).toMatchObject({
      check: "npm test",
      unchecked: [".github/workflows/ci.yml (is not valid YAML)"],
    });
  });

  test("a part that only gates need is installed for those", () => {
    const steps = [
      { run: "npm run lint", "working-directory": "./my docs" },
      "(cd 'my docs' && npm run types)\ngo test ./...",
    ];
    expect(
      guess({ "go.mod": "", ...scripts({ lint: "eslint .", types: "tsc" }, "my docs/"), ...ci(...steps) }),
    ).toMatchObject({
      setup: null,
      check: "go test ./...",
      gates: ["(cd 'my docs' && npm run lint)", "(cd 'my docs' && npm run types)"],
      setups: Array(2).fill("(cd 'my docs' && npm install --no-package-lock --include=dev)"),
    });
  });

  test("so is a part at the root, beside one with tests", () => {
    const files = { "go.mod": "", "package.json": json({ scripts: { lint: "eslint ." } }), ...ci("npm run lint") };
    expect(guess(files)).toMatchObject({ setup: null, setups: ["npm install --no-package-lock --include=dev"] });
  });

  test("the suite that CI runs replaces another one, but not the same one with coverage", () => {
    const files = scripts({ test: "karma start", "test:unit": "jest", "test:cov": "c8 karma start" });
    expect(guess({ ...files, ...ci("npm run test:unit") })).toMatchObject({ check: "npm run test:unit", gates: [] });
    expect(guess({ ...files, ...ci("npm run test:cov") })).toMatchObject({ check: "npm test", gates: [] });
  });

  test("the tests of an example are only a further gate", () => {
    expect(guess({ ...scripts({}), ...scripts({}, "examples/a/"), ...ci("cd examples/a && npm test") })).toMatchObject({
      check: "npm test",
      gates: ["(cd examples/a && npm test)"],
    });
  });

  test("a `make check` that CI never runs is only a further gate beside other tests", () => {
    const files = { Makefile: "check:\n\t./doctor", ...scripts({}, "frontend/") };
    expect(guess(files)).toMatchObject({ check: "(cd frontend && npm test)", gates: ["make check"] });
  });

  test("a task at the root that tests one part is that part's suite", () => {
    const files = { "api/go.mod": "", "Taskfile.yml": "tasks: {test: {dir: api, cmds: [go test ./...]}}" };
    expect(guess({ ...files, ...ci("task test") })).toMatchObject({ check: "(cd api && go test ./...)", gates: [] });
  });

  test("pages that CI builds ahead of a server's tests are built first", () => {
    const files = { "go.mod": "", "ui/package.json": json({ scripts: { build: "vite build" } }) };
    expect(guess({ ...files, ...ci("(cd ui && npm run build)", "go test ./...") })).toMatchObject({
      check: "(cd ui && npm run build) && go test ./...",
      gates: [],
    });
  });

  test("in an application, tests that want CI's database cannot stop a run", () => {
    const api = job(["go test ./..."], { services: { db: {} }, defaults: { run: { "working-directory": "api" } } });
    expect(guess({ ...scripts({}, "web/"), "api/go.mod": "", ...workflow({ api }) })).toMatchObject({
      check: "(cd web && npm test)",
      gates: ["(cd api && go test ./...)"],
    });
  });
});

describe("what is never taken", () => {
  test.each([
    ["a script that is no gate", scripts({ preview: "node ship.js" }), "npm run preview", []],
    [
      "a script that publishes in the end",
      scripts({ build: "tsc && npm run after", after: "npm publish" }),
      "npm run build",
      ["npx --no-install tsc"],
    ],
    ["a folder named deploy", scripts({ build: "mkdir deploy && tsc" }), "npm run build", ["npm run build"]],
    ["a hook that deploys", scripts({ build: "./make-it", postbuild: "vercel --prod" }), "npm run build", []],
    [
      "a program that pushes",
      { ...scripts({ build: "node b.js" }), "b.js": 'spawn("git", ["push"])' },
      "npm run build",
      [],
    ],
    [
      "a member that deploys",
      { ...scripts({ build: "turbo run build" }), ...scripts({ build: "wrangler deploy" }, "apps/a/") },
      "npm run build",
      [],
    ],
    [
      "sudo behind a prerequisite",
      { Makefile: "ROOT ?= sudo\nlint: tools\n\t./lint\ntools:\n\t@$(ROOT) ./get" },
      "make lint",
      [],
    ],
    ["Docker in a shell script", { "ci/lint.sh": "#!/bin/sh\nif true; then docker run linter; fi" }, "ci/lint.sh", []],
    [
      "a step with a secret",
      scripts({ "test:live": "node live.js" }),
      { run: "npm run test:live", env: { KEY: "${{ secrets.KEY }}" } },
      [],
    ],
    [
      "a formatter's rewriting",
      scripts({ format: "prettier -w src" }),
      "npm run format",
      ["npx --no-install prettier --check src"],
    ],
    ["a linter's fixing", scripts({ lint: "eslint ." }), "npm run lint -- --fix", ["npx --no-install eslint ."]],
    ["a build whose output is committed", { ...scripts({ build: "tsup" }), "dist/index.js": "" }, "npm run build", []],
    [
      "only the packages that changed",
      scripts({ lint: "nx affected -t lint" }),
      "npm run lint",
      ["npx --no-install nx run-many -t lint"],
    ],
    [
      "a script that calls itself",
      scripts({ lint: "npm run lint:all", "lint:all": "sudo x; npm run lint" }),
      "npm run lint",
      [],
    ],
  ])("%s", (_, files, step, gates) => {
    expect(guess({ ...scripts({}), ...files, ...ci(step) })).toMatchObject({ check: "npm test", gates });
  });

  test.each([
    ["a script beside a script", "ci/lint.sh", { "ci/lint.sh": '"$(dirname "$0")/b.sh"', "ci/b.sh": "npm publish" }],
    ["a program that runs a script", "node lint.js", { "lint.js": "exec('npm run x')", ...scripts({ x: "vercel" }) }],
    ["a command in a program's variable", "node lint.js", { "lint.js": "const last = 'npm publish';" }],
    ["a pattern rule", "make lint", { Makefile: "lint: in-a\nin-%:\n\tdocker run $*" }],
    ["a function of make's", "make lint", { Makefile: "define f\n$(1) run\nendef\nlint:\n\t$(call f,docker)" }],
    ["a program that is looked up", "make lint", { Makefile: "D := $(shell which docker)\nlint:\n\t$(D) run x" }],
    ["a copy into the system", "make lint", { Makefile: "lint:\n\tinstall x /usr/local/bin" }],
    ["a variable of just's", "just lint", { justfile: "d := 'docker'\nlint:\n  {{d}} run x" }],
    ["a variable of Task's", "task lint", { "Taskfile.yml": "vars: {D: docker}\ntasks: {lint: '{{.D}} run'}" }],
    ["find", "npm run lint", scripts({ lint: "find . -exec docker run {} +" })],
    ["eval", "npm run lint", scripts({ lint: 'eval "sudo x"' })],
    ["a shell's options", "npm run lint", scripts({ lint: "bash -euo pipefail -c 'sudo x'" })],
    ["trap", "ci/lint.sh", { "ci/lint.sh": "trap 'docker compose down' EXIT" }],
    ["a here-document for a shell", "ci/lint.sh", { "ci/lint.sh": "bash -e <<END\nsudo x\nEND" }],
    ["a here-document that is piped to a shell", "ci/lint.sh", { "ci/lint.sh": "cat <<END | sh\nsudo x\nEND" }],
    ["a function on one line", "ci/lint.sh", { "ci/lint.sh": "function f { sudo x; }\nf" }],
    ["the options of timeout", "npm run lint", scripts({ lint: "timeout --foreground -s KILL 5m docker run x" })],
    ["a task from an included file", "just lint", { justfile: "import 'more.just'\nlint: upstream" }],
    ["a task of Deno's", "npm run lint", scripts({ lint: "deno task ship" })],
    ["a generated Makefile", "npm run lint", scripts({ lint: "make -C out deploy" })],
    ["an unknown tool's subcommand", "npm run lint", scripts({ lint: "shopify theme push -n" })],
    ["an unknown tool's name", "npm run lint", scripts({ lint: "npx ftp-deploy dist" })],
    ["gulp", "npm run lint", scripts({ lint: "gulp lint deploy" })],
    ["Nx", "npx nx run-many -t lint", { "a/project.json": json({ targets: { lint: { command: "sudo x" } } }) }],
    [
      "Wireit",
      "npm run lint",
      { "package.json": json({ scripts: { lint: "wireit" }, wireit: { lint: { command: "sudo x" } } }) },
    ],
    ["Rake", "rake lint", { Rakefile: "task :lint do\n  Rake::Task['deploy'].invoke\nend\n" }],
    ["Go's integration tests", "go test -tags=integration ./...", { "go.mod": "" }],
  ])("what is hidden behind %s", (_, step, files) => {
    const { gates, unchecked } = guess({ ...files, ...ci(step) });
    expect(gates).toEqual([]);
    expect(unchecked).toEqual([expect.stringMatching(/publishes|Docker|sudo|outside|stack|cannot read/)]);
  });

  test("a hook of pre-commit's that leads to Docker", () => {
    const hooks = [
      { id: "a", entry: "npm run x" },
      { id: "b", entry: "pre-commit run" },
    ];
    const files = { ...scripts({ x: "docker run y" }), ".pre-commit-config.yaml": json({ repos: [{ hooks }] }) };
    expect(guess({ ...files, ...ci("pre-commit run") }).gates).toEqual(["SKIP=a pre-commit run --all-files"]);
  });

  test("other tests of a job that has a secret", () => {
    const live = job(["npm run lint", "npm test", "npm run test:live"], { env: { KEY: "${{ secrets.KEY }}" } });
    expect(guess({ ...scripts({ lint: "eslint .", "test:live": "jest" }), ...workflow({ live }) })).toMatchObject({
      check: "npm test",
      gates: ["npm run lint"],
      unchecked: ["npm run test:live (needs a secret)"],
    });
  });

  test.each(["KEY=${{ secrets.KEY }} npm run lint", "export KEY=${{ secrets.KEY }}\nnpm run lint"])(
    "a gate whose step gives it a secret in the script: %j",
    (step) => {
      expect(guess({ ...LINTED, ...ci(step) })).toMatchObject({
        gates: [],
        unchecked: ["npm run lint (needs a secret)"],
      });
    },
  );

  test("tests that download with a secret, although they may download without one", () => {
    const testing = (options) => guess({ Makefile: `test:\n\tcurl ${options} $$URL\n\t./run` });
    expect(testing("-O").check).toBe("make test");
    expect(testing("-u $$API_TOKEN")).toMatchObject({ check: null, unchecked: ["make test (needs a secret)"] });
  });

  test("the signing in Maven's `verify`", () => {
    expect(guess({ "pom.xml": "<artifactId>maven-gpg-plugin</artifactId>" }).check).toBe("mvn -B verify -Dgpg.skip");
  });

  test.each([
    ["docker compose run tests", null],
    ["jest --watch", "npx --no-install jest"],
    ["standard --fix && NODE_ENV=test mocha", "NODE_ENV=test npx --no-install mocha"],
    ["vitest run && playwright test", "npx --no-install vitest run"],
  ])("the test script `%s` gives %s", (script, check) => {
    expect(guess(scripts({ test: script })).check).toBe(check);
  });

  test("and each is named with its reason", () => {
    const steps = ["npx playwright test", "docker build .", { uses: "github/codeql-action/analyze@v3" }, "npm publish"];
    expect(guess({ ...LINTED, ...ci(...steps) }).unchecked).toEqual([
      "playwright test (needs a running stack)",
      "docker build (needs Docker)",
      "github/codeql-action/analyze (is a GitHub action)",
    ]);
  });
});

describe("each gate runs as the project's files define it", () => {
  const uv = (command) => `uv run --no-sync ${command}`;
  const withPyproject = (more) => ({ ...UV, "pyproject.toml": UV["pyproject.toml"] + more });

  test.each([
    [
      "make, where one target holds the tests too",
      { ...UV, Makefile: "SRC = a b\nci: lint\n\tpytest\nlint:\n\truff check $(SRC)" },
      ["make ci"],
      [uv("make lint")],
    ],
    [
      "just",
      { ...UV, justfile: "fmt:\n  ruff format\n\nlint: fmt\n  @ruff check\n" },
      ["just lint"],
      [uv("ruff format --check"), uv("ruff check")],
    ],
    ["Task", { ...UV, "Taskfile.yml": "tasks:\n  lint:\n    cmds: [ruff check]" }, ["task lint"], [uv("task lint")]],
    [
      "tox.ini",
      {
        ...UV,
        "tox.ini":
          "[tox]\nenvlist = py3{11,12}, style, release\n[testenv]\ncommands =\n  !style: pytest {posargs}\n  style: flake8\n",
      },
      ["tox"],
      [uv("tox -e style")],
    ],
    [
      "tox in pyproject.toml",
      withPyproject('[tool.tox.env.typing]\ncommands = [["mypy"]]'),
      ["uv run tox run -e typing"],
      [uv("tox -e typing")],
    ],
    [
      "nox",
      { ...UV, "noxfile.py": '@nox.session\ndef fmt(session):\n    session.run("black", "src")\n' },
      ["pipx run nox -s fmt"],
      [uv("black --check src")],
    ],
    [
      "Hatch",
      withPyproject('[tool.hatch.envs.types.scripts]\ncheck = "mypy {args:src}"'),
      ["hatch run types:check"],
      [uv("hatch run types:check")],
    ],
    [
      "PDM",
      withPyproject('[tool.pdm.scripts]\nlint = { composite = ["ruff check --fix"] }'),
      ["pdm run lint"],
      [uv("ruff check")],
    ],
    [
      "pre-commit, less the hooks that need Docker",
      {
        ...UV,
        ".pre-commit-config.yaml": stringify({
          repos: [{ hooks: [{ id: "ruff", args: ["--fix"] }, { id: "hadolint-docker" }] }],
        }),
      },
      [{ uses: "pre-commit/action@v3" }],
      [`SKIP=hadolint-docker ${uv("pre-commit run --all-files")}`, uv("ruff check")],
    ],
    [
      "Cargo, with the workflow's flags",
      { "Cargo.toml": "" },
      ["export RUSTFLAGS=-Dwarnings\ncargo test\ncargo fmt --all\ncargo clippy $FLAGS\ncargo publish"],
      [
        "RUSTFLAGS=-Dwarnings cargo check --workspace --tests",
        "cargo fmt --check --all",
        "RUSTFLAGS=-Dwarnings cargo clippy --workspace --all-targets -- -D warnings",
      ],
    ],
    [
      "Go's linter as an action",
      { "go.mod": "" },
      [{ uses: "golangci/golangci-lint-action@v8" }],
      ["go vet ./...", "golangci-lint run"],
    ],
    [
      "gofmt, which never fails by itself",
      { "go.mod": "" },
      ['test -z "$(gofmt -l .)"'],
      [expect.stringMatching(/^! .* gofmt -l 2>&1 \| grep \.$/)],
    ],
    [
      "Maven's default goal",
      { "pom.xml": "<defaultGoal>verify checkstyle:check deploy</defaultGoal>" },
      ["mvn -B"],
      ["mvn -B checkstyle:check"],
    ],
    [
      "Gradle beside Maven",
      { "pom.xml": "", "build.gradle": "" },
      ["mvn verify", "gradle check publish"],
      ["gradle check"],
    ],
    [
      "Rake",
      { Gemfile: "", "spec/a_spec.rb": "", Rakefile: "task default: %i[spec rubocop]" },
      ["bundle exec rake"],
      ["bundle exec rake rubocop"],
    ],
    [
      "Composer",
      { "composer.json": json({ scripts: { cs: "php-cs-fixer fix" } }) },
      ["composer cs"],
      ['PATH="vendor/bin:$PATH" php-cs-fixer fix --dry-run'],
    ],
    [".NET", { "A.sln": "" }, ["dotnet build", "dotnet format"], ["dotnet format --verify-no-changes"]],
  ])("%s", (_, files, steps, gates) => {
    expect(guess({ ...files, ...ci(...steps) }).gates).toEqual(gates);
  });

  test.each([
    ["another package manager", LINTED, "yarn lint", "npm run lint"],
    [
      "a pattern rule",
      { Makefile: "A_b = vet\nrun-%:\n\tgo ${A_${@:run-%=%}}", "go.mod": "" },
      "make run-b",
      "make run-b",
    ],
    ["a rule for any target", { Makefile: "%:\n\t./do $*" }, "make lint", "make lint"],
    [
      "an action for tox",
      { ...UV, "tox.ini": "[testenv:style]\ncommands = flake8" },
      { uses: "org/actions/tox@v1", with: { environment: "style" } },
      uv("tox -e style"),
    ],
    [
      "sessions of nox that CI works out, and a helper",
      {
        ...UV,
        "noxfile.py": "def run(session):\n  session.run('flake8')\n@nox.session\ndef style(session):\n  run(session)",
      },
      "nox -s ${{ needs.list.outputs.session }}",
      uv("nox -s style"),
    ],
    ["another toolchain and profile", { "Cargo.toml": "" }, "cargo +1.70 build --release", "cargo build"],
    ["a ruff that is set to fix", { ...UV, "ruff.toml": "fix = true" }, "ruff check", uv("ruff check --no-fix")],
  ])("with %s", (_, files, step, gate) => {
    expect(guess({ ...files, ...ci(step) }).gates).toEqual([gate]);
  });

  test("Python's tests get what CI installs and selects, and a gate installs its own tool", () => {
    const files = withPyproject("[project.optional-dependencies]\nyaml = []\ngpu = []");
    const jobs = {
      test: job(["uv sync --extra yaml", "uv run pytest -m 'not slow' --cov tests -q"]),
      types: job(["uv run mypy src"]),
    };
    expect(guess({ ...files, ...workflow(jobs) })).toMatchObject({
      setup: "uv sync --locked --all-packages --compile-bytecode --extra yaml --group dev",
      check: uv("python -m pytest -m 'not slow'"),
      gates: [uv("mypy src")],
      setups: ["uv sync --locked --all-packages --inexact --group typing"],
    });
  });

  test("of several calls of pytest, the widest is the suite", () => {
    const steps = ci("pytest tests/io", "pytest --collect-only", "pytest -m quick tests");
    expect(guess({ ...UV, "tests/io/test_b.py": "", ...steps }).check).toBe(uv("python -m pytest -m quick tests"));
  });

  test("where CI runs ctest, `make test` is not the check", () => {
    const files = { Makefile: "test:\n\t./demo", "CMakeLists.txt": "enable_testing()" };
    expect(guess({ ...files, ...ci("mkdir build; cd build\ncmake .. -DWITH_TESTS=ON\nmake test") }).check).toBe(
      "cmake -S . -B build -DWITH_TESTS=ON && cmake --build build && (cd build && ctest --output-on-failure)",
    );
    expect(guess({ ...files, ...ci("make test") }).check).toBe("make test");
  });

  test("what the gates leave is ignored, unless the project keeps files there", () => {
    const files = { ...scripts({ build: "vite build" }), ...ci("npm run build"), "src/coverage/a.js": "" };
    expect(guess(files).outputs).toEqual(expect.arrayContaining(["node_modules/", "dist/"]));
    expect(guess(files).outputs).not.toContain("coverage/");
  });
});
