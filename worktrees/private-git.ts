// A sandboxed worktree has a git folder of its own, which borrows the repository's objects. The sandbox mounts it over
// the worktree's real one, so no git outside ever reads it. Only objects come out of it, and each is verified.
import { createHash, randomUUID } from "node:crypto";
import {
  closeSync,
  cpSync,
  createReadStream,
  createWriteStream,
  existsSync,
  mkdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { failure } from "../system/error.ts";
import { listIfExists, openPlainFile, readIfExists } from "../system/files.ts";
import type { Mount, Room } from "../system/sandbox/mounts.ts";
import { git, pipeGit, type Place } from "./git.ts";
import type { Repository } from "./repository.ts";

export function privateGitDir(root: string): string {
  return `${root}.git`;
}

/** Adds the worktree and its repository to a room. `linkedDir` is the real git folder of the worktree. */
export function withWorktree(room: Room, repo: Repository, root: string, linkedDir: string): Room {
  const own = privateGitDir(root);
  const mounts: Mount[] = [
    { kind: "read", path: repo.commonDir },
    { kind: "write", path: root },
    { kind: "read", path: join(root, ".git") },
    { kind: "write", path: linkedDir, source: own },
    // Here we keep copies of the index, under a path that is the same on both sides.
    { kind: "write", path: own },
  ];
  return { ...room, mounts: [...room.mounts.filter(({ path }) => existsSync(path)), ...mounts] };
}

/** Makes a cleared folder a repository that includes the user's config, with copies of their refs and hooks. */
export async function fillPrivateGitDir(repo: Repository, gitDir: string, commit: string): Promise<void> {
  const refs = await git(repo, [
    "for-each-ref",
    "--format=%(objectname) %(refname)",
    "refs/heads",
    "refs/tags",
    "refs/remotes",
  ]);
  const shallow = readIfExists(join(repo.commonDir, "shallow"));
  const files = {
    HEAD: commit,
    config: privateConfig(repo, commit),
    "objects/info/alternates": join(repo.commonDir, "objects"),
    ...(refs && { "packed-refs": refs }),
    ...(shallow && { shallow: shallow.trim() }),
  };
  for (const folder of ["objects/info", "refs"]) mkdirSync(join(gitDir, folder), { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(gitDir, name), `${text}\n`);
  for (const name of ["hooks", "info"]) {
    const filter = (path: string): boolean => existsSync(path) && !/(\.sample|sparse-checkout)$/.test(path);
    cpSync(join(repo.commonDir, name), join(gitDir, name), { recursive: true, dereference: true, filter });
  }
}

/** Copies into the repository all that these trees and commits hold beyond `start`. */
export async function exportObjects(
  repo: Repository,
  from: Place & { gitDir: string },
  start: string,
  ids: readonly string[],
): Promise<void> {
  if (!ids.every((id) => /^[0-9a-f]{40,64}$/.test(id))) throw failure(`the git folder of ${from.root} is damaged`);
  await pipeGit(
    [from, ["pack-objects", "--quiet", "--revs", "--local", "--stdout", "--window=0"]],
    [repo, ["unpack-objects", "-q", "--strict"]],
    `${[...ids, `^${start}`, `^${start}^{tree}`].join("\n")}\n`,
  );
  await exportLargeFiles(join(from.gitDir, "lfs", "objects"), join(repo.commonDir, "lfs", "objects"));
}

/** The repository's format is never read from an included file. The keys to sign with are hidden. */
function privateConfig(repo: Repository, commit: string): string {
  return [
    `[include]\n\tpath = ${JSON.stringify(join(repo.commonDir, "config"))}`,
    "[core]\n\trepositoryformatversion = 1\n\tbare = false\n\tsparseCheckout = false",
    `[extensions]\n\tobjectformat = ${commit.length === 64 ? "sha256" : "sha1"}`,
    "[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false",
  ].join("\n");
}

/** Git LFS keeps a file at aa/bb/aabb..., by its SHA-256. */
async function exportLargeFiles(from: string, to: string): Promise<void> {
  const under = (folder: string): string[] =>
    listIfExists(join(from, folder))
      .filter((name) => /^[0-9a-f]+$/.test(name))
      .map((name) => join(folder, name));
  for (const name of under("").flatMap(under).flatMap(under)) {
    const id = /^(\w\w)\/(\w\w)\/(\1\2\w{60})$/.exec(name)?.[3];
    const fd = id && !existsSync(join(to, name)) ? openPlainFile(join(from, name)) : null;
    if (fd === null) continue;
    const draft = join(to, `${randomUUID()}.draft`);
    try {
      mkdirSync(dirname(join(to, name)), { recursive: true });
      const hash = createHash("sha256");
      const content = createReadStream("", { fd, autoClose: false }).on("data", (chunk) => hash.update(chunk));
      await pipeline(content, createWriteStream(draft));
      if (hash.digest("hex") === id) renameSync(draft, join(to, name));
    } finally {
      closeSync(fd);
      rmSync(draft, { force: true });
    }
  }
}
