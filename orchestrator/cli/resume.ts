import { submitAndFollow } from "./follow.ts";
import { settingsFromFlags } from "./input.ts";
import type { StartOptions } from "./run.ts";
import { selectRun } from "./select.ts";

export default async function resume(run: string | undefined, options: StartOptions): Promise<number> {
  const settings = settingsFromFlags(options);
  const { repo, files } = await selectRun(run);
  return (
    await submitAndFollow(
      repo,
      files,
      { method: "resume", params: { settings } },
      { json: options.json, detach: options.detach },
    )
  ).status;
}
