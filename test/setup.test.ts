import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { createProject } from "./support/project.ts";

describe("init", () => {
  const npm = JSON.stringify({ scripts: { test: "vitest" } });
  test.each([
    ["npm", { "package.json": `\ufeff${npm}`, "package-lock.json": "{}" }, "npm ci", "npm test"],
    [
      "npm without tests",
      { "package.json": '{"scripts":{"test":"echo \\"Error: no test specified\\" && exit 1"}}' },
      "npm install --no-package-lock",
      null,
    ],
    [
      "a pnpm workspace",
      { "package.json": "{}", "pnpm-lock.yaml": "", "pnpm-workspace.yaml": "" },
      "pnpm install --frozen-lockfile",
      "pnpm --recursive --if-present test",
    ],
    ["yarn", { "package.json": npm, "yarn.lock": "" }, "yarn install --frozen-lockfile", "yarn test"],
    ["uv", { "pyproject.toml": "", "uv.lock": "" }, "uv sync --frozen", expect.stringContaining("pytest")],
    ["pip", { "pyproject.toml": "" }, expect.stringMatching(/venv.*pip install -e \./), ".venv/bin/python -m pytest"],
    [
      "Cargo and Go together",
      { "Cargo.toml": "[workspace]\n", "go.mod": "" },
      null,
      "cargo test --workspace && go test ./...",
    ],
    ["make", { Makefile: "all:\ntest: all\n" }, null, "make test"],
  ])("proposes settings for %s, in a file that pleach reads back", async (_, files, setup, check) => {
    const project = createProject(files);
    expect(await project.json("init")).toMatchObject({ exitCode: 0, setup, check });
    const { findings } = await project.json("doctor");
    expect(findings.find(({ name }) => name === "check")).toMatchObject(
      check ? { state: "ok", detail: check } : { state: "warning" },
    );
  });

  test("never replaces the user's file unasked", async () => {
    const project = createProject({ "pleach.yaml": "check: mine\n" });
    expect(await project.pleach("init")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("--force") });
    expect(project.read("pleach.yaml")).toBe("check: mine\n");
  });
});

describe("doctor", () => {
  test("passes where a run can start, without calling the model", async () => {
    const project = await createProject().model({});
    const { exitCode, stdout } = await project.pleach("doctor");

    expect(stdout).toMatch(/ok +Node[^]*ok +git[^]*ok +Pi[^]*ok +model +scripted\/model/);
    expect([exitCode, project.requests]).toEqual([0, []]);
  });

  test("names each thing that is missing, with its remedy", async () => {
    const project = createProject();
    symlinkSync(process.execPath, join(project.home, "node"));
    const { exitCode, findings } = await project.json("doctor", { env: { PATH: dirname(join(project.home, "node")) } });

    const remedies = Object.fromEntries(findings.map(({ name, remedy }) => [name, remedy]));
    expect(remedies).toMatchObject({
      git: expect.stringContaining("Install git"),
      model: expect.stringContaining("/login"),
      tmux: expect.stringContaining("install tmux"),
    });
    expect(exitCode).toBe(1);
  });
});

test("the demo needs no key and no git identity, says that its model is scripted, and repairs a conflict and a red check", async () => {
  const project = createProject(null);
  project.write({ "../home/.gitconfig": "" });
  const report = await project.json("demo");

  expect(report).toMatchObject({ exitCode: 0, ok: true, landed: true, check: "node --test" });
  expect(report.stderr).toMatch(/model in this demo is scripted/);
  expect(report.stderr).toMatch(/for repair 1: it conflicts/);
  expect(report.stderr).toMatch(/for repair 1: with it, the check/);
  expect(project.processes()).toEqual([]);
});
