import { delimiter, isAbsolute, join } from "node:path";
import { listIfExists, readIfExists } from "../../system/files.ts";
import { isInside, realPath } from "../../system/places.ts";
import { withoutRepositoryVariables } from "../../worktrees/git.ts";

const SEARCH_PATHS = ["PATH", "PYTHONPATH", "NODE_PATH"];
/** These name the user's checkout, or the session or run that this one was started from. */
const DROPPED =
  /^(VIRTUAL_ENV|VIRTUAL_ENV_PROMPT|PWD|OLDPWD|INIT_CWD|npm_package_.*|npm_lifecycle_.*|npm_config_local_prefix|PI_(SESSION_(ID|FILE)|PROVIDER|MODEL|REASONING_LEVEL)|PLEACH_(RUN|BASE|PORT|TASK|SOCKET))$/;

/**
 * The environment for agents, setup and checks: the user's own, less all that leads back into their checkout. An
 * active venv with an editable install would have a worktree's tests import the checkout's code, and pass.
 */
export function workEnvironment(env: NodeJS.ProcessEnv, checkout: string): NodeJS.ProcessEnv {
  const kept = Object.entries(withoutRepositoryVariables(env)).filter(([name]) => !DROPPED.test(name));
  const venv = env["VIRTUAL_ENV"];
  const barred = venv && importsFrom(venv, checkout) ? [checkout, venv] : [checkout];
  const outside = (entry: string): boolean =>
    !isAbsolute(entry) || !barred.some((folder) => isInside(entry, folder) || isInside(realPath(entry), folder));
  return Object.fromEntries(
    kept.map(([name, value]) => [
      name,
      SEARCH_PATHS.includes(name) ? value?.split(delimiter).filter(outside).join(delimiter) : value,
    ]),
  );
}

/** Whether the venv has an editable install of the checkout. Poetry and others keep theirs far from the project. */
function importsFrom(venv: string, checkout: string): boolean {
  const named = (text: string): boolean => ["/", "\n", "'", '"'].some((end) => `${text}\n`.includes(checkout + end));
  try {
    return listIfExists(join(venv, "lib"))
      .map((python) => join(venv, "lib", python, "site-packages"))
      .flatMap((folder) => listIfExists(folder).map((name) => join(folder, name)))
      .some((file) => /(\.pth|\.egg-link|\/__editable__[^/]*\.py)$/.test(file) && named(readIfExists(file) ?? ""));
  } catch {
    // What we cannot read, Python cannot either.
    return false;
  }
}
