// A task's branches, tags and stash are deleted with its private git folder. So the commit that saves its files has
// them among its ancestors, and names them in trailers, from which a later attempt gets them back.

import { git, gitLines, tryGit } from "../git/git.ts";
import { listRefs, refsVersion } from "../git/ref-store.ts";
import type { Checkout, Repository } from "../git/repository.ts";
import { listInnerWorktrees } from "./inner-worktrees.ts";
import { readBaseline, type WorkInProgress } from "./work.ts";

export interface OwnRefs {
  /** The branches and tags that the task has made or moved, each with its commit. */
  refs: Map<string, string>;
  /** Oldest first. */
  stash: string[];
}

const KINDS = /^refs\/(heads|tags)\//;

export async function readOwnRefs(work: WorkInProgress): Promise<OwnRefs> {
  const { checkout, restored, versions, target } = work;
  const unchanged = !restored?.refs && versions?.refs === refsVersion(checkout.gitDir);
  if (unchanged) return { refs: new Map(), stash: [] };
  const [now, before] = await Promise.all([listRefs(checkout), readBaseline(work)]);
  const isUsers = (ref: string, id: string): boolean =>
    before?.get(ref) === id ||
    (target !== undefined && ref === `refs/heads/${target.branch}` && target.tips.includes(id));
  const moved = [...now].filter(([ref, id]) => before && KINDS.test(ref) && !isUsers(ref, id));
  const peel = moved.map(([ref, id]) => `${id}^{commit} ${ref}`);
  const [peeled, stash] = await Promise.all([
    peel.length > 0 ? gitLines(checkout, ["cat-file", "--batch-check=%(rest) %(objectname)"], peel) : [],
    now.has("refs/stash") ? gitLines(checkout, ["rev-list", "--walk-reflogs", "refs/stash", "--"]) : [],
  ]);
  const refs = peeled.filter((line) => KINDS.test(line)).map((line) => line.split(" ") as [string, string]);
  return { refs: new Map(refs), stash: stash.reverse() };
}

/** `Pleach-Refs: none` records that the task has deleted the refs which an earlier attempt saved. */
export function toTrailers({ refs, stash }: OwnRefs): string {
  const lines = [
    ...[...refs].map(([ref, id]) => `Pleach-Ref: ${id} ${ref}`),
    ...stash.map((id) => `Pleach-Stash: ${id}`),
  ];
  return lines.join("\n") || "Pleach-Refs: none";
}

/** Every ref that any save between the two commits names. A stash entry has the ref `refs/stash`. */
export async function listSavedRefs(
  repo: Repository,
  base: string,
  tip: string,
): Promise<{ ref: string; commit: string }[]> {
  const search = ["rev-list", "--ignore-missing", "--format=%B", "-E", "--grep=^Pleach-(Ref|Stash): "];
  const messages = await git(repo, [...search, tip, `^${base}`]);
  const trailers = messages.matchAll(/^Pleach-(?:Ref|Stash): ([0-9a-f]{40,64})(?: (\S+))?$/gm);
  return [...trailers].map(([, commit = "", ref = "refs/stash"]) => ({ ref, commit }));
}

/** Whether the worktree has a branch, tag, stash or inner worktree that the commit `saved` may not hold. */
export async function hasUnsavedRefs(work: WorkInProgress, saved: string): Promise<boolean> {
  if (listInnerWorktrees(work.checkout).length > 0) return true;
  const { refs, stash } = await readOwnRefs(work);
  const tips = [...refs.values(), ...stash];
  if (tips.length === 0) return false;
  return (await gitLines(work.checkout, ["rev-list", "-1", "--stdin"], [...tips, `^${saved}`])).length > 0;
}

/** Restores the refs and the stash of the last save between the two commits. Returns false if there were none. */
export async function restoreOwnRefs(
  repo: Repository,
  checkout: Checkout,
  base: string,
  start: string,
): Promise<boolean> {
  if (base === start) return false;
  const newest = ["rev-list", "-1", "--topo-order", "--format=%B", "-E", "--grep=^Pleach-(Refs?|Stash): "];
  const message = await git(repo, [...newest, start, `^${base}`]);
  const updates = [...message.matchAll(/^Pleach-Ref: (\w+) (refs\/(?:heads|tags)\/\S+)$/gm)].map(
    ([, id, ref]) => `update ${ref} ${id}\n`,
  );
  const update = async (input: string): Promise<boolean> =>
    (await tryGit(checkout, ["update-ref", "--stdin"], input)).code === 0;
  // Anyone can write such a trailer, so it may name no commit, and a new branch of the user's may clash with its name.
  // A failed update fails the whole transaction, and then each update is tried by itself.
  if (updates.length > 0 && !(await update(updates.join("")))) {
    for (const one of updates) await update(one);
  }
  const stash = message.match(/(?<=^Pleach-Stash: )[0-9a-f]{40,64}$/gm) ?? [];
  for (const id of stash) {
    const { code, stdout } = await tryGit(repo, ["rev-list", "-1", "--no-commit-header", "--format=%s", id]);
    if (code === 0) await tryGit(checkout, ["stash", "store", `--message=${stdout}`, id]);
  }
  return updates.length + stash.length > 0;
}
