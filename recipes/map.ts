import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { defineRecipe } from "pleach";
import { z } from "zod";

const CHECKBOX = /^(?:[-*+]|\d+[.)])\s+\[([ xX]?)\](?:\s+|$)/;

/** The unchecked boxes if the file has any boxes, or else every line but `# titles`. */
function readItems(file: string): string[] {
  const lines = new TextDecoder("utf-8", { fatal: true })
    .decode(readFileSync(file))
    .split(/\r\n?|\n/)
    .map((line) => line.trim());
  const boxes = lines.filter((line) => CHECKBOX.test(line));
  if (boxes.length === 0) return lines.filter((line) => line && !/^#+(\s|$)/.test(line));
  return boxes
    .filter((line) => !CHECKBOX.exec(line)?.[1]?.trim())
    .map((line) => line.replace(CHECKBOX, ""))
    .filter(Boolean);
}

/** Tracked files, as paths from the root, where the agents work. */
function matchFiles(cwd: string, glob: string): string[] {
  const output = execFileSync("git", ["ls-files", "-z", "--full-name", "--", `:(glob)${glob}`], {
    cwd,
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  return output.split("\0").filter(Boolean);
}

export default defineRecipe({
  description: "One task for each line, unchecked box or file, with {item} in the prompt",
  prompts: "one",
  options: z
    .object({
      items: z.string().optional().describe("a file of lines, or of Markdown checkboxes"),
      glob: z.string().optional().describe("a pattern of tracked files, as in src/**/*.ts"),
    })
    .refine(
      ({ items, glob }) => (items === undefined) !== (glob === undefined),
      "give either -o items=FILE or -o glob=PATTERN",
    ),

  async run(run, { items: file, glob = "" }) {
    const [template = ""] = run.prompts;
    if (!template.includes("{item}")) return { error: "the prompt has no {item}, so every task would be the same" };
    const items = await run
      .step("items", () => [...new Set(file ? readItems(resolve(run.cwd, file)) : matchFiles(run.cwd, glob))])
      .catch((error: Error) => `cannot read ${file ?? glob}: ${error.message}`);
    if (typeof items === "string") return { error: items };
    if (items.length === 0) return { error: `there are no items in ${file ?? glob}` };
    if (items.length > 10_000)
      return { error: `${file ?? glob} has ${items.length} items, and a run holds at most 10,000 tasks` };

    await Promise.all(
      items.map((item, at) => run.start(`item-${at + 1}`, { prompt: template.split("{item}").join(item) })),
    );
    return {};
  },
});
