// @module-tag full

import { existsSync, globSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { createGate } from "./support/gate.ts";
import { createProject, ROOT } from "./support/project.ts";
import { bash, say, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";

const examples = (page) =>
  [...readFileSync(join(ROOT, "docs/reference", page), "utf8").matchAll(/^```ts\n(.*?)^```/gms)].map(
    ([, code]) => code,
  );

/** Makes a package beside the repository that depends on pleach. */
function createApp(project, files) {
  mkdirSync(join(project.scratch, "app/node_modules"), { recursive: true });
  symlinkSync(ROOT, join(project.scratch, "app/node_modules/pleach"));
  for (const name of ["zod", "@types"])
    symlinkSync(join(ROOT, "node_modules", name), join(project.scratch, "app/node_modules", name));
  for (const [name, text] of Object.entries({ "package.json": '{ "type": "module" }', ...files }))
    project.write({ [`../app/${name}`]: text });
}

async function runProgram(project, code) {
  createApp(project, { "main.ts": code });
  return (
    await execa(process.execPath, ["../app/main.ts"], {
      cwd: project.root,
      env: { ...project.env, NO_COLOR: "1" },
      extendEnv: false,
    })
  ).stdout;
}

test("the docs' example of a run", EVERYDAY, async () => {
  const project = await createProject().model({ Accept: [[write("parser", "")]] });
  const stdout = await runProgram(project, examples("library.md")[0]);

  expect(stdout).toMatch(
    new RegExp(`parser running[^]*parser merged[^]*stamp merged\nlanded ${project.git("rev-parse", "main")}$`),
  );
  expect(project.landedTasks()).toEqual(["parser", "stamp"]);
});

test("the docs' example of the merge queue by itself", async () => {
  const project = createProject();
  project.sh(
    "for b in a:fine b:BROKEN; do git switch -qc feature/${b%:*} main; touch ${b#*:}; git add .; git commit -qm $b; done; git switch -q main",
  );

  expect(await runProgram(project, examples("library.md")[1])).toBe(
    "[ 'feature/a' ] [ { branch: 'feature/b', reason: 'check', files: [] } ] true",
  );
  expect([project.git("ls-files"), project.git("status", "--porcelain")]).toEqual(["README.md\nfine", ""]);
});

test("the docs' example of a recipe", async () => {
  const project = await createProject().model({
    Add: [[write("spec/bug", "")]],
    Make: [[bash("test -f spec/bug && touch fix"), say("Fixed.")]],
  });
  project.write({ "../tdd.ts": examples("recipes.md")[0] });
  const report = await project.json(
    "run",
    "-r",
    "../tdd.ts",
    "-o",
    "folder=spec",
    "--check",
    "! test -f spec/bug || test -f fix",
    "a bug",
  );

  expect(report).toMatchObject({ ok: true, answer: "Fixed.", states: { test: "discarded", fix: "merged" } });
  expect(project.git("ls-files")).toBe("README.md\nfix\nspec/bug");
});

test("the examples fit the published types, and a wrong call does not", async () => {
  const project = createProject(null);
  const code = [
    ...examples("library.md"),
    ...examples("recipes.md"),
    'import { startRun } from "pleach";\nawait startRun({ jobs: "many" });',
  ];
  createApp(project, Object.fromEntries(code.map((text, at) => [`example${at}.ts`, text])));
  const flags = [
    "--noEmit",
    "--strict",
    "--skipLibCheck",
    "--module",
    "nodenext",
    "--target",
    "es2024",
    "--types",
    "node",
  ];
  const { stdout } = await execa(
    join(ROOT, "node_modules/.bin/tsc"),
    [...flags, ...code.map((_, at) => `example${at}.ts`)],
    { cwd: join(project.scratch, "app"), reject: false },
  );

  expect(stdout.split("\n")).toEqual([expect.stringMatching(`^example${code.length - 1}\\.ts.*TS2322`)]);
});

test("the published types import only each other and zod", EVERYDAY, () => {
  const folder = join(ROOT, "dist/types");
  const imported = globSync("**/*.d.ts", { cwd: folder }).flatMap((file) =>
    [...readFileSync(join(folder, file), "utf8").matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, name]) =>
      name.startsWith(".") ? join(dirname(file), name.replace(/\.ts$/, ".d.ts")) : name,
    ),
  );

  expect(new Set(imported.filter((name) => !existsSync(join(folder, name))))).toEqual(new Set(["zod"]));
});

test("a program opens a run, steers it, stops it and resumes it, and exports are only those that are declared", async () => {
  const gate = await createGate();
  const project = await createProject().model({
    go: [[gate.before(say())], [({ said }) => write("heard", said.at(-1))]],
  });
  await project.json("run", "go", "--detach");
  await gate.reached();
  const stdout = await runProgram(
    project,
    `
    import * as pleach from "pleach";
    const run = await pleach.openRun();
    await run.send("t1", "Use tabs.");
    await run.stop();
    const { state } = await run.report();
    await run.resume();
    const refusal = await pleach.startRun({ tasks: [] }).catch((error) => error instanceof pleach.PleachError && error.kind);
    console.log(state, (await run.wait()).ok, refusal, Object.keys(pleach).join(), Object.keys(await import("pleach/worktrees")).join());`,
  );

  expect(stdout).toBe("interrupted true usage PleachError,defineRecipe,openRun,startRun mergeBranches");
  expect(project.read("heard")).toBe("Use tabs.");
});

test("a program decides on held work", async () => {
  const project = createProject();
  const stdout = await runProgram(
    project,
    `
    import { startRun } from "pleach";
    const run = await startRun({ review: true, tasks: ["a", "b"].map((id) => ({ id, command: "touch " + id })) });
    for await (const { state, task } of run.events()) if (state === "held") await run[task === "a" ? "accept" : "reject"](task);
    console.log((await run.report()).tasks.map(({ state }) => state).join());`,
  );

  expect([stdout, project.landedTasks()]).toEqual(["merged,discarded", ["a"]]);
});
