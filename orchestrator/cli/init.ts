import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { usageError } from "../../system/error.ts";
import { indent } from "../../system/text.ts";
import { openRepository } from "../../worktrees/repository.ts";
import { propose } from "../run/plan/propose.ts";
import { SETTINGS_FILE } from "../run/plan/read.ts";
import { answer } from "../ui/print.ts";
import type { JsonOption } from "./select.ts";

export default async function init({ force, json }: JsonOption & { force?: boolean }): Promise<void> {
  const { root } = await openRepository(".");
  const file = join(root, SETTINGS_FILE);
  if (existsSync(file) && !force)
    throw usageError(`${file} exists already`, "Edit it, or have it replaced: pleach init --force");
  const { from, setup, check } = propose(root);
  const line = (key: string, value: string | null, example: string): string =>
    value ? stringify({ [key]: value }, { lineWidth: 0 }).trim() : `# ${key}: ${example}`;
  const text = [
    "# Work lands only if this passes on the merged result.",
    line("check", check, "make test"),
    "# Runs once in each worktree, and again when manifests change.",
    line("setup", setup, "make deps"),
    "# Ignored files to copy into worktrees, and paths that tasks may not change.",
    "# include: [.env]",
    "# protect: [test/]",
  ].join("\n");
  writeFileSync(file, `${text}\n`);
  answer(json, { file, from, setup, check }, [
    `Wrote ${file}${from.length > 0 ? `, going by ${from.join(" and ")}` : ""}:\n`,
    indent(text, "  "),
    check
      ? '\nMake sure that the check is right, then: pleach run "your task"'
      : "\nFound no tests to run. Set `check` there, or work will land unchecked.",
  ]);
}
