import { delimiter, isAbsolute } from "node:path";
import { isInside, realPath } from "../../../system/places.ts";
import { withoutRepositoryVariables } from "../../../worktrees/git.ts";
import { outsideVenvs } from "./venvs.ts";

/** These name the user's checkout, or the session or run that this one was started from. */
const DROPPED =
  /^(VIRTUAL_ENV|VIRTUAL_ENV_PROMPT|PWD|OLDPWD|INIT_CWD|npm_package_.*|npm_lifecycle_.*|npm_config_local_prefix|PI_(SESSION_(ID|FILE)|PROVIDER|MODEL|REASONING_LEVEL)|PLEACH_(RUN|BASE|PORT|TASK|SOCKET|CLUSTER_PASSWORD))$/;
/** These say where tools find code. */
const SOURCES = /^(PATH|PYTHONPATH|NODE_PATH|CONDA_PREFIX|GOWORK|UV_PROJECT|UV_PYTHON)$/;
/** These say where tools build or install. Worktrees that shared the place would test each other's code. */
const OUTPUTS = /^(CARGO_TARGET_DIR|CARGO_BUILD_(TARGET|BUILD)_DIR|UV_PROJECT_ENVIRONMENT)$/;

/**
 * The environment for agents, setup and checks: the user's own, less all that leads back into their checkout. An
 * active venv with an editable install would have a worktree's tests import the checkout's code, and pass.
 */
export function workEnvironment(env: NodeJS.ProcessEnv, checkout: string): NodeJS.ProcessEnv {
  const barred = [checkout, ...outsideVenvs(env, checkout).flatMap(({ folder, tied }) => (tied ? [folder] : []))];
  const allowed = (entry: string): boolean =>
    !isAbsolute(entry) || !barred.some((folder) => isInside(entry, folder) || isInside(realPath(entry), folder));
  const kept = Object.entries(withoutRepositoryVariables(env)).flatMap(([name, value = ""]) => {
    if (DROPPED.test(name) || (OUTPUTS.test(name) && /^(\/|\.\.)/.test(value))) return [];
    if (!SOURCES.test(name)) return [[name, value] as const];
    const entries = value.split(delimiter).filter(allowed);
    return entries.length > 0 ? [[name, entries.join(delimiter)] as const] : [];
  });
  // Python trusts bytecode whose source has the same size and second, which two commits in a reused worktree can have.
  return { PYTHONDONTWRITEBYTECODE: "1", ...Object.fromEntries(kept) };
}

/** What the user should know of their environment before tasks run in it. */
export function environmentRemarks(env: NodeJS.ProcessEnv, checkout: string): string[] {
  return outsideVenvs(env, checkout).map(({ folder, tied }) => {
    const danger = tied
      ? "imports your checkout, so it is off PATH for tasks and the check"
      : "is shared by all worktrees, so what one task installs there reaches the others and you";
    return `the active Python environment ${folder} ${danger}. A \`setup\` that makes .venv gives each worktree its own: pleach init proposes one`;
  });
}
