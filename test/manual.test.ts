// Holds the docs, the help and the JSON Schema to the code.
// @module-tag full

import { execFileSync } from "node:child_process";
import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Ajv } from "ajv";
import { describe, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { buildProgram } from "../orchestrator/cli/program.ts";
import { PHASES } from "../orchestrator/core/model/task.ts";
import { planSchema, taskFields } from "../orchestrator/settings/schema.ts";
import { EXAMPLES } from "../orchestrator/ui/examples.ts";
import { plan } from "./support/commands.ts";
import { BIN, createProject, ROOT } from "./support/project.ts";
import { EVERYDAY } from "./support/tags.ts";

// It looks for package.json from dist/.
vi.mock("../system/files/places.ts", async (original) => ({ ...(await original()), packageVersion: () => "0" }));

const read = (file) => readFileSync(join(ROOT, file), "utf8");
const PAGES = globSync(["*.md", "docs/**/*.md", "skills/**/*.md"], { cwd: ROOT });
const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, "gm"))].map(([, text]) => text);
/** The rows of the table under this heading cell, each as its cells. */
const table = (page, heading) =>
  read(page)
    .trimEnd()
    .split("\n\n")
    .find((paragraph) => paragraph.startsWith(heading))
    .split("\n")
    .slice(2)
    .map((row) =>
      row
        .split(/(?<!\\)\|/)
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
const byName = (a, b) => a.localeCompare(b);
const named = (cell) => [...cell.matchAll(/`([\w-]+)[^`]*`/g)].map(([, name]) => name);

const program = buildProgram();
const commands = program
  .createHelp()
  .visibleCommands(program)
  .filter((command) => command.name() !== "help");
const names = commands.map((command) => command.name()).sort(byName);

describe("the references", () => {
  test("name each command, and each has examples", EVERYDAY, () => {
    expect(
      table("docs/reference/commands.md", "| Command")
        .flatMap(([cell]) => named(cell))
        .sort(byName),
    ).toEqual(names);
    expect(Object.keys(EXAMPLES).sort(byName)).toEqual(names);
  });

  test("give each key of a task", EVERYDAY, () => {
    expect(
      table("docs/reference/plans.md", "| Key | Means")
        .flatMap(([cell]) => named(cell))
        .sort(byName),
    ).toEqual(Object.keys(taskFields.shape).sort(byName));
  });

  test("show the report's every field and state", EVERYDAY, async () => {
    const { stdout } = await createProject().pleach("run", "--json", "-f", "-", {
      input: JSON.stringify(plan({ a: "true" })),
    });
    const [real, shown] = [JSON.parse(stdout), JSON.parse(blocks("docs/reference/commands.md", "json")[0])];
    expect(Object.keys(shown)).toEqual(Object.keys(real));
    expect(Object.keys(shown.tasks[0])).toEqual(Object.keys(real.tasks[0]));
    expect(table("docs/reference/commands.md", "| Task `state`").flatMap(([cell]) => named(cell))).toEqual(PHASES);
  });

  test("show the fields of all other JSON", async () => {
    // A shape is written as YAML, in which a key alone has the value null.
    const shapeOf = (value) => {
      if (Array.isArray(value)) return shapeOf(value[0]) && [shapeOf(value[0])];
      if (value === null || typeof value !== "object") return null;
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, shapeOf(inner)]));
    };
    const project = await createProject().model({});
    const real = {};
    const record = async (command, ...args) => {
      real[command] = shapeOf(JSON.parse((await project.pleach(command, "--json", ...args)).stdout));
    };
    const { run } = await project.run(plan({ a: "echo a | tee file", b: "echo b > file" }), "--review", "--detach");
    for (const task of ["a", "b"]) await project.event({ task, state: "held" });

    await record("add", "an agent that never starts", "--after", "b");
    await record("send", "t3", "hello");
    await record("ls");
    await record("logs", "a");
    await record("diff", "a");
    await record("merge", "--dry-run", `pleach/${run}/task/a`, `pleach/${run}/task/b`);
    await record("path", "a");
    await record("accept", "a");
    await record("reject", "b");
    await project.pleach("wait");
    await record("why", "file:1");
    await record("done", "a");
    await project.pleach("wait");
    await record("new", "talk");
    await record("sync", "talk");
    await project.pleach("stop");
    for (const command of ["init", "doctor", "clean", "recipes"]) await record(command);

    const shown = table("docs/reference/commands.md", "| With `--json`").flatMap(([cell, shape]) =>
      named(cell).map((command) => [command, parse(shape.split("`")[1])]),
    );
    expect(real).toEqual(Object.fromEntries(shown));
  });

  test("use only commands and flags that exist, also in the help and in messages", EVERYDAY, () => {
    const sources = globSync("{orchestrator,agent,worktrees,system}/**/*.ts", { cwd: ROOT });
    const uses = [...PAGES, ...sources].flatMap((file) =>
      [...read(file).matchAll(/(?:^|[`'"(]|: )pleach ([a-z]+)( -[^`\n#|]*?)?(?=$|[`#|,)]|"[,\]])/gm)].map(
        ([text, name, rest]) => ({ file, text, name, rest: rest || "" }),
      ),
    );
    const wrong = uses.filter(({ name, rest }) => {
      const command = program.commands.find((candidate) => candidate.name() === name);
      const known = [...program.options, ...(command?.options ?? [])].flatMap(({ long, short }) => [long, short]);
      const flags = rest.replace(/"[^"]*("|$)| -- .*/g, "").match(/(?<= )--?[a-z][\w-]*/gi) ?? [];
      return !command || flags.some((flag) => !known.includes(flag));
    });
    expect(uses.length).toBeGreaterThan(100);
    expect(wrong).toEqual([]);
  });
});

test("every link leads to a file and a heading, and the README lists every page", EVERYDAY, () => {
  const anchors = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchors(target).includes(anchor))
        ? []
        : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
  expect(PAGES.filter((page) => page.startsWith("docs/") && !read("README.md").includes(`(${page})`))).toEqual([]);
});

describe("the JSON Schema", EVERYDAY, () => {
  const fits = new Ajv({ allowUnionTypes: true }).compile(
    JSON.parse(execFileSync(process.execPath, [BIN, "schema"], { env: {} })),
  );

  test("takes every plan in the docs, and so does pleach", () => {
    const plans = PAGES.flatMap((page) => blocks(page, "yaml").map((text) => parse(text))).filter(
      (data) => !data.services,
    );
    expect(plans.length).toBeGreaterThan(5);
    for (const data of plans)
      expect([data, fits(data), planSchema.safeParse(data).success]).toEqual([data, true, true]);
    expect(fits(["a prompt", { command: "true", after: "t1" }])).toBe(true);
  });

  test.each([
    { job: 4 },
    { jobs: 0 },
    { thinking: "deep" },
    { tasks: [{ id: "a" }] },
    { tasks: [{ prompt: "a", needs: "b" }] },
  ])("refuses %j, as pleach does", (data) =>
    expect([fits(data), planSchema.safeParse(data).success]).toEqual([false, false]),
  );

  test("a JSON plan may name it", async () => {
    expect(await createProject().run({ $schema: "pleach.schema.json", ...plan({ a: "true" }) })).toMatchObject({
      ok: true,
    });
  });
});
