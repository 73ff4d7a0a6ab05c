// Makes a tree with the code of one commit and the tests of another.

import { fromBytes } from "../../system/files/file-names.ts";
import { readBlobs } from "../../worktrees/git/blobs.ts";
import { type Blob, type PathChange, pathChanges, treeOf } from "../../worktrees/git/commits.ts";
import { git } from "../../worktrees/git/git.ts";
import { editTree } from "../../worktrees/git/index-file.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import type { Mix } from "../core/model/check-run.ts";
import { mayHaveInlineTests, withInlineTestsOf } from "./inline-tests.ts";
import { manifestFormatOf } from "./runner-sections.ts";

/** Returns the tree's id. Of a manifest only the runner's section is taken, so that the code keeps its own dependencies. */
export async function mixTests(repo: Repository, { code, tests, files }: Mix): Promise<string> {
  const wanted = new Set(files);
  const changes = (await pathChanges(repo, code, tests)).filter(({ path }) => wanted.has(path));
  if (changes.length === 0) return treeOf(repo, code);
  const entries: [string, Blob][] = [];
  for (const change of changes) entries.push([change.path, await mixFile(repo, change)]);
  return editTree(repo, code, entries);
}

/** Runs of the check are reused by tree, so a manifest keeps the very bytes of one side wherever it can. */
async function mixFile(repo: Repository, { path, from: ofCode, to: ofTests }: PathChange): Promise<Blob> {
  const format = manifestFormatOf(path);
  const arePlainFiles = [ofCode, ofTests].every((blob) => blob === null || blob.startsWith("100"));
  if (mayHaveInlineTests(path)) {
    if (!ofCode || !ofTests || !arePlainFiles) return ofCode;
    return withText(repo, ofCode, withInlineTestsOf(await readText(repo, ofCode), await readText(repo, ofTests)));
  }
  if (!format || !arePlainFiles) return ofTests;
  const [codeText, testsText] = await Promise.all([readText(repo, ofCode), readText(repo, ofTests)]);
  const [codeParts, testsParts] = [format.split(codeText), format.split(testsText)];
  if (codeParts.section === testsParts.section) return ofCode;
  if (codeParts.rest === testsParts.rest) return ofTests;

  const mixed = format.withSectionOf(codeText, testsText);
  return mixed === null ? ofCode : withText(repo, ofCode, mixed);
}

async function withText(repo: Repository, blob: Blob, text: string): Promise<Blob> {
  const [mode] = (blob ?? "100644").split(" ");
  return `${mode} ${await git(repo, ["hash-object", "-w", "--stdin"], text)}`;
}

async function readText(repo: Repository, blob: Blob): Promise<string> {
  const [bytes] = blob === null ? [] : await readBlobs(repo, blob.split(" ").slice(1));
  return bytes ? fromBytes(bytes) : "";
}
