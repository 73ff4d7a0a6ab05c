// Holds the source to the shape that docs/architecture.md shows.
import { globSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";

const inside = (parent, folders) => folders.map((folder) => join(parent, folder));

/**
 * A file may import from its own folder, and from those listed before it. Folders in one inner list may not import each
 * other. A folder that is not listed counts as part of the one that it is in.
 */
const LAYERS = [
  ...inside("system", ["text", "secrets", "files", "net", "process", "sandbox"]),
  ...inside("worktrees", ["git", "merge", "land", "files", "private-git", "save", "pool"]),
  ...inside("agent", ["contract", "session", "tmux"]),
  inside("agent", ["pi", "acp", "command.ts"]),
  "orchestrator/settings",
  ...inside("orchestrator/core", ["model", "tasks", "queue", "landing", "requests", "."]),
  ...inside("orchestrator", [
    "journal",
    "github",
    "project",
    "test-results",
    "workspace",
    "findings",
    "reports",
    "client",
    "start",
  ]),
  ...inside("orchestrator/jobs", ["queue", "attempt", "delivery"]),
  ...inside("orchestrator", [
    "supervisor",
    "cluster",
    "ui",
    "init",
    "parent",
    "demo",
    "library",
    "cli",
    "supervisor-main.ts",
  ]),
];

const ROOT = resolve(import.meta.dirname, "../..");
const FILES = globSync("{system,worktrees,agent,orchestrator}/**/*.{ts,tsx}", { cwd: ROOT });
const read = (file) => readFileSync(join(ROOT, file), "utf8");

function importsOf(file, { types }) {
  const found = read(file).matchAll(/^(?:import|export) (type )?[^;=]*?from "([^"]+)"|\bimport\("([^"]+)"\)/gm);
  return [...found].flatMap(([, type, from, lazy]) => {
    const name = from ?? lazy;
    return type && !types ? [] : name.startsWith(".") ? join(dirname(file), name) : name;
  });
}

const IMPORTS = new Map(
  FILES.map((file) => [file, importsOf(file, { types: true }).filter((other) => FILES.includes(other))]),
);
const PAIRS = [...IMPORTS].flatMap(([file, others]) => others.map((other) => [file, other]));

const folderOf = (file) => LAYERS.flat().find((folder) => `${file}/`.startsWith(`${folder}/`));
const layerOf = (file) => LAYERS.findIndex((layer) => [layer].flat().includes(folderOf(file)));

test("each file belongs to a layer", () => {
  expect(FILES.filter((file) => !folderOf(file))).toEqual([]);
});

test("a folder imports only the folders before it, also for a type", () => {
  expect(PAIRS.length).toBeGreaterThan(1000);
  const wrong = PAIRS.filter(([file, other]) => folderOf(file) !== folderOf(other) && layerOf(other) >= layerOf(file));
  expect(wrong).toEqual([]);
});

test("an agent knows nothing of git's worktrees", () => {
  expect(PAIRS.filter(([file, other]) => file.startsWith("agent/") && other.startsWith("worktrees/"))).toEqual([]);
});

test("no files import each other in a circle, also for a type", () => {
  const visited = new Set();
  const circles = [];
  function visit(file, path) {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(" -> "));
    if (visited.has(file)) return;
    visited.add(file);
    for (const other of IMPORTS.get(file)) visit(other, [...path, file]);
  }
  for (const file of FILES) visit(file, []);
  expect(circles).toEqual([]);
});

test("nothing that the core runs can reach a file, a process, the clock or chance", () => {
  const reached = new Set(FILES.filter((file) => file.startsWith("orchestrator/core/")));
  for (const file of reached)
    if (FILES.includes(file)) for (const other of importsOf(file, { types: false })) reached.add(other);
  const [files, packages] = [true, false].map((own) => [...reached].filter((file) => FILES.includes(file) === own));

  expect(packages.sort((a, b) => a.localeCompare(b))).toEqual(["fastest-levenshtein", "node:util"]);
  expect(
    files.filter((file) =>
      /\b(Date|process|performance)\.\w|new Date|Math\.random|setTimeout|console\./.test(read(file)),
    ),
  ).toEqual([]);
});
