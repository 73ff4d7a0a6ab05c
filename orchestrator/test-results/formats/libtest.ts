// Reads the record that cargo-runner.sh leaves of one run of a Rust test binary.
//
// The names come from the binary's own list, since `cargo test -q` prints none and tests can print into the others.

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { inWorktree } from "../inside.ts";
import { readText } from "../project-files.ts";
import type { ReportedTest } from "../reports.ts";

export interface RustTest extends ReportedTest {
  /** The name that the binary knows the test by. Null for a binary that ended before its summary. */
  path: string | null;
}

export function readStatus(record: string): number {
  const text = readFileSync(join(record, "status"), "utf8");
  if (!/^\d+\n$/.test(text)) throw new Error(`${record} is not whole`);
  return Number(text);
}

/** Null if the record does not say what the tests did. Throws if the record is not whole. */
export function readRecord(record: string, root: string): RustTest[] | null {
  const read = (name: string): string => stripVTControlCharacters(readFileSync(join(record, name), "utf8"));
  const status = readStatus(record);
  const output = read("output");
  const sources = sourceFiles(read("sources"), realpathSync(read("package")), root);
  const [target] = sources;
  if (target === undefined) return null;

  const summary = output.lastIndexOf("\ntest result: ");
  // The binary has begun its tests, and one of them has ended it with status 0. None is known to have passed.
  if (summary < 0 && status === 0) return /^running \d+ tests?$/m.test(output) ? [] : null;
  if (summary < 0) {
    const message = `The test binary ended with status ${status} before its tests were done.`;
    return [{ id: target, file: target, name: null, outcome: "failed", message, path: null }];
  }

  const hasFailures = output.startsWith("\ntest result: FAILED", summary);
  const list = hasFailures ? output.slice(output.lastIndexOf("\nfailures:\n", summary), summary) : "";
  const failed = new Set(list.split("\n").map((line) => line.trim()));
  const ignored = new Set(listedTests(read("ignored")));
  const locate = locator(sources, root);
  const tests = listedTests(read("listed")).map((path): RustTest => {
    const { file, name, family } = locate(path);
    const test = { id: `${target} > ${path}`, file, name, family: `${target} > ${family}`, path };
    if (failed.has(path)) return { ...test, outcome: "failed", message: messageOf(path, output) };
    return { ...test, outcome: ignored.has(path) ? "skipped" : "passed" };
  });
  return tests;
}

export function listedTests(list: string): string[] {
  return [...list.matchAll(/^(.+): (?:test|benchmark)$/gm)].map(([, path = ""]) => path);
}

/** The target's files in the worktree, its main file first. rustc names them from the workspace's root. */
function sourceFiles(depInfo: string, packageFolder: string, root: string): string[] {
  const files = [...depInfo.matchAll(/^([^#\n].*\.rs):$/gm)].map(([, file = ""]) => file.replaceAll("\\ ", " "));
  let workspace = packageFolder;
  while (!existsSync(resolve(workspace, files[0] ?? "")) && workspace !== "/") workspace = dirname(workspace);
  return files.flatMap((file) => inWorktree(root, resolve(workspace, file)) ?? []);
}

/** Finds a test's function. A macro such as rstest makes a module of the function, with a test for each row. */
function locator(
  sources: readonly string[],
  root: string,
): (path: string) => { file: string; name: string; family: string } {
  const filesOf = new Map<string, string[]>();
  for (const file of sources)
    for (const [, name = ""] of readText(join(root, file), Infinity).matchAll(/\bfn\s+(?:r#)?(\w+)/g))
      filesOf.set(name, [...(filesOf.get(name) ?? []), file]);

  return (path) => {
    const parts = path.split("::");
    const index = parts.findLastIndex((part) => filesOf.has(part));
    const family = index < 0 ? parts : parts.slice(0, index + 1);
    const name = family.at(-1) ?? path;
    // Of several files with such a function, the best has the most of the test's modules in its path, and nothing else.
    const fit = (file: string): number => {
      const folders = file.replace(/(\/mod)?\.rs$/, "").split("/");
      const isOwn = file === sources[0] || parts.includes(folders.at(-1) ?? "");
      return (isOwn ? 1 : 0) + folders.filter((folder) => parts.includes(folder)).length;
    };
    const file = (filesOf.get(name) ?? sources).reduce((best, other) => (fit(other) > fit(best) ? other : best));
    return { file, name, family: family.join("::") };
  };
}

/** The panic or the error of a test, without what it printed before. There is none under --nocapture. */
function messageOf(path: string, output: string): string {
  const [, after = ""] = output.split(`\n---- ${path} stdout ----\n`);
  const [printed = ""] = after.split(
    /^(?:---- .* stdout ----|failures:|stack backtrace:|note: run with `RUST_BACK.*)$/m,
  );
  return printed.replace(/^[^]*?thread '.*'(?: \(\d+\))? panicked at /, "");
}
