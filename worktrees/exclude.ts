import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { readIfExists } from "../system/files.ts";
import { gitList, tryGit } from "./git.ts";
import type { Repository } from "./repository.ts";

/** Every worktree obeys this file at once, whereas a change to `.gitignore` would have to be committed first. */
export function excludeFile(repo: Repository): string {
  return join(repo.commonDir, "info", "exclude");
}

/** Has git ignore these patterns, less those that it does already or whose files it tracks. Returns the new ones. */
export async function exclude(repo: Repository, patterns: readonly string[]): Promise<string[]> {
  const file = excludeFile(repo);
  const listed = readIfExists(file)?.split("\n") ?? [];
  const added: string[] = [];
  for (const pattern of patterns) {
    if (!listed.includes(pattern) && !(await isSettled(repo, pattern))) added.push(pattern);
  }
  if (added.length === 0) return [];
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, `${listed.at(-1) ? "\n" : ""}${added.join("\n")}\n`);
  return added;
}

async function isSettled(repo: Repository, pattern: string): Promise<boolean> {
  const example = pattern.replace(/^\//, "").replace("*", "x");
  if ((await tryGit(repo, ["check-ignore", "--quiet", "--", example])).code === 0) return true;
  return (await gitList(repo, ["ls-files", "-z", "--cached", "--ignored", `--exclude=${pattern}`])).length > 0;
}
