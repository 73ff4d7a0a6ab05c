// Stops accidents, and no more: an agent with a shell can always find a way round.
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isInside, realPath } from "../system/places.ts";

/** All are real paths. */
export interface Fence {
  /** The agent's own worktree. */
  own: string;
  /** The user's checkout, its git folder, and the folder of all worktrees. */
  forbidden: string[];
}

/** Why a file tool may not write there, or null if it may. */
export function refuseWrite({ own, forbidden }: Fence, path: string): string | null {
  const real = realPath(resolveAsPi(path, own));
  if (isInside(real, own) || !forbidden.some((folder) => isInside(real, folder))) return null;
  return `${path} belongs to the user's checkout or to another task. Your copy of the project is in ${own}: use a path relative to that.`;
}

/** Why a shell command may not run, or null if it may. */
export function refuseCommand({ own, forbidden }: Fence, command: string): string | null {
  const spelled = command.replace(/["'\\]/g, "").replace(/(?<![\w/])~(?=\/)|\$HOME\b|\$\{HOME\}/g, () => homedir());
  const rest = spelled.replace(naming(own), "");
  const named = forbidden.find((folder) => naming(folder).test(rest));
  return named
    ? `${named} is not yours to work in. Your copy of the project is in ${own}: use paths relative to that.`
    : null;
}

/** Matches the folder as a whole path, or as the start of one. */
function naming(folder: string): RegExp {
  const escaped = folder.replace(/["'\\]/g, "").replace(/[$()*+.?[\]^{|}]/g, "\\$&");
  return new RegExp(`(?<![\\w.-])${escaped}(?![\\w.-])`, "g");
}

/** Pi's file tools take `@path`, `~/path` and file URLs, and read unusual spaces as plain ones. */
function resolveAsPi(path: string, cwd: string): string {
  const plain = path.replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " ").replace(/^@/, "");
  if (plain === "~" || plain.startsWith("~/")) return join(homedir(), plain.slice(1));
  return resolve(cwd, plain.startsWith("file://") ? fileURLToPath(plain) : plain);
}
