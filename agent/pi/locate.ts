// Finds the Pi to run.

import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { readIfExists } from "../../system/files/files.ts";
import { builtFile, expandHome } from "../../system/files/places.ts";
import { leanNodeFlags } from "../../system/process/node-flags.ts";
import { usageError } from "../../system/text/error.ts";
import { shellWord } from "../../system/text/text.ts";

const PACKAGE = "@earendil-works/pi-coding-agent";
/** The oldest version of Pi that pleach's extension has been tested with. */
const OLDEST = "1.10.0";

export interface PiInstall {
  version: string;
  /** A launcher program, or else Pi's script under our own Node, since the script's shebang may find an older Node. */
  argv: string[];
}

/** By program, what its `--version` showed it to be. */
const launchers = new Map<string, PiInstall[]>();

/** The Pi that PLEACH_PI names, or the one on PATH, which the user keeps up to date, or else the one installed with pleach. */
export function locatePi(): PiInstall {
  const named = process.env["PLEACH_PI"];
  const programs = [
    ...(named ? [named] : []),
    ...(process.env["PATH"] ?? "").split(delimiter).map((folder) => join(folder, "pi")),
  ];
  const beside = ancestors(builtFile("cli.js")).map((folder) => join(folder, "node_modules", PACKAGE));
  const found: PiInstall[] = [];
  // A search may have to start a program, so each one runs only if those before it found nothing usable.
  const searches = [...programs.map((file) => () => installOf(file)), () => beside.flatMap(installAt)];
  for (const search of searches) {
    found.push(...search());
    const usable = found.find(({ version }) => version.localeCompare(OLDEST, "en", { numeric: true }) >= 0);
    if (usable) return usable;
  }
  const problem = found[0]
    ? `pleach needs Pi ${OLDEST} or newer, and found ${found[0].version}`
    : "Pi is not installed";
  throw usageError(problem, `Install it: npm install -g ${PACKAGE}@latest`);
}

/** What a person types to start Pi. A global install of pleach puts no `pi` on PATH. */
export function piCommand(): string {
  const onPath = (process.env["PATH"] ?? "").split(delimiter).some((folder) => existsSync(join(folder, "pi")));
  if (onPath) return "pi";
  const argv = locatePi().argv.filter((word) => !leanNodeFlags().includes(word));
  return argv.map(shellWord).join(" ");
}

/** Where Pi keeps the user's settings, logins and roles. */
export function piFolder(): string {
  return resolve(expandHome(process.env["PI_CODING_AGENT_DIR"] || "~/.pi/agent"));
}

export function howToLogIn(): string[] {
  return [
    `To log in, run this and type /login: ${piCommand()}`,
    "Or set your provider's API key. Pi's --list-models shows what you can use.",
  ];
}

/** Pi's installer and version managers put a launcher on PATH. No package.json lies above it, so it is asked instead. */
function installOf(program: string): PiInstall[] {
  if (!existsSync(program)) return [];
  const installs = ancestors(realpathSync(program)).slice(0, 4).flatMap(installAt);
  if (installs.length > 0) return installs;
  if (!launchers.has(program)) {
    const { stdout, stderr } = spawnSync(program, ["--version"], {
      encoding: "utf8",
      stdio: ["ignore", "pipe", "pipe"],
      timeout: 30_000,
    });
    const version = /^v?(\d+\.\d+\.\d+\S*)$/m.exec(`${stdout}\n${stderr}`)?.[1];
    launchers.set(program, version ? [{ version, argv: [resolve(program)] }] : []);
  }
  return launchers.get(program) ?? [];
}

function installAt(folder: string): PiInstall[] {
  const text = readIfExists(join(folder, "package.json"));
  if (!text?.includes(PACKAGE)) return [];
  const { name, version, bin } = JSON.parse(text) as { name: string; version: string; bin: { pi: string } };
  return name === PACKAGE ? [{ version, argv: [process.execPath, ...leanNodeFlags(), join(folder, bin.pi)] }] : [];
}

export function ancestors(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...ancestors(parent)];
}
