// What the hooks into Node's test runners have in common. A hook runs in the runner's own process, before the runner.
//
// Hooks listen to the runner's own objects, because adding a reporter would replace the user's or change what they print.
// They leave out a test by its file, its titles and its place among tests of the same titles, and never by name alone.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { attempt, type ReportedTest } from "../reports.ts";
import { sourceTitles } from "./titles.ts";

export interface HookedRun {
  /** The root of the worktree. */
  root: string;
  /** The runner's script, without symbolic links. */
  script: string;
  /** A folder for files that the hook has to write. */
  folder: string;
  /** The tests to leave out. */
  without: readonly Pick<NodeTest, "id" | "file">[];
  /** See `hidePreload`. The hook calls this before any test can run. */
  hidePreload(): () => void;
}

export interface NodeRunner {
  name: string;
  /** Whether this process is one of the runner's. */
  isRunning(script: string): boolean;
  /** Returns a function that gives the results as the process exits, or null if the runner has not got to its tests. */
  hook(run: HookedRun): () => NodeTest[] | null;
  /** Whether a file that cannot load can be left out. */
  leavesOutFiles: boolean;
}

/** Its id is unique within one run. */
export type NodeTest = ReportedTest;

/** A test in a file. With no titles, it stands for the whole file. `project` is for runners that can run a file twice. */
export interface Place {
  path: string;
  project?: string | undefined;
  titles: readonly string[];
}

/** Returns a function that names tests. Tests of one place must be named in the order of their source. */
export function testNamer(root: string): (place: Place) => Omit<NodeTest, "outcome"> {
  const counts = new Map<string, number>();
  const files = new Map<string, { file: string; inSource: (title: string) => string | null }>();
  return ({ path, project, titles }) => {
    const { file, inSource } = files.get(path) ?? {
      file: relative(root, path),
      inSource: sourceTitles(attempt(() => readFileSync(path, "utf8")) ?? ""),
    };
    files.set(path, { file, inSource });
    // A title can have a path in it, as in `describe(__filename)`.
    const toId = (parts: readonly string[]): string =>
      [fileId(file, project), ...parts].join(" > ").replaceAll(`${root}/`, "");
    const id = toId(titles);
    const count = (counts.get(id) ?? 0) + 1;
    counts.set(id, count);
    const found = titles.map(inSource);
    const written = titles.map((title, at) => found[at] ?? title);
    const family = toId(written);
    return {
      id: count === 1 ? id : `${id} #${count}`,
      file,
      name: written.at(-1) ?? null,
      family: family === id ? undefined : family,
      pattern: found.includes(null) ? toId(found.map((title) => title ?? "*")) : undefined,
    };
  };
}

function fileId(file: string, project: string | undefined): string {
  return project ? `${file} [${project}]` : file;
}

/** What one project of jest or vitest has to leave out. */
export interface LeftOut {
  root: string;
  /** The paths of files that cannot load. */
  files: string[];
  /** By the path of a file, the ids of its tests without the file's part. */
  tests: Record<string, string[]>;
}

export function leftOutOf({ root, without }: HookedRun, project: string | undefined): LeftOut {
  const leftOut: LeftOut = { root, files: [], tests: {} };
  for (const { id, file } of without) {
    const start = `${fileId(file, project)} > `;
    if (id === fileId(file, project)) leftOut.files.push(join(root, file));
    else if (id.startsWith(start)) (leftOut.tests[join(root, file)] ??= []).push(id.slice(start.length));
  }
  return leftOut;
}

let setupFiles = 0;

/** Writes a setup file that calls `setup` beside the tests. Only its text gets there, so it can use nothing around it. */
export function writeSetupFile<Data>(folder: string, suffix: string, setup: (data: Data) => void, data: Data): string {
  mkdirSync(folder, { recursive: true });
  const path = join(folder, `leave-out-${setupFiles++}${suffix}`);
  writeFileSync(path, `(${setup.toString()})(${JSON.stringify(data)});\n`);
  return path;
}

/** Calls `listener` before each call of a method. An error in the listener never reaches the runner. */
export function beforeEachCall<Self, Args extends unknown[]>(
  owner: object,
  method: string,
  listener: (self: Self, ...args: Args) => void,
): void {
  const methods = owner as Record<string, ((...args: Args) => unknown) | undefined>;
  const original = methods[method];
  methods[method] = function (this: Self, ...args: Args): unknown {
    attempt(() => listener(this, ...args));
    return original?.apply(this, args);
  };
}

/** Tests can throw anything. */
export function messageOf(thrown: unknown): string {
  const { message } = Object(thrown) as { message?: unknown };
  return attempt(() => String(message || thrown)) ?? "";
}

/** Runners finish their files in any order. */
export function byPath<File>(files: readonly File[], pathOf: (file: File) => string): File[] {
  return [...files].sort((one, other) => Number(pathOf(one) > pathOf(other)) - Number(pathOf(one) < pathOf(other)));
}
