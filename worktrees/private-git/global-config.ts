// A worktree's own copy of the user's global git config. GIT_CONFIG_GLOBAL names the copy, so a task's
// `git config --global` changes nothing else.

import { existsSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { toBytes, toGlob } from "../../system/files/file-names.ts";
import { versionOf } from "../../system/files/file-tree.ts";
import { realPath } from "../../system/files/places.ts";
import { type Setting, toConfigText, toSetting } from "../git/config.ts";
import { gitList, type Place } from "../git/git.ts";

/** The file's name in a private git folder. */
export const GLOBAL_CONFIG = "pleach-global-config";

type GlobalFiles = Map<string, Setting[]>;

let lastRead: { version: string; files: GlobalFiles } | undefined;

/** Writes the copy into `gitDir`, with `first` before the user's settings. It has only what a git at `reader` can read. */
export async function copyGlobalConfig(reader: Place, gitDir: string, first: readonly Setting[]): Promise<void> {
  const files = [...(await currentGlobalFiles(reader))];
  // Git reads the XDG file and then ~/.gitconfig, and writes only to the last. Were both copied, a key that is in both
  // would have two values, and git would refuse to set it.
  const included = files.slice(0, -1).map(([file]): Setting => ["include.path", file]);
  const copied = files.slice(-1).flatMap(([file, settings]) => settings.map((setting) => anchored(setting, file)));
  const text = toConfigText([...first, ...included, ...copied]);
  // The user's config may hold tokens.
  writeFileSync(join(gitDir, GLOBAL_CONFIG), toBytes(text), { mode: 0o600 });
}

/** The settings that include `file` in the repository at `gitDir`, its submodules and its worktrees, and in no other. */
export function includeOnlyIn(gitDir: string, file: string): Setting[] {
  const pattern = toGlob(gitDir).replaceAll("\n", "?");
  return [pattern, `${pattern}/`].map((where) => [`includeif.gitdir:${where}.path`, file]);
}

/** Git is asked again only if one of the files has changed, or if it runs in a sandbox, which may hide some. */
async function currentGlobalFiles(place: Place): Promise<GlobalFiles> {
  if (place.confine) return readGlobalFiles(place);
  const { GIT_CONFIG_GLOBAL, HOME = "", XDG_CONFIG_HOME } = process.env;
  const usual = [join(XDG_CONFIG_HOME || join(HOME, ".config"), "git", "config"), join(HOME, ".gitconfig")];
  const paths = (GIT_CONFIG_GLOBAL === undefined ? usual : [GIT_CONFIG_GLOBAL]).map((path) =>
    resolve(place.root, path),
  );
  const version = JSON.stringify(paths.map((path) => [path, existsSync(path) && versionOf(statSync(path))]));
  const files = lastRead?.version === version ? lastRead.files : await readGlobalFiles(place);
  lastRead = { version, files };
  return files;
}

/** The settings of each file, in the order that git reads them. Includes are not followed, so their conditions still hold. */
async function readGlobalFiles(place: Place): Promise<GlobalFiles> {
  const fields = await gitList(place, ["config", "--list", "-z", "--no-includes", "--show-scope", "--show-origin"]);
  const files = new Map<string, Setting[]>();
  for (let at = 0; at < fields.length; at += 3) {
    const [scope, origin = "", entry = ""] = fields.slice(at, at + 3);
    if (scope !== "global") continue;
    const file = resolve(place.root, origin.replace(/^file:/, ""));
    const settings = files.get(file) ?? [];
    settings.push(toSetting(entry));
    files.set(file, settings);
  }
  return files;
}

/** Makes an include's path and a `gitdir:./` condition absolute, since both start from the folder of their file. */
function anchored([key, value]: Setting, file: string): Setting {
  if (!/^include(if\..*)?\.path$/s.test(key) || !value) return [key, value];
  const realFolder = toGlob(dirname(realPath(file)));
  const anchoredKey = key.replace(/(?<=^includeif\.gitdir(?:\/i)?:)\.(?=\/)/, () => realFolder);
  const isRelative = !/^(\/|~|%\(prefix\)\/)/.test(value);
  return [anchoredKey, isRelative ? `${dirname(file)}/${value}` : value];
}
