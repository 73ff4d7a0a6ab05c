// Keeps the user's variables from telling an installer to change one of the user's own Python environments.

import { existsSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { isInside, realPath } from "../../system/files/places.ts";
import { outsideVenvs } from "./python.ts";

/** These have an installer fill whichever Python is on PATH. */
const CHOOSES_SYSTEM = /^(UV_(PIP_)?SYSTEM_PYTHON|POETRY_VIRTUALENVS_CREATE)$/;
/** These name the folder that an installer fills. */
const NAMES_FOLDER = /^(UV_PROJECT_ENVIRONMENT|PIP_(TARGET|PREFIX|ROOT))$/;

/** The user's environments stay on PATH, so their packages and programs can still be used. */
export function withoutUsersTargets(env: NodeJS.ProcessEnv, checkout: string): NodeJS.ProcessEnv {
  const isOutside = (path: string): boolean => !isInside(resolve(checkout, path), checkout);
  const isTarget = ([name, value = ""]: [string, string | undefined]): boolean =>
    CHOOSES_SYSTEM.test(name) ||
    (NAMES_FOLDER.test(name) && isOutside(value)) ||
    (name === "UV_PYTHON" && isOutside(value) && namesEnvironment(value));
  const conda = env["CONDA_PREFIX"];
  return {
    ...Object.fromEntries(Object.entries(env).filter((variable) => !isTarget(variable))),
    ...uvSearchPath(env, checkout),
    // uv and Poetry prefer the active conda environment even to the project's .venv, unless it is called "base".
    ...(conda && isOutside(conda) && { CONDA_DEFAULT_ENV: "base" }),
  };
}

/** Whether the path is a venv or a conda environment, or the Python of one. */
function namesEnvironment(path: string): boolean {
  const folders = [path, dirname(dirname(path))];
  return folders.some((folder) => ["pyvenv.cfg", "conda-meta"].some((mark) => existsSync(join(folder, mark))));
}

/** uv fills a venv whose Python is the first on PATH. So in place of such a venv, it gets the Python that the venv was made from. */
function uvSearchPath(env: NodeJS.ProcessEnv, checkout: string): NodeJS.ProcessEnv {
  const venvs = new Set(outsideVenvs(env, checkout).map(({ folder }) => folder));
  if (venvs.size === 0) return {};
  const isInVenv = (entry: string): boolean => isAbsolute(entry) && venvs.has(dirname(entry));
  const entries = (env["UV_PYTHON_SEARCH_PATH"] ?? env["PATH"] ?? "")
    .split(delimiter)
    .map((entry) => (isInVenv(entry) ? dirname(realPath(join(entry, "python"))) : entry));
  // The Python of a venv may be a copy, and no link.
  return { UV_PYTHON_SEARCH_PATH: entries.filter((entry) => !isInVenv(entry)).join(delimiter) };
}
