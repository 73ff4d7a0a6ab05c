// Works out from a run's settings what its sandboxes show and hide.

import { existsSync, mkdirSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { expandHome, homeFolder, isInside, poolsFolder, realPath } from "../../system/files/places.ts";
import { type Confine, SANDBOX_VARIABLE, unconfined } from "../../system/process/launch.ts";
import { confineTo } from "../../system/sandbox/bubblewrap.ts";
import type { Mount, SandboxView } from "../../system/sandbox/mounts.ts";
import { usualSecrets } from "../../system/sandbox/secrets.ts";
import { usageError } from "../../system/text/error.ts";
import { siblingsOf } from "../../worktrees/files/siblings.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import type { SlotKind } from "../../worktrees/pool/layout.ts";
import type { Worktree } from "../../worktrees/pool/worktree.ts";
import { RunFiles } from "../journal/files.ts";
import type { Settings } from "../settings/layers.ts";

const NARROWER = "Name a narrower folder, such as ~/.npm.";

export function slotKind(use: "work" | "check", { sandbox }: Settings): SlotKind {
  return sandbox ? `sandbox-${use}` : use;
}

/** How to start programs in a worktree that has been prepared. */
export function confinementOf({ sandboxView, repo, root, owner }: Worktree): Confine {
  if (!sandboxView) return unconfined;
  const [run = "", task = ".check"] = owner.split("/");
  const confine = confineTo(sandboxView, join(new RunFiles(repo, run).folder, "sandbox", task));
  return (launch, needs) =>
    confine({ ...launch, env: { ...launch.env, PLEACH_RUN: run, [SANDBOX_VARIABLE]: root } }, needs);
}

/** The sandbox for a worktree, without the mounts of the worktree itself. */
export function sandboxViewOf(settings: Settings, { repo, root }: Worktree, scratch?: string): SandboxView {
  const writable = [...writablePaths(settings, [repo.root, repo.commonDir]), ...(scratch ? [scratch] : [])];
  for (const path of writable) if (!existsSync(path)) mkdirSync(path, { recursive: true });
  const { hide, shown } = visibilityOf(settings, repo);
  const isCheckoutHidden = hide.some((path) => isInside(repo.root, path));
  const readable = isCheckoutHidden ? shown : [repo.root, ...shown];
  return {
    mounts: [
      ...readable.map((path): Mount => ({ kind: "read", path })),
      ...siblingsOf(repo.root, settings.include).map((source): Mount => ({
        kind: "read",
        path: join(dirname(root), basename(source)),
        source,
      })),
      ...writable.map((path): Mount => ({ kind: "write", path })),
    ],
    hide,
  };
}

/** Whether the run has a sandbox that hides this file of the checkout. The rule for the innermost folder decides. */
export function isHiddenInSandbox(settings: Settings, repo: Repository, file: string): boolean {
  if (!settings.sandbox) return false;
  const { hide, shown } = visibilityOf(settings, repo);
  const real = realPath(join(repo.root, file));
  const isShownWithin = (hidden: string): boolean =>
    shown.some((path) => isInside(real, path) && isInside(path, hidden));
  return hide.some((path) => isInside(real, path) && !isShownWithin(path));
}

/** The real paths that a sandbox hides, and those that it shows all the same. */
function visibilityOf({ sandboxHide = [] }: Settings, repo: Repository): { hide: string[]; shown: string[] } {
  const locate = (path: string): string => realPath(resolve(repo.root, expandHome(path)));
  const hide = [
    ...usualSecrets(),
    ...sandboxHide.filter((path) => !path.startsWith("!")),
    homeFolder(),
    poolsFolder(),
    join(repo.commonDir, "pleach"),
  ];
  const shown = sandboxHide.filter((path) => path.startsWith("!")).map((path) => path.slice(1));
  return { hide: hide.map(locate), shown: shown.map(locate) };
}

/** The real paths of `sandboxWrite`. Throws for a path that would defeat the sandbox, or overlaps a `guarded` folder. */
export function writablePaths({ sandboxWrite = [] }: Settings, guarded: readonly string[] = []): string[] {
  const named = sandboxWrite.map((given) => {
    if (isAbsolute(expandHome(given))) return resolve(expandHome(given));
    throw usageError(
      `sandboxWrite has the relative path "${given}"`,
      "Start it with / or ~/. A task's own worktree needs no entry.",
    );
  });
  // A task could replace a writable path inside another one with a link to anywhere, so only the outer one is mounted.
  const outermost = named.filter((path) => !named.some((other) => other !== path && isInside(path, other)));
  return outermost.map((given) => {
    const path = realPath(given);
    if ([tmpdir(), "/tmp", "/run"].some((folder) => isInside(realPath(folder), path)))
      throw usageError(`sandboxWrite has ${given}, where pleach and other programs keep their sockets`, NARROWER);
    const overlaps = (folder: string): boolean => isInside(folder, path) || isInside(path, folder);
    const holdsHome = isInside(realPath(homedir()), path);
    const exposed = holdsHome
      ? homedir()
      : [realPath(homeFolder()), realPath(poolsFolder()), ...guarded].find(overlaps);
    if (exposed === undefined) return path;
    throw usageError(`sandboxWrite has ${given}, which would let tasks change ${exposed}`, NARROWER);
  });
}
