// The demo's project, its plan, and what its scripted model replies.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { execa } from "execa";
import { stringify } from "yaml";
import type { ModelRequest, Reply } from "./scripted-model.ts";

export const PLAN = "plan.yaml";
/** Slow enough to watch. */
const PACE_MS = 500;

const test = (name: string, from: string, assertion: string): string =>
  `import assert from "node:assert/strict";\nimport { test } from "node:test";\nimport { ${name} } from "../src/${from}.js";\n\ntest("${name}", () => assert.${assertion});\n`;
const species = (...more: string[]): string =>
  `export const species = [${["beech", "lime", ...more].map((name) => `"${name}"`).join(", ")}];\n`;
const spacing = (name: string): string =>
  `export function ${name}(metres) {\n  return Math.floor(metres / 1.5) + 1;\n}\n`;
const price = (name: string): string =>
  `import { ${name} } from "./spacing.js";\n\nexport function price(metres) {\n  return ${name}(metres) * 80;\n}\n`;

const write = (path: string, content: string): Reply => ({ tool: "write", args: { path, content } });
const runTests: Reply = { tool: "bash", args: { command: "node --test" } };

// Whichever of a pair is merged second gets the repair, so both know it.
const keepBoth = [
  write("src/species.js", species("hornbeam", "yew")),
  runTests,
  { text: "Added my tree, and kept the one that was merged meanwhile." },
];
const followRename = [
  write("src/price.js", price("treesFor")),
  runTests,
  { text: "count() is treesFor() now, and price() calls it by that name." },
];

const TASKS: readonly { id: string; prompt: string; after?: string[]; work: Reply[]; repair?: Reply[] }[] = [
  {
    id: "hornbeam",
    prompt: "Add hornbeam to the species",
    work: [write("src/species.js", species("hornbeam")), runTests, { text: "Added hornbeam." }],
    repair: keepBoth,
  },
  {
    id: "yew",
    prompt: "Add yew to the species",
    work: [write("src/species.js", species("yew")), runTests, { text: "Added yew." }],
    repair: keepBoth,
  },
  {
    id: "rename",
    prompt: "Rename count() to treesFor()",
    work: [
      write("src/spacing.js", spacing("treesFor")),
      write("test/spacing.test.js", test("treesFor", "spacing", "equal(treesFor(6), 5)")),
      runTests,
      { text: "Renamed count() to treesFor(), in its test too." },
    ],
    repair: followRename,
  },
  {
    id: "price",
    prompt: "Work out the price of a hedge",
    work: [
      write("src/price.js", price("count")),
      write("test/price.test.js", test("price", "price", "equal(price(6), 400)")),
      runTests,
      { text: "Added price(metres), at 80 a tree, with a test." },
    ],
    repair: followRename,
  },
  {
    id: "docs",
    prompt: "Document the functions in the README",
    after: ["rename", "price"],
    work: [
      { tool: "read", args: { path: "src/price.js" } },
      write(
        "README.md",
        "# hedge\n\n- `treesFor(metres)`: how many trees to plant\n- `price(metres)`: what they cost\n",
      ),
      { text: "The README lists treesFor() and price()." },
    ],
  },
];

export async function script({ said, step }: ModelRequest): Promise<Reply> {
  await delay(PACE_MS);
  const task = TASKS.find(({ prompt }) => said[0]?.startsWith(prompt));
  const repairing = said.at(-1)?.startsWith("Your change was not merged");
  return (repairing ? task?.repair : task?.work)?.[step] ?? { text: "I am a script, and have no more to say." };
}

export async function createSample(root: string, env: NodeJS.ProcessEnv): Promise<void> {
  const files = {
    "README.md": "# hedge\n",
    "package.json": '{ "name": "hedge", "type": "module" }\n',
    "src/species.js": species(),
    "src/spacing.js": spacing("count"),
    "test/species.test.js": test("species", "species", 'ok(species.includes("beech"))'),
    "test/spacing.test.js": test("count", "spacing", "equal(count(6), 5)"),
    [PLAN]: stringify({ check: "node --test", tasks: TASKS.map(({ id, prompt, after }) => ({ id, prompt, after })) }),
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  const git = execa({ cwd: root, env, extendEnv: false });
  await git`git init --initial-branch=main`;
  await git`git config user.name ${"pleach demo"}`;
  await git`git config user.email demo@example.invalid`;
  await git`git add --all`;
  await git`git commit --message ${"Plan a hedge"}`;
}
