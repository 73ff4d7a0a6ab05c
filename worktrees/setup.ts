import { git, gitList } from "./git.ts";
import { listSetupOutputs } from "./ignored.ts";
import type { Index } from "./index-file.ts";
import type { Checkout } from "./repository.ts";
import { repeatGitChanges, watchGitChanges } from "./setup-git.ts";
import { setupInputs, stillHolds } from "./setup-stamp.ts";
import { readFacts, updateFacts } from "./slot.ts";

export interface Setup {
  command: string;
  /** Says if it succeeded. */
  run(): Promise<boolean>;
}

/** Runs setup in a slot that has just been reset, unless it has run there on the same manifests. Says if it ran. */
export async function ensureSetup(
  checkout: Checkout,
  setup: Setup,
  { commit, index, hidden }: { commit: string; index: Index; hidden: readonly string[] },
): Promise<boolean> {
  const { root, gitDir } = checkout;
  const [inputs, stamp] = [setupInputs(setup.command, index), readFacts(root)?.setup];
  // Release 0.1 did not note what setup did to git.
  if (stamp?.git && stillHolds(stamp, inputs, root)) {
    repeatGitChanges(gitDir, stamp.git);
    return false;
  }
  updateFacts(root, { setup: undefined });
  const gitChanges = await watchGitChanges(checkout);
  const succeeded = await setup.run();
  const changes = await gitChanges();
  await git(checkout, ["reset", "--quiet", "--hard", commit]);
  const [outputs, ignored] = await Promise.all([
    gitList(checkout, ["ls-files", "-z", "--others", "--directory"]),
    listSetupOutputs(checkout),
  ]);
  const included = new Set(hidden);
  updateFacts(root, {
    warm: ignored.filter((path) => !included.has(path)),
    setup: succeeded && changes ? { inputs, outputs, git: changes } : undefined,
  });
  return true;
}
