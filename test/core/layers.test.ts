// Holds the source to the shape that docs/architecture.md shows.
import { globSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";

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

test("no two folders import each other, not even by way of a third, or for a type", () => {
  // A folder counts as one with those inside it, as long as they lie side by side in the same parent.
  const edges = FILES.flatMap((file) =>
    importsOf(file, { types: true }).flatMap((other) => {
      const [from, to] = [file.split("/"), other.split("/")];
      const depth = from.findIndex((part, at) => part !== to[at]) + 1;
      return FILES.includes(other) && depth < Math.min(from.length, to.length)
        ? [[from, to].map((parts) => parts.slice(0, depth).join("/"))]
        : [];
    }),
  );
  let left = [...new Map(edges.map((edge) => [edge.join(), edge])).values()];
  expect(left.length).toBeGreaterThan(50);
  for (let before; before !== left.length;) {
    before = left.length;
    left = left.filter(
      ([from, to]) => left.some(([next]) => next === to) && left.some(([, earlier]) => earlier === from),
    );
  }
  expect(left).toEqual([]);
});

test("nothing that the core runs can reach a file, a process, the clock or chance", () => {
  const reached = new Set(FILES.filter((file) => file.startsWith("orchestrator/run/core/")));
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
