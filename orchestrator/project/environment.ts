// The environment of agents, setup and checks: the user's own, with nothing that leads back into their checkout.

import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join, relative } from "node:path";
import { isInside, realPath } from "../../system/files/places.ts";
import { withoutRepositoryVariables } from "../../worktrees/git/git.ts";
import { withOwnCargoFolders } from "./cargo.ts";
import { withoutUsersTargets } from "./python-targets.ts";
import { outsideVenvs, withOwnPython } from "./python.ts";

/** These variables describe the shell, npm script, Pi session or run from which this process was started. */
const DROPPED =
  /^(_|VIRTUAL_ENV|VIRTUAL_ENV_PROMPT|PWD|OLDPWD|INIT_CWD|npm_package_.*|npm_lifecycle_.*|npm_config_local_prefix|PI_(SESSION_(ID|FILE)|PROVIDER|MODEL|REASONING_LEVEL)|PLEACH_(RUN|BASE|PORT|TASK|SOCKET|CHECKOUT|WORKTREE|CLUSTER_PASSWORD))$/;
/** These variables keep their paths, even inside the checkout, since an agent finds its login and its run through them. */
const UNMOVED = /^(HOME|TMPDIR|PI_CODING_AGENT_DIR|PLEACH_.*)$/;
/** A path among other words, as in `-I/usr/include`, `--require=/x.js` or `sqlite:///x.db`. */
const EMBEDDED_PATH = /(?<=^|[\s=,;"']|\s?-[IL]|:\/\/+)\/[^/\s=,;:"'][^\s=,;:"']*/g;

/**
 * The environment for every process that a run starts. Paths into a venv that has an editable install of the checkout
 * are removed, since a worktree's tests would import the checkout's code through it.
 */
export function workEnvironment(env: NodeJS.ProcessEnv, checkout: string): NodeJS.ProcessEnv {
  const venvs = outsideVenvs(env, checkout).filter(({ importsCheckout }) => importsCheckout);
  const leadsIntoVenv = (entry: string): boolean =>
    isAbsolute(entry) && venvs.some(({ folder }) => isInside(entry, folder) || isInside(realPath(entry), folder));
  const kept = Object.entries(withoutRepositoryVariables(env)).flatMap(([name, value = ""]) => {
    const entries = value.split(delimiter).filter((entry) => !leadsIntoVenv(entry));
    const isDropped = DROPPED.test(name) || entries.length === 0;
    return isDropped ? [] : [[name, entries.join(delimiter)] as const];
  });
  // Python reuses bytecode if the source has the same size and the same time to the second. Two commits in a reused
  // worktree can meet both conditions.
  return { PYTHONDONTWRITEBYTECODE: "1", ...withoutUsersTargets(Object.fromEntries(kept), checkout) };
}

/**
 * The environment for a process in this worktree, as its files are now. Each path into the checkout is changed to the
 * same path in the worktree. If nothing is there, an entry of a list such as PATH is dropped. A variable that is a
 * single path is kept and reported to `onMissing`, since without it a tool might fall back on something worse.
 */
export function inWorktree(
  env: NodeJS.ProcessEnv,
  checkout: string,
  worktree: string,
  onMissing: (name: string, path: string) => void = () => {},
): NodeJS.ProcessEnv {
  const moveIfThere = (path: string): string => {
    const moved = pathInWorktree(path, checkout, worktree);
    return moved !== null && existsSync(moved) ? moved : path;
  };
  const variables = Object.entries(env).flatMap(([name, value]): [string, string | undefined][] => {
    if (!value?.includes("/") || UNMOVED.test(name)) return [[name, value]];
    // The checkout's own path may contain the delimiter of lists.
    const isOnePath = value.startsWith(checkout) && !value.slice(checkout.length).includes(delimiter);
    const parts = isOnePath ? [value] : value.split(delimiter);
    const entries = parts.flatMap((entry) => {
      const moved = pathInWorktree(entry, checkout, worktree);
      if (moved === null) return entry;
      if (existsSync(moved)) return moved;
      if (parts.length > 1) return [];
      onMissing(name, relative(worktree, moved));
      return moved;
    });
    return entries.length > 0 ? [[name, entries.join(delimiter).replace(EMBEDDED_PATH, moveIfThere)]] : [];
  });
  const own = withOwnCargoFolders(Object.fromEntries(variables), worktree);
  return withOwnPython(own, checkout, worktree);
}

/** Null unless `path` is an absolute path to one of the checkout's working files. */
function pathInWorktree(path: string, checkout: string, worktree: string): string | null {
  // Splitting a URL at its colon leaves a part that starts with two slashes, which is no path.
  if (!path.startsWith("/") || path.startsWith("//")) return null;
  const inside = [path, realPath(path)].find((spelling) => isInside(spelling, checkout));
  if (inside === undefined || isInside(inside, join(checkout, ".git"))) return null;
  const trailingSlash = path.endsWith("/") ? "/" : "";
  return join(worktree, relative(checkout, inside) + trailingSlash);
}

/** Warnings about the user's environment, to print before tasks run in it. */
export function environmentRemarks(env: NodeJS.ProcessEnv, checkout: string): string[] {
  return outsideVenvs(env, checkout).map(({ folder, importsCheckout }) => {
    const danger = importsCheckout
      ? "imports your checkout, so it is off PATH for tasks and the check"
      : "is shared by all worktrees. pip and uv install nothing there, but a command that activates it can change it for all tasks and you";
    return `the active Python environment ${folder} ${danger}. A \`setup\` that makes .venv gives each worktree its own: pleach init proposes one`;
  });
}

/**
 * Keeps a task's git from opening an editor or asking for a password, since nobody would answer. In CI the askpass
 * program stays, since there it supplies a token without a prompt.
 */
export function withoutPrompts(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const editors = { GIT_EDITOR: "true", GIT_SEQUENCE_EDITOR: "true", GIT_PAGER: "cat", GIT_MERGE_AUTOEDIT: "no" };
  const askpass = env["CI"] ? {} : { GIT_ASKPASS: "", SSH_ASKPASS_REQUIRE: "never" };
  return { ...env, ...editors, ...askpass, GIT_TERMINAL_PROMPT: "0", GCM_INTERACTIVE: "never" };
}

/** Whether programs may print their messages in another language than English. */
export function hasTranslatedMessages(env: NodeJS.ProcessEnv): boolean {
  const locale = env["LC_ALL"] || env["LC_MESSAGES"] || env["LANG"];
  return [locale, env["LANGUAGE"]].some((name) => name && !/^(C|POSIX|en)([_.:@-]|$)/.test(name));
}
