// Runs `go test` with -json added, prints what the command asked for, and reports each test's result.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { realpathSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { shellWord } from "../../../system/text/text.ts";
import {
  briefOutput,
  endsPackage,
  type GoEvent,
  type GoOutcome,
  outcomesOf,
  parseEvent,
} from "../formats/go-events.ts";
import { inWorktree, SHELL, testEnvironment } from "../inside.ts";
import { exactly, type Exit, exitAs, runLeavingOut, type RunnerRun } from "../leave-out.ts";
import { entriesOf, readText } from "../project-files.ts";
import { attempt, readOrder, type ReportedTest } from "../reports.ts";

interface GoTest extends ReportedTest {
  /** The package's folder, relative to the root. */
  folder: string;
  path: string | null;
}

/** With one of these flags, go does something else than run tests. */
const OTHER_WORK = ["c", "n", "h", "help", "list", "bench", "fuzz"];

const [folder = "", ...args] = process.argv.slice(2);
const env = testEnvironment(folder);
const { root, clean } = readOrder(folder);

// -C has to be the first flag, before or after `test`.
const words = args.filter((_, index) => index !== args.indexOf("test"));
const directory = words.splice(0, words[0] === "-C" ? 2 : words[0]?.startsWith("-C=") ? 1 : 0);
const cwd = resolve(directory.at(-1)?.replace(/^-C=/, "") ?? ".");
const ask = (...question: string[]): string =>
  spawnSync("go", question, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] }).stdout ?? "";
const ownWords = words.includes("-args") ? words.slice(0, words.indexOf("-args")) : words;
const flags = [...ask("env", "GOFLAGS").split(/\s+/), ...ownWords];

/** The last value that GOFLAGS and the command give a flag. */
function flag(name: string): string | undefined {
  const pattern = new RegExp(`^--?(?:test\\.)?${name}(?:=(.*))?$`);
  const found = flags.map((word) => pattern.exec(word)).findLast((match) => match !== null);
  return found ? (found[1] ?? "true") : undefined;
}

const isOn = (name: string): boolean => !["false", "0", undefined].includes(flag(name));
const wantsJson = isOn("json");
const isVerbose = isOn("v");

async function main(): Promise<Exit> {
  const fits = !OTHER_WORK.some(isOn) && flag("json") !== "false" && flag("v") !== "false";
  if (!fits || inWorktree(root, cwd) === null) return spawnSync("go", args, { env, stdio: "inherit" });
  return runLeavingOut<GoTest>(folder, {
    name: "go test",
    run,
    obstacle(failed) {
      const whole = failed.find(({ path }) => path === null);
      if (whole) return `the package ${whole.id} does not build, or fails outside its tests`;
      const own = ["exec", "skip"].find((name) => flag(name) !== undefined);
      return own && `go test runs with its own -${own}`;
    },
    isPartOf: (test, parent) => test.id.startsWith(`${parent.id}/`),
  });
}

async function run(without: readonly GoTest[]): Promise<RunnerRun<GoTest>> {
  const skipping = without.length > 0 ? ["-exec", `${SHELL.join(" ")} "${writeSkipper(without)}"`] : [];
  // go reuses a pass although a script or a program that the test runs has changed since.
  const uncached = clean && flag("count") === undefined ? ["-count=1"] : [];
  const argv = ["test", ...directory, "-json", ...uncached, ...skipping, ...words];
  const child = spawn("go", argv, { env, stdio: ["inherit", "pipe", "inherit"] });
  const closed = once(child, "close");
  const packages = new Map<string, GoEvent[]>();
  const buildOutput = new Map<string, string>();
  if (wantsJson) child.stdout.pipe(process.stdout);

  for await (const line of createInterface({ input: child.stdout, crlfDelay: Infinity })) {
    const event = parseEvent(line);
    if (!event) print(`${line}\n`);
    else if (event.Package === undefined) {
      const { ImportPath = "", Output = "" } = event;
      buildOutput.set(ImportPath, (buildOutput.get(ImportPath) ?? "") + Output);
      if (!wantsJson) process.stderr.write(Output);
    } else {
      const events = packages.get(event.Package) ?? [];
      packages.set(event.Package, events);
      events.push(event);
      if (endsPackage(event)) print(isVerbose ? events.map(({ Output = "" }) => Output).join("") : briefOutput(events));
    }
  }
  const [status, signal] = (await closed) as [Exit["status"], Exit["signal"]];
  if (status === 1 && packages.size > 0) print("FAIL\n");
  const hasRun = packages.size > 0 || status === 0;
  return { exit: { status, signal }, tests: hasRun ? attempt(() => testsOf(packages, buildOutput)) : null };
}

/** A command that asks for -json gets go's own output instead. */
function print(text: string): void {
  if (!wantsJson) process.stdout.write(text);
}

function testsOf(packages: ReadonlyMap<string, GoEvent[]>, buildOutput: ReadonlyMap<string, string>): GoTest[] {
  const folderOf = packageFolders();
  return [...packages].flatMap(([importPath, events]) => {
    const place = folderOf(importPath);
    const files = testFiles(place);
    const compilerOutput = buildOutput.get(events.at(-1)?.FailedBuild ?? "");
    return outcomesOf(events).map(({ path, outcome, message }: GoOutcome): GoTest => {
      if (path === null)
        return { id: place, file: place, name: null, outcome, message: compilerOutput ?? message, folder: place, path };
      const [name = ""] = path.split("/");
      const prefix = place === "." ? "" : `${place} > `;
      const file = files.get(name) ?? place;
      return { id: prefix + path, file, name, family: prefix + name, outcome, message, folder: place, path };
    });
  });
}

/** Gives a package's folder relative to the root, or its import path if it lies elsewhere. */
function packageFolders(): (importPath: string) => string {
  const modules = ask("list", "-m", "-f", "{{.Path}}\t{{.Dir}}")
    .split("\n")
    .map((line) => line.split("\t"))
    .sort(([one = ""], [other = ""]) => other.length - one.length);
  const namedFile = words.find((word) => word.endsWith(".go")) ?? "";
  return (importPath) => {
    const [module = "", home] = modules.find(([path]) => `${importPath}/`.startsWith(`${path}/`)) ?? [];
    const byModule = home && join(home, importPath.slice(module.length));
    const place = importPath === "command-line-arguments" ? resolve(cwd, dirname(namedFile)) : byModule;
    return (place && attempt(() => inWorktree(root, realpathSync(place)))) || importPath;
  };
}

/** The file of each function in a package's test files. */
function testFiles(place: string): Map<string, string> {
  const files = entriesOf(join(root, place)).filter(({ name }) => name.endsWith("_test.go"));
  return new Map(
    files.flatMap(({ name }) => {
      const functions = readText(join(root, place, name), Infinity).matchAll(/^func ([^\s(]+)\(/gm);
      return [...functions].map(([, test = ""]) => [test, join(place, name)] as const);
    }),
  );
}

/** Writes a program for -exec that gives each package its own -test.skip, since other packages may use the same names. */
function writeSkipper(without: readonly GoTest[]): string {
  const lines = [...new Set(without.map((test) => test.folder))].map((place) => {
    // A test has to come before its subtests, since go takes the first pattern that matches.
    const paths = without.flatMap((test) => (test.folder === place && test.path ? test.path : [])).sort();
    const skip = `-test.skip=${paths.map((path) => path.split("/").map(exactly).join("/")).join("|")}`;
    return `[ . -ef ${shellWord(join(root, place))} ] && set -- ${shellWord(skip)} "$@"`;
  });
  const file = join(folder, `go-skip-${process.pid}.sh`);
  writeFileSync(file, ["pleach_binary=$1", "shift", ...lines, 'exec "$pleach_binary" "$@"'].join("\n"));
  return file;
}

// A reader such as `head` may close the pipe early. Otherwise all output has to be written before the exit.
process.stdout.on("error", () => {});
void main().then((exit) => process.stdout.write("", () => exitAs(exit)));
