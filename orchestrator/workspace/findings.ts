// Describes, as findings for the user, what a task left that its change does not show.

import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { readIfExists, replaceFile } from "../../system/files/files.ts";
import { count, fileSize, some } from "../../system/text/text.ts";
import type { Kept } from "../../worktrees/files/kept-files.ts";
import type { ContestedFile } from "../../worktrees/merge/contested.ts";
import type { Saved } from "../../worktrees/save/save.ts";
import type { Finding } from "../core/model/public-types.ts";
import type { RunFiles } from "../journal/files.ts";

/** A task's saved work, as its run sees it. */
export interface SavedWork {
  commit: string;
  /** Set if the task's folder follows the target: the commit that its change is measured from. */
  base?: string | undefined;
  unmerged: string[];
  /** The task ended on another commit, and what it did there conflicts with its base in these files. */
  conflicts: string[];
  /** The versions of those files, by which the inspection tells whether an edit has been dropped. */
  contested?: ContestedFile[] | undefined;
  findings: Finding[];
  /** Why the files must not be merged before someone has looked at them. */
  doubt?: string | undefined;
  /** Whether the worktree's files were removed from outside, so that the commit lacks the task's earlier changes. */
  vanished?: boolean | undefined;
}

interface Stored extends SavedWork {
  /** The findings that stay true after later attempts. */
  lasting: Finding[];
}

const MIXED =
  "it may have switched to a commit that has been pruned from your repository since, so its own change cannot be told from that commit's\nIts files are saved as they stand. Read them with `pleach diff TASK`, then take them with `pleach done TASK`, or use `pleach retry TASK MESSAGE`.";

const MOST_NAMED = 1000;

/** The description is also written to a file, since the worktree is released before the journal records the save. */
export function describeSaved(files: RunFiles, task: string, saved: Saved, kept: Kept | null): SavedWork {
  const before = readSaved(files, task);
  const all = [...(before?.lasting ?? []), ...otherCheckout(saved), ...sideWork(saved), ...lostHistory(saved)];
  const lasting = [...new Map(all.map((finding) => [finding.text, finding])).values()];
  const findings = [...ignored(kept), ...lasting, ...stashed(saved)];
  const doubt = saved.pruned?.mixed ? MIXED : undefined;
  const work = {
    doubt,
    vanished: saved.vanished,
    commit: saved.commit,
    base: saved.base,
    unmerged: saved.unmerged,
    conflicts: saved.origin?.conflicts ?? [],
    contested: saved.contested,
    findings,
  };
  if (before || saved.vanished || saved.base || findings.length + work.unmerged.length > 0) {
    mkdirSync(dirname(files.findings(task)), { recursive: true });
    replaceFile(files.findings(task), JSON.stringify({ ...work, lasting } satisfies Stored));
  }
  return work;
}

export function readSaved(files: RunFiles, task: string): Stored | null {
  return JSON.parse(readIfExists(files.findings(task)) ?? "null") as Stored | null;
}

function ignored(kept: Kept | null): Finding[] {
  if (!kept) return [];
  const { files, folder, bytes } = kept;
  const size = bytes >= 2 ** 20 ? ` (${fileSize(bytes)})` : "";
  const text = `it wrote the ignored ${some(files, 20)}${size}. Ignored files do not land, and are kept in ${folder}`;
  return [{ kind: "ignored", files: files.slice(0, MOST_NAMED), text }];
}

function otherCheckout({ origin }: Saved): Finding[] {
  if (!origin) return [];
  const { head, name, commit, conflicts } = origin;
  const isNameAnId = name !== null && [commit, head].some((id) => id?.startsWith(name));
  const named = name && !isNameAnId ? ` (${name})` : "";
  const place = head ? `${short(head)}${named}` : "a branch with no commit";
  const since = commit && commit !== head ? ` since ${short(commit)}` : " there";
  const clash = conflicts.length > 0 ? `, and that conflicts with its start in ${some(conflicts)}` : "";
  const text = `it ended on ${place}, away from the commit that it started on. Its change is only what it did${since}${clash}`;
  return [{ kind: "checkout", files: conflicts, text }];
}

function sideWork({ branches, worktrees }: Saved): Finding[] {
  const take = (commit: string): string =>
    `That is saved, and does not land. To take it: pleach merge ${short(commit)}`;
  return [
    ...worktrees.map(({ folder, commit }): Finding => ({
      kind: "worktree",
      files: [folder],
      text: `it left work in a worktree of its own, ${some([folder])}. ${take(commit)}`,
    })),
    ...branches.map(({ name, commit }): Finding => ({
      kind: "refs",
      files: [],
      text: `it left commits on its branch ${name}. ${take(commit)}`,
    })),
  ];
}

function lostHistory({ pruned }: Saved): Finding[] {
  if (!pruned) return [];
  const text = `its files are saved, but not the commits of its ${some(pruned.refs)}: they build on commits that have been pruned from your repository`;
  return [{ kind: "refs", files: [], text }];
}

function stashed({ stash }: Saved): Finding[] {
  const newest = stash.at(-1);
  if (!newest) return [];
  const text = `it left ${count(stash.length, "change")} in its stash. That is saved, and does not land. To take the newest: git stash apply ${short(newest)}`;
  return [{ kind: "refs", files: [], text }];
}

function short(commit: string): string {
  return commit.slice(0, 12);
}
