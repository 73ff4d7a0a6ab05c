import { existsSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { listIfExists, readIfExists } from "../../../system/files.ts";
import { isInside, realPath } from "../../../system/places.ts";

export interface Venv {
  folder: string;
  /** It has an editable install of the checkout, whose code it would import wherever it is run. */
  tied: boolean;
}

/**
 * The active Python environments that lie outside the checkout. One that is only on PATH counts too, as in many a
 * container. Conda's counts only when tied: it is active in every shell of its users, whatever the project.
 */
export function outsideVenvs(env: NodeJS.ProcessEnv, checkout: string): Venv[] {
  const onPath = (env["PATH"] ?? "").split(delimiter).map(dirname).filter(isVenv);
  const conda = env["CONDA_PREFIX"];
  const folders = [env["VIRTUAL_ENV"] ?? "", ...onPath, conda && importsFrom(conda, checkout) ? conda : ""];
  return [...new Set(folders.filter(isAbsolute).map((folder) => resolve(folder)))]
    .filter((folder) => !isInside(folder, checkout) && !isInside(realPath(folder), checkout))
    .map((folder) => ({ folder, tied: importsFrom(folder, checkout) }));
}

/** Activates the `.venv` that setup has made, if any, so that a bare `python` or `pip` is this worktree's own. */
export function withOwnVenv(env: NodeJS.ProcessEnv, worktree: string): NodeJS.ProcessEnv {
  const venv = join(worktree, ".venv");
  if (!isVenv(venv)) return env;
  return { ...env, VIRTUAL_ENV: venv, PATH: [join(venv, "bin"), env["PATH"]].filter(Boolean).join(delimiter) };
}

function isVenv(folder: string): boolean {
  return existsSync(join(folder, "pyvenv.cfg"));
}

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
