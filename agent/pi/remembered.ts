// Remembers what the Pi that is started before a run has said, so that the next run need not start one. An answer is
// used only while all that Pi has worked it out from is the same. Where that cannot be known, nothing is remembered.

import { existsSync, mkdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { versionOf } from "../../system/files/file-tree.ts";
import { listIfExists, readIfExists, replaceFile } from "../../system/files/files.ts";
import { builtFile, homeFolder, isInside } from "../../system/files/places.ts";
import { digest } from "../../system/text/digest.ts";
import { contextFileIn } from "./context-files.ts";
import { ancestors, locatePi, piFolder } from "./locate.ts";
import type { Greeting } from "./protocol.ts";

/** The files in Pi's own folder from which it takes the model, its prices, the logins, the tools and its trust. */
const USER_FILES = ["settings.json", "models.json", "models-store.json", "auth.json", "trust.json"];
/** A setting that names extensions, or a key that a command prints. Both are code, which may answer differently each time. */
const RUNS_CODE = /"(packages|extensions)"\s*:\s*\[\s*[^\s\]]|:\s*"!/;
/** Vertex is the only provider whose login Pi looks for outside its own folder and the environment. */
const VERTEX_LOGIN = ".config/gcloud/application_default_credentials.json";
/** A shell changes these variables with each `cd`. Pi does not read them. */
const SHELL_FOLDERS: ReadonlySet<string> = new Set(["PWD", "OLDPWD"]);

export interface Question {
  cwd: string;
  env: NodeJS.ProcessEnv;
  args: readonly string[];
}

/** Calls `ask`, unless its answer is known. A Pi without a usable model is always asked again. */
export async function remembering(question: Question, ask: () => Promise<Greeting>): Promise<Greeting> {
  const folder = join(homeFolder(), "pi");
  const file = join(folder, digest(JSON.stringify([orNull(() => projectOf(question.cwd)), question.args]), 32));
  const inputs = orNull(() => inputsOf(question));
  const known = orNull(() => JSON.parse(readIfExists(file) ?? "") as { inputs: string; greeting: Greeting });
  if (inputs !== null && known?.inputs === inputs) return known.greeting;

  const greeting = await ask();
  // A file may have changed while Pi was starting, and then nobody knows which version Pi has read.
  if (greeting.authorized && inputs !== null && inputs === orNull(() => inputsOf(question))) {
    orNull(() => {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      replaceFile(file, JSON.stringify({ inputs, greeting }));
    });
  }
  return greeting;
}

/** A hash of all that Pi's answer depends on. Null if code of the user's has a part in it: an extension, or a launcher. */
function inputsOf({ cwd, env, args }: Question): string | null {
  const pi = locatePi();
  const user = piFolder();
  const project = join(cwd, ".pi");
  // Pi creates some of these files, as empty objects, when it first starts.
  const settings = [...USER_FILES.map((name) => join(user, name)), join(project, "settings.json")].map(
    (file) => readIfExists(file) ?? "{}",
  );
  const isLauncher = pi.argv[0] !== process.execPath;
  const hasExtensions = [user, project].some((folder) => listIfExists(join(folder, "extensions")).length > 0);
  if (isLauncher || hasExtensions || settings.some((text) => RUNS_CODE.test(text))) return null;

  const variables = Object.keys(env).filter((name) => !SHELL_FOLDERS.has(name));
  const inputs = {
    question: [args, variables.sort().map((name) => [name, env[name]])],
    project: projectOf(cwd),
    programs: [
      pi,
      ...[pi.argv.at(-1) ?? "", builtFile("bridge.mjs")].map((file) =>
        versionOf(statSync(file, { throwIfNoEntry: false }) ?? null),
      ),
    ],
    settings,
    context: [user, contextFileIn(user, "")],
    vertex: [env["GOOGLE_APPLICATION_CREDENTIALS"] ?? "", join(homedir(), VERTEX_LOGIN)].map((file) =>
      existsSync(file),
    ),
  };
  return digest(JSON.stringify(inputs), 64);
}

/** What Pi finds in and above a checkout. The path is left out where Pi has no use for it, so that checkouts share an answer. */
function projectOf(cwd: string): object {
  const above = ancestors(cwd);
  // Pi asks for trust only in a project that has resources, which it knows by these names.
  const resources = [
    ...listIfExists(join(cwd, ".pi")),
    ...[cwd, ...above].filter((folder) => existsSync(join(folder, ".agents", "skills"))),
  ];
  const inherited = above.map((folder) => contextFileIn(folder, ""));
  const hasTrustedFolders = readIfExists(join(piFolder(), "trust.json"))?.includes('"');
  const pathMatters = hasTrustedFolders || resources.length > 0 || inherited.some(Boolean) || isInside(piFolder(), cwd);
  return { context: contextFileIn(cwd, ""), ...(pathMatters && { cwd, resources, inherited }) };
}

/** A file that cannot be read or written here only means that Pi is asked. */
function orNull<T>(work: () => T): T | null {
  try {
    return work();
  } catch {
    return null;
  }
}
