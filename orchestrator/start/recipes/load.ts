// Finds a recipe's file, imports it, and parses the options that it was called with.

import { existsSync, readFileSync, statSync } from "node:fs";
import { registerHooks } from "node:module";
import { relative, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { z } from "zod";
import { builtFile, packageFile } from "../../../system/files/places.ts";
import { toProblem, usageError } from "../../../system/text/error.ts";
import { didYouMean } from "../../../system/text/text.ts";
import type { RecipeCall } from "../../core/model/records.ts";
import { findSource, recipeSources, type Trust } from "./find.ts";
import type { Recipe } from "./public-types.ts";

/** Marks the URL of a recipe, and of the files of its own that it imports. */
const MARK = "?pleach-recipe=";

/** `name` is the name of a recipe, or the path of its file. Returns the `file` of a `RecipeCall`. */
export async function findRecipe(
  checkout: string,
  { name, cwd }: Omit<RecipeCall, "file">,
  trusted: Trust,
): Promise<string> {
  if (/\/|\.m?[jt]s$/.test(name)) {
    if (existsSync(resolve(cwd, name))) return resolve(cwd, name);
    throw usageError(`there is no recipe file ${name}`, "Check the path, or name one of: pleach recipes");
  }
  const { file, origin } = await findSource("recipe", recipeSources(checkout), name, trusted);
  return origin === "built-in" ? relative(packageFile("."), file) : file;
}

/** Where the `file` of a `RecipeCall` is now. */
export function recipePath(file: string): string {
  return resolve(packageFile("."), file);
}

export async function loadRecipe(file: string): Promise<Recipe> {
  hookImports();
  let recipe: Partial<Recipe> | undefined;
  try {
    // The file's time is part of the URL, since a parent Pi lives long enough to see the file change.
    const url = `${pathToFileURL(file).href}${MARK}${statSync(file).mtimeMs}`;
    const module = (await import(url)) as { default?: Partial<Recipe> };
    recipe = module.default;
  } catch (error) {
    throw usageError(`the recipe ${file} does not load: ${toProblem(error).message}`, "Fix it, then run this again.");
  }
  if (typeof recipe?.run !== "function")
    throw usageError(
      `${file} is not a recipe`,
      "It needs: export default defineRecipe({ description, async run(run, options) { ... } })",
    );
  return recipe as Recipe;
}

/** Returns the options as the recipe wants them, or throws what is wrong with the call. */
export function parseCall(
  recipe: Recipe,
  { name, prompts, options: given }: Omit<RecipeCall, "file" | "cwd">,
): Record<string, unknown> {
  if (recipe.prompts && prompts.length === 0)
    throw usageError(`the recipe "${name}" needs a prompt`, `pleach run -r ${name} "PROMPT"`);
  if (recipe.prompts === "one" && prompts.length > 1)
    throw usageError(
      `the recipe "${name}" takes one prompt, and got ${prompts.length}`,
      "Put the whole of it in quotes.",
    );
  const shape: Record<string, z.ZodType> = recipe.options?.shape ?? {};
  const known = Object.keys(shape);
  const values = Object.entries(given).map(([key, value]) => {
    const schema = Object.hasOwn(shape, key) ? shape[key] : undefined;
    if (!schema)
      throw usageError(
        `the recipe "${name}" has no option "${key}"`,
        ...didYouMean(key, known),
        `Its options are: ${known.join(", ") || "none"}.`,
      );
    return [key, typeof value === "string" ? readOption(value, schema) : value];
  });
  const result = recipe.options?.safeParse(Object.fromEntries(values));
  const issue = result?.error?.issues[0];
  if (issue)
    throw usageError(
      `the recipe "${name}": ${issue.path.length > 0 ? `option ${issue.path.join(".")}: ` : ""}${issue.message}`,
      "To see its options: pleach recipes",
    );
  return result?.data ?? {};
}

/** On a command line every value is text. This gives the first way to read it that the option's schema accepts. */
function readOption(text: string, schema: z.ZodType): unknown {
  const scalar = toScalar(text);
  const items = text.split(",").map((item) => item.trim());
  const readings = [text, scalar, items.filter(Boolean)];
  // If none fits, the scalar gives the better error, such as that a number is too large.
  return readings.find((reading) => schema.safeParse(reading).success) ?? scalar;
}

function toScalar(text: string): boolean | number | string {
  const word = text.trim().toLowerCase();
  if (word === "true" || word === "yes") return true;
  if (word === "false" || word === "no") return false;
  return word !== "" && Number.isFinite(Number(word)) ? Number(word) : text;
}

let hooked = false;

/** A recipe is an ES module, in TypeScript or not, and can import pleach and zod, wherever it lies. */
function hookImports(): void {
  if (hooked) return;
  hooked = true;
  registerHooks({
    resolve(specifier, context, next) {
      const version = context.parentURL?.split(MARK)[1];
      if (version === undefined) return next(specifier, context);
      if (/^(pleach|zod)($|\/)/.test(specifier))
        return next(specifier, { ...context, parentURL: pathToFileURL(builtFile("cli.js")).href });
      const found = next(specifier, context);
      return specifier.startsWith(".") && specifier.endsWith(".ts")
        ? { ...found, url: `${found.url}${MARK}${version}` }
        : found;
    },
    load(url, context, next) {
      if (!url.includes(MARK)) return next(url, context);
      const file = fileURLToPath(url);
      return {
        format: file.endsWith("ts") ? "module-typescript" : "module",
        source: readFileSync(file, "utf8"),
        shortCircuit: true,
      };
    },
  });
}
