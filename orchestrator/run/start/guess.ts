// With no check set, a run takes the one that `pleach init` would propose.
import { fromProblem, toProblem } from "../../../system/error.ts";
import { notIgnored } from "../../../worktrees/exclude.ts";
import type { Repository } from "../../../worktrees/repository.ts";
import type { Step } from "../core/records.ts";
import { isReadOnly, type TaskSpec } from "../core/spec.ts";
import { propose } from "../plan/propose.ts";
import type { Settings } from "../settings/layers.ts";

/** Tasks that only read need no check, and those with a check of their own have one set. */
export async function guessCheck(repo: Repository, settings: Settings, specs: readonly TaskSpec[]): Promise<Step[]> {
  if (settings.check !== undefined || specs.every((spec) => spec.check || isReadOnly(spec, settings))) return [];
  const { from, check, setup, outputs } = await propose(repo).catch((error: unknown) => {
    const problem = toProblem(error);
    throw fromProblem({
      ...problem,
      hints: [...problem.hints, "No check is set, so one is guessed from it. Or pass --check COMMAND, or --no-check."],
    });
  });
  if (!check) return [];
  const after = setup && settings.setup === undefined ? `, after the setup \`${setup}\`` : "";
  return [
    { type: "guessed", check, setup, excludes: await notIgnored(repo, outputs) },
    {
      type: "notice",
      text: `no check is set, so going by ${from.join(" and ")} it is \`${check}\`${after}. To set your own: pleach init, or --check. For none: --no-check`,
    },
  ];
}
