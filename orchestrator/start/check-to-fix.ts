// Refuses the settings under which a recipe cannot work the check down step by step.

import { usageError } from "../../system/text/error.ts";
import type { Settings } from "../settings/layers.ts";
import { isSeparate, routeOf } from "../settings/route.ts";

export function requireCheckToFix(recipe: string, settings: Settings, { isGuessed }: { isGuessed: boolean }): void {
  if (!settings.check && !isGuessed)
    throw usageError(
      `the recipe "${recipe}" makes a check pass, and ${settings.check === false ? "the check is turned off" : "none is set or can be guessed"}`,
      `Name one: pleach run -r ${recipe} --check COMMAND`,
    );
  if (isSeparate(routeOf(settings)))
    throw usageError(
      `each round of the recipe "${recipe}" builds on the last, so its tasks cannot have separate branches`,
      "For one branch with all the work, use --into BRANCH or --no-land. If a file of settings asks for separate branches, add --no-separate or --no-pr.",
    );
  if (settings.deferCheck)
    throw usageError(
      `the recipe "${recipe}" checks each step, so the check cannot be deferred`,
      "Add --no-defer-check.",
    );
}
