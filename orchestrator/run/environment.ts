import { realpathSync } from "node:fs";
import { delimiter, isAbsolute } from "node:path";
import { isInside } from "../../system/places.ts";
import { withoutRepositoryVariables } from "../../worktrees/git.ts";

const SEARCH_PATHS = ["PATH", "PYTHONPATH", "NODE_PATH"];
/** These name the user's checkout, or a run that this one was started from. */
const DROPPED =
  /^(VIRTUAL_ENV|VIRTUAL_ENV_PROMPT|PWD|OLDPWD|INIT_CWD|npm_package_.*|npm_lifecycle_.*|npm_config_local_prefix|PLEACH_(RUN|BASE|PORT|TASK|SOCKET))$/;

/**
 * The environment for agents, setup and checks: the user's own, less all that leads back into their checkout. An
 * active venv with an editable install would have a worktree's tests import the checkout's code, and pass.
 */
export function workEnvironment(env: NodeJS.ProcessEnv, checkout: string): NodeJS.ProcessEnv {
  const kept = Object.entries(withoutRepositoryVariables(env)).filter(([name]) => !DROPPED.test(name));
  const outside = (entry: string): boolean =>
    !isAbsolute(entry) || !(isInside(entry, checkout) || isInside(real(entry), checkout));
  return Object.fromEntries(
    kept.map(([name, value]) => [
      name,
      SEARCH_PATHS.includes(name) ? value?.split(delimiter).filter(outside).join(delimiter) : value,
    ]),
  );
}

function real(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return path;
  }
}
