import { existsSync } from "node:fs";
import { join } from "node:path";
import { usageError } from "../../../system/error.ts";
import { readIfExists } from "../../../system/files.ts";

export interface Proposal {
  /** The manifests that it rests on. */
  from: string[];
  setup: string | null;
  check: string | null;
}

interface Project {
  has(file: string): boolean;
  read(file: string): string;
}

type Guess = { from: string; setup?: string; check?: string | undefined } | null;

/** What a fresh worktree of this project would need, going by its manifests. A project may be of several kinds. */
export function propose(root: string): Proposal {
  const project: Project = {
    has: (file) => existsSync(join(root, file)),
    read: (file) => readIfExists(join(root, file)) ?? "",
  };
  const guesses = [submodules, node, python, cargo, go].flatMap((guess) => guess(project) ?? []);
  if (!guesses.some(({ check }) => check) && /^test\s*:/m.test(project.read("Makefile")))
    guesses.push({ from: "Makefile", check: "make test" });
  const all = (key: "setup" | "check"): string | null =>
    guesses.flatMap((guess) => guess[key] ?? []).join(" && ") || null;
  return { from: guesses.map(({ from }) => from), setup: all("setup"), check: all("check") };
}

function submodules({ has }: Project): Guess {
  return has(".gitmodules") ? { from: ".gitmodules", setup: "git submodule update --init --recursive" } : null;
}

interface PackageJson {
  scripts?: Record<string, string>;
  workspaces?: unknown;
  packageManager?: string;
}

function node({ has, read }: Project): Guess {
  if (!has("package.json")) return null;
  const { scripts = {}, workspaces, packageManager = "" } = parsePackage(read("package.json"));
  // `npm init` writes a test script that only fails.
  const tested = scripts["test"] !== undefined && !scripts["test"].includes("no test specified");
  const guess = (setup: string, own: string, inWorkspaces: string | false): Guess => ({
    from: "package.json",
    setup,
    check: tested ? own : inWorkspaces || undefined,
  });
  const uses = (manager: string, ...locks: string[]): boolean =>
    packageManager.startsWith(`${manager}@`) || locks.some(has);

  if (uses("pnpm", "pnpm-lock.yaml", "pnpm-workspace.yaml")) {
    return guess(
      `pnpm install ${has("pnpm-lock.yaml") ? "--frozen-lockfile" : "--no-lockfile"}`,
      "pnpm test",
      has("pnpm-workspace.yaml") && "pnpm --recursive --if-present test",
    );
  }
  if (uses("yarn", "yarn.lock")) {
    const modern = has(".yarnrc.yml") || /^yarn@(?!1\.)/.test(packageManager);
    const everywhere = modern ? "yarn workspaces foreach --all run test" : "yarn workspaces run test";
    return guess(
      `yarn install ${modern ? "--immutable" : "--frozen-lockfile"}`,
      "yarn test",
      Boolean(workspaces) && everywhere,
    );
  }
  if (uses("bun", "bun.lock", "bun.lockb")) return guess("bun install --frozen-lockfile", "bun run test", false);
  const locked = has("package-lock.json") || has("npm-shrinkwrap.json");
  return guess(
    locked ? "npm ci" : "npm install --no-package-lock",
    "npm test",
    Boolean(workspaces) && "npm test --workspaces --if-present",
  );
}

function parsePackage(text: string): PackageJson {
  try {
    return (JSON.parse(text.trim()) as PackageJson | null) ?? {};
  } catch (error) {
    throw usageError(`package.json is not valid JSON: ${(error as Error).message}`, "Mend it, then run this again.");
  }
}

/** Each worktree gets a venv of its own. A shared one would import the code of whichever installed last. */
function python({ has }: Project): Guess {
  if (has("uv.lock"))
    return { from: "uv.lock", setup: "uv sync --frozen", check: "uv run --frozen --with pytest pytest" };
  const from = ["pyproject.toml", "setup.py", "requirements.txt"].find(has);
  if (!from) return null;
  const lists = ["requirements.txt", "requirements-dev.txt"].filter(has).map((file) => `-r ${file}`);
  const packages = [...lists, ...(from === "requirements.txt" ? [] : ["-e ."]), "pytest"].join(" ");
  return {
    from,
    setup: `python3 -m venv .venv && echo '*' > .venv/.gitignore && .venv/bin/pip install ${packages}`,
    check: ".venv/bin/python -m pytest",
  };
}

function cargo({ has, read }: Project): Guess {
  return has("Cargo.toml")
    ? {
        from: "Cargo.toml",
        check: /^\[workspace\]/m.test(read("Cargo.toml")) ? "cargo test --workspace" : "cargo test",
      }
    : null;
}

function go({ has }: Project): Guess {
  return has("go.mod") ? { from: "go.mod", check: "go test ./..." } : null;
}
